"""The default feature set: how far each band, and each click's envelope, stands above the noise.

Every value is a ratio of energies within the segment, so neither the gain nor the colour of the
noise changes it. A band that the recording lacks reads 0, and plain noise about 0.55.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from raywd.arrays import Floats
from raywd.dsp import rhythm
from raywd.dsp.background import running_background
from raywd.dsp.click_shape import REACHES, click_shape
from raywd.dsp.filters import TILE, band_rms
from raywd.features.base import MARGIN, PASS_BAND, RATE_HZ, FeatureSet

BANDS = tuple(pairwise((1e3, 2e3, 3.2e3, 5e3, 7.5e3, 10.5e3, 13.5e3, 16.5e3, 20e3)))
# Everything is measured over this many samples. A longer window takes the highest of its parts.
BASE_WINDOW = 512
BACKGROUND_WINDOWS = 96
# A band this far under the loudest holds only leakage and rounding, whose ratios mean nothing.
EMPTY_BAND = 10**-5.5
# Keeps ratios finite where sounds are set in digital silence, as a share of the mean energy.
SILENCE = 1e-8
# The filters' own rounding noise stays under this share of the input's power, low sounds and all.
ROUNDING = 1e-10
# The share of the Nyquist frequency that an anti-alias filter leaves.
USABLE = 0.9

_RATIOS = len(BANDS) + len(REACHES)
# Each band's part in the envelope. The lowest rings too long to show a click's pulses.
_WEIGHTS = np.array([0] + [high - low for low, high in BANDS[1:]], np.float32)
_AUDIBLE = (0.85, 1.05)
# Plain noise stays under this ratio. Augmentation changes only what rises above it.
_NOISE_RATIO = 2.0


@dataclass(frozen=True)
class Contrast(FeatureSet):
    """`BANDS` and the envelope at `REACHES`, as log(1 + log(1 + ratio)), then their rhythm."""

    @property
    def n_channels(self) -> int:
        return _RATIOS + rhythm.ROWS

    def compute(self, audio: Floats, *, recorded_rate_hz: int) -> Floats:
        steps = (len(audio) - MARGIN) // self.window
        ratios = np.zeros((_RATIOS, steps * self.window // BASE_WINDOW), np.float32)
        bands = [band for band in BANDS if band[0] < USABLE * recorded_rate_hz / 2]
        if steps and bands:
            _measure(audio[: MARGIN + steps * self.window], bands, ratios)
        parts = self.window // BASE_WINDOW
        return self._channels(np.maximum.reduce([ratios[:, part::parts] for part in range(parts)]))

    def augment(self, features: Floats, other: Floats | None, rng: Generator) -> Floats:
        """Shift in time, tilt the spectrum, add the sounds of `other` and drop outer bands."""
        ratios = _ratios(np.roll(features, rng.integers(features.shape[1]), axis=1))
        noise = np.minimum(ratios, _NOISE_RATIO)
        sounds = ratios - noise
        tilt_db = rng.uniform(-2, 2) + rng.uniform(-4, 4) * np.linspace(-1, 1, len(BANDS))
        gains = (10 ** (tilt_db / 10)).astype(np.float32)
        recorded = np.max(features[: len(BANDS)], axis=1) > 0
        if rng.random() < 0.2:
            kept = np.arange(len(BANDS)) < rng.integers(4, len(BANDS) + 1)
            kept[0] = rng.random() < 0.7
            # Dropping the bands that hold the sounds could drop the whale.
            strength = features[: len(BANDS)].max(axis=1)
            recorded &= kept | (strength[kept].max() < 0.9 * strength.max())
        sounds = _equalise(sounds, gains * recorded)
        if other is not None and rng.random() < 0.5:
            # Not looped: a repeated sound would be a rhythm that the negative never had.
            length = min(features.shape[1], other.shape[1])
            source, target = (rng.integers(each.shape[1] - length + 1) for each in (other, noise))
            added = np.maximum(_ratios(other[:, source : source + length]) - _NOISE_RATIO, 0)
            level = np.float32(10 ** rng.uniform(-1, 0))
            sounds[:, target : target + length] += _equalise(added, level * recorded)
        noise[: len(BANDS)] *= recorded[:, None]
        return self._channels(noise + sounds)

    def _channels(self, ratios: Floats) -> Floats:
        # The second logarithm gives faint clicks room beside ones that are 50 dB louder.
        levels = np.log(1 + np.log(1 + ratios))
        trains = rhythm.rhythm(levels[: len(BANDS) + 1], step_s=self.step_s)
        # Plain noise has its events too, but their rhythm is of no interest.
        trains *= np.clip((levels.max(axis=0) - _AUDIBLE[0]) / (_AUDIBLE[1] - _AUDIBLE[0]), 0, 1)
        return np.concatenate([levels, trains])


def _measure(audio: Floats, bands: list[tuple[float, float]], ratios: Floats) -> None:
    tiles = band_rms(audio, band=PASS_BAND, sub_bands=bands, window=TILE, rate_hz=RATE_HZ)
    if not (loudest := tiles.max()) > 0:
        return
    tiles /= loudest
    tiles = np.square(tiles, out=tiles).reshape(len(bands), -1, BASE_WINDOW // TILE)
    energy = np.einsum("bwt->bw", tiles) / np.float32(tiles.shape[-1])
    background = running_background(energy, block=BACKGROUND_WINDOWS)
    background += EMPTY_BAND * background.max(axis=0) + SILENCE * energy.mean()
    background += ROUNDING * (np.linalg.norm(audio) / loudest) ** 2 / len(audio)
    ratios[: len(bands)] = energy / background
    weights = _WEIGHTS[: len(bands), None] / max(_WEIGHTS[: len(bands)].sum(), 1)
    envelope = np.einsum("bwt,bw->wt", tiles, weights / background)
    ratios[len(BANDS) :] = click_shape(envelope.ravel(), tiles.shape[-1])


def _equalise(sounds: Floats, gains: Floats) -> Floats:
    """Scale each band, and the envelope by as much as that changes their sum."""
    bands = sounds[: len(BANDS)]
    slack = 0.1 * _WEIGHTS.sum()
    change = ((_WEIGHTS * gains) @ bands + slack * gains.mean()) / (_WEIGHTS @ bands + slack)
    return np.concatenate([bands * gains[:, None], sounds[len(BANDS) :] * change])


def _ratios(features: Floats) -> Floats:
    return np.exp(np.exp(features[:_RATIOS]) - 1) - 1
