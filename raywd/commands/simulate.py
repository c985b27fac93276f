"""Write a simulated archive and its labels.

The folder belongs to one simulation, which `simulation.json` names. That file also holds the truth
of each finished recording, so a rerun makes only the rest. `labels.csv` appears last.
"""

import csv
import io
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import soundfile

import raywd
from raywd.errors import UsageError
from raywd.progress import progress
from raywd.result import Result
from raywd.settings.base import PathOrUri
from raywd.settings.simulation import SimulateSettings
from raywd.simulation import record
from raywd.simulation.plan import PlannedFile, plan_archive
from raywd.storage import Location, locate
from raywd.text import count, duration

Row = dict[str, Any]

# A killed run loses at most this many files.
_SAVE_EVERY = 256


@dataclass(frozen=True, kw_only=True)
class SimulateResult(Result):
    """`audio_s` and `files_present` cover the whole archive, with files made by an earlier run."""

    archive: str
    labels: str
    audio_s: float
    files_done: int
    files_skipped: int
    files_present: int

    def describe(self) -> str:
        files = count(self.files_done + self.files_skipped, "file")
        earlier = f" ({self.files_skipped:,} made earlier)" if self.files_skipped else ""
        return (
            f"Simulated {duration(self.audio_s)} in {files}{earlier}, "
            f"{self.files_present:,} with sperm whales.\n"
            f"Archive: {self.archive}\nLabels:  {self.labels}"
        )


def simulate(out: PathOrUri, **options: Any) -> SimulateResult:
    """Write `out/archive/` and `out/labels.csv`. The options are `SimulateSettings`' fields."""
    settings = SimulateSettings.check({"out": out, **options})
    folder = locate(settings.out)
    archive, labels, manifest = (
        folder / "archive",
        folder / "labels.csv",
        folder / "simulation.json",
    )
    recipe = {"version": raywd.__version__, **settings.model_dump(exclude={"out", "workers"})}
    rows = _claim(manifest, recipe)

    plan = list(plan_archive(settings))
    there = {entry.uri for entry in archive.walk()}
    left = [each for each in plan if each.file not in rows or str(archive / each.file) not in there]
    with (
        ThreadPoolExecutor(settings.workers or os.cpu_count()) as pool,
        progress("simulate", sum(each.duration_s for each in left)) as advance,
    ):
        for first in range(0, len(left), _SAVE_EVERY):
            try:
                for row in pool.map(partial(_write, archive), left[first : first + _SAVE_EVERY]):
                    rows[row["file"]] = row
                    advance(row["duration_s"])
            finally:
                _save(manifest, recipe, rows)
    if not labels.exists():
        labels.write(_as_csv([rows[each.file] for each in plan]))
    return SimulateResult(
        output=str(folder),
        archive=str(archive),
        labels=str(labels),
        audio_s=sum(each.duration_s for each in plan),
        files_done=len(left),
        files_skipped=len(plan) - len(left),
        files_present=sum(each.whales is not None for each in plan),
    )


def _claim(manifest: Location, recipe: Row) -> dict[str, Row]:
    """Make sure that the folder is this simulation's, and return the truth of its files so far."""
    folder = manifest.parent
    if not manifest.exists():
        if folder.exists() or any(folder.walk()):
            raise UsageError(f"{folder} is not an empty folder: simulate into a new one")
        _save(manifest, recipe, {})
    try:
        saved = json.loads(manifest.read())
        changed = [f"{key} {old}" for key, old in saved["recipe"].items() if recipe[key] != old]
        rows = saved["files"]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(f"{manifest} is not raywd's: simulate into a new folder") from None
    if changed:
        raise UsageError(
            f"{folder} holds another simulation ({', '.join(changed)}): simulate into a new folder"
        )
    return rows


def _save(manifest: Location, recipe: Row, rows: dict[str, Row]) -> None:
    manifest.write(json.dumps({"recipe": recipe, "files": rows}).encode())


def _write(archive: Location, planned: PlannedFile) -> Row:
    whales = planned.whales
    recording = record(planned.duration_s, whales=whales, site=planned.site, seed=planned.seed)
    wav = io.BytesIO()
    samples = np.rint(recording.audio * 32767).astype(np.int16)
    soundfile.write(wav, samples, recording.rate_hz, format="WAV")
    (archive / planned.file).write(wav.getvalue())
    return {
        "file": planned.file,
        "label": int(whales is not None),
        "deployment": planned.deployment,
        # Every file is drawn afresh, so no two share an encounter.
        "group": planned.file,
        "recorded_utc": planned.start_utc.isoformat(),
        "duration_s": planned.duration_s,
        "rate_hz": recording.rate_hz,
        "confusers": " ".join(recording.confusers),
        "behaviour": whales and whales.behaviour,
        "animals": whales and whales.animals,
        "snr_db": whales and round(whales.snr_db, 1),
        "first_click_s": whales and round(recording.clicks_s[0], 3),
        "last_click_s": whales and round(recording.clicks_s[-1], 3),
    }


def _as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
