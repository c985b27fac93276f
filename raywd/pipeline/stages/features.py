"""The features table: one row for each segment."""

from collections.abc import Iterator, Sequence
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

    def flat(self, segment: Segment, audio: Audio) -> Floats | None:
        """The features as they are stored."""
        values = self.compute(segment, audio)
        return None if values is None else values.ravel()

    def rows(self, segment: Segment, audio: Audio) -> Iterator[Row]:
        yield segment_row(segment, audio) | {
            "n_channels": self.features.n_channels,
            "features": self.flat(segment, audio),
        }


@dataclass(frozen=True)
class JointFeatureStage(SegmentStage):
    """Fills each member's table. A row holds every member's features until it is written."""

    table = FeatureStage.table

    members: tuple[FeatureStage, ...]

    @classmethod
    def passes(cls, stages: Sequence[Any]) -> list[Self]:
        """As few as can be. A VAE takes all the GPUs, so no pass has two."""
        learned = [each for each in stages if isinstance(each.features, Learned)]
        named = [each for each in stages if not isinstance(each.features, Learned)]
        groups = [named + learned[:1], *([each] for each in learned[1:])]
        return [cls(stages[0].archive, stages[0].segment_s, tuple(group)) for group in groups]

    @property
    def settings(self) -> dict[str, Any]:
        """They name no table, since each member writes to its own."""
        return {"members": [each.settings for each in self.members]}

    @property
    def schema(self) -> pa.Schema:
        return self.members[0].schema

    @property
    def needs(self) -> AudioNeeds:
        return self.members[0].needs

    @property
    def cost_per_audio_s(self) -> float:
        return sum(each.cost_per_audio_s for each in self.members)

    @contextmanager
    def with_gpus(self, gpus: int) -> Iterator[Self]:
        with self.members[-1].with_gpus(gpus) as last:
            is_placed = last is not self.members[-1]
            yield replace(self, members=(*self.members[:-1], last)) if is_placed else self

    def rows(self, segment: Segment, audio: Audio) -> Iterator[Row]:
        row = segment_row(segment, audio)
        for number, member in enumerate(self.members):
            # A feature set may overwrite its audio.
            own = audio
            if audio.samples is not None and member is not self.members[-1]:
                own = audio._replace(samples=audio.samples.copy())
            row[f"features {number}"] = member.flat(segment, own)
        yield row

    def tables(self, rows: list[Row]) -> list[pa.Table]:
        def table(number: int, member: FeatureStage) -> pa.Table:
            common = {"n_channels": member.features.n_channels}
            own = [row | common | {"features": row[f"features {number}"]} for row in rows]
            return pa.Table.from_pylist(own, member.schema)

        return [table(*each) for each in enumerate(self.members)]
