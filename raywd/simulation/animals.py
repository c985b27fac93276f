"""Other animals: those that click, snap or knock, and those whose calls fill the band."""

import numpy as np

from raywd.simulation.draws import Span, Values, bout, drift, log_uniform, poisson, train
from raywd.simulation.propagation import arrive
from raywd.simulation.sea import Sea
from raywd.simulation.shapes import band_db, decay, ripple_db, taper, voiced


def dolphins(sea: Sea) -> None:
    """A school whose clicks peak above the band, with whistles and burst pulses."""
    rng = sea.rng
    span_s = bout(rng, sea.duration_s, shortest_s=3)
    snr_db = 45 * rng.random() ** 1.5
    for _ in range(rng.integers(1, 5)):
        _click_trains(sea, span_s, snr_db, low_hz=(16e3, 45e3), interval_s=(0.02, 0.25))
    if rng.random() < 0.5:
        _calls(sea, span_s, pitch_hz=(5e3, 14e3), length_s=(0.1, 1), harmonics=2, top_hz=12e3)
    if rng.random() < 0.3:
        _calls(sea, span_s, pitch_hz=(80, 900), length_s=(0.05, 0.8), harmonics=300, top_hz=25e3)


def pilot_whales(sea: Sea) -> None:
    """Pilot whales, and the killer whales and belugas that are like them: lower, slower clicks."""
    rng = sea.rng
    span_s = bout(rng, sea.duration_s, shortest_s=3)
    snr_db = rng.uniform(5, 42)
    for _ in range(rng.integers(4)):
        low_hz = (9e3, 25e3) if rng.random() < 0.75 else (2e3, 9e3)
        slowest_s = 0.45 if low_hz[0] > 5e3 else 0.2
        _click_trains(sea, span_s, snr_db, low_hz=low_hz, interval_s=(0.025, slowest_s))
    if rng.random() < 0.7:
        _calls(sea, span_s, pitch_hz=(600, 6e3), length_s=(0.08, 1.2), harmonics=16, top_hz=6e3)
    if rng.random() < 0.6:
        _calls(sea, span_s, pitch_hz=(40, 900), length_s=(0.04, 1), harmonics=300, top_hz=9e3)


def beaked_whales(sea: Sea) -> None:
    """A rhythm much like a sperm whale's, of which only the lowest skirt is in the band."""
    rng = sea.rng
    span_s = bout(rng, sea.duration_s, shortest_s=5)
    times_s = train(rng, span_s, interval_s=rng.uniform(0.2, 0.6), jitter=0.05, wander=0.1)
    spectrum_db = band_db(sea.hz, rng.uniform(22e3, 35e3), 50e3, rise=rng.uniform(35, 70), fall=20)
    snr_db = rng.uniform(0, 20) + 5 * drift(rng, times_s, every_s=1.5)
    arrive(sea, decay(rng, 3, sea.samples(1e-4)), spectrum_db, times_s, snr_db, range_km=0.5)


def baleen_whales(sea: Sea) -> None:
    """Moans, grunts and song, and the low pulses of fin and minke whales."""
    rng = sea.rng
    span_s = bout(rng, sea.duration_s, shortest_s=5)
    if rng.random() < 0.7:
        _calls(sea, span_s, pitch_hz=(25, 900), length_s=(0.08, 1.5), harmonics=200, top_hz=1.2e3)
        return
    times_s = train(rng, span_s, interval_s=log_uniform(rng, 0.25, 8), jitter=0.04, wander=0.05)
    pulse = decay(rng, 2, sea.samples(log_uniform(rng, 0.015, 0.1)), attack=sea.samples(0.03))
    spectrum_db = band_db(sea.hz, 50, log_uniform(rng, 100, 900), rise=12, fall=rng.uniform(9, 30))
    arrive(sea, pulse, spectrum_db, times_s, rng.uniform(10, 50), range_km=2)


def fish(sea: Sea) -> None:
    """Drumming and knocks, which lie mostly below 2 kHz."""
    rng = sea.rng
    for _ in range(rng.integers(1, 4)):
        times_s = train(
            rng, (0, sea.duration_s), interval_s=log_uniform(rng, 0.03, 1), jitter=0.1, wander=0.2
        )
        times_s = times_s[
            drift(rng, times_s, every_s=log_uniform(rng, 0.3, 3)) > rng.uniform(-1, 1)
        ]
        centre_hz = log_uniform(rng, 200, 1_400)
        spectrum_db = band_db(sea.hz, centre_hz, centre_hz, rise=12, fall=rng.uniform(14, 36))
        knock = decay(rng, 3, sea.samples(log_uniform(rng, 0.001, 0.01)))
        snr_db = rng.uniform(8, 35) + rng.normal(0, 3, len(times_s))
        arrive(sea, knock, spectrum_db, times_s, snr_db, range_km=0.05)


