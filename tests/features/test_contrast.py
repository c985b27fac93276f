import numpy as np
import pytest
import soxr
from scipy import ndimage, signal

from raywd.dsp.rhythm import rhythm
from raywd.features import feature_set
from raywd.features.base import MARGIN

RATE = 48_000
EDGES = [1e3, 2e3, 3.2e3, 5e3, 7.5e3, 10.5e3, 13.5e3, 16.5e3, 20e3]
BANDS, PEAK, LATER_PULSE, SLOW, FAST = slice(8), 8, 10, 13, 14


def noise(seconds, seed=0):
    return np.random.default_rng(seed).standard_normal(MARGIN + round(seconds * RATE))


def with_clicks(audio, times_s, *, amplitude=150):
    audio = audio.copy()
    audio[MARGIN + np.rint(np.asarray(times_s) * RATE).astype(int)] += amplitude
    return audio


def contrast(audio, *, window=512, rate_hz=RATE):
    features = feature_set("contrast", window)
    return features.compute(audio.astype(np.float32), recorded_rate_hz=rate_hz)


def decibels(levels):
    return 10 * np.log10(np.expm1(np.expm1(levels.astype(float))))


def plain_levels(audio, window, n_bands):
    def band_pass(samples, band):
        return signal.sosfilt(signal.butter(6, band, "band", fs=RATE, output="sos"), samples)

    length = (len(audio) - MARGIN) // window * window
    passed = band_pass(audio, (1e3, 20e3))
    bands = [band_pass(passed, EDGES[n : n + 2]) for n in range(n_bands)]
    power = np.array(bands)[:, MARGIN : MARGIN + length] ** 2
    energy = power.reshape(n_bands, -1, 512).mean(axis=2)
    steps = energy.shape[1]
    block = min(96, steps)
    starts = np.linspace(0, steps - block, int(np.ceil(steps / block))).astype(int)
    background = np.array(
        [
            np.interp(
                range(steps),
                starts + (block - 1) / 2,
                [sorted(row[start : start + block])[block // 4] for start in starts],
            )
            for row in energy
        ]
    )
    background += 10**-5.5 * background.max(axis=0) + 1e-8 * energy.mean()
    background += 1e-10 * np.mean(audio[: MARGIN + length] ** 2)
    fine = power.reshape(n_bands, -1, 64).mean(axis=2) / background.repeat(8, axis=1)
    envelope = np.average(fine[1:], axis=0, weights=np.diff(EDGES)[1:n_bands])
    peaks = envelope.reshape(-1, 8).argmax(axis=1) + 8 * np.arange(steps)
    shape = [
        envelope.take(peaks[:, None] + np.arange(first, last + 1), mode="clip").max(axis=1)
        for first, last in [(0, 0), (-6, -2), (2, 3), (4, 6), (7, 12)]
    ]
    ratios = np.vstack([energy / background, np.zeros((8 - n_bands, steps)), shape])
    return np.log1p(np.log1p(ratios.reshape(13, -1, window // 512).max(axis=2)))


def plain_rhythm(levels, step_s):
    strength, steps = levels.sum(axis=0), levels.shape[1]
    events = signal.argrelmax(np.pad(strength, 9), order=max(1, round(0.035 / step_s)))[0] - 9
    longest = round(2.2 / step_s)
    rows, evidence = np.zeros((3, steps)), {event: {} for event in events}
    for event in events:
        near = events[abs(events - event) <= longest]
        alike = (1 + ((levels[:, near].T - levels[:, event]) ** 2).mean(axis=1) / 0.06) ** -3
        spacing = (min(event + longest, steps) - max(event - longest, 0)) / alike.sum()
        rows[2, event] = np.log(spacing)
        for earlier, likeness in zip(near[near < event], alike, strict=False):
            interval = event - earlier
            spread = 1 + 0.03 * interval
            link = np.log(likeness * spacing / (2 * spread))
            chains = [
                link + 0.8 * so_far - abs(before - interval) / spread
                for before, so_far in evidence[earlier].items()
            ]
            evidence[event][interval] = max([0, *chains])
            row = 1 if interval < round(0.3 / step_s) else 0
            rows[row, event] = max(rows[row, event], evidence[event][interval])
    return rows


@pytest.mark.parametrize("window", [512, 2048])
@pytest.mark.parametrize(("seconds", "rate_hz", "n_bands"), [(6.3, RATE, 8), (1, 16_000, 4)])
def test_equals_the_plain_computation(window, seconds, rate_hz, n_bands):
    audio = noise(seconds) * np.linspace(1, 3, MARGIN + round(seconds * RATE))
    audio = with_clicks(audio, np.arange(0.1, seconds, 0.41))
    levels = plain_levels(audio, window, n_bands)
    trains = plain_rhythm(levels[:9], window / RATE) * np.interp(
        levels.max(0), (0.85, 1.05), (0, 1)
    )

    features = contrast(audio, window=window, rate_hz=rate_hz)

    assert features.dtype == np.float32
    assert len(features) == feature_set("contrast", window).n_channels
    np.testing.assert_allclose(features, np.vstack([levels, trains]), atol=2e-3)


@pytest.mark.parametrize("gain", [1e-7, 0.01, 3e4])
def test_gain_changes_nothing(gain):
    audio = with_clicks(noise(5), np.arange(0.2, 5, 0.6))
    np.testing.assert_allclose(contrast(audio * gain), contrast(audio), atol=2e-3)


def test_rounding_noise_above_a_low_sound_is_not_taken_for_sound():
    hum = np.sin(2 * np.pi * 20 * np.arange(MARGIN + 3 * RATE) / RATE)
    assert contrast(hum).max() < 0.1


def test_the_recorders_response_barely_changes_a_clicks_contrast():
    audio = with_clicks(noise(5), np.arange(0.2, 5, 0.6))
    tilted = signal.lfilter([1], [1, -0.9], audio)
    loudest = [decibels(contrast(each)[BANDS].max(axis=1)) for each in (audio, tilted)]
    np.testing.assert_allclose(*loudest, atol=1)


def test_a_step_in_the_noise_is_forgotten_within_two_seconds():
    audio = noise(10)
    audio[MARGIN + 5 * RATE :] *= 30
    assert decibels(contrast(audio)[BANDS, 660:]).max() < 7


def test_a_dense_train_is_not_taken_for_background():
    sparse, dense = (with_clicks(noise(3), np.arange(0.005, 3, gap)) for gap in (0.5, 0.025))
    loudest = [decibels(contrast(each)[BANDS].max(axis=1)) for each in (sparse, dense)]
    np.testing.assert_allclose(*loudest, atol=2)


def test_silence_is_zero_and_sounds_in_it_are_finite():
    silence = np.zeros(MARGIN + RATE)
    assert not contrast(silence).any()
    assert np.isfinite(contrast(with_clicks(silence, [0.5]))).all()


def test_less_than_a_window_has_no_columns():
    assert contrast(noise(0.005)).shape == (16, 0)


def test_the_empty_bands_of_upsampled_audio_read_as_missing():
    features = contrast(soxr.resample(noise(1), 16_000, RATE))
    assert features[:4].min() > 0.1
    assert features[6:8].max() < 0.02


def test_a_second_pulse_shows_in_the_envelope():
    audio = with_clicks(noise(1), [0.5], amplitude=300)
    single, double = contrast(audio), contrast(with_clicks(audio, [0.5035]))
    column = single[PEAK].argmax()
    assert decibels(single[LATER_PULSE, column]) < 8
    assert decibels(double[LATER_PULSE, column]) > 20


def test_rhythm_tells_trains_from_as_many_random_clicks():
    rng = np.random.default_rng(1)
    slow = contrast(with_clicks(noise(12), np.cumsum(rng.normal(0.7, 0.015, 16))))
    fast = contrast(with_clicks(noise(12), 3 + np.cumsum(rng.normal(0.15, 0.003, 16))))
    random = contrast(with_clicks(noise(12), rng.uniform(0, 12, 16)))
    assert slow[SLOW].max() > 2 * random[SLOW].max()
    assert slow[SLOW].max() > 2 * slow[FAST].max()
    assert fast[FAST].max() > fast[SLOW].max()


def test_rhythm_finds_a_train_among_unlike_clutter():
    rng = np.random.default_rng(2)
    levels = np.zeros((2, 1200), np.float32)
    levels[0, rng.integers(1200, size=100)] = 1.5
    levels[1, 30::60] = 2
    slow = rhythm(levels, step_s=0.01)[0]
    assert np.median(slow[30::60]) > np.delete(slow, np.s_[30::60]).max()


@pytest.mark.parametrize("window", [512, 2048])
def test_augmentation_varies_a_train_but_keeps_it(window):
    features = contrast(with_clicks(noise(8), np.arange(0.3, 8, 0.6)), window=window)
    other = contrast(with_clicks(noise(3, seed=1), [1.1, 1.3]), window=window)
    before = features.copy(), other.copy()
    augment = feature_set("contrast", window).augment

    variants = [augment(features, other, np.random.default_rng(seed)) for seed in range(40)]

    for variant in variants:
        assert (variant.shape, variant.dtype) == (features.shape, np.float32)
        assert variant[SLOW].max() > 0.4 * features[SLOW].max()
    clicks = [ndimage.label(decibels(variant[PEAK]) > 10)[1] for variant in variants]
    assert (min(clicks), max(clicks)) == (13, 15)
    assert len({variant[PEAK].argmax() for variant in variants}) > 20
    assert any(not variant[7].any() for variant in variants)
    np.testing.assert_array_equal(variants[0], augment(features, other, np.random.default_rng(0)))
    np.testing.assert_array_equal(features, before[0])
    np.testing.assert_array_equal(other, before[1])


def test_augmentation_adds_no_sound_of_its_own_and_fills_no_missing_band():
    augment = feature_set("contrast", 512).augment
    quiet, loud = contrast(noise(2), rate_hz=16_000), contrast(with_clicks(noise(4), [1, 2, 3]))
    for seed in range(20):
        assert decibels(augment(quiet, None, np.random.default_rng(seed))[:4].max()) < 9
        assert not augment(quiet, loud, np.random.default_rng(seed))[4:8].any()


def test_the_papers_sets_are_not_augmented():
    rms = feature_set("rms5", 512)
    features = rms.compute(noise(1).astype(np.float32), recorded_rate_hz=RATE)
    augmented = rms.augment(features.copy(), features[:, ::-1], np.random.default_rng(0))
    np.testing.assert_array_equal(augmented, features)
