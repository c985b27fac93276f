"""Cut out an archive's clicks, and with labels make a curated set of them.

Detection fills one table, whatever the labels. A labelled set is a second table drawn from it, so a
changed log reads no audio again.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raywd.archive.recording import Recording, recordings_in
from raywd.arrays import Flags
from raywd.clicks.columns import CLICK_COLUMNS, DOUBTED, SEVERAL
from raywd.clicks.curation import curate, require_known
from raywd.clicks.encounter_log import EncounterLog
from raywd.columns import among
from raywd.labels import Labels, read_labels
from raywd.pipeline.mapping import map_archive
from raywd.pipeline.stages.clicks import SEGMENT_S, ClickStage
from raywd.pipeline.stages.labelled_clicks import LabelledClickStage, by_file
from raywd.pipeline.update import Redo, Tally
from raywd.settings.base import PathOrUri
from raywd.settings.click_sets import (
    ClickDetectorSettings,
    ClicksExtractSettings,
    CurationSettings,
    EncounterSettings,
)
from raywd.storage import locate
from raywd.store.catalogue import read_catalogue
from raywd.store.ledger import entries_in
from raywd.store.rows import Place, read_places
from raywd.store.table import Table
from raywd.text import count, some
from raywd.workflows.archive_result import ArchiveResult
from raywd.workflows.running import recorded
from raywd.workflows.survey import Survey, survey


@dataclass(frozen=True, kw_only=True)
class ClicksResult(ArchiveResult):
    """`clicks` counts the rows of `output`. The fields after `detected` need labels.

    `detected` is the table of every click found, and `classes` counts those fit for training.
    `files_uncovered` lie in no encounter, and were not read.
    """

    clicks: int
    detected: str
    classes: dict[str, int] = field(default_factory=dict)
    not_for_training: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    encounters: int = 0
    files_uncovered: int = 0
    unmatched_labels: int = 0
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        within = f", in {count(self.encounters, 'encounter')}" if self.encounters else ""
        lines = [*self.file_lines(), f"Clicks: {self.clicks:,}{within}"]
        for title, counts in (
            ("For training", self.classes),
            ("Several or doubted labels, so not for training", self.not_for_training),
            ("Left out", self.left_out),
        ):
            if listed := some([f"{n:,} {name}" for name, n in counts.items()], most=20):
                lines.append(f"  {title}: {', '.join(listed)}")
        if self.files_uncovered:
            lines.append(f"Not read, as in no encounter: {count(self.files_uncovered, 'file')}")
        lines += [*self.notes, *self.caution_lines()]
        if self.files_flagged:
            lines.append("Where audio or its band is missing, a lack of clicks is not absence")
        return "\n".join([*lines, f"Output: {self.output}"])


@recorded
def clicks_extract(
    archive: PathOrUri, out: PathOrUri, labels: PathOrUri | None = None, **options: Any
) -> ClicksResult:
    """Find the clicks of new and changed files. Options are `ClicksExtractSettings`' fields."""
    given = {"archive": archive, "out": out, "labels": labels, **options}
    settings = ClicksExtractSettings.check(given)
    marks = read_labels(settings.label_settings) if settings.labels else None
    found = survey(settings)
    stage = ClickStage(found.archive, SEGMENT_S, ClickDetectorSettings.taken_from(settings))
    if marks and any(recording.stretches for recording in found.recordings):
        return _labelled(found, stage, marks, settings)
    tally = found.map(stage)
    clicks = int(tally.table.committed()["rows"].to_numpy().sum())
    folder = str(tally.table.folder)
    return ClicksResult(output=folder, detected=folder, clicks=clicks, **found.figures(tally))


def _labelled(
    found: Survey, stage: ClickStage, marks: Labels, settings: ClicksExtractSettings
) -> ClicksResult:
    recordings = [*found.recordings, *_departed(found, stage)]
    log = EncounterLog(marks, recordings)
    logged = {name for each in log.encounters for name in each.classes if DOUBTED not in name}
    require_known(settings.classes, logged)
    # Unreadable files may be under a label too, so they are still named.
    covered = [each.file for each in found.recordings if each.file in log.files or each.error]
    tally = found.map(stage, covered)

    clicks = _detected(tally, log.files)
    clicks = clicks.join(log.label(clicks))
    heard = {name for each in clicks["encounter"].dropna().unique() for name in _names(each)}
    clicks, left_out = curate(clicks, settings)
    chosen = by_file(
        clicks, {each.file: each.stamp for each in recordings if each.file in log.files}
    )
    copied = _copy(LabelledClickStage(tally.table.folder, _recipe(stage, settings)), chosen, found)
    tally.left |= copied.left | copied.failed

    trainable = clicks["trainable"]
    return ClicksResult(
        output=str(copied.table.folder),
        detected=str(tally.table.folder),
        clicks=len(clicks),
        classes=clicks[trainable].groupby("label").size().to_dict(),
        not_for_training=clicks[~trainable].groupby("label").size().to_dict(),
        left_out=left_out,
        encounters=len({name for each in clicks["encounter"].unique() for name in _names(each)}),
        files_uncovered=len(found.catalogue) - len(covered),
        unmatched_labels=len(log.unmatched),
        notes=log.cautions(silent=sorted({each.name for each in log.encounters} - heard)),
        **found.figures(tally),
    )


def _copy(stage: LabelledClickStage, chosen: pa.Table, found: Survey) -> Tally:
    """Bring the set up to date, and remove the files of which it now has no click."""

    def has_left(files: pa.ChunkedArray) -> Flags:
        return ~among(files, chosen["file"])

    return map_archive(stage, chosen, found.store, Redo(has_left, retry_failed=True))


def _recipe(stage: ClickStage, settings: ClicksExtractSettings) -> dict[str, Any]:
    """The log counts by its path, so that an edited one updates its set in place."""
    chosen = {*EncounterSettings.model_fields, *CurationSettings.model_fields}
    sources = {"archive": stage.archive.uri, "labels": locate(settings.label_settings.labels).uri}
    return stage.settings | settings.model_dump(include=chosen) | sources


def _departed(found: Survey, stage: ClickStage) -> Iterable[Recording]:
    """Files that have left the archive keep their clicks in the set until they are pruned."""
    others = found.scanned.others
    gone = others.filter(pc.starts_with(others, found.archive.uri.rstrip("/") + "/"))
    if not len(gone):
        return []
    detected = Table.of(found.store, stage.table, stage.settings).committed()["file"]
    catalogue = read_catalogue(found.scanned.table.folder, gone.filter(among(gone, detected)))
    return recordings_in(catalogue)


def _detected(tally: Tally, files: set[str]) -> pd.DataFrame:
    """These files' clicks in order, each with its part, but without waveforms."""
    records = [d for d in entries_in(tally.table.committed()) if d.rows and d.file in files]
    rows = pa.schema({"part": pa.string(), **CLICK_COLUMNS}).empty_table()
    if records:
        measures = [name for name in CLICK_COLUMNS if name not in Place._fields]
        rows = read_places(tally.table.folder, records, measures)
    clicks = rows.to_pandas()
    return clicks[clicks["file"].isin(files)].sort_values(["file", "offset_s"], ignore_index=True)


def _names(encounter: str) -> list[str]:
    return encounter.split(f" {SEVERAL} ")
