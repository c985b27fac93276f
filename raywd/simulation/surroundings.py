"""The weather, the mooring, and the noise that a recorder makes itself."""

import numpy as np

from raywd.simulation.draws import bout, drift, log_uniform, poisson, train
from raywd.simulation.sea import Sea
from raywd.simulation.shapes import band_db, convolve, decay, ripple_db, taper, voiced


def waves(sea: Sea) -> None:
    """The background's rise and fall with the swell, and its flutter in gusts."""
    rng = sea.rng
    swell_db = log_uniform(rng, 0.1, 3) * drift(rng, sea.clock_s, every_s=log_uniform(rng, 0.5, 6))
    flutter = drift(rng, sea.clock_s, every_s=log_uniform(rng, 0.01, 0.3))
    sea.modulate(swell_db + log_uniform(rng, 0.02, 1.2) * flutter)


def rain(sea: Sea) -> None:
    """The hiss of bubbles near 15 kHz, and single drops overhead."""
    rng = sea.rng
    hiss_db = band_db(sea.hz, log_uniform(rng, 2e3, 14e3), 16e3, rise=rng.uniform(6, 30), fall=9)
    level_db = rng.uniform(0, 18)
    sea.add_noise(hiss_db, level_db + 2 * drift(rng, sea.clock_s, every_s=log_uniform(rng, 1, 20)))
    for _ in range(rng.integers(4)):
        times_s = poisson(rng, (0, sea.duration_s), per_s=log_uniform(rng, 1, 60))
        bubble_hz = log_uniform(rng, 1_500, 16_000)
        drop_db = band_db(sea.hz, bubble_hz, bubble_hz, rise=18, fall=18)
        drops = sea.colour(decay(rng, 4, sea.samples(log_uniform(rng, 2e-4, 0.003))), drop_db)
        sea.add(drops, times_s, level_db / 2 - 4 + rng.exponential(4, len(times_s)))


def knocks(sea: Sea) -> None:
    """Chain, cable and things that touch the hydrophone: rattles and lone, irregular taps."""
    rng = sea.rng
    for _ in range(rng.integers(1, 4)):
        span_s = bout(rng, sea.duration_s, shortest_s=2)
        times_s = poisson(rng, span_s, per_s=log_uniform(rng, 0.03, 1.5), at_least=1)
        if rng.random() < 0.4:
            times_s = np.repeat(times_s, rng.integers(1, 8, len(times_s)))
            times_s += rng.exponential(log_uniform(rng, 0.01, 0.2), len(times_s))
        low_hz = log_uniform(rng, 50, 2_500)
        high_hz = low_hz + log_uniform(rng, 200, 10_000)
        spectrum_db = band_db(sea.hz, low_hz, high_hz, rise=9, fall=rng.uniform(4, 18))
        # Metal rings at a few frequencies.
        spectrum_db += ripple_db(rng, sea.hz, rng.uniform(2, 8))
        taps = decay(rng, 4, sea.samples(log_uniform(rng, 1e-4, 0.03)))
        snr_db = rng.uniform(3, 32) + rng.normal(0, rng.uniform(3, 8), len(times_s))
        sea.add(sea.colour(taps, spectrum_db), times_s, snr_db)


def disk_writes(sea: Sea) -> None:
    """A disk that spins up with a whine and chatters, or a flash card's exactly timed ticks."""
    rng = sea.rng
    snr_db = rng.uniform(3, 30)
    # Electrical pick-up does not pass through the water, so it is flat against the background.
    spectrum_db = sea.background_db + ripple_db(rng, sea.hz, 2)
    tick = decay(rng, 1, sea.samples(log_uniform(rng, 2e-5, 1e-4)))
    if rng.random() < 0.5:
        ticks_s = train(rng, (0, sea.duration_s), interval_s=log_uniform(rng, 0.02, 3))
        buzz = voiced(
            np.full(sea.samples(log_uniform(rng, 1e-4, 0.05)), 0.02), harmonics=25, ramp=0.1
        )
        spectrum_db += band_db(sea.hz, 10, log_uniform(rng, 500, 30_000), rise=6, fall=6)
        sea.add(sea.colour(convolve(tick, buzz), spectrum_db), ticks_s, snr_db)
        return
    starts_s = train(rng, (-1, sea.duration_s), interval_s=75)
    pitch = np.linspace(0.1, 1, sea.samples(2)) ** 0.5 * rng.uniform(500, 3_000) / sea.rate_hz
    sea.add(sea.colour(voiced(pitch, harmonics=4, ramp=0.2), spectrum_db), starts_s, snr_db)
    chatter_s = train(rng, (1, rng.uniform(3, 10)), interval_s=rng.uniform(0.02, 0.15), jitter=0.5)
    sea.add(sea.colour(tick, spectrum_db), (starts_s[:, None] + chatter_s).ravel(), snr_db)


def codec_flicker(sea: Sea, cutoff_hz: float) -> None:
    """A lossy codec keeps the band above its cut-off only in the odd frame."""
    rng = sea.rng
    length = sea.samples(0.04)
    frames = rng.standard_normal((3, length), np.float32) * taper(length, 0.4)
    spectrum_db = band_db(sea.hz, cutoff_hz, cutoff_hz * rng.uniform(1.05, 1.3), rise=300, fall=300)
    times_s = poisson(rng, (0, sea.duration_s), per_s=log_uniform(rng, 0.3, 15))
    sea.add(sea.colour(frames, spectrum_db + sea.background_db), times_s, rng.uniform(10, 40))
