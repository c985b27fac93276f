"""Name clicks, and the encounters that they make, to species."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from raywd.clicks.challenge import write_submission
from raywd.clicks.encounter_log import EncounterLog
from raywd.clicks.sets import ClickSet, is_clicks, open_clicks
from raywd.docc10 import DOCC10
from raywd.errors import RaywdError, UsageError
from raywd.labels import read_labels
from raywd.models.finding import find_classifier
from raywd.models.folder import Classifier
from raywd.models.species_figures import SpeciesFigures
from raywd.pipeline.mapping import map_archive
from raywd.pipeline.stages.clicks import SEGMENT_S
from raywd.pipeline.stages.species import ArchiveSpeciesStage, Namer, SetSpeciesStage
from raywd.pipeline.update import Redo, Tally
from raywd.result import Result
from raywd.settings.base import PathOrUri
from raywd.settings.click_sets import ClickDetectorSettings
from raywd.settings.species import ClicksClassifySettings
from raywd.storage import locate
from raywd.store.layout import Store
from raywd.store.parquet import read_table
from raywd.text import count
from raywd.workflows.archive_result import ArchiveResult
from raywd.workflows.pooling import pool
from raywd.workflows.running import recorded
from raywd.workflows.survey import survey

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ClicksClassifyResult(Result):
    """`output` is the table of clicks. The counts cover all of it, whichever run named them.

    `encounters` counts each verdict. The figures are from the clicks whose label is a class,
    and `labelled_encounters` counts the right, wrong and unsure verdicts on such encounters.
    """

    model: str
    clicks: int
    encounters: dict[str, int]
    verdicts: str
    accuracy: float | None
    mean_average_precision: float | None
    labelled: SpeciesFigures | None
    labelled_encounters: dict[str, int]
    submission: str | None

    def species_lines(self) -> list[str]:
        lines = [f"{count(self.clicks, 'click')} named by {self.model}"]
        if self.labelled:
            lines += [self.labelled.describe(), f"Confusion matrix: {self.verdicts}.png"]
        for title, counts in (
            ("Encounters", self.encounters),
            ("Labelled", self.labelled_encounters),
        ):
            if counts:
                lines.append(
                    f"{title}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items())
                )
        lines += [f"Verdicts: {self.verdicts}"] * bool(self.encounters)
        return lines + [f"Submission: {self.submission}"] * bool(self.submission)

    def describe(self) -> str:
        return "\n".join([*self.species_lines(), f"Output: {self.output}"])


@dataclass(frozen=True, kw_only=True)
class ArchiveClassifyResult(ArchiveResult, ClicksClassifyResult):
    def describe(self) -> str:
        return "\n".join([*self.species_lines(), super().describe()])


@recorded
def clicks_classify(clicks: PathOrUri, out: PathOrUri, **options: Any) -> ClicksClassifyResult:
    """Name the clicks not named before. Options are `ClicksClassifySettings`' fields."""
    settings = ClicksClassifySettings.check({"clicks": clicks, "out": out, **options})
    name, classifier = find_classifier(settings.model, store=settings.out)
    if is_clicks(settings.clicks, anonymous=settings.anonymous):
        if settings.labels:
            log.warning(
                "A set of clicks keeps its own labels, so --labels %s is ignored", settings.labels
            )
        named = open_clicks(settings.clicks, part="test", cache_bytes=0)
        tally, submission = _name_set(named, settings, classifier)
        # A challenge's folder is no survey, so it must not displace one in reports and exports.
        pooled = pool(tally.table, name, classifier, settings, as_latest=not named.part)
        return ClicksClassifyResult(**pooled, submission=submission)

    detector = _detector(settings, classifier.card.detector)
    marks = read_labels(settings.label_settings) if settings.labels else None
    found = survey(settings.scan)
    readable = [each for each in found.recordings if each.stretches] if marks else []
    logged = EncounterLog(marks, readable) if marks and readable else None
    for caution in logged.cautions() if logged else ():
        log.warning(caution)
    tally = found.map(ArchiveSpeciesStage(found.archive, SEGMENT_S, detector, Namer(classifier)))
    pooled = pool(tally.table, name, classifier, settings, logged)
    return ArchiveClassifyResult(**pooled, submission=None, **found.figures(tally))


def _detector(
    settings: ClicksClassifySettings, trained_with: ClickDetectorSettings | None
) -> ClickDetectorSettings:
    if not trained_with:
        log.warning("The model does not say how its clicks were detected, so defaults apply")
    kept = (trained_with or ClickDetectorSettings()).model_dump()
    given = settings.model_dump(include=set(kept), exclude_unset=True)
    if any(given.get(key, kept[key]) != kept[key] for key in ("detector", "as_published")):
        del kept["margin"]  # It suits only the detector that it was set for.
    return ClickDetectorSettings.check(kept | given)


def _name_set(
    clicks: ClickSet, settings: ClicksClassifySettings, classifier: Classifier
) -> tuple[Tally, str | None]:
    if not len(clicks):
        raise UsageError(f"{clicks.path} holds no clicks")
    store = Store.open(settings.out, create=True)
    stage = SetSpeciesStage(locate(clicks.path), clicks, Namer(classifier))
    redo = Redo(has_left=lambda others: np.ones(len(others), bool), retry_failed=True)
    tally = map_archive(stage, stage.files(), store, redo)
    if causes := tally.left | tally.failed:
        raise RaywdError("not every click could be named; {}: {}".format(*min(causes.items())))
    if clicks.part != "test" or not set(classifier.card.classes) <= set(DOCC10):
        return tally, None
    file = store.root / "submissions" / f"{tally.table.fingerprint}.csv"
    named = read_table(tally.table.folder, ["id", "species"]).sort_by("id")
    write_submission(file, named["species"].to_pylist())
    return tally, str(file)
