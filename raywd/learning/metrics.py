"""How well scores agree with labels. A figure that the data cannot give is None, never NaN.

Intervals resample whole groups, because the segments of one recording are not independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raywd.errors import RaywdError
from raywd.labels.labelling import Example
from raywd.text import table

FIGURES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "recall": "recall",
    "fpr": "FPR",
    "precision": "precision",
}
_RESAMPLES = 1000
# The bootstrap pools groups and bins scores beyond these, so its cost stops growing with the data.
_MOST_GROUPS, _MOST_BINS = 1000, 512

Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class Figures:
    """`intervals` holds each figure's 95% interval, or None where it rests on a single group."""

    positives: int
    negatives: int
    groups: int
    auc: float | None
    accuracy: float | None
    recall: float | None
    fpr: float | None
    precision: float | None
    intervals: dict[str, tuple[float, float] | None]

    def cells(self) -> list[str]:
        """The counts, then `FIGURES`, as a row of a table."""
        cells = [f"{self.positives:,}", f"{self.negatives:,}"]
        for name in FIGURES:
            value, interval = getattr(self, name), self.intervals[name]
            spread = f" ({interval[0]:.2f}-{interval[1]:.2f})" if interval else ""
            cells.append("-" if value is None else f"{value:.3f}{spread}")
        return cells


@dataclass(frozen=True, kw_only=True)
class Assessment(Figures):
    """The overall figures, and each deployment's. `dataclasses.asdict` gives JSON-able data.

    The worst deployment has the highest mean of miss rate and FPR, or of the one that it has.
    """

    threshold: float | None
    deployments: dict[str, Figures]
    worst_deployment: str | None

    def describe(self) -> str:
        rows = [["overall", *self.cells()]]
        level = "each model's own threshold"
        if self.threshold is not None:
            level = f"threshold {self.threshold:.4g}"
        ending = [f"At {level}; 95% intervals from resampling files or groups."]
        if len(self.deployments) > 1:
            rows += [[name, *figures.cells()] for name, figures in self.deployments.items()]
            ending.append(f"Worst deployment: {self.worst_deployment}")
        return "\n".join([table(["", "pos", "neg", *FIGURES.values()], rows), *ending])


def choose_threshold(truth: ArrayLike, scores: ArrayLike, *, max_fpr: float | None = None) -> float:
    """The threshold with the highest recall minus FPR, where `score >= threshold` is present.

    It lies midway between two scores, in the widest gap that does as well. It is 0.5 where no
    threshold beats chance. With `max_fpr`, only thresholds that keep to it are considered.
    """
    present = np.asarray(truth, dtype=bool)
    levels, ranks = np.unique(_finite(scores), return_inverse=True)
    negatives, positives = (
        np.bincount(ranks[members], minlength=len(levels)) for members in (~present, present)
    )
    # Whole numbers, so that ties are exact.
    gain = (negatives.cumsum() * positives.sum() - positives.cumsum() * negatives.sum())[:-1]
    if max_fpr is not None:
        gain[negatives.sum() - negatives.cumsum()[:-1] > max_fpr * negatives.sum()] = 0
    if gain.max(initial=0) == 0:
        return 0.5 if max_fpr is None else float(np.nextafter(levels[-1], np.inf))
    best = np.where(gain == gain.max(), np.diff(levels), -1).argmax()
    low, high = levels[best : best + 2]
    middle = (low + high) / 2
    # In float32, the middle of a narrow gap can round down to `low`.
    return float(middle if np.float32(middle) > low else high)


def highest(examples: Sequence[Example], segment_scores: ArrayLike) -> Doubles:
    """Each example's score: that of its highest segment."""
    rows = [row for example in examples for row in example.rows]
    firsts = np.cumsum([0, *(len(example.rows) for example in examples)])[:-1]
    return np.maximum.reduceat(np.asarray(segment_scores, dtype=np.float64)[rows], firsts)


