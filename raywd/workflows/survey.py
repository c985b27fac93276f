"""The first step of every command that reads an archive: list it, and catalogue it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from raywd.archive.instructions import Instruction, Instructions
from raywd.archive.listing import AUDIO_SUFFIXES, Listing, Source, list_archive, sources_in
from raywd.archive.recording import Recording
from raywd.errors import RaywdError, UsageError
from raywd.pipeline.mapping import Tally, map_archive
from raywd.pipeline.stage import Input, Stage
from raywd.pipeline.stages.catalogue import CatalogueStage, read_catalogue
from raywd.settings.archive import RecordingSettings, ScanSettings
from raywd.storage import Location, locate
from raywd.store.layout import Store
from raywd.store.memory import recall, remember

log = logging.getLogger(__name__)

T = TypeVar("T")
_MOST_NAMES = 1_000
_SUFFIXES = " ".join(sorted(AUDIO_SUFFIXES))


@dataclass(frozen=True)
class Survey:
    """An archive as it is now, with every file's header in the store's catalogue."""

    archive: Location
    store: Store
    recordings: list[Recording]
    scanned: Tally
    _has_left: Callable[[str], bool] | None
    _retry_failed: bool

    def map(self, stage: Stage[T], inputs: Sequence[Input[T]]) -> Tally:
        return map_archive(
            stage, inputs, self.store, has_left=self._has_left, retry_failed=self._retry_failed
        )

    def require_audio(self) -> None:
        if not any(recording.stretches for recording in self.recordings):
            causes = self.scanned.failed | self.scanned.left | self.scanned.notes
            raise RaywdError("there is no audio to train on; {}: {}".format(*min(causes.items())))

    def figures(self, tally: Tally) -> dict[str, Any]:
        """The fields of an `ArchiveResult`, but for `output`."""
        left = self.scanned.left | tally.left
        # A header's note tells of lost audio, which matters more than a segment's.
        flagged = sorted((tally.notes | self.scanned.notes).items(), key=_least_routine_first)
        return {
            "files_done": tally.done,
            "files_skipped": tally.skipped,
            "files_failed": len(tally.failed),
            "files_left": len(left),
            "files_flagged": len(flagged),
            "files_untimed": sum(
                bool(each.stretches and not each.time_source) for each in self.recordings
            ),
            "files_pruned": tally.pruned,
            "files_elsewhere": len(
                tally.others - {each.file for each in self.recordings} - left.keys()
            ),
            "audio_s": tally.audio_s,
            "failed": dict(sorted(tally.failed.items())[:_MOST_NAMES]),
            "left": dict(sorted(left.items())[:_MOST_NAMES]),
            "flagged": dict(flagged[:_MOST_NAMES]),
        }


def survey(settings: ScanSettings) -> Survey:
    """List the archive, and read the headers of its new and changed files."""
    archive, root = locate(settings.archive, anonymous=settings.anonymous), locate(settings.out)
    if root.uri == archive.uri:
        raise UsageError(
            f"{root} is the archive, which raywd never writes to: choose another --out"
        )
    listing = list_archive(archive, store=root)
    sources, store = _sources(listing, archive, Store(root), settings)
    listed = {source.entry.uri for source in sources}
    prefix = archive.uri.rstrip("/") + "/"

    def is_gone(file: str) -> bool:
        unseen = any(f"{file}/".startswith(f"{path}/") for path in listing.unreachable)
        return file.startswith(prefix) and file not in listed and not unseen

    has_left = is_gone if settings.prune else None
    stage = CatalogueStage(archive)
    recordings: list[Recording] = []

    def collect(tally: Tally) -> None:
        recordings.extend(read_catalogue(tally.table.folder, listed - tally.left.keys()))

    inputs = [stage.input_for(source) for source in sources]
    scanned = map_archive(
        stage, inputs, store, has_left=has_left, retry_failed=settings.retry_failed, then=collect
    )
    scanned.left |= listing.unreachable
    return Survey(archive, store, recordings, scanned, has_left, settings.retry_failed)


def _sources(
    listing: Listing, archive: Location, store: Store, settings: ScanSettings
) -> tuple[list[Source], Store]:
    """The recordings, under this call's settings and earlier ones. A wrong call makes no store."""
    given = settings.model_dump(include=set(RecordingSettings.model_fields), exclude_unset=True)
    instruction = Instruction(archive.uri, listing.root.uri, given, afresh=not settings.remember)
    earlier = recall(store)
    sources = sources_in(listing, Instructions([*earlier, instruction]))
    if not sources:
        causes = [f"{path}: {cause}" for path, cause in listing.unreachable.items()]
        raise UsageError(f"{archive} holds no recordings ({min(causes, default=_SUFFIXES)})")
    names = {source.deployment for source in sources}
    if strangers := sorted(settings.deployments.keys() - names):
        raise UsageError(
            f"there are settings for deployment '{strangers[0]}', "
            f"but {archive} has only: {', '.join(sorted(names))}"
        )
    in_force = {
        key for each in {source.settings for source in sources} for key in each.model_fields_set
    }
    stated = {*given, *(key for own in given.get("deployments", {}).values() for key in own)}
    if kept := sorted(in_force - stated):
        log.info("Using the settings given earlier for: %s", ", ".join(kept))
    store = Store.open(store.root.uri, create=True)
    if given or instruction.afresh or (instruction not in earlier and listing.root == archive):
        remember(store, instruction)
    return sources, store


def _least_routine_first(flag: tuple[str, str]) -> tuple[bool, str]:
    return flag[1].startswith(("bands missing", "clipped", "left out")), flag[0]
