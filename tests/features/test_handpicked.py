import numpy as np
import pytest

import raywd
from benchmarks import plain
from raywd.features import feature_set
from raywd.features.base import MARGIN
from tests.support.audio import noise, write
from tests.support.tables import features_of, rows


def soundscape(seconds, seed=0):
    """Noise, a tone, loud rumble, and clicks 50 dB above the noise."""
    time = np.arange(round(seconds * 48_000)) / 48_000
    audio = noise(seconds, seed=seed) / 30 + 0.002 * np.sin(2 * np.pi * 7_300 * time)
    audio += 0.05 * np.sin(2 * np.pi * 60 * time)
    audio[12_345::20_011] += 0.4
    return audio.astype(np.float32)


def assert_matches(actual, expected, name):
    assert actual.shape == expected.shape
    # Peak and width are whole bins, and rounding may tip a near tie the other way.
    stepped = [1, 3] if name.startswith("spectral") else []
    smooth = [row for row in range(len(expected)) if row not in stepped]
    np.testing.assert_allclose(actual[smooth], expected[smooth], rtol=5e-4)
    for row in stepped:
        assert np.mean(actual[row] != expected[row]) < 0.01


@pytest.mark.parametrize("window", [512, 2048])
@pytest.mark.parametrize("name", plain.FEATURE_SETS)
@pytest.mark.parametrize("seconds", [1, 23.37])
def test_features_equal_the_scipy_oracle(name, window, seconds):
    audio = soundscape(seconds)
    features = feature_set(name, window)
    actual = features.compute(np.pad(audio, (MARGIN, 0)), recorded_rate_hz=48_000)
    assert actual.dtype == np.float32 and len(actual) == features.n_channels
    assert_matches(actual, plain.features(audio.astype(np.float64), name, window), name)


def test_the_oracles_width_follows_the_definition():
    audio = plain.band_pass(soundscape(0.5).astype(np.float64), (1000, 20000))
    for frame, width in zip(
        plain.frames_of(audio, 512), plain.spectral(audio, 512, [])[2], strict=True
    ):
        power = np.convolve(np.abs(np.fft.rfft(frame)) ** 2, np.ones(5) / 5, "same")[11:214]
        edges = []
        for step in (1, -1):
            edge = index = power.argmax()
            while 0 <= (index := index + step) < len(power) and abs(index - edge) <= 4:
                edge = index if power[index] > power.max() * 10**-0.8 else edge
            edges.append(edge)
        assert width == (edges[0] - edges[1]) * 93.75


@pytest.mark.parametrize("name", ["rms5", "spectral7"])
def test_segments_of_a_file_equal_the_oracle_on_the_whole(archive, store, name):
    path = write(archive / "a.wav", soundscape(16) + 0.1, subtype="FLOAT")
    table = rows(raywd.extract(archive, store, features=name, segment=5.12))
    assert table["duration_s"].tolist() == pytest.approx([5.12, 5.12, 5.76])
    actual = np.hstack([features_of(row) for row in table.itertuples()])
    # The oracle starts its filters from rest, and raywd on mirrored audio.
    assert_matches(actual[:, 3:], plain.features(plain.read(path), name, 512)[:, 3:], name)


@pytest.mark.parametrize(
    "seconds, window, steps",
    [(240, 512, 22_500), (240, 2048, 5_625), (30, 512, 2_812), (30, 2048, 703)],
)
def test_sequence_lengths_match_table_4(seconds, window, steps):
    audio = np.zeros(MARGIN + seconds * 48_000, np.float32)
    assert feature_set("rms1", window).compute(audio, recorded_rate_hz=48_000).shape == (1, steps)


@pytest.mark.parametrize("name", plain.FEATURE_SETS)
def test_silence_gives_zeros(name):
    features = feature_set(name, 512).compute(np.zeros(48_000, np.float32), recorded_rate_hz=48_000)
    assert not features.any()
