"""The interface of a feature set."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from numpy.random import Generator

from raywd.arrays import Floats
from raywd.dsp.filters import WARM_UP

# The paper's preprocessing.
RATE_HZ = 48_000
PASS_BAND = (1_000.0, 20_000.0)
# Samples of earlier audio that come before every segment, for filters to settle on.
MARGIN = WARM_UP


@dataclass(frozen=True)
class FeatureSet(ABC):
    """Turns a segment's audio into one column of `n_channels` values for each whole window."""

    name: str
    window: int

    @property
    def step_s(self) -> float:
        return self.window / RATE_HZ

    @property
    @abstractmethod
    def n_channels(self) -> int: ...

    @property
    def cost_per_audio_s(self) -> float:
        """Rough core-seconds for a second of audio."""
        return 3e-4

    @property
    def can_vary(self) -> bool:
        return type(self).augment is not FeatureSet.augment

    @abstractmethod
    def compute(self, audio: Floats, *, recorded_rate_hz: int) -> Floats:
        """Features of shape (n_channels, (len(audio) - MARGIN) // window).

        `audio` is finite, mono, free of DC and at `RATE_HZ`. It was recorded at
        `recorded_rate_hz`, so holds nothing above half of that. It may be overwritten.
        """

    def augment(self, features: Floats, other: Floats | None, rng: Generator) -> Floats:
        """A random variant of `features` for training, of the same shape and label.

        `other` is the features of a negative from another deployment, of any length. Neither is
        changed. By default there is no variation, so the paper's sets train as published.
        """
        return features
