"""Tables that could be misread with no word: each is read rightly, or refused."""

from datetime import date

import pytest

from raywd.errors import UsageError
from raywd.labels import Verdict, read_labels
from raywd.labels.scores import read_scores
from raywd.settings.labels import LabelSettings
from raywd.storage import locate
from tests.labels.test_formats import raven
from tests.labels.test_tables import utc, workbook

NOON = "2021-06-10 12:00,2021-06-10 12:04"


@pytest.mark.parametrize(
    ("heading", "end_s"),
    [
        ("{} time (sec)", 6),
        ("{}_time_seconds", 6),
        ("t_{}", 6),
        ("{} (ms)", 0.006),
        ("{} (min)", 360),
    ],
)
def test_units(read, heading, end_s):
    table = f"file,{heading.format('start')},{heading.format('end')},label\na,0,6,1"
    assert read(table).items[0].end_s == pytest.approx(end_s)


@pytest.mark.parametrize(
    "table",
    [
        f"Start (UTC+02:00),End (UTC+02:00)\n{NOON}",
        f"Start (UTC+2),End\n{NOON}",
        f"Start (Europe/Madrid),End (Europe/Madrid)\n{NOON}",
        f"start,end,timezone\n{NOON},UTC+2",
        f"Start (local),End (local),Start (UTC),End (UTC)\n{NOON},{NOON.replace(' 12', ' 10')}",
    ],
)
def test_a_stated_zone_is_heeded(read, table):
    labels = read(table)
    assert labels.items[0][4:6] == (utc(2021, 6, 10, 10), utc(2021, 6, 10, 10, 4))
    assert "no zone" not in str(labels.notes)
    assert "no zone" in str(read(f"start,end\n{NOON}").notes)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,Start sample,End sample,label\na,0,9,1\na,9,20,1", "'Start sample'"),
        (f"Start (CEST),End (CEST)\n{NOON}", "CEST.*--label-timezone"),
        (f"Start (UTC),End (local)\n{NOON}", "mix zones"),
        ("file,detected,truth\na,1,1\nb,1,0", "row 3.*disagree"),
        ("file,sperm whale\na,x\nb,0", "row 2.*--species"),
        (workbook(a=[["start", "end"], [date(2021, 6, 10)] * 2]), "add a time of day"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refusals(read, table, message):
    with pytest.raises(UsageError, match=message):
        read(table)


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        ("file,species,presence\na,Pm,possible", Verdict.UNSURE),
        ("file,species,annotation\na,Pm,codas", Verdict.PRESENT),
        ("file,species,annotation\na,Pm,false positive", Verdict.ABSENT),
        ("file,label,Confidence level\na,1,very low", Verdict.UNSURE),
        ("0.0\t0.0\tstart\n5\t6\tPm", Verdict.OTHER),
    ],
)
def test_what_the_first_row_says(read, table, verdict):
    assert read(table).items[0].verdict == verdict


def test_a_reviewed_deployment_spares_what_may_hold_the_whale(classes, cut):
    options = {"reviewed": "deployments"}
    segments = cut({"a.wav": (240, "2021-06-10 12:00"), "b.wav": 240, "c.wav": (9, "2021-06-11")})
    assert classes(f"start,end\n{NOON}", segments, **options) == ([(0,)], [2])
    segments = cut({"a.flac": 240, "a.wav": 240, "b.wav": 480})
    assert classes("file,label\na.wav,1", segments, **options) == ([(0,)], [2, 3])
    table = raven(["Begin File", "File Offset (s)"], (100, 300, "a.wav", 100))
    assert classes(table, segments, **options) == ([(0,)], [3])


def test_a_selection_past_its_files_end_needs_an_offset(label, cut):
    with pytest.raises(UsageError, match=r"row 2.*File Offset"):
        label(raven(["Begin File"], (250, 260, "b.wav")), cut({"a.wav": 240, "b.wav": 240}))


def test_copies_count_once(classes, cut):
    segments = cut(
        dict.fromkeys(["s/x/a.flac", "s/x/a.wav", "s/y/a.wav"], (240, "2021-06-10 12:00"))
    )
    assert classes(f"start,end\n{NOON}", segments) == ([(0,)], [])
    assert classes("file,label,group\nx/a,1,p\ny/a,0,q", segments) == ([(0,)], [2])
    with pytest.raises(UsageError, match="conflicting"):
        classes("file,label\nx/a.wav,1\nx/a.flac,0", segments)


@pytest.mark.parametrize(("folders", "names", "groups"), [(2, 10, 10), (10, 1, 10)])
def test_untimed_namesakes_share_a_group_unless_all_are_alike(label, cut, folders, names, groups):
    files = [f"s/{folder}/t{name}.wav" for folder in range(folders) for name in range(names)]
    table = "file,label\n" + "".join(f"{file},0\n" for file in files)
    assert len({e.group for e in label(table, cut(dict.fromkeys(files, 9))).examples}) == groups


def test_an_unreadable_workbook_in_a_folder_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("file,label\na,1")
    (tmp_path / "b.ods").write_text("x")
    with pytest.raises(UsageError, match=r"b\.ods"):
        read_labels(LabelSettings(labels=tmp_path))


def test_scores_of_namesakes_in_two_deployments(tmp_path, classes):
    (tmp_path / "s.csv").write_text("deployment,file,score\nn,a.wav,0.9\ns,a.wav,0.1")
    scores = read_scores(locate(tmp_path / "s.csv"))
    assert classes("deployment,file,label\nn,a.wav,1\ns,a.wav,0", scores) == ([(0,)], [1])
