"""Search a grid of hyperparameters and feature sets, and test the winner on files kept aside."""

import logging
import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from raywd.errors import RaywdError
from raywd.features import FeatureSet, feature_set
from raywd.fingerprint import fingerprint
from raywd.learning.checkpoint import Checkpoint
from raywd.learning.metrics import FIGURES, Assessment
from raywd.models.finding import mark_latest
from raywd.models.folder import Model
from raywd.pipeline import cluster
from raywd.progress import progress
from raywd.settings.base import PathOrUri
from raywd.settings.search import DEFAULT_GRID, GRID_KEYS, Trial, TuneSettings, grid_trials
from raywd.settings.training import LoopSettings
from raywd.store.layout import LEADERBOARD, SWEEPS, write_json
from raywd.store.lease import Lease
from raywd.text import count, table
from raywd.workflows.archive_result import ArchiveResult
from raywd.workflows.detectors import LabelledArchive, assess_on_test
from raywd.workflows.documents import read_settings_file
from raywd.workflows.sweep import Trials, Verdicts
from raywd.workflows.vaes import files_heard

log = logging.getLogger(__name__)

_LEADERS_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class TuneResult(ArchiveResult):
    """`output` is the best model. The figures are from the test split, which the search never saw.

    `trials_run` ended in this run. `files_heard_by_vae` counts test files that trained the best
    model's VAE. `leaderboard` has every trial that is over, the best first.
    """

    auc: float | None
    accuracy: float | None
    recall: float | None
    fpr: float | None
    precision: float | None
    test: Assessment
    files_heard_by_vae: int
    trials: int
    trials_run: int
    trials_left: int
    epochs: int
    leaderboard: list[dict[str, Any]]
    sweep: str

    @property
    def exit_code(self) -> int:
        return max(super().exit_code, int(self.trials_left > 0))

    def describe(self) -> str:
        leaders = self.leaderboard[:_LEADERS_SHOWN]
        cells = [
            [f"{value:.4g}" if isinstance(value, float) else str(value) for value in row.values()]
            for row in leaders
        ]
        lines = [
            f"Best of {count(self.trials, 'trial')}, after {count(self.epochs, 'epoch')} in all:",
            table(list(leaders[0]), cells),
            f"Leaderboard: {self.sweep}/{LEADERBOARD}",
            "The best model on the test split:",
            self.test.describe(),
        ]
        if self.files_heard_by_vae:
            lines.append(
                f"Its VAE was trained on {self.files_heard_by_vae:,} of the test files, unlabelled"
            )
        if self.trials_left:
            lines.append(
                f"Workers died in {count(self.trials_left, 'trial')}, which a rerun continues"
            )
        return "\n".join([*lines, super().describe()])


@cluster.scope(dashboard=True)
def tune(archive: PathOrUri, out: PathOrUri, labels: PathOrUri, **options: Any) -> TuneResult:
    """Run or resume a sweep. Options are `TuneSettings`' fields."""
    settings = TuneSettings.check({"archive": archive, "out": out, "labels": labels, **options})
    points, sets = _points(settings)
    labelled = LabelledArchive.open(settings)
    labelled.planned(settings.segment).fold(test=settings.test)  # Fails before any extraction.
    data = {key: labelled.extract(features, settings.segment) for key, features in sets.items()}
    first = next(iter(data.values()))
    fold = first.labelled.fold(test=settings.test)
    objectives = {key: each.objective(fold) for key, each in data.items()}

    recipe = {
        "data": [data[key].recipe(objectives[key]) for key in sorted(data)],
        "trials": fingerprint([trial.model_dump() for trial in points]),
        "asha": settings.asha,
    }
    store = first.found.store
    folder, state = (place(SWEEPS, fingerprint(recipe)) for place in (store.folder, store.state))
    varied = [key for key in GRID_KEYS if len({getattr(trial, key) for trial in points}) > 1]
    named = {f"trial-{number:04d}": trial for number, trial in enumerate(points, 1)}
    trials = Trials(named, objectives, varied, state / "trials", folder / "tensorboard")
    with Lease(state / "lease", purpose=str(folder)):
        write_json(state / "settings.json", recipe)
        verdicts = Verdicts(trials)
        over_before = len(verdicts)
        _search(trials, verdicts, settings)
        leaderboard = _leaderboard(trials, verdicts)
        (folder / LEADERBOARD).write(pd.DataFrame(leaderboard).to_csv(index=False).encode())
        if not leaderboard or leaderboard[0]["outcome"] == "diverged":
            raise RaywdError("every trial diverged or lost its worker; --verbose shows why")
        best = leaderboard[0]["trial"]
        winner = data[named[best].features, named[best].window]
        loop = LoopSettings.taken_from(named[best])
        model = winner.finished(
            Checkpoint.load(trials.state / best), trials.objective(best), loop, fold
        )
    model_folder = store.folder(Model.shelf, model.fingerprint)
    model.save(model_folder)
    mark_latest(store, model_folder)

    test = assess_on_test([(winner, fold, model)])
    heard = files_heard(model.encoder, first.found.recordings) if model.encoder else set()
    return TuneResult(
        output=str(model_folder),
        **{name: getattr(test, name) for name in FIGURES},
        test=test,
        files_heard_by_vae=len(heard & fold.test),
        trials=len(named),
        trials_run=len(verdicts) - over_before,
        trials_left=len(named) - len(verdicts),
        epochs=sum(row["epochs"] for row in leaderboard),
        leaderboard=leaderboard,
        sweep=str(folder),
        **first.found.figures(winner.tally),
    )


