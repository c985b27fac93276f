import numpy as np
import pytest
from scipy import signal

from raywd.simulation.propagation import absorption_db_per_km
from raywd.simulation.sea import frequencies
from raywd.simulation.shapes import band_db, filter_long, impulse_response, voiced


@pytest.mark.parametrize("length", [100, 7681, 70_000])
def test_filtering_in_blocks_equals_filtering_whole(length):
    rng = np.random.default_rng(0)
    audio, response = (rng.standard_normal(size, np.float32) for size in (length, 512))
    expected = signal.lfilter(response.astype(float), 1, audio)
    np.testing.assert_allclose(filter_long(audio, response), expected, atol=1e-3)


def test_an_impulse_response_has_its_gain_and_starts_at_once():
    hz = frequencies(48_000)
    gain_db = band_db(hz, 3_000, 9_000, rise=12, fall=18)
    response = impulse_response(gain_db)
    measured_db = 20 * np.log10(abs(signal.freqz(response, worN=hz, fs=48_000)[1]))
    np.testing.assert_allclose(measured_db[10:], (gain_db - gain_db.max())[10:], atol=0.2)
    assert (response[:24] ** 2).sum() > 0.99 * (response**2).sum()


def test_skirts_have_the_slopes_asked_for():
    gain_db = band_db(np.array([100, 200, 4e3, 8e4, 16e4]), 2e3, 8e3, rise=12, fall=18)
    np.testing.assert_allclose([gain_db[1] - gain_db[0], gain_db[3] - gain_db[4]], [12, 18], 0.01)
    assert gain_db[2] > -0.5


def test_a_voiced_sound_has_equal_harmonics_and_none_aliased():
    spectrum = abs(np.fft.rfft(voiced(np.full(10_000, 0.11), harmonics=9, ramp=0.1)[0]))
    peaks, found = signal.find_peaks(spectrum, height=0.2 * spectrum.max(), distance=50)
    assert list(peaks) == [1100, 2200, 3300, 4400]
    np.testing.assert_allclose(found["peak_heights"], spectrum.max(), rtol=0.01)


def test_absorption_is_about_one_decibel_a_kilometre_at_ten_kilohertz():
    losses = absorption_db_per_km(np.array([1e3, 1e4, 2e4]))
    np.testing.assert_allclose(losses, [0.07, 1.15, 4], rtol=0.1)
