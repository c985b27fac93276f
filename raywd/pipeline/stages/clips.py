"""The clips that VAEs learn from: each segment's loudest transients, and some background."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from raywd.archive.reading import Audio, AudioNeeds
from raywd.archive.segments import SEGMENT_COLUMNS, Segment
from raywd.dsp.filters import band_pass
from raywd.dsp.impulses import find_impulses
from raywd.features.base import MARGIN, PASS_BAND, RATE_HZ
from raywd.fingerprint import fingerprint
from raywd.pipeline.stage import Row, SegmentStage
from raywd.settings.vae import ImpulseSettings

TRANSIENTS = 10
BACKGROUND_SHARE = 0.3
_BACKGROUND_TRIES = 100


@dataclass(frozen=True)
class ClipStage(SegmentStage):
    """A row's `offset_s` is its clip's first sample, and `peak` the transient's place in it."""

    table = "clips"

    samples: int
    impulses: ImpulseSettings

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "segment_s": float(self.segment_s),
            **self.impulses.model_dump(),
        }

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(
            {**SEGMENT_COLUMNS, "peak": pa.int32(), "waveform": pa.list_(pa.float32())}
        )

    @property
    def needs(self) -> AudioNeeds:
        return AudioNeeds(RATE_HZ, PASS_BAND[1], before=MARGIN + self.samples, after=self.samples)

    @property
    def cost_per_audio_s(self) -> float:
        # The second term keeps a unit's rows small when segments are short.
        return 1e-3 + 3e-6 * self.samples / self.segment_s

    def rows(self, segment: Segment, audio: Audio) -> Iterator[Row]:
        if audio.samples is None:
            return
        signal = band_pass(audio.samples, band=PASS_BAND, rate_hz=RATE_HZ)
        # Margins may be mirrored audio, so a clip keeps to the recording where it can.
        own = range(self.samples, len(signal) - self.samples)
        first, frames, rate_hz = segment.stretch[:3]
        spare = (first - segment.context.start, segment.context.stop - first - frames)
        before, after = (min(self.samples, each * RATE_HZ // rate_hz) for each in spare)
        starts = range(own.start - before, own.stop + after - self.samples + 1)

        name = segment.recording.file.rpartition("/")[2]
        rng = np.random.default_rng(
            int(fingerprint([segment.recording.deployment, name, first]), 16)
        )
        impulses = find_impulses(signal, **self.impulses.model_dump())
        peaks = impulses[(impulses[:, 2] >= own.start) & (impulses[:, 2] < own.stop), 2]
        loudest = peaks[np.argsort(-np.abs(signal[peaks]), kind="stable")[:TRANSIENTS]]
        clips: dict[int, int | None] = {}
        for peak in loudest.tolist():
            start = int(
                rng.integers(max(starts.start, peak - self.samples + 1), min(starts.stop, peak + 1))
            )
            clips[start] = peak - start

        wanted = max(1, round(len(clips) * BACKGROUND_SHARE / (1 - BACKGROUND_SHARE)))
        tries = rng.integers(own.start, own.stop - self.samples + 1, _BACKGROUND_TRIES)
        begun = np.searchsorted(impulses[:, 0], tries + self.samples)
        ended = np.searchsorted(impulses[:, 1], tries)
        clips |= dict.fromkeys(tries[begun == ended][:wanted].tolist())

        for start, place in sorted(clips.items()):
            shift_s = (start - own.start) / RATE_HZ
            row = segment.to_row()
            yield row | {
                "offset_s": row["offset_s"] + shift_s,
                "duration_s": self.samples / RATE_HZ,
                "start_utc": row["start_utc"] and row["start_utc"] + round(shift_s * 1e6),
                "peak": place,
                "waveform": signal[start : start + self.samples].copy(),
            }
