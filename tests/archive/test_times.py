import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import raywd
from raywd.archive.timestamps import time_in_path
from tests.support.audio import chunk, noise, pcm, wav_header, write, write_harp
from tests.support.tables import assert_same_rows, features_of, rows

T0 = datetime(2015, 7, 11, tzinfo=UTC)


def starts(result):
    table = rows(result)
    times = [None if pd.isna(time) else time.isoformat()[:-6] for time in table["start_utc"]]
    return dict(zip(table["name"], times, strict=True))


def touch(archive, *names):
    for name in names:
        write(archive / name, seconds=0.01)


@pytest.mark.parametrize(
    "name, expected",
    [
        ("67416073.210610033655.wav", "2021-06-10T03:36:55"),
        ("20110101.231103120000.wav", "2023-11-03T12:00:00"),
        ("5017.201103120000.wav", "2020-11-03T12:00:00"),
        ("WAT_HZ_01_150711_000000.x.wav", "2015-07-11T00:00:00"),
        ("HAT_A_02_121021_000000.d100.x.wav", "2012-10-21T00:00:00"),
        ("SITE_010203_150711_000000.x.wav", "2015-07-11T00:00:00"),
        ("AMAR173.4.20190916T061248Z.wav", "2019-09-16T06:12:48+00:00"),
        ("SBW1712_20200522_080500.wav", "2020-05-22T08:05:00"),
        ("ICLISTENHF1266_20230111T122000.045Z.flac", "2023-01-11T12:20:00.045000+00:00"),
        ("20210704T101500_4281013498_2.1dB_3.9V_ver2.00.wav", "2021-07-04T10:15:00"),
        ("PAM_20200918_123234_366.wav", "2020-09-18T12:32:34.366000"),
        ("MARS_20220901_001000.wav", "2022-09-01T00:10:00"),
        ("MARS-20220801T000000Z-16kHz.wav", "2022-08-01T00:00:00+00:00"),
        ("NRS11_20191024_222253.flac", "2019-10-24T22:22:53"),
        ("NRS11_20191231_235960.flac", "2020-01-01T00:00:00"),
        ("SanctSound_FK04_08_470032451_210323151500.flac", "2021-03-23T15:15:00"),
        ("SanctSound_CI01_01_671379494_20181031T220000Z.flac", "2018-10-31T22:00:00+00:00"),
        ("channelA_2021-10-11_13-11-09.wav", "2021-10-11T13:11:09"),
        ("20200410_153000.WAV", "2020-04-10T15:30:00"),
        ("20200410_153000-0017.wav", "2020-04-10T15:30:00"),
        ("20200410_153000-0700.wav", None),
        ("20200410_153000+0200.wav", "2020-04-10T15:30:00+02:00"),
        ("2020-04-10T15:30:00-07.wav", "2020-04-10T15:30:00-07:00"),
        ("2020-04-10_03-30-00PM.wav", "2020-04-10T15:30:00"),
        ("site1_201106100336.wav", None),
        ("20200410T153000-0500.wav", "2020-04-10T15:30:00-05:00"),
        ("buoy 2020-04-10 15.30.00 UTC.wav", "2020-04-10T15:30:00+00:00"),
        ("20200410153000.wav", "2020-04-10T15:30:00"),
        ("231103120000.wav", "2023-11-03T12:00:00"),
        ("rec_202103231515.wav", "2021-03-23T15:15:00"),
        ("201103231515.wav", None),
        ("5E9089F0.WAV", None),
        ("62031003.wav", None),
        ("20201310_153000.wav", None),
        ("20200410_153000/track1.wav", None),
    ],
)
def test_file_name_conventions(name, expected):
    moment, _ = time_in_path(f"/archive/{name}", None)
    assert (moment and moment.isoformat()) == expected


@pytest.mark.parametrize(
    "pattern, path, expected",
    [
        ("%d%m%y_%H%M%S", "x_100621_033655.wav", "2021-06-10T03:36:55"),
        ("%Y/%m/%d/hyd*_%H%M", "2021/06/10/hyd12_0336.wav", "2021-06-10T03:36:00"),
        ("%d%b%Y-%Hh", "10JUN2021-03h.wav", "2021-06-10T03:00:00"),
        ("%Y_%j_%H%M%S.%f%z", "2021_161_033655.25+0200.wav", "2021-06-10T03:36:55.250000+02:00"),
        ("(%s)", "a(1623296215).wav", "2021-06-10T03:36:55+00:00"),
        ("%Y%m%d%H%M%S", "231103129999.wav", None),
        ("%d%m%y-%H%M", "100621-033655.wav", None),
        ("%d%m%y-%H%M", "20210610_033655.wav", "2021-06-10T03:36:55"),
    ],
)
def test_a_users_own_pattern(pattern, path, expected):
    moment, _ = time_in_path(f"/archive/{path}", pattern)
    assert (moment and moment.isoformat()) == expected


