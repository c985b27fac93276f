from datetime import datetime, timedelta

import raywd
from raywd.archive.coverage import DutyCycle, Gap
from tests.support.audio import write


def record(folder, at_s, seconds, suffix="wav", rate=1_000):
    for offset in at_s:
        start = datetime(2021, 6, 10) + timedelta(seconds=offset)
        write(folder / f"{start:%Y%m%d_%H%M%S}.{suffix}", seconds=seconds, rate=rate)


def test_a_duty_cycle_with_a_missing_day(archive, store):
    record(archive / "cycled", [0, 1800, 3600, 5400, 93_600, 95_400], 240)
    (coverage,) = raywd.scan(archive, store).deployments
    assert (coverage.files, coverage.audio_s, coverage.effort_s) == (6, 1440, 1440)
    assert (coverage.first_utc, coverage.last_utc) == (
        "2021-06-10T00:00:00Z",
        "2021-06-11T02:34:00Z",
    )
    assert coverage.duty_cycle == DutyCycle(240, 1800)
    assert coverage.gaps == [Gap("2021-06-10T01:34:00Z", 87_960)]
    assert "4 min every 30 min" in "\n".join(coverage.describe())


def test_slight_overlaps_and_changeovers_are_continuous(archive, store):
    record(archive, [0, 300, 600, 907, 1207], 300.017)
    (coverage,) = raywd.scan(archive, store).deployments
    assert (coverage.duty_cycle, coverage.n_gaps) == (None, 0)
    assert round(coverage.effort_s, 3) == 1500.034
    assert not any("more than one file" in oddity for oddity in coverage.oddities)


def test_copies_count_once_within_a_deployment(archive, store):
    record(archive / "a" / "wav", [0, 600], 60)
    record(archive / "a" / "flac", [0, 600], 60, "flac", rate=2_000)
    record(archive / "b", [0], 60)
    first, second = raywd.scan(archive, store).deployments
    assert (first.audio_s, first.effort_s, second.effort_s) == (240, 120, 60)
    assert first.rates_hz == [1_000, 2_000]
    assert {"mixed sample rates", "2 min is in more than one file, and counts once"} < set(
        first.oddities
    )