def assess(
    examples: Sequence[Example],
    scores: ArrayLike,
    *,
    threshold: float | None,
    seed: int = 0,
    detected: ArrayLike | None = None,
) -> Assessment:
    """Compare one score for each example with its label.

    An example is detected if its score reaches `threshold`. Where that is None, `detected` says.
    """
    values = _finite(scores)
    calls = np.asarray(detected, dtype=bool) if threshold is None else values >= threshold
    truth = np.array([example.present for example in examples], dtype=bool)
    groups, _ = _numbered([example.group for example in examples])
    sites, names = _numbered([example.deployment for example in examples])

    def measure(members: Flags) -> Figures:
        return _measure(truth[members], values[members], calls[members], groups[members], seed)

    deployments = {name: measure(sites == names[name]) for name in sorted(names)}
    return Assessment(
        **vars(measure(np.ones_like(truth))),
        threshold=threshold,
        deployments=deployments,
        worst_deployment=max(deployments, key=lambda name: _error(deployments[name]), default=None),
    )


def _measure(
    truth: Flags, scores: Doubles, calls: Flags, groups: NDArray[np.intp], seed: int
) -> Figures:
    outcomes = 2 * truth + calls
    levels, ranks = np.unique(scores, return_inverse=True)
    together = np.zeros_like(groups)
    exact = _figures(
        _tally(together, outcomes, 1, 4),
        _tally(together[~truth], ranks[~truth], 1, len(levels)),
        _tally(together[truth], ranks[truth], 1, len(levels)),
    )
    names, groups = np.unique(groups, return_inverse=True)

    def varies(members: Flags) -> bool:
        return len(np.unique(groups[members])) > 1

    enough = {"recall": varies(truth), "fpr": varies(~truth), "precision": varies(calls)}
    enough |= {"auc": enough["recall"] and enough["fpr"], "accuracy": len(names) > 1}
    resampled = _bootstrap(truth, scores, outcomes, groups, seed) if len(names) > 1 else {}
    intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(FIGURES)
    for name in filter(enough.get, FIGURES):
        low, high = np.nanquantile(resampled[name], (0.025, 0.975)).tolist()
        intervals[name] = (low, high)
    return Figures(
        positives=int(truth.sum()),
        negatives=int((~truth).sum()),
        groups=len(names),
        intervals=intervals,
        **{name: None if np.isnan(value) else float(value) for name, (value,) in exact.items()},
    )


def _bootstrap(
    truth: Flags, scores: Doubles, outcomes: NDArray[np.intp], groups: NDArray[np.intp], seed: int
) -> dict[str, Doubles]:
    random = np.random.default_rng(seed)
    units = random.permutation(groups.max() + 1)[groups] % _MOST_GROUPS
    size = int(units.max()) + 1
    weights = random.multinomial(size, np.full(size, 1 / size), _RESAMPLES).astype(np.float64)
    # Each class sets half of the edges, so that a rare one does not fall into a single bin.
    levels = [np.unique(scores[members]) for members in (~truth, truth)]
    edges = np.unique(np.concatenate([own[:: 2 * len(own) // _MOST_BINS + 1] for own in levels]))
    bins = np.searchsorted(edges, scores, side="right") - 1
    return _figures(
        weights @ _tally(units, outcomes, size, 4),
        weights @ _tally(units[~truth], bins[~truth], size, len(edges)),
        weights @ _tally(units[truth], bins[truth], size, len(edges)),
    )


def _figures(outcomes: Doubles, negatives: Doubles, positives: Doubles) -> dict[str, Doubles]:
    """The figures for each row of counts: of the four outcomes, and of each class by score."""
    rejections, false_alarms, misses, hits = outcomes.T
    wins = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    with np.errstate(invalid="ignore"):
        return {
            "auc": wins / ((hits + misses) * (rejections + false_alarms)),
            "accuracy": (hits + rejections) / outcomes.sum(axis=1),
            "recall": hits / (hits + misses),
            "fpr": false_alarms / (false_alarms + rejections),
            "precision": hits / (hits + false_alarms),
        }


def _tally(rows: NDArray[np.intp], columns: NDArray[np.intp], height: int, width: int) -> Doubles:
    counts = np.bincount(rows * width + columns, minlength=height * width)
    return counts.reshape(height, width).astype(np.float64)


def _numbered(names: list[str]) -> tuple[NDArray[np.intp], dict[str, int]]:
    """Numbers by first appearance, so that renaming the groups changes no interval."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp), numbers


def _finite(scores: ArrayLike) -> Doubles:
    values = np.asarray(scores, dtype=np.float64)
    if not np.isfinite(values).all():
        raise RaywdError("some scores are not numbers; if training diverged, lower its rate")
    return values


def _error(figures: Figures) -> float:
    rates = (None if figures.recall is None else 1 - figures.recall, figures.fpr)
    return float(np.mean([rate for rate in rates if rate is not None]))
