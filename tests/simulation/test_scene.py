import numpy as np
import pytest
from scipy import signal

from raywd.errors import UsageError
from raywd.simulation import Recorder, Site, Whales, record, varied_site
from raywd.simulation.scene import CONFUSERS

RATE = 48_000
# So low a gain that no peak turns it down, which lets two recordings be subtracted.
QUIET = Site(recorder=Recorder(noise_dbfs=-72))


def whales_alone(duration_s, whales, seed):
    both = record(duration_s, whales=whales, site=QUIET, seed=seed)
    background = record(duration_s, site=QUIET, seed=seed).audio
    return both.audio - background, background, both.clicks_s


def level_db(recording, low_hz, high_hz):
    hz, power = signal.welch(recording.audio, recording.rate_hz, nperseg=2048)
    return 10 * np.log10(power[(hz > low_hz) & (hz < high_hz)].mean())


def test_a_seed_decides_the_recording():
    site = Site(confusers=dict.fromkeys(CONFUSERS, 0.5))
    first, again, other = (record(2, whales=Whales(), site=site, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.audio, again.audio)
    assert not np.array_equal(first.audio, other.audio)


@pytest.mark.parametrize("span_s", [(0, 5), (8, 13), (15, 20)])
def test_clicks_fall_when_asked_and_where_the_truth_says(span_s):
    clicks, _, times_s = whales_alone(20, Whales(span_s=span_s), seed=3)
    assert span_s[0] <= times_s[0] < times_s[-1] <= span_s[1]
    heard_s = np.flatnonzero(abs(clicks) > 1e-3 * abs(clicks).max()) / RATE
    assert times_s[0] - 0.001 < heard_s[0] < times_s[0] + 0.01
    assert times_s[-1] < heard_s[-1] < times_s[-1] + 2


def test_a_span_outside_the_recording_is_refused():
    with pytest.raises(UsageError, match="span_s"):
        record(5, whales=Whales(span_s=(4, 9)))


@pytest.mark.parametrize("snr_db", [5, 30])
def test_the_snr_is_the_one_asked_for(snr_db):
    measured_db = []
    for seed in range(5):
        clicks, background, times_s = whales_alone(10, Whales(snr_db=snr_db), seed)
        ratios = []
        for band in [(1e3, 2e3), (2e3, 4e3), (4e3, 8e3), (8e3, 14e3), (14e3, 20e3)]:
            sections = signal.butter(6, band, "band", fs=RATE, output="sos")
            power, noise = signal.sosfilt(sections, [clicks, background]) ** 2
            smooth = signal.fftconvolve(power, np.ones(480) / 480)
            peaks = [smooth[round(time * RATE) :][:2400].max() for time in times_s]
            ratios.append(np.median(peaks) / noise.mean())
        measured_db.append(10 * np.log10(max(ratios)))
    assert np.mean(measured_db) == pytest.approx(snr_db, abs=2)


def test_clicks_repeat_their_pulse_after_a_sperm_whales_interval():
    found = 0
    for seed in range(12):
        clicks, _, times_s = whales_alone(3, Whales(snr_db=35, behaviour="codas"), seed)
        click = clicks[round(times_s[0] * RATE) :][:2400]
        cepstrum = np.fft.irfft(np.log(abs(np.fft.rfft(click, 8192)) + 1e-12))
        found += 2.1 < (48 + cepstrum[48:1500].argmax()) / 48 < 8.1
    assert found >= 10


@pytest.mark.parametrize(
    ("behaviour", "shortest_s", "longest_s"),
    [("usual", 0.25, 2.3), ("rapid", 0.03, 0.3), ("codas", 0.03, 0.9), ("slow", 2.5, 10)],
)
def test_each_behaviour_has_its_interval(behaviour, shortest_s, longest_s):
    site = Site(recorder=Recorder(rate_hz=16_000))
    for seed in range(5):
        times_s = record(30, whales=Whales(behaviour=behaviour), site=site, seed=seed).clicks_s
        assert shortest_s < np.median(np.diff(times_s)) < longest_s


def test_foraging_has_creaks_and_pauses():
    site = Site(recorder=Recorder(rate_hz=16_000))
    intervals = np.diff(record(240, whales=Whales(behaviour="foraging"), site=site).clicks_s)
    assert (intervals < 0.05).sum() > 50
    assert intervals.max() > 3


@pytest.mark.parametrize("name", CONFUSERS)
def test_every_confuser_is_heard_and_is_not_a_whale(name):
    def loudest(recording):
        power = signal.spectrogram(recording.audio, nperseg=512, noverlap=0, window="hann")[2]
        return power[1:].reshape(16, 16, -1).mean(axis=1).max(axis=1)

    site = Site(recorder=QUIET.recorder, confusers={name: 1})
    recordings = [record(4, site=site, seed=seed) for seed in range(5)]
    assert all(each.confusers == (name,) and not len(each.clicks_s) for each in recordings)
    plain = [record(4, site=QUIET, seed=seed) for seed in range(5)]
    rises = [(loudest(a) / loudest(b)).max() for a, b in zip(recordings, plain, strict=True)]
    assert max(rises) > 10


def test_the_recorder_sets_rate_gain_and_band():
    recorder = Recorder(rate_hz=32_000, low_hz=2_000, high_hz=8_000, roll_off_db=90, noise_dbfs=-40)
    recording = record(5, site=Site(recorder=recorder))
    assert (recording.rate_hz, len(recording.audio)) == (32_000, 160_000)
    assert 20 * np.log10(recording.audio.std()) == pytest.approx(-40, abs=2)
    assert level_db(recording, 3e3, 6e3) > level_db(recording, 12e3, 15e3) + 40
    assert level_db(recording, 3e3, 6e3) > level_db(recording, 200, 400) + 15


def test_only_an_overdriven_recorder_clips():
    def clipped(overdrive_db):
        site = Site(recorder=Recorder(noise_dbfs=-20, overdrive_db=overdrive_db))
        return (abs(record(3, whales=Whales(snr_db=40), site=site).audio) >= 1).sum()

    assert clipped(0) <= 1
    assert clipped(15) > 10


def test_any_site_gives_sound_audio_even_for_one_second():
    rng = np.random.default_rng(0)
    behaviours = ["usual", "foraging", "codas", "rapid", "slow"]
    for seed in range(100):
        whales = Whales(behaviour=behaviours[seed % 5], animals=2)
        recording = record(1, whales=whales, site=varied_site(rng), seed=seed)
        assert recording.audio.dtype == np.float32
        assert 1e-4 < abs(recording.audio).max() <= 1
        assert 0 <= recording.clicks_s[0] <= recording.clicks_s[-1] <= 1