def test_local_names_across_both_clock_changes(archive, store):
    expected = {
        "20210328_015000.wav": "2021-03-28T00:50:00",
        "20210328_023000.wav": None,
        "20210328_031000.wav": "2021-03-28T01:10:00",
        "20211031_015000.wav": "2021-10-30T23:50:00",
        "20211031_023000.wav": None,
        "20211031_031000.wav": "2021-10-31T02:10:00",
        "20211031T023000Z.wav": "2021-10-31T02:30:00",
    }
    touch(archive, *expected)
    result = raywd.scan(archive, store, timezone="Europe/Madrid")
    assert starts(result) == expected
    assert "ambiguous time" in result.describe() and "impossible time" in result.describe()


def test_the_schedule_settles_the_repeated_hour(archive, store):
    times = [datetime(2021, 10, 30, 22, tzinfo=UTC) + n * timedelta(minutes=25) for n in range(15)]
    local = ZoneInfo("Europe/Madrid")
    expected = {
        f"{time.astimezone(local):%Y%m%d_%H%M%S}.wav": time.isoformat()[:-6] for time in times
    }
    touch(archive, *expected)
    assert starts(raywd.scan(archive, store, timezone="Europe/Madrid")) == expected


def test_no_time_in_the_name_is_processed_and_the_summary_says_what_to_do(archive, store):
    write(archive / "track.wav")
    result = raywd.extract(archive, store)
    assert starts(result) == {"track.wav": None} and rows(result)["features"].notna().all()
    assert "--time-pattern" in result.describe()
    assert "--time-pattern" in raywd.scan(archive, store).describe()


def test_audiomoth_headers(archive, store):
    comment = b"Recorded at 15:30:00 10/04/2020 (UTC+1) by AudioMoth 243B1F026488F56E"
    header = wav_header(960, extra=chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment)))
    for name in ("5E9089F0.WAV", "20200410_153000.WAV", "20200411_090000.WAV"):
        (archive / name).write_bytes(header + pcm(noise(0.01)))
    touch(archive, "5E9089F1.WAV")
    assert starts(raywd.scan(archive, store, timezone="UTC-8")) == {
        "5E9089F0.WAV": "2020-04-10T15:00:00",
        "5E9089F1.WAV": None,
        "20200410_153000.WAV": "2020-04-10T14:30:00",
        "20200411_090000.WAV": "2020-04-11T17:00:00",
    }


def test_a_soundtrap_log_that_arrives_later_overrules_the_name(archive, store):
    write(archive / "5017.210610053654.wav")
    assert starts(raywd.extract(archive, store)) == {"5017.210610053654.wav": "2021-06-10T05:36:54"}
    event = (
        '<PROC_EVENT ID="{}">\n<WavFileHandler SamplingStartTimeUTC="2021-06-10T{}"/></PROC_EVENT>'
    )
    (archive / "5017.210610053654.log.xml").write_text(
        '<ST><CFG ID="4"><SUFFIX> wav </SUFFIX></CFG><CFG ID="12"><SUFFIX> dwv </SUFFIX></CFG>'
        + event.format(12, "03:36:59")
        + event.format(4, "03:36:54")
    )
    result = raywd.extract(archive, store, timezone="UTC+5")
    assert starts(result) == {"5017.210610053654.wav": "2021-06-10T03:36:54"}
    assert "name and log disagree" in result.describe()


def test_real_recorder_files(shared, archive, store):
    shutil.copytree(shared / "formats", archive, dirs_exist_ok=True, copy_function=shutil.copyfile)
    archive.chmod(0o755)
    touch(archive, "67411977.171215195605.wav")
    table = rows(raywd.scan(archive, store, timezone="UTC+2")).set_index("name")
    expected = {
        "67416073.210610033655.flac": ("2021-06-10T03:36:54Z", "soundtrap_log"),
        "67411977.171215195605.wav": ("2017-12-15T19:56:06Z", "soundtrap_log"),
        "xwav_headers_only.x.wav": ("2010-02-28T02:21:15Z", "harp"),
        "xwav_headers_only.x.flac": ("2010-02-28T02:21:15Z", "harp"),
        "SanctSound_MB01_01_bluewhale_-20181123T203257.x.wav": ("2018-11-23T18:32:57Z", "name"),
    }
    for name, (start, source) in expected.items():
        assert (table.start_utc[name], table.time_source[name]) == (pd.Timestamp(start), source)
    harp = table.loc["xwav_headers_only.x.flac"]
    assert (harp.latitude, harp.longitude) == (21.57224, -159.53383)
    assert harp.note.startswith("cut short")