def shrimp(sea: Sea) -> None:
    """Independent snaps from a bed of animals, so faint ones far outnumber loud ones."""
    rng = sea.rng
    per_s = log_uniform(rng, 15, 500) if rng.random() < 0.65 else log_uniform(rng, 0.5, 15)
    faintest_db, spread_db = rng.uniform(-8, 6), rng.uniform(4, 9)
    tail_s, tail_db = log_uniform(rng, 0.0005, 0.012), rng.uniform(-22, 4)
    low_hz, high_hz = log_uniform(rng, 1_500, 6_000), log_uniform(rng, 5_000, 25_000)
    for _ in range(4):
        times_s = poisson(rng, (0, sea.duration_s), per_s=per_s / 4)
        tails = decay(rng, 6, sea.samples(tail_s)) * 10 ** (rng.normal(tail_db, 4, (6, 1)) / 20)
        snaps = np.pad(tails.astype(np.float32), ((0, 0), (0, sea.samples(0.012))))
        snaps[:, 0] = 1
        # In shallow water each snap's mirror image in the surface follows closely.
        mirrors = rng.integers(1, sea.samples(0.012), 6)
        snaps[np.arange(6), mirrors] -= rng.uniform(0, 0.8, 6) ** 2
        spectrum_db = band_db(
            sea.hz, low_hz * log_uniform(rng, 0.6, 1.6), high_hz, rise=10, fall=rng.uniform(3, 12)
        )
        snr_db = faintest_db + np.minimum(rng.exponential(spread_db, len(times_s)), 42)
        sea.add(sea.colour(snaps, spectrum_db + ripple_db(rng, sea.hz, 3)), times_s, snr_db)


def _click_trains(sea: Sea, span_s: Span, snr_db: float, *, low_hz: Span, interval_s: Span) -> None:
    """One animal's single-pulse clicks, which come and go as its narrow beam sweeps past."""
    rng = sea.rng
    times_s = train(
        rng,
        span_s,
        interval_s=log_uniform(rng, *interval_s),
        jitter=log_uniform(rng, 0.02, 0.25),
        wander=rng.uniform(0.1, 0.5),
    )
    beam = drift(rng, times_s, every_s=log_uniform(rng, 0.4, 3))
    level_db = snr_db - rng.uniform(0, 10) + rng.uniform(3, 9) * beam
    level_db += rng.normal(0, 2, len(times_s))
    heard = beam > rng.uniform(-2, 0.3)
    corner_hz = log_uniform(rng, *low_hz)
    spectrum_db = band_db(sea.hz, corner_hz, 3 * corner_hz + 1e4, rise=rng.uniform(7, 30), fall=12)
    clicks = decay(rng, 4, sea.samples(log_uniform(rng, 2e-5, 2e-4)))
    range_km = log_uniform(rng, 0.03, 1.5)
    arrive(sea, clicks, spectrum_db, times_s[heard], level_db[heard], range_km=range_km)


def _calls(
    sea: Sea, span_s: Span, *, pitch_hz: Span, length_s: Span, harmonics: int, top_hz: float
) -> None:
    """A few types of tonal or pulsed call, each repeated."""
    rng = sea.rng
    snr_db, per_s = rng.uniform(8, 45), log_uniform(rng, 0.05, 0.7)
    for _ in range(rng.integers(1, 4)):
        length = sea.samples(log_uniform(rng, *length_s))
        course = np.linspace(0, 1, length)
        contour = np.exp(rng.uniform(0.02, 0.3) * drift(rng, course, every_s=rng.uniform(0.15, 1)))
        pitch = np.minimum(log_uniform(rng, *pitch_hz) * contour / sea.rate_hz, 0.49)
        call = voiced(pitch, harmonics=harmonics, ramp=log_uniform(rng, 0.02, 0.5))
        if harmonics > 2 and rng.random() < 0.4:
            breath = rng.standard_normal(length, np.float32) * taper(length, 0.2)
            call += breath * call.std() * np.float32(log_uniform(rng, 0.1, 3))
        high_hz = top_hz * log_uniform(rng, 0.4, 2)
        low_hz = high_hz * log_uniform(rng, 0.1, 0.8)
        spectrum_db = band_db(sea.hz, low_hz, high_hz, rise=9, fall=rng.uniform(6, 24))
        times_s = poisson(rng, span_s, per_s=per_s, at_least=1)
        level_db: Values = snr_db + rng.normal(-4, 5, len(times_s))
        arrive(sea, call, spectrum_db, times_s, level_db, range_km=log_uniform(rng, 0.05, 3))
