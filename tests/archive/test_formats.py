"""Every sample of every kind of file, whole or damaged, against what was written."""

import struct

import numpy as np
import pytest
import soundfile

import raywd
from raywd.archive.decoding import open_samples
from raywd.archive.probing import read_header
from raywd.errors import DamagedAudioError
from raywd.storage import RangedFile, locate
from tests.support.audio import chunk, noise, pcm, wav_header, write
from tests.support.tables import features_of, rows

COMMENT = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"written afterwards"))


def opened(path):
    return RangedFile(locate(path), path.stat().st_size)


def samples(path, channel=0, start=0, stop=None):
    layout = read_header(opened(path)).layout
    wanted = range(start, stop or layout.frames)
    reader = open_samples(opened(path), layout, channel=channel, expected=wanted)
    return reader.read(wanted.start, wanted.stop)


def cut_to(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


@pytest.mark.parametrize("channels", [1, 3, 8])
@pytest.mark.parametrize(
    "container, subtype",
    [
        *[
            (container, subtype)
            for container in ("WAV", "WAVEX", "RF64", "W64", "AIFF")
            for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        ],
        *[
            ("WAV", "PCM_U8"),
            ("WAV", "ULAW"),
            ("AIFF", "PCM_S8"),
            ("AIFF", "PCM_U8"),
            ("CAF", "PCM_16"),
        ],
        *[("FLAC", subtype) for subtype in ("PCM_S8", "PCM_16", "PCM_24")],
    ],
)
def test_any_range_of_any_channel_equals_libsndfile(tmp_path, container, subtype, channels):
    audio = np.random.default_rng(0).uniform(-1, 1, (9_001, channels))
    path = write(tmp_path / "a.wav", audio, format=container, subtype=subtype)
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0][:, -1]
    assert read_header(opened(path)).notes == []
    np.testing.assert_array_equal(samples(path, channels - 1), expected)
    np.testing.assert_array_equal(samples(path, channels - 1, 5_000, 8_000), expected[5_000:8_000])


def test_an_mp3_read_in_ranges_equals_one_read_whole(tmp_path):
    path = write(tmp_path / "a.mp3", seconds=6)
    whole = soundfile.read(path, dtype="float32")[0]
    np.testing.assert_allclose(samples(path), whole, atol=1e-6)
    np.testing.assert_allclose(
        samples(path, 0, 200_001, 250_000), whole[200_001:250_000], atol=1e-6
    )


