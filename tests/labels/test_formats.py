"""Raven tables, Audacity labels and encounter logs."""

from collections import Counter

import pytest

from raywd.errors import UsageError
from raywd.labels import label_segments, read_labels
from raywd.settings.labels import LabelSettings

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)"


def raven(columns, *rows):
    lines = [
        "\t".join(map(str, (number, view, 1, *row)))
        for number, row in enumerate(rows, 1)
        for view in ("Waveform 1", "Spectrogram 1")
    ]
    return "\n".join(["\t".join([RAVEN, *columns]), *lines])


def test_raven_names_its_recording_and_reviews_only_that(classes, cut):
    table = raven(
        ["Annotation"], (10, 10.1, "Pm"), (11, 11.1, "Pm"), (250, 251, "?"), (500, 501, "ship")
    )
    segments = cut({"a.1.wav": 960, "b.wav": 240})
    name = "a.1.Table.1.selections.txt"
    assert classes(table, segments, name=name) == ([(0,)], [2, 3])
    assert classes(table, segments, name=name, reviewed="marked") == ([(0,)], [])


def test_raven_over_many_files_does_not_drift(classes, cut):
    segments = cut({f"{n:03}.wav": 60.017 for n in range(200)}, segment_s=30)
    begin_s = 199 * 60.017 + 29.9
    table = raven(
        ["Begin Path", "File Offset (s)", "Class"],
        (31, 32, r"E:\x\000.wav", 31, "Pm"),
        (begin_s, begin_s + 0.05, r"E:\x\199.wav", 29.9, "Pm"),
    )
    assert classes(table, segments) == ([(1,), (398,)], [0, 399])


def test_a_selection_into_the_next_file_is_one_positive(classes, cut):
    table = raven(
        ["Begin File", "File Offset (s)", "Species"],
        (240, 720, "a.wav", 240, "Pm"),
        (900, 901, "b.wav", 420, "ship"),
    )
    assert classes(table, cut({"a.wav": 480, "b.wav": 480})) == ([(1, 2)], [0, 3])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (raven(["Begin File"], (1, 2, "a.wav"), (500, 501, "b.wav")), "File Offset"),
        (raven(["File Offset (s)"], (1, 2, 1), (500, 501, 20)), "Begin File"),
        (raven(["Animal"], (1, 2, "dolphin")), "--label-column"),
    ],
)
def test_a_raven_table_that_lacks_something_says_what(read, table, message):
    with pytest.raises(UsageError, match=message):
        read(table)


def test_audacity_points_ranges_and_frequencies(classes, cut):
    text = "30,0\t30,0\tPm\n\\\t2000,5\t9000\n60.0\t120.0\tsperm whale\n130\t131\t\n"
    segments = cut({"a.wav": 180}, segment_s=30)
    assert classes(text, segments, name="a_labels.txt") == ([(1,), (2, 3)], [0, 5])


def test_a_folder_of_mixed_formats(tmp_path, cut):
    files = {
        "north/a.txt": "1\t2\tPm",
        "south/a.Table.1.selections.txt": RAVEN,
        "rest.csv": "file,label\nb.wav,0",
        "README.txt": "Checked in May, twice.",
        "c.txt": "",
        "._rest.csv": "\0",
        "~$rest.xlsx": "\0",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    segments = cut(dict.fromkeys(["north/a.wav", "south/a.wav", "south/b.wav", "south/c.wav"], 9))
    labelling = label_segments(read_labels(LabelSettings(labels=tmp_path)), segments)
    assert [(e.rows, e.present) for e in labelling.examples] == [((0,), 1), ((1,), 0), ((2,), 0)]
    assert labelling.notes == ["Found no labels in: README.txt, c.txt"]


def test_a_dclde_log_finds_its_site_and_clears_no_unreviewed_time(classes, cut):
    day = (1440, "2015-07-11")
    segments = cut({"WAT_HZ_01/a.x.wav": day, "WAT_NC_01/a.x.wav": day})
    log = (
        "WAT,HZ,Pm,2015-07-11T00:00:00Z,2015-07-11T00:08:10Z\n"
        "WAT,HZ,Zc,2015-07-11T00:04:00Z,2015-07-11T00:16:00Z\n"
        "WAT,HZ,UO,2015-07-11T00:21:00Z,2015-07-11T00:22:00Z\n"
    )
    assert classes(log, segments) == ([(0, 1)], [3])
    assert classes(log, segments, reviewed="deployments") == ([(0, 1)], [3, 4])
    effort = "WAT,NC,reviewed,2015-07-11T00:00:00Z,2015-07-11T00:08:00Z\n"
    assert classes(log + effort, segments) == ([(0, 1)], [3, 6, 7])


@pytest.mark.parametrize(
    ("name", "species", "recording", "present", "other", "unsure"),
    [
        (
            "MARS-20220801T000000Z-16kHz.wav.Table01.txt",
            "Pm",
            "MARS-20220801T000000Z-16kHz",
            342,
            0,
            0,
        ),
        ("7817.230831000000.Table.1.selections.txt", "CE", "7817.230831000000", 5, 0, 0),
        (
            "67674121.181018013806.Table.1.selections.txt",
            "fish",
            "67674121.181018013806",
            757,
            0,
            16,
        ),
        ("spinetail.txt", "SP", "spinetail", 14, 4, 0),
    ],
)
def test_real_annotations(shared, cut, name, species, recording, present, other, unsure):
    labels = read_labels(LabelSettings(labels=shared / "annotations" / name, species=species))
    expected = Counter(PRESENT=present, OTHER=other, UNSURE=unsure, REVIEWED=1)
    assert Counter(label.verdict.name for label in labels.items) == expected
    assert not label_segments(labels, cut({f"{recording}.wav": 86_400})).unmatched_labels
