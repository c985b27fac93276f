"""Learned features: a VAE's embedding of each window."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from raywd.arrays import Floats
from raywd.dsp.filters import band_pass
from raywd.features.base import PASS_BAND, RATE_HZ, FeatureSet
from raywd.models.folder import SavedVae
from raywd.settings.vae import VaeSettings

# Audio embedded at once: a large batch for a GPU, yet little memory.
_CHUNK_SAMPLES = 120 * RATE_HZ
_COST_PER_AUDIO_S = {"compact": 0.002, "resnet18": 0.08, "profile": 0.015, "waveform": 0.03}


@dataclass(frozen=True)
class Learned(FeatureSet):
    """The latent means, then the log-variances. `embed` stands in for this process's encoder."""

    vae: SavedVae
    embed: Callable[[Floats], Floats] | None = None

    @classmethod
    def of(cls, vae: SavedVae) -> "Learned":
        return cls(vae.name, vae.card.shape.samples, vae)

    @property
    def n_channels(self) -> int:
        return 2 * self.vae.card.shape.latent

    @property
    def cost_per_audio_s(self) -> float:
        shape = self.vae.card.shape
        return _COST_PER_AUDIO_S[shape.encoder if shape.input == "spectrogram" else shape.input]

    def compute(self, audio: Floats, *, recorded_rate_hz: int) -> Floats:
        shape = self.vae.card.shape
        audio = band_pass(audio, band=PASS_BAND, rate_hz=RATE_HZ)
        size = _CHUNK_SAMPLES // self.window * self.window
        chunks = [audio[first : first + size] for first in range(0, len(audio), size)]
        if shape.input == "spectrogram" and (missing := -len(audio) % self.window):
            # Windows this long round up. Silence as padding would set the picture's scale.
            padding = np.pad(audio[-self.window :], (0, missing), "reflect")[-missing:]
            chunks[-1] = np.concatenate([chunks[-1], padding])
        whole = (chunk[: len(chunk) // self.window * self.window] for chunk in chunks)
        embed = self.embed or self._embed_here
        embeddings = [
            embed(vae_inputs(each.reshape(-1, self.window), shape)) for each in whole if len(each)
        ]
        return np.ascontiguousarray(np.concatenate(embeddings).T)

    def _embed_here(self, inputs: Floats) -> Floats:
        from raywd.models.embedding import embedder  # Only workers pay for importing torch.
        from raywd.models.precision import best_device

        return embedder(self.vae, best_device())(inputs)


def vae_inputs(windows: Floats, shape: VaeSettings) -> Floats:
    """What a VAE of this shape sees of preprocessed audio, given one window in each row."""
    from raywd.dsp import pictures  # Spares other feature sets SciPy's import.

    views = {
        "waveform": pictures.waveforms,
        "profile": pictures.profiles,
        "spectrogram": pictures.spectrograms,
    }
    return views[shape.input](windows)
