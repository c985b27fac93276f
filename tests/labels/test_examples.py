"""From labels to examples."""

import json
import random

import pytest

from raywd.errors import UsageError
from raywd.learning.splits import split_examples

SPANS = "file,start,end,label\n"
LOG = "start,end,label\n"


def test_segment_labels_serve_any_length(classes, cut):
    table = SPANS + "a,0,240,1\na,240,480,0\na,480,600,0"
    assert classes(table, cut({"a.wav": 720}, segment_s=120)) == ([(0, 1)], [2, 3, 4])
    assert classes(table, cut({"a.wav": 720})) == ([(0,)], [1])
    assert classes(table, cut({"a.wav": 720}, segment_s=720)) == ([(0,)], [])


def test_rounded_times_neither_conflict_nor_graze(classes, cut):
    table = (
        LOG
        + "2021-01-01 00:00:00,2021-01-01 00:04:00.4,1\n2021-01-01 00:04,2021-01-01 00:07:59.5,0"
    )
    assert classes(table, cut({"a.wav": (480, "2021-01-01")})) == ([(0,)], [1])


def test_every_segment_and_label_is_accounted_for(label, cut):
    table = SPANS + "a,230,730,1\na,960,1000,0\na,1200,1440,possible\na,9000,9001,1\ngone,0,9,0"
    labelling = label(table, cut({"a.wav": 1680, "b.wav": 240}))
    assert [example.rows for example in labelling.examples] == [(1, 2)]
    summary = json.loads(json.dumps(labelling.summary()))
    assert summary["left_out"] == {
        "they only graze a positive": 2,
        "only partly reviewed": 1,
        "labelled possible, unknown or not at all": 1,
    }
    assert summary["unmatched_label_names"] == [
        "labels.csv, row 5: a at 9000 s",
        "labels.csv, row 6: gone",
    ]
    assert (summary["unlabelled_segments"], summary["unlabelled_file_names"]) == (2, ["b.wav"])
    assert "2 labels matched no audio:" in labelling.describe()


@pytest.mark.parametrize(
    ("dead", "expected"), [([0, 4], ([(1, 2, 3)], [5])), ([0, 1, 2], ([], [4, 5]))]
)
def test_a_positive_needs_half_of_its_audio_analysed(classes, cut, dead, expected):
    segments = cut({"a.wav": 960, "b.wav": 480})
    segments.loc[dead, "analysed"] = False
    assert classes("file,label\na,1\nb,0", segments) == expected


@pytest.mark.parametrize("seed", range(20))
def test_random_intervals_agree_with_a_second_by_second_oracle(classes, cut, seed):
    draw = random.Random(seed)
    rows = []
    for word in draw.choices(["Pm", "ship", "ship", "unknown", "reviewed"], k=12):
        start = draw.randrange(0, 3000, 7)
        rows.append((start, start + draw.randrange(7, 500, 7), word))
    cells = [set(range(start, start + 70)) for start in range(0, 3500, 70)]
    marks = [(set(range(start, end)), word) for start, end, word in rows]
    positives = {
        tuple(n for n, cell in enumerate(cells) if 2 * len(cell & own) >= min(70, len(own)))
        for own, word in marks
        if word == "Pm"
    }
    clear = set().union(*(own for own, word in marks if word in ("ship", "reviewed")))
    clear -= set().union(*(own for own, word in marks if word in ("Pm", "unknown")))
    table = SPANS + "".join("a,{},{},{}\n".format(*row) for row in rows)
    assert classes(table, cut({"a.wav": 3500}, segment_s=70)) == (
        sorted(positives),
        [n for n, cell in enumerate(cells) if cell <= clear],
    )


@pytest.mark.parametrize(
    "table", ["file,label\na.wav,1\nA,0", SPANS + "a,0,30,1\na,20,60,0", SPANS + "a,5,5,1\na,,,0"]
)
def test_conflicting_labels_name_both_rows(label, cut, table):
    with pytest.raises(UsageError, match=r"row 2: conflicting.*row 3"):
        label(table, cut({"a.wav": 240}))


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("file,label\nsouth/a.wav,0", [1]),
        ("file,label\nE:\\old\\south\\a.wav,0", [1]),
        ("file,label,site\na.wav,0,South", [1]),
        ("file,label\nE:\\elsewhere\\b.wav,0", [2]),
        ("file,label\nnorth/b.wav,0", []),
        ("file,label,site\nb.wav,0,north", []),
        ("file,label\nsouth/a.wav,0\neast/b.wav,1", [1]),
    ],
)
def test_which_file_a_name_means(classes, cut, table, rows):
    segments = cut(dict.fromkeys(["north/a.wav", "south/a.wav", "south/b.wav"], 60))
    assert classes(table, segments) == ([], rows)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,label\na.wav,0", "row 2.*north/a.wav or south/a.wav"),
        ("file,label\nx/b.wav,0\ny/b.wav,0", "row 3.*another folder"),
        (LOG + "2021-01-01 00:00,2021-01-01 01:00,1", "row 2.*both north and south"),
    ],
)
def test_a_label_that_fits_two_places_is_an_error(label, cut, table, message):
    files = dict.fromkeys(["north/a.wav", "south/a.wav", "south/b.wav"], (60, "2021-01-01"))
    with pytest.raises(UsageError, match=message):
        label(table, cut(files))


def test_dependent_files_share_a_group(label, cut):
    starts = {"a.wav": 0, "b.wav": 4, "c.wav": 8, "copy/z.wav": 8, "d.wav": 12, "e.wav": 16}
    segments = cut({f"s/{n}": (240.017, f"2021-01-01 00:{m:02}") for n, m in starts.items()})
    table = LOG + "2021-01-01 00:00,2021-01-01 00:08,1\n2021-01-01 00:08,2021-01-01 00:20,0"
    groups = [example.group for example in label(table, segments).examples]
    assert groups == ["a.wav", "c.wav", "c.wav", "d.wav", "e.wav"]


def test_the_labels_own_deployments_and_groups_are_kept(label, cut):
    table = "file,label,dataset,group\na,1,AS,Cruise 1\nb,0,as,cruise_1\nc,0,CS,"
    segments = cut({f"{name}.wav": (9, f"2021-01-0{n}") for n, name in enumerate("abc", 1)})
    assert [(e.deployment, e.group, e.time_s) for e in label(table, segments).examples] == [
        ("AS", "Cruise 1", None),
        ("AS", "Cruise 1", None),
        ("CS", "c.wav", 1609632000),
    ]


def test_root_and_row_order_change_nothing(label, cut):
    files = {f"s{n % 2}/{n}.wav": (500, f"2021-01-01 {n:02}:00") for n in range(24)}
    table = "file,label\n" + "".join(f"{n}.wav,{int(n % 3 == 0)}\n" for n in range(24))

    def split(segments):
        names = segments["file"].str.rpartition("/")[2] + segments["offset_s"].astype(str)
        sides = split_examples(label(table, segments).examples, validation=0.25, seed=3)
        return [[(names.iloc[list(e.rows)].tolist(), e.group) for e in side] for side in sides]

    shuffled = cut(files, root="s3://bucket").sample(frac=1, random_state=0)
    assert split(cut(files)) == split(shuffled)


def test_an_empty_archive_matches_nothing(label, cut):
    labelling = label("file,label\na,1", cut({"a.wav": 9}).iloc[:0])
    assert (labelling.examples, labelling.unmatched_labels) == ([], ["labels.csv, row 2: a"])
