"""The features table: one row for each segment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from raywd.archive.reading import Audio, AudioNeeds
from raywd.archive.segments import Segment
from raywd.arrays import Floats
from raywd.features import FeatureSet
from raywd.features.base import MARGIN, PASS_BAND, RATE_HZ
from raywd.features.learned import Learned
from raywd.pipeline.stage import Row, SegmentStage, segment_row, segment_schema


@dataclass(frozen=True)
class FeatureStage(SegmentStage):
    table = "features"

    features: FeatureSet

    @property
    def settings(self) -> dict[str, Any]:
        name, window = self.features.name, self.features.window
        return {"features": name, "window": window, "segment_s": float(self.segment_s)}

    @property
    def schema(self) -> pa.Schema:
        return segment_schema(n_channels=pa.int32(), features=pa.list_(pa.float32()))

    @property
    def needs(self) -> AudioNeeds:
        return AudioNeeds(RATE_HZ, PASS_BAND[1], before=MARGIN)

    @property
    def cost_per_audio_s(self) -> float:
        return self.features.cost_per_audio_s

    @contextmanager
    def with_gpus(self, gpus: int) -> Iterator[Self]:
        if gpus and isinstance(self.features, Learned):
            from raywd.pipeline.embedding import on_gpus

            with on_gpus(self.features, gpus) as features:
                yield replace(self, features=features)
        else:
            yield self

    def compute(self, segment: Segment, audio: Audio) -> Floats | None:
        if audio.samples is None:
            return None
        return self.features.compute(audio.samples, recorded_rate_hz=segment.stretch.rate_hz)

    def rows(self, segment: Segment, audio: Audio) -> Iterator[Row]:
        values = self.compute(segment, audio)
        yield segment_row(segment, audio) | {
            "n_channels": self.features.n_channels,
            "features": None if values is None else values.ravel(),
        }
