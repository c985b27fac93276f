"""The first step of every command that reads an archive: list it, and catalogue it."""

import heapq
import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raywd import timings
from raywd.archive.instructions import Instruction, Instructions
from raywd.archive.listing import AUDIO_SUFFIXES, list_archive
from raywd.archive.recording import Recording, recordings_in
from raywd.archive.sources import Sources, sources_of
from raywd.columns import among, mask, where
from raywd.errors import RaywdError, UsageError
from raywd.pipeline.mapping import map_archive
from raywd.pipeline.stage import Stage
from raywd.pipeline.stages.catalogue import CatalogueStage
from raywd.pipeline.update import Redo, Tally
from raywd.settings.archive import RecordingSettings, ScanSettings
from raywd.storage import Location, locate
from raywd.store.catalogue import read_catalogue
from raywd.store.layout import Store
from raywd.store.memory import recall, remember

log = logging.getLogger(__name__)

_MOST_NAMES = 1_000
_SUFFIXES = " ".join(sorted(AUDIO_SUFFIXES))


@dataclass(frozen=True)
class Survey:
    """An archive as it is now. `catalogue` has a row for each of its files, in order of path."""

    archive: Location
    store: Store
    catalogue: pa.Table
    scanned: Tally
    redo: Redo

    @property
    def recordings(self) -> Iterator[Recording]:
        return recordings_in(self.catalogue)

    def map(self, stage: Stage[Any], files: Collection[str] | None = None) -> Tally:
        """Do what the stage's table lacks of these files, or of all."""
        return map_archive(stage, self.rows(files), self.store, self.redo)

    def rows(self, files: Collection[str] | None) -> pa.Table:
        rows = self.catalogue
        return rows if files is None else where(rows, among(rows["file"], files))

    def require_audio(self) -> None:
        if not self._has_audio.any():
            causes = self.scanned.failed | self.scanned.left | self.scanned.notes
            raise RaywdError("there is no audio to train on; {}: {}".format(*min(causes.items())))

    def figures(self, tally: Tally) -> dict[str, Any]:
        """The fields of an `ArchiveResult`, but for `output`."""
        left = self.scanned.left | tally.left
        # A header's note tells of lost audio, which matters more than a segment's.
        flagged = tally.notes | self.scanned.notes
        untimed = self._has_audio & mask(self.catalogue["time_source"].is_null())
        others = tally.others
        listed = among(others, self.catalogue["file"]) | among(others, left) if len(others) else []
        return {
            "files_done": tally.done,
            "files_skipped": tally.skipped,
            "files_failed": len(tally.failed),
            "files_left": len(left),
            "files_flagged": len(flagged),
            "files_untimed": int(untimed.sum()),
            "files_pruned": tally.pruned,
            "files_elsewhere": len(others) - int(np.sum(listed)),
            "audio_s": tally.audio_s,
            "failed": dict(heapq.nsmallest(_MOST_NAMES, tally.failed.items())),
            "left": dict(heapq.nsmallest(_MOST_NAMES, left.items())),
            "flagged": dict(heapq.nsmallest(_MOST_NAMES, flagged.items(), _least_routine_first)),
        }

    @property
    def _has_audio(self) -> np.ndarray:
        return self.catalogue["duration_s"].to_numpy() > 0


class Listed(NamedTuple):
    """An archive's recordings, under this call's settings and earlier ones. Nothing is written.

    `instruction` is what the store should remember of this call, if anything.
    """

    archive: Location
    store: Store
    sources: Sources
    unreachable: dict[str, str]
    instruction: Instruction | None


def survey(settings: ScanSettings) -> Survey:
    """List the archive, and read the headers of its new and changed files."""
    archive, store, (rows, groups), unreachable, instruction = list_sources(settings)
    store = Store.open(store.root.uri, create=True)  # A wrong call has made none.
    if instruction:
        remember(store, instruction)
    files = rows["file"]

    def is_gone(others: pa.ChunkedArray) -> np.ndarray:
        gone = _below(others, archive.uri) & ~among(others, files) & ~among(others, unreachable)
        for path in unreachable:
            gone &= ~_below(others, path)
        return gone

    redo = Redo(is_gone if settings.prune else None, settings.retry_failed)
    catalogue = []

    def collect(tally: Tally) -> None:
        current = files.filter(~among(files, tally.left)) if tally.left else files
        catalogue.append(read_catalogue(tally.table.folder, current))

    scanned = map_archive(CatalogueStage(archive, groups), rows, store, redo, then=collect)
    scanned.left |= unreachable
    return Survey(archive, store, catalogue[0], scanned, redo)


@timings.timed("listing")
def list_sources(settings: ScanSettings) -> Listed:
    archive = locate(settings.archive, anonymous=settings.anonymous)
    store = Store(locate(settings.out, to_write=True))
    if store.root.uri == archive.uri:
        raise UsageError(
            f"{store.root} is the archive, which raywd never writes to: choose another --out"
        )
    listing = list_archive(archive, store=store.root)
    if not len(listing.files):
        causes = [f"{path}: {cause}" for path, cause in listing.unreachable.items()]
        raise UsageError(f"{archive} holds no recordings ({min(causes, default=_SUFFIXES)})")
    given = settings.model_dump(include=set(RecordingSettings.model_fields), exclude_unset=True)
    instruction = Instruction(archive.uri, listing.root.uri, given, afresh=not settings.remember)
    earlier = recall(store)
    sources = sources_of(listing, Instructions([*earlier, instruction]))
    names = {group.deployment for group in sources.groups}
    if strangers := sorted(settings.deployments.keys() - names):
        raise UsageError(
            f"there are settings for deployment '{strangers[0]}', "
            f"but {archive} has only: {', '.join(sorted(names))}"
        )
    in_force = {key for group in sources.groups for key in group.settings.model_fields_set}
    stated = {*given, *(key for own in given.get("deployments", {}).values() for key in own)}
    if kept := sorted(in_force - stated):
        log.info("Using the settings given earlier for: %s", ", ".join(kept))
    is_news = (
        given or instruction.afresh or (instruction not in earlier and listing.root == archive)
    )
    return Listed(archive, store, sources, listing.unreachable, instruction if is_news else None)


def _below(files: pa.ChunkedArray, folder: str) -> np.ndarray:
    return mask(pc.starts_with(files, folder.rstrip("/") + "/"))


def _least_routine_first(flag: tuple[str, str]) -> tuple[bool, str]:
    return flag[1].startswith(("bands missing", "clipped", "left out")), flag[0]