@pytest.mark.parametrize("name", ["H_990101_000000.x.wav", "H_990101_000000.x.flac"])
@pytest.mark.parametrize("version, channels", [(1, 1), (2, 4)])
def test_harp_segments_never_cross_a_duty_cycle_gap(
    tmp_path, archive, store, name, version, channels
):
    entries = [
        (T0 + timedelta(seconds=at), length)
        for at, length in [(0, 6), (6.2, 6), (12.4, 5), (900, 7)]
    ]
    audio = write_harp(archive / name, entries, version=version, channels=channels)
    options = {"features": "rms5", "segment": 6, "channel": channels}
    table = rows(raywd.extract(archive, store, timezone="UTC+3", **options))
    assert table["offset_s"].tolist() == [0, 6, 12, 17]
    assert table["duration_s"].tolist() == [6, 6, 5, 7]
    assert (table["start_utc"] - T0).dt.total_seconds().tolist() == [0, 6.2, 12.4, 900]

    after_gap = write(tmp_path / "plain" / "a.wav", audio[17 * 48_000 :])
    expected = rows(raywd.extract(after_gap, tmp_path / "other", **options)).iloc[0]
    np.testing.assert_array_equal(features_of(table.iloc[-1]), features_of(expected))


def test_a_harp_file_with_over_a_thousand_entries(archive, store):
    write_harp(archive / "a.x.wav", [(T0 + timedelta(minutes=n), 0.01) for n in range(2_500)])
    (coverage,) = raywd.scan(archive, store).deployments
    assert (coverage.duty_cycle.on_s, coverage.duty_cycle.period_s) == (0.01, 60)
    assert coverage.last_utc == "2015-07-12T17:39:00Z"


def test_start_and_end_leave_out_a_deck_test_and_trim_the_files_that_straddle_them(archive, store):
    for name in (
        "20210601_120000",
        "20210610_115956",
        "20210611_120000",
        "20210612_235957",
        "20210613_010000",
    ):
        write(archive / f"{name}.wav", seconds=10, rate=16_000)
    result = raywd.extract(
        archive, store, timezone="UTC+2", start="2021-06-10T12:00", end="2021-06-12"
    )
    table = rows(result)
    assert list(starts(result).values()) == [
        "2021-06-10T10:00:00",
        "2021-06-11T10:00:00",
        "2021-06-12T21:59:57",
    ]
    assert table[["offset_s", "duration_s"]].values.tolist() == [[4, 6], [0, 10], [0, 3]]
    assert (result.files_done, result.files_failed) == (5, 0)


def test_a_lead_in_is_not_heard_and_not_counted(tmp_path, archive, store):
    tone = 0.9 * np.sin(np.arange(3 * 48_000, dtype=np.float32))
    write(archive / "20210610_120000.wav", np.r_[tone, noise(7)])
    result = raywd.extract(archive, store, lead_in=3)
    (row,) = rows(result).itertuples()
    assert (row.offset_s, row.duration_s, row.effort_s, row.start_utc.second) == (3, 7, 7, 3)
    plain = raywd.extract(write(tmp_path / "plain" / "a.wav", noise(7)), tmp_path / "other")
    np.testing.assert_array_equal(row.features, rows(plain)["features"][0])
    assert raywd.scan(archive, store).deployments[0].effort_s == 7


def test_one_deployments_settings_cost_only_that_deployment(tmp_path, archive, store):
    for deployment in ("north", "south"):
        write(archive / deployment / f"{deployment}_20210610_120000.wav")
    raywd.extract(archive, store)
    settings = {"timezone": "UTC+1", "deployments": {"north": {"timezone": "UTC", "latitude": 60}}}
    result = raywd.extract(archive, store, **settings)
    assert (result.files_done, result.files_skipped) == (1, 1)
    assert list(starts(result).values()) == ["2021-06-10T12:00:00", "2021-06-10T11:00:00"]
    assert_same_rows(result, raywd.extract(archive, tmp_path / "clean", **settings))
    with pytest.raises(raywd.UsageError, match=r"'nort'.*north, south"):
        raywd.scan(archive, store, deployments={"nort": {"channel": 2}})


def test_a_store_remembers_an_archives_zone(archive, store):
    write(archive / "20210610_120000.wav")
    raywd.scan(archive, store, timezone="UTC+2")
    assert starts(raywd.extract(archive, store)) == {"20210610_120000.wav": "2021-06-10T10:00:00"}
    forgotten = raywd.extract(archive, store, remember=False)
    assert starts(forgotten) == {"20210610_120000.wav": "2021-06-10T12:00:00"}


def test_a_call_on_part_of_an_archive_or_on_all_of_it_undoes_nothing(archive, store):
    north = write(archive / "north" / "june" / "n_20210610_120000.wav")
    write(archive / "south" / "s_20210610_120000.wav")
    raywd.scan(archive / "south", store, timezone="UTC+1")
    first = raywd.extract(archive, store, deployments={"north": {"timezone": "UTC+2"}})
    assert list(starts(first).values()) == ["2021-06-10T10:00:00", "2021-06-10T11:00:00"]
    for part in (north, north.parent, archive / "north", archive):
        assert raywd.extract(part, store).files_done == 0
    overruled = raywd.extract(archive, store, timezone="UTC-8")
    assert set(starts(overruled).values()) == {"2021-06-10T20:00:00"}
    shutil.rmtree(archive / "north")
    assert raywd.extract(archive, store).files_elsewhere == 1
