"""Draw segments for a person to judge, as clips and a sheet. Nothing in the folder is overwritten.

The sheet is written first and claims the folder, so the same call adds whatever clips are missing.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pandas as pd
from joblib import cpu_count

from raywd.errors import DamagedAudioError, StorageError, UsageError
from raywd.learning.sampling import draw, drawable
from raywd.progress import progress
from raywd.result import Result
from raywd.results.choosing import settings_of
from raywd.results.destination import require_free
from raywd.results.detections import Detections, load_detections
from raywd.results.excerpts import catalogued, read_excerpt
from raywd.results.listening import for_listening
from raywd.results.review_sheet import blank_sheet, clip_names, is_sheet_of
from raywd.settings.base import PathOrUri
from raywd.settings.review import ReviewSettings
from raywd.spreadsheet import encode_csv
from raywd.storage import Location, locate
from raywd.text import count, duration, some, threshold_text

# Each thread holds several copies of a segment's audio.
_MOST_THREADS = 4


@dataclass(frozen=True, kw_only=True)
class ReviewResult(Result):
    """`output` is the sheet. `population` counts the segments that it was drawn from."""

    segments: int
    population: int
    audio_s: float
    threshold: float
    sheet_kept: bool
    clips_left: list[str]
    cautions: list[str]

    @property
    def exit_code(self) -> int:
        return int(bool(self.clips_left))

    def describe(self) -> str:
        lines = [
            f"Drew {self.segments:,} of {count(self.population, 'scored segment')} "
            f"({duration(self.audio_s)} of audio), "
            f"on both sides of {threshold_text(self.threshold)}",
            *self.cautions,
        ]
        if self.clips_left:
            lines.append(f"{count(len(self.clips_left), 'clip')} left for a rerun:")
            lines += [f"  {cause}" for cause in some(self.clips_left, most=5)]
        return "\n".join(
            [
                *lines,
                f"Sheet: {self.output}{' (kept as it was)' if self.sheet_kept else ''}",
                "From the top, write yes, no or unsure under verdict: is the species anywhere in "
                "the clip? Then give the sheet to evaluate or train as --labels.",
            ]
        )


def review(store: PathOrUri, to: PathOrUri, **options: Any) -> ReviewResult:
    """Write `to/sheet.csv` and `to/clips/`. Options are `ReviewSettings`' fields."""
    settings = ReviewSettings.check({"store": store, "to": to, **options})
    detections, folder = load_detections(settings), locate(settings.to)
    if folder.exists():
        raise UsageError(f"{folder} is a file; give --to a folder")
    sheet, clips = folder / "sheet.csv", folder / "clips"
    require_free(detections.table.store, [sheet.uri, clips.uri])
    population = drawable(detections.segments)
    if population.empty:
        raise UsageError(f"{detections.table.folder} has no scored segment to review")
    drawn = draw(
        population["score"].to_numpy(),
        threshold=detections.threshold,
        segment_s=settings_of(detections.table)["segment_s"],
        size=settings.size,
        seed=settings.seed,
    )
    sample = population.iloc[[row for row, _ in drawn]].astype({"deployment": str, "file": str})
    sample = sample.assign(clip=clip_names(sample), stratum=[each.code() for _, each in drawn])

    kept = not sheet.create(encode_csv(blank_sheet(sample)))
    if kept and not is_sheet_of(sheet, sample):
        raise UsageError(f"{sheet} holds another review, which is kept; give --to a new folder")
    return ReviewResult(
        output=str(sheet),
        segments=len(sample),
        population=len(population),
        audio_s=float(sample["duration_s"].sum()),
        threshold=detections.threshold,
        sheet_kept=kept,
        clips_left=_write_clips(sample, clips, detections, settings),
        cautions=detections.cautions(),
    )


def _write_clips(
    sample: pd.DataFrame, folder: Location, detections: Detections, settings: ReviewSettings
) -> list[str]:
    """Write those that are missing, and say why any could not be."""
    there = {entry.uri for entry in folder.walk()}
    wanted = [row for row in sample.to_dict("records") if str(folder / row["clip"]) not in there]
    recordings = catalogued(detections.table.store, {row["file"] for row in wanted})
    outdated = set(detections.files["file"][detections.files["outdated"]])

    def write(row: dict[Any, Any]) -> str | None:
        if row["file"] not in recordings or row["file"] in outdated:
            return f"{row['clip']}: {row['file']} has changed or gone since it was scored"
        try:
            place = recordings[row["file"]], row["offset_s"], row["duration_s"]
            excerpt = read_excerpt(*place, anonymous=settings.anonymous)
        except (StorageError, DamagedAudioError) as error:
            return f"{row['clip']}: {error}"
        (folder / row["clip"]).write(for_listening(excerpt, "flac"))
        return None

    causes = []
    with (
        ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as threads,
        progress("review", len(wanted), unit="clip") as advance,
    ):
        for cause in threads.map(write, wanted):
            causes += [cause] if cause else []
            advance(1)
    return causes
