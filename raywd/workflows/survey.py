"""The first step of every command that reads an archive, and the result that they share."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from raywd.archive.listing import AUDIO_SUFFIXES, list_archive
from raywd.archive.recording import Recording
from raywd.errors import RaywdError, UsageError
from raywd.fingerprint import fingerprint
from raywd.pipeline.mapping import Tally, map_archive
from raywd.pipeline.stage import Input, Stage
from raywd.pipeline.stages.catalogue import CatalogueStage, read_catalogue
from raywd.result import Result
from raywd.settings.archive import RecordingSettings, ScanSettings
from raywd.storage import Location, locate
from raywd.store.layout import Store, read_json, write_json
from raywd.text import count, duration, some

log = logging.getLogger(__name__)

T = TypeVar("T")
_MOST_NAMES = 1_000


@dataclass(frozen=True, kw_only=True)
class ArchiveResult(Result):
    """Each file is done in this run, skipped as done earlier, failed, or left for a rerun.

    `audio_s` is this run's work. `failed`, `left` and `flagged` give causes for up to 1,000 files.
    """

    files_done: int
    files_skipped: int
    files_failed: int
    files_left: int
    files_flagged: int
    files_untimed: int
    files_pruned: int
    audio_s: float
    failed: dict[str, str]
    left: dict[str, str]
    flagged: dict[str, str]

    @property
    def exit_code(self) -> int:
        return int(self.files_left > 0 or self.files_done + self.files_skipped == 0)

    def describe(self) -> str:
        lines = [*self.file_lines(), *self.caution_lines(), f"Output: {self.output}"]
        return "\n".join(lines)

    def file_lines(self) -> list[str]:
        counts = {
            f"done ({duration(self.audio_s)})": self.files_done,
            "done earlier": self.files_skipped,
            "failed": self.files_failed,
            "left for a rerun": self.files_left,
            "pruned": self.files_pruned,
        }
        return [
            "Files: " + ", ".join(f"{n:,} {what}" for what, n in counts.items() if n),
            *_named("Failed", self.failed, self.files_failed, most=20),
            *_named("Left for a rerun", self.left, self.files_left, most=20),
        ]

    def caution_lines(self) -> list[str]:
        lines = _named("Flagged", self.flagged, self.files_flagged, most=10)
        if self.files_untimed:
            lines.append(
                f"No start time for {count(self.files_untimed, 'file')}: where names hold one, "
                "give a --time-pattern like %d%m%y-%H%M"
            )
        return lines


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
    memory = root / "state" / "archives" / f"{fingerprint(archive.uri)}.json"
    given = settings.model_dump(include=set(RecordingSettings.model_fields), exclude_unset=True)
    earlier = read_json(memory)["settings"] if memory.exists() else {}
    values = (earlier if settings.remember else {}) | given
    if kept := sorted(values.keys() - given.keys()):
        log.info("Using this archive's earlier settings for: %s", ", ".join(kept))

    sources = list_archive(archive, RecordingSettings.check(values), store=root)
    if not sources:
        raise UsageError(f"{archive} holds no recordings ({' '.join(sorted(AUDIO_SUFFIXES))})")
    store = Store.open(root.uri, create=True)
    if values != earlier:
        write_json(memory, {"archive": archive.uri, "settings": values})

    listed = {source.entry.uri for source in sources}
    prefix = archive.uri.rstrip("/") + "/"
    has_left = (
        (lambda file: file.startswith(prefix) and file not in listed) if settings.prune else None
    )
    stage = CatalogueStage(archive)
    recordings: list[Recording] = []

    def collect(tally: Tally) -> None:
        recordings.extend(read_catalogue(tally.table.folder, listed - tally.left.keys()))

    inputs = [stage.input_for(source) for source in sources]
    scanned = map_archive(
        stage, inputs, store, has_left=has_left, retry_failed=settings.retry_failed, then=collect
    )
    return Survey(archive, store, recordings, scanned, has_left, settings.retry_failed)


def _least_routine_first(flag: tuple[str, str]) -> tuple[bool, str]:
    return flag[1].startswith(("bands missing", "clipped", "left out")), flag[0]


def _named(title: str, causes: dict[str, str], total: int, *, most: int) -> list[str]:
    lines = some([f"{file}: {cause}" for file, cause in causes.items()], most=most, total=total)
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []
