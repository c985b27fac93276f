"""Compare scores with labels. It reads no audio and writes nothing."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from raywd.errors import UsageError
from raywd.labels import Example, label_segments, read_labels
from raywd.labels.scores import read_scores
from raywd.learning.metrics import Assessment, assess, highest
from raywd.result import Result
from raywd.settings.base import PathOrUri
from raywd.settings.labels import EvaluateSettings
from raywd.storage import locate


@dataclass(frozen=True, kw_only=True)
class EvaluateResult(Assessment, Result):
    """`rows` counts the scores' rows, `matched` those in an example, `unmatched` those with no
    label. `labelling` accounts for the rest, and `remarks` says the same for a person."""

    rows: int
    matched: int
    unmatched: int
    labelling: dict[str, Any]
    remarks: list[str]

    def describe(self) -> str:
        used = f"Evaluated {self.matched:,} of {self.rows:,} rows"
        return "\n".join([used, *self.remarks, "", super().describe()])


def evaluate(scores: PathOrUri, labels: PathOrUri, **options: Any) -> EvaluateResult:
    """Recall, FPR, precision, accuracy and AUC, overall and for each deployment.

    `scores` is a detections table, a store that holds one, or a sheet of file and score.
    `options` are the other fields of `EvaluateSettings`.
    """
    settings = EvaluateSettings.check({"scores": scores, "labels": labels, **options})
    known = read_labels(settings)
    segments = read_scores(locate(settings.scores))
    labelling = label_segments(known, segments)
    examples = labelling.examples
    if not examples:
        causes = "; ".join(line.strip() for line in labelling.describe()[1:]).replace(":;", ":")
        raise UsageError(f"no score has a usable label. {causes}")
    if settings.per_file:
        examples = _per_file(examples, segments["file"].tolist())

    threshold, detected = settings.threshold, None
    if threshold is None and "present" in segments:
        detected = highest(examples, segments["present"].eq(True).fillna(False))
    elif threshold is None:
        threshold = _usual_threshold(segments["score"])
    values = highest(examples, segments["score"])
    assessment = assess(
        examples, values, threshold=threshold, detected=detected, seed=settings.seed
    )
    return EvaluateResult(
        **vars(assessment),
        output=None,
        rows=len(segments),
        matched=len({row for example in examples for row in example.rows}),
        unmatched=labelling.unlabelled_segments,
        labelling=labelling.summary(),
        remarks=replace(labelling, examples=examples).describe(),
    )


def _per_file(examples: list[Example], files: list[str]) -> list[Example]:
    """One example for each file: its positives if it has any, or else its negatives.

    A positive that runs through several files stays as it is, since none of them need hold it.
    """
    positive_files = {files[row] for e in examples if e.present for row in e.rows}
    merged: dict[frozenset[str], list[Example]] = defaultdict(list)
    for example in examples:
        own = frozenset(files[row] for row in example.rows)
        if example.present or own.isdisjoint(positive_files):
            merged[own].append(example)
    return [
        replace(parts[0], rows=tuple(dict.fromkeys(row for part in parts for row in part.rows)))
        for parts in merged.values()
    ]


def _usual_threshold(scores: pd.Series) -> float:
    if scores.min() < 0 or scores.max() > 1:
        raise UsageError(
            f"scores run from {scores.min():g} to {scores.max():g}, not 0 to 1; give --threshold"
        )
    return 0.5
