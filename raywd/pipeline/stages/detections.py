"""The detections table: a score for each segment, from stored features where there are some."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from raywd.archive.reading import Audio
from raywd.archive.recording import Recording
from raywd.archive.segments import Segment, cut
from raywd.arrays import Floats
from raywd.features import features_of
from raywd.models.folder import Model
from raywd.pipeline.stage import Input, Outcome, Row, Stage, segment_row, segment_schema
from raywd.pipeline.stages.features import FeatureStage
from raywd.storage import Location, MissingError
from raywd.store.layout import Store
from raywd.store.ledger import Done
from raywd.store.rows import Place, Rows
from raywd.store.table import Table

_SCORING_COST_PER_AUDIO_S = 1e-4
_SCORING_COST_PER_SEGMENT_S = 0.004

# A recording, and the records of its stored features.
Item = tuple[Recording, Sequence[Done]]


@dataclass(frozen=True)
class _Scoring(FeatureStage):
    """Reads audio, computes features and scores them in one pass."""

    model: Model

    def rows(self, segment: Segment, audio: Audio) -> Iterator[Row]:
        yield self.scored(segment_row(segment, audio), self.compute(segment, audio))

    def scored(self, row: Row, features: Floats | None) -> Row:
        if features is None:
            return row
        from raywd.models.detector import ready_to_score  # Only workers pay for importing torch.

        detector = ready_to_score(self.model.weights, self.features.step_s, self.model.card.network)
        score, over_time, step_s = detector.score(features)
        # Steps are aligned to the last whole window, and each one stands for the time up to it.
        end_s = features.shape[1] * self.features.step_s
        peak_s = max(0.0, end_s - (len(over_time) - int(over_time.argmax())) * step_s)
        return row | {
            "score": score,
            "present": score >= self.model.card.threshold,
            "peak_offset_s": row["offset_s"] + peak_s,
            "score_over_time": over_time,
            "score_step_s": step_s,
        }


@dataclass(frozen=True)
class DetectionStage(Stage[Item]):
    table = "detections"

    _scoring: _Scoring
    _stored: Table
    _rows: Rows

    @classmethod
    def of(cls, archive: Location, store: Store, model: Model, segment_s: float) -> Self:
        scoring = _Scoring(archive, segment_s, features_of(model), model)
        stored = Table.of(store, FeatureStage.table, scoring.settings)
        return cls(scoring, stored, Rows(stored.folder, ["features", "effort_s", "note"], 0))

    @contextmanager
    def with_gpus(self, gpus: int) -> Iterator[Self]:
        with self._scoring.with_gpus(gpus) as scoring:
            yield replace(self, _scoring=scoring)

    @property
    def settings(self) -> dict[str, Any]:
        model = self._scoring.model
        return {
            "model": model.fingerprint,
            "threshold": model.card.threshold,
        } | self._scoring.settings

    @property
    def schema(self) -> pa.Schema:
        return segment_schema(
            score=pa.float64(),
            present=pa.bool_(),
            peak_offset_s=pa.float64(),
            score_over_time=pa.list_(pa.float32()),
            score_step_s=pa.float64(),
        )

    def inputs_for(self, recordings: Sequence[Recording]) -> list[Input[Item]]:
        committed = self._stored.committed()
        inputs = []
        for recording in recordings:
            each: Input[Any] = self._scoring.input_for(recording)
            stored = [done for done in committed.get(each.file, ()) if done.stamp == each.stamp]
            cost_s = recording.duration_s * _SCORING_COST_PER_AUDIO_S
            cost_s += each.steps * _SCORING_COST_PER_SEGMENT_S + (0 if stored else each.cost_s)
            inputs.append(replace(each, item=(recording, stored), cost_s=cost_s))
        return inputs

    def audio_s(self, item: Item) -> float:
        return item[0].duration_s

    def run(self, item: Item, steps: range) -> Outcome:
        # Another run may have replaced the stored rows since they were listed.
        with suppress(MissingError):
            if outcome := self._from_stored(item, steps):
                return outcome
        return self._scoring.run(item[0], steps)

    def failure(self, item: Item, steps: range, cause: str) -> Outcome:
        return self._scoring.failure(item[0], steps, cause)

    def _from_stored(self, item: Item, steps: range) -> Outcome | None:
        recording, stored = item
        parts = {
            step: done
            for done in stored
            for step in range(max(done.first, steps.start), min(done.stop, steps.stop))
            if not done.error
        }
        if len(parts) < len(steps):
            return None
        segments = cut(recording, self._scoring.segment_s, steps)
        rows = []
        for step, segment in zip(steps, segments, strict=True):
            found = dict(
                self._rows[Place(parts[step].part, recording.file, segment.stretch.offset_s)]
            )
            if (features := found.pop("features")) is not None:
                features = features.reshape(self._scoring.features.n_channels, -1)
            rows.append(self._scoring.scored(segment.to_row() | found, features))
        note = next((done.note for done in parts.values() if done.note), None)
        return Outcome(rows, sum(row["duration_s"] for row in rows), note=note)