@pytest.mark.parametrize("trailer", [b"", COMMENT, COMMENT + chunk(b"guan", b"odd")])
@pytest.mark.parametrize("claimed", [0, 2, 50_000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wrong_data_size_loses_nothing_and_adds_nothing(tmp_path, claimed, trailer):
    path, audio = tmp_path / "a.wav", noise(1)
    path.write_bytes(wav_header(claimed) + pcm(audio) + trailer)
    np.testing.assert_array_equal(samples(path), audio)
    assert len(read_header(opened(path)).notes) == 1


@pytest.mark.parametrize(
    "trailer",
    [
        COMMENT,
        COMMENT[:-7],
        chunk(b"Xy12", b"unknown"),
        bytes(3_000),
        b"TAG" + b"t" * 125,
        b"ID3\3\0\0\0\0\0\2ab",
    ],
)
def test_what_follows_a_right_data_size_is_not_samples(tmp_path, trailer):
    path, audio = tmp_path / "a.wav", noise(1)
    path.write_bytes(wav_header(96_000) + pcm(audio) + trailer)
    np.testing.assert_array_equal(samples(path), audio)
    assert read_header(opened(path)).notes == []


@pytest.mark.parametrize(
    "container, marker, skip, zero",
    [
        ("RF64", b"ds64", 16, bytes(8)),
        ("W64", b"data", 16, struct.pack("<Q", 24)),
        ("AIFF", b"SSND", 4, bytes(4)),
    ],
)
def test_other_containers_survive_a_power_loss_too(tmp_path, container, marker, skip, zero):
    audio = noise(1)
    path = write(tmp_path / "a.wav", audio, format=container)
    data = bytearray(path.read_bytes())
    position = data.index(marker) + skip
    data[position : position + len(zero)] = zero
    path.write_bytes(data)
    np.testing.assert_array_equal(samples(path), audio)


@pytest.mark.parametrize("trailer", [b"", COMMENT])
def test_a_size_that_wrapped_at_4_gib(tmp_path, trailer):
    path, last, size = tmp_path / "a.wav", noise(1), 2**32 + 960_000
    with path.open("wb") as file:
        file.write(wav_header(size))
        file.seek(size - 96_000, 1)
        file.write(pcm(last) + trailer)
    assert read_header(opened(path)).layout.frames == size // 2
    np.testing.assert_array_equal(samples(path, 0, size // 2 - 48_000), last)
    path.unlink()


@pytest.mark.parametrize("share", [0.31, 0.77, 0.9999])
@pytest.mark.parametrize("suffix", ["wav", "aiff", "w64", "flac"])
def test_a_file_cut_short_gives_its_readable_part(tmp_path, suffix, share):
    audio = noise(4)
    path = write(tmp_path / f"a.{suffix}", audio)
    cut_to(path, share)
    found = samples(path)
    assert share * len(audio) - 4_200 < len(found) < len(audio)
    np.testing.assert_array_equal(found, audio[: len(found)])
    assert read_header(opened(path)).notes[0].startswith("cut short")


@pytest.mark.parametrize("padding", [b"", b"\n", bytes(200_000), b"TAG" + b"t" * 125])
@pytest.mark.parametrize("claimed", [0, 1_000, 144_001])
@pytest.mark.parametrize("tag", [b"", b"ID3\3\0\0\0\0\0\4abcd"])
def test_a_flac_of_unknown_or_wrong_length(tmp_path, claimed, padding, tag):
    audio = noise(3 + 1 / 48_000)
    path = write(tmp_path / "a.flac", audio)
    data = path.read_bytes()
    path.write_bytes(tag + data[:22] + struct.pack(">I", claimed) + data[26:] + padding)
    np.testing.assert_array_equal(samples(path), audio)
    np.testing.assert_array_equal(samples(path, 0, 100_000), audio[100_000:])


def test_a_file_cut_short_is_done_with_its_true_duration_and_a_note(archive, store):
    for name in ("a.wav", "b.flac", "c.mp3"):
        cut_to(write(archive / name, seconds=8), 0.5)
    result = raywd.extract(archive, store)
    assert (result.files_done, result.files_failed, len(result.flagged)) == (3, 0, 3)
    assert rows(result)["duration_s"].tolist() == pytest.approx([4, 4, 4], abs=0.4)
    assert rows(raywd.scan(archive, store))["note"].str.startswith("cut short").all()


def test_a_corrupt_flac_frame_costs_only_the_seconds_around_it(archive, store):
    path = write(archive / "a.flac", seconds=20)
    whole = features_of(next(rows(raywd.extract(archive, store, features="rms5")).itertuples()))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 50] = bytes(50)
    path.write_bytes(data)
    (row,) = rows(raywd.extract(archive, store, features="rms5")).itertuples()
    assert row.duration_s == 20 and 17 <= row.effort_s < 20 and "undecodable" in row.note
    np.testing.assert_allclose(features_of(row)[:, -600:], whole[:, -600:], rtol=1e-3)


@pytest.mark.parametrize(
    "rate, channels, size, cause",
    [
        (48_000, 0, 0, "0 channels"),
        (48_000, 30_000, 0, "30000 channels"),
        (0, 1, 0, "0 Hz"),
        (4_000_000_000, 1, 0, "4,000,000,000 Hz"),
    ],
)
def test_absurd_headers_are_refused(tmp_path, rate, channels, size, cause):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_header(size, rate, channels) + bytes(1_000))
    with pytest.raises(DamagedAudioError, match=cause):
        read_header(opened(path))


def test_a_file_that_would_last_for_months_is_refused(archive, store):
    (archive / "a.wav").write_bytes(wav_header(8_000_000, rate=1) + bytes(8_000_000))
    assert "at most 31" in raywd.scan(archive, store).failed[str(archive / "a.wav")]


def test_real_files_equal_libsndfile(shared):
    paths = [
        *(shared / "formats").glob("*.wav"),
        *(shared / "formats").glob("*.flac"),
        *(shared / "recordings" / "assorted").iterdir(),
    ]
    for path in paths:
        expected = soundfile.read(path, dtype="float32", always_2d=True)[0][:, 0]
        np.testing.assert_allclose(samples(path), expected, atol=1e-6, err_msg=path.name)


def test_an_mp3_that_does_not_state_its_length_is_read_to_its_end(tmp_path):
    path = write(
        tmp_path / "a.mp3", np.r_[noise(1) * 9, np.zeros(144_000)], bitrate_mode="VARIABLE"
    )
    data = path.read_bytes()
    path.write_bytes(data[data.index(b"\xff\xfb", data.index(b"Xing") + 160) :])
    assert len(samples(path)) / 48_000 == pytest.approx(4, abs=0.1)
    assert read_header(opened(path)).notes == []


def test_audio_that_cannot_be_reached_is_not_dropped_without_a_word(tmp_path):
    paths = [write(tmp_path / name) for name in ("joined.wav", "joined.mp3")]
    for path in paths:
        path.write_bytes(path.read_bytes() * 2)
    paths.append(write(tmp_path / "power loss.wav", subtype="ULAW"))
    head, _, rest = paths[-1].read_bytes().partition(b"data")
    paths[-1].write_bytes(head + b"data" + struct.pack("<I", 10_000) + rest[4:])
    for path in paths:
        assert read_header(opened(path)).notes[0].startswith("unread data"), path.name


@pytest.mark.parametrize("seconds", [(5, 5), (5, 2), (2, 5), (0.1, 0.1), (0.5, 60), (60, 60)])
@pytest.mark.parametrize("gains", [(1, 1), (1, 0.002), (0.002, 1)])
def test_joined_flacs_are_refused_with_the_place_to_split_them(tmp_path, seconds, gains):
    first, second = (
        write(tmp_path / "a.flac", gain * noise(length)).read_bytes()
        for length, gain in zip(seconds, gains, strict=True)
    )
    (tmp_path / "a.flac").write_bytes(first + second)
    with pytest.raises(DamagedAudioError, match=f"joined end to end.* {len(first):,} bytes"):
        read_header(opened(tmp_path / "a.flac"))


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("seconds", [(2, 3), (10, 2), (2, 10)])
def test_joined_oggs_are_noted(tmp_path, subtype, seconds):
    path = tmp_path / "a.ogg"
    path.write_bytes(
        b"".join(write(path, seconds=each, subtype=subtype).read_bytes() for each in seconds)
    )
    header = read_header(opened(path))
    assert header.layout.frames == 48_000 * seconds[0]
    assert [note.partition(":")[0] for note in header.notes] == ["unread data"]


def test_a_flac_that_ends_in_silence_is_not_taken_for_two(tmp_path):
    audio = np.concatenate([noise(2), np.zeros(48_000 * 600, np.float32)])
    header = read_header(opened(write(tmp_path / "a.flac", audio)))
    assert (header.layout.frames, header.notes) == (len(audio), [])