def _points(settings: TuneSettings) -> tuple[list[Trial], dict[tuple[str, int], FeatureSet]]:
    """The trials in random order, since ASHA saves nothing on a grid that improves as it goes."""
    grid = settings.grid
    if grid is None:  # A flag that is given fixes its setting.
        grid = {
            key: each for key, each in DEFAULT_GRID.items() if key not in settings.model_fields_set
        }
    everything = grid_trials(read_settings_file(grid) if isinstance(grid, str) else grid, settings)
    sets = {key: feature_set(*key) for key in {(each.features, each.window) for each in everything}}

    def settled(trial: Trial) -> Trial:
        """A VAE is known by its content, and has its own window."""
        features = sets[trial.features, trial.window]
        return trial.model_copy(update={"features": features.name, "window": features.window})

    distinct = list(dict.fromkeys(map(settled, everything)))
    order = np.random.default_rng(settings.seed).permutation(len(distinct))[: settings.samples]
    points = [distinct[index] for index in order]
    drawn = f", drawn from {len(distinct):,}" if len(points) < len(distinct) else ""
    log.warning(
        "%s%s, of at most %s each",
        count(len(points), "trial"),
        drawn,
        count(settings.epochs, "epoch"),
    )
    by_name = {(each.name, each.window): each for each in sets.values()}
    return points, {
        key: by_name[key] for key in sorted({(each.features, each.window) for each in points})
    }


def _search(trials: Trials, verdicts: Verdicts, settings: TuneSettings) -> None:
    if not (left := [name for name in trials.trials if name not in verdicts]):
        return
    cluster.connect()
    from raywd.pipeline.tuning import Search, run_search

    log.info("Ray dashboard: %s", cluster.dashboard())
    log.info("TensorBoard:   tensorboard --logdir %s", shlex.quote(str(trials.tensorboard)))
    if verdicts:
        log.info("Resuming: %s are over", count(len(verdicts), "trial"))
    titles = {
        name: " ".join([name, *(f"{key}={value}" for key, value in trials.settings(name).items())])
        for name in left
    }
    with progress("tune", len(left), unit="trial") as advance:

        def ended(name: str) -> None:
            verdicts.record(name)
            advance(1)

        run_search(
            Search(titles, trials.losses, settings.epochs),
            earlier=[verdict.losses for verdict in verdicts.values()] if settings.asha else None,
            trials_per_gpu=settings.trials_per_gpu,
            ended=ended,
        )


def _leaderboard(trials: Trials, verdicts: Verdicts) -> list[dict[str, Any]]:
    return [
        {
            "trial": name,
            "validation_loss": min(verdicts[name].losses, default=None),
            "epochs": len(verdicts[name].losses),
            "outcome": verdicts[name].outcome,
            **trials.settings(name),
        }
        for name in verdicts.ranking()
    ]
