"""The result that every command which reads an archive shares."""

from dataclasses import dataclass

from raywd.result import Result
from raywd.text import count, duration, some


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
    files_elsewhere: int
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
        if self.files_elsewhere:
            lines.append(
                f"The table also holds {count(self.files_elsewhere, 'file')} not in this archive"
            )
        if self.files_untimed:
            lines.append(
                f"No start time for {count(self.files_untimed, 'file')}: where names hold one, "
                "give a --time-pattern like %d%m%y-%H%M%S"
            )
        return lines


def _named(title: str, causes: dict[str, str], total: int, *, most: int) -> list[str]:
    lines = some([f"{file}: {cause}" for file, cause in causes.items()], most=most, total=total)
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []
