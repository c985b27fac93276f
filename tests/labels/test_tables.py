"""Tables as people save them."""

import io
from datetime import UTC, date, datetime, time

import openpyxl
import pytest

from raywd.errors import UsageError
from raywd.labels import Verdict, read_labels, sheets
from raywd.settings.labels import LabelSettings

CLEAN = "file,label\nsite/añil.wav,1\nsite/b.wav,0\n"


def workbook(**tables):
    book = openpyxl.Workbook()
    for title, rows in tables.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def utc(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("ñ", "n\u0303"),
        CLEAN.upper(),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.removeprefix("file,label\n"),
        CLEAN + "Total,1\n",
        CLEAN + CLEAN,
        "sep=;\nSurvey of 2021, checked twice\n\n# draft\n" + CLEAN.replace(",", ";"),
        "File,survey.xlsx\n" + CLEAN.replace("\n", "\n,\n\n"),
        "FileName,Label,Dataset\nañil.wav,1.0,site\nb.wav,0.0,site\n",
        "Present (1 = yes),Recording\nYes,añil\nNO,b\n",
        "path,presence\nD:\\Whales\\site\\añil.WAV,present\nD:\\Whales\\site\\b.flac,Absent\n",
        "folder,file,Sperm whale,ship\nsite,añil.wav,TRUE,0\nsite,b.wav,FALSE,1\n",
        'file,label,notes\n"añil.wav",1,"loud, then\nfaint"\nb.wav,0,\n',
        'file\tlabel\tnotes\nañil.wav\t1\t"odd\nb.wav\t0\t\n',
        "file,start_utc,label\nañil.wav,2021-06-10 10:00,1\nb.wav,2021-06-10 11:00,0\n",
        "file,species\nañil.wav,Pm\nañil.wav,dolphin\nb.wav,humpback\n",
        "file,label,species\nañil.wav,1,\nb.wav,0,humpback\n",
        "file,species,present\nañil.wav,Pm,1\nañil.wav,Oo,0\nb.wav,Pm,0\nb.wav,Oo,1\n",
        workbook(
            About=[["by us"]], Data=[["Title"], [], ["File", "Label"], ["añil", True], ["b", 0]]
        ),
    ],
    ids=lambda content: ascii(content[:30]),
)
def test_a_table_reads_the_same_however_it_was_saved(classes, cut, content):
    assert classes(content, cut({"site/añil.wav": 480, "site/b.wav": 480})) == (
        [(0, 1)],
        [2, 3],
    )


@pytest.mark.parametrize(
    "content",
    [
        "file,offset_s,duration_s,label\na,1230.5,30,1",
        "file;Start (s);End (s);label\na;1230,5;1260,5;1",
        "file;start;end;label\na;1.230,5;1 260,5;1",
        'file,start,end,label\na,"1,230.5",1260.5 s,1',
        "file,start,end,label\na,00:20:30.5,21:00.5,1",
        "file,onset,offset,label\na,1230.5,1260.5,1",
    ],
)
def test_offsets(read, content):
    (label,) = read(content).items
    assert (label.start_s, label.end_s, label.utc) == (1230.5, 1260.5, False)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("start,end\n2021-06-13T23:30:00Z,2021-06-14T00:15:00.000+00:00", {}),
        ("start,end\n2021-06-14T01:30+02:00,2021-06-13 16:15 UTC-8", {}),
        ("start,end\n20210613T233000,20210614_001500", {}),
        ("start;end\n13.06.2021 23:30;14.06.2021 00:15", {}),
        ("start,end\n6/13/21 11:30 PM,6/14/21 12:15 AM", {}),
        ("start,end\n13/06/21 23:30,14/06/21 00:15", {"date_order": "dmy"}),
        ('start,end\n13-Jun-2021 23:30:00,"Mon, June 14th, 2021 0:15"', {}),
        ("date,start,end date,end\n2021-06-13,23:30,2021-06-14,00:15", {}),
        ("date,start,end\n2021-06-13,23:30,00:15", {}),
        ("start,duration_s\n2021-06-13 23:30,2700", {}),
        ("start,species\n2021-06-13 23:30,Pm", {"label_duration": 2700}),
        ("start,end\n2021-06-14 01:30,2021-06-14 02:15", {"label_timezone": "Europe/Madrid"}),
        ("start_utc,end_utc\n2021-06-13 23:30,2021-06-14 00:15", {"label_timezone": "UTC+2"}),
        (workbook(a=[["date", "start", "end"], [date(2021, 6, 13), time(23, 30), "24:00"]]), None),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_times(read, content, options):
    (label,) = read(content, **options or {}).items
    end_s = utc(2021, 6, 14, 0, 0 if options is None else 15)
    assert (label.start_s, label.end_s, label.utc) == (utc(2021, 6, 13, 23, 30), end_s, True)


def test_one_telling_date_settles_the_order_of_all(read):
    rows = "start,end\n01/02/2021 10:00,01/02/2021 11:00\n{0} 10:00,{0} 11:00"
    assert read(rows.format("13/02/2021")).items[0].start_s == utc(2021, 2, 1, 10)
    assert read(rows.format("02/13/2021")).items[0].start_s == utc(2021, 1, 2, 10)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("start,end\n01/02/2021 10:00,01/02/2021 11:00", "row 2.*January.*February.*--date-order"),
        ("start,end\n2021-02-30 10:00,2021-03-01 11:00", "row 2.*not a date"),
        ("start,end\n2021-02-01 10:00 PST,2021-03-01 11:00", "row 2.*not a date"),
        ("start,end\n2021-02-01,2021-02-03", "row 2.*add a time of day"),
        ("start,end\n2021-02-02 10:00,2021-02-01 11:00", "row 2.*ends before"),
        ("date,start,end\n2021-02-02,10:00,09:00", "row 2.*ends before"),
        ("start,duration\n2021-02-02 10:00,1:30", "row 2.*hours or minutes"),
        ("site,start,end\nA,44350.4,44350.5", "row 2.*not a date"),
        ("Start (local),End (local)\n2021-02-01 10:00,2021-02-01 11:00", "--label-timezone"),
        ("file;start;end;label\na;1.500;1600,5;1", "row 2.*decimal or thousands"),
        ("file,offset_s,label\na,240,1", "row 2.*--label-duration"),
        ("file,offset_s,duration_s,label\na,0,30,1\na,,30,0", "row 3.*no start"),
        ("file,start,end,label\na,n/a,3,1\na,4,5,1", "row 2.*'n/a' is not a number"),
        ("Title\n\nfile,label\na,1\nb,2", "row 5.*neither 1 nor 0"),
        ("file,label\na,1\nb,-1", "row 3.*neither 1 nor 0"),
        ("file,label\na,yes\nb,yse", "row 3.*neither present nor absent"),
        ("file,label\na,1\n,0", "row 3.*names no file"),
        ("file,label\na,b.wav,1", "row 2.*more cells"),
        ('file,label,notes\na,1,"loud\nb,0,', "row 2.*quote"),
        ("file,label,label\na,1,0", "two columns"),
        ("file,verdict\na,1", "'verdict'.*--label-column"),
        ("file,offset_s,duration_s\na,0,30", "--label-column"),
        ("start,end,animal\n2021-02-01 10:00,2021-02-01 11:00,Zc", "--label-column"),
        ("", "holds no labels"),
        (b"RIFF\0\0\0\0WAVE\x81\x8d", "neither text nor"),
        (b"PK\x03\x04junk", "xlsx"),
    ],
)
def test_what_is_ambiguous_names_its_row_and_cause(read, content, message):
    with pytest.raises(UsageError, match=f"labels.csv.*{message}"):
        read(content)


def test_an_hour_that_came_twice_needs_its_offset(read):
    with pytest.raises(UsageError, match=r"row 2.*clocks changed"):
        read("start,end\n2021-10-31 02:30,2021-10-31 04:00", label_timezone="Europe/Madrid")


def test_a_sheet_that_is_not_filled_in_says_nothing(read):
    (label,) = read("file,offset_s,duration_s,label\na,0,30,").items
    assert label.verdict == Verdict.UNSURE


def test_the_label_column_can_be_named(read):
    assert (
        read("file,label,Second\na,0,1", label_column="second").items[0].verdict == Verdict.PRESENT
    )
    with pytest.raises(UsageError, match="no column 'third'"):
        read("file,label\na,0", label_column="third")


@pytest.mark.parametrize(
    "content", [CLEAN * 300, workbook(a=[["x" * 30_000]])], ids=["csv", "xlsx"]
)
def test_size_is_limited(read, monkeypatch, content):
    monkeypatch.setattr(sheets, "MOST_BYTES", 10_000)
    with pytest.raises(UsageError, match=r"over \d+ MB"):
        read(content)


def test_a_missing_file_is_a_wrong_call(tmp_path):
    with pytest.raises(UsageError, match="no such label file"):
        read_labels(LabelSettings(labels=tmp_path / "none.csv"))
