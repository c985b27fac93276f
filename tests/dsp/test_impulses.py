import numpy as np
import pytest

from benchmarks import plain_vae
from raywd.dsp.impulses import find_impulses
from tests.support.audio import noise


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("constants", [(1e-5, 1e-6, 0.01, 6), (1e-3, 1e-4, 0.05, 4)])
def test_it_equals_algorithm_1_as_printed(seed, constants):
    rng, audio = np.random.default_rng(seed), noise(1, seed=seed)
    for start in [*rng.integers(len(audio), size=12), len(audio) - 60]:
        audio[start : start + rng.integers(100, 900)] *= rng.uniform(4, 20)
    within, between, fast, threshold = constants
    found = find_impulses(
        audio,
        noise_alpha_within=within,
        noise_alpha=between,
        signal_alpha=fast,
        threshold_db=threshold,
    )
    assert len(found) > 5 and found[:, :2].tolist() == plain_vae.impulses(audio, *constants)
    assert all(
        peak == first + np.abs(audio[first : last + 1]).argmax() for first, last, peak in found
    )


def test_noise_and_silence_hold_no_impulses():
    assert find_impulses(noise(1)).shape == find_impulses(np.zeros(999, np.float32)).shape == (0, 3)
