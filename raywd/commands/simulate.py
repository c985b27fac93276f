"""Write a simulated archive and its labels.

The folder belongs to one simulation, which `simulation.json` names. That file also holds the truth
of each finished recording, so a rerun makes only the rest. `labels.csv` appears last.
"""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from joblib import cpu_count

from raywd.errors import UsageError
from raywd.progress import progress
from raywd.result import Result
from raywd.settings.base import PathOrUri
from raywd.settings.simulation import SimulateSettings
from raywd.simulation.files import PlannedFile, Truth
from raywd.simulation.plan import plan_archive
from raywd.simulation.species_plan import plan_encounters
from raywd.storage import Location, locate
from raywd.text import count, duration
from raywd.version import __version__

# A killed run loses one batch of files. Each save holds all the truth, so batches are few.
_SMALLEST_BATCH = 256
_MOST_BATCHES = 50


@dataclass(frozen=True, kw_only=True)
class SimulateResult(Result):
    """`audio_s` and `files_present` cover the whole archive, with files made by an earlier run.

    `clicks` is the table of every click, which only a simulation of species has.
    """

    archive: str
    labels: str
    clicks: str | None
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
        ) + (f"\nClicks:  {self.clicks}" if self.clicks else "")


def simulate(out: PathOrUri, **options: Any) -> SimulateResult:
    """Write `out/archive/` and `out/labels.csv`. The options are `SimulateSettings`' fields."""
    settings = SimulateSettings.check({"out": out, **options})
    folder = locate(settings.out, to_write=True)
    archive, manifest = folder / "archive", folder / "simulation.json"
    chosen = settings.model_dump(mode="json", exclude={"out", "workers"})
    recipe = {"version": __version__, **chosen}
    truth = _claim(manifest, recipe)

    plan = list[PlannedFile]((plan_encounters if settings.species else plan_archive)(settings))
    there = {entry.uri for entry in archive.walk()}
    left = [
        each for each in plan if each.file not in truth or str(archive / each.file) not in there
    ]
    size = max(_SMALLEST_BATCH, len(left) // _MOST_BATCHES)
    with (
        ThreadPoolExecutor(settings.workers or cpu_count()) as pool,
        progress("simulate", sum(each.duration_s for each in left)) as advance,
    ):
        for first in range(0, len(left), size):
            batch = left[first : first + size]
            try:
                for each, own in zip(batch, pool.map(partial(_write, archive), batch), strict=True):
                    truth[each.file] = own
                    advance(each.duration_s)
            finally:
                _save(manifest, recipe, truth)
    for name, header in plan[0].HEADERS.items():
        if not (folder / name).exists():
            rows = (row for each in plan for row in truth[each.file][name])
            (folder / name).write(_as_csv(header, rows))
    return SimulateResult(
        output=str(folder),
        archive=str(archive),
        labels=str(folder / "labels.csv"),
        clicks=str(folder / "clicks.csv") if settings.species else None,
        audio_s=sum(each.duration_s for each in plan),
        files_done=len(left),
        files_skipped=len(plan) - len(left),
        files_present=sum(each.has_sperm_whales for each in plan),
    )


def _claim(manifest: Location, recipe: dict[str, Any]) -> dict[str, Truth]:
    """Make sure that the folder is this simulation's, and return the truth of its files so far."""
    folder = manifest.parent
    if not manifest.exists():
        if folder.exists() or any(folder.walk()):
            raise UsageError(f"{folder} is not an empty folder: simulate into a new one")
        _save(manifest, recipe, {})
    try:
        saved = json.loads(manifest.read())
        changed = [f"{key} {old}" for key, old in saved["recipe"].items() if recipe[key] != old]
        truth = saved["files"]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(f"{manifest} is not raywd's: simulate into a new folder") from None
    if changed:
        raise UsageError(
            f"{folder} holds another simulation ({', '.join(changed)}): simulate into a new folder"
        )
    return truth


def _save(manifest: Location, recipe: dict[str, Any], truth: dict[str, Truth]) -> None:
    manifest.write(json.dumps({"recipe": recipe, "files": truth}).encode())


def _write(archive: Location, planned: PlannedFile) -> Truth:
    wav, truth = planned.make()
    (archive / planned.file).write(wav)
    return truth


def _as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows] if header else rows)
    return text.getvalue().encode()
