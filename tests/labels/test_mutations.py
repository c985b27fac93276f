"""Damaged label files give a result or a one-line `UsageError`, never another exception."""

import io
import random
import zipfile

import pandas as pd
import pytest

from raywd.commands.evaluate import evaluate
from raywd.errors import UsageError

SAMPLES = [
    "file,label,deployment,group\ns/a.wav,1,s,x\ns/b.wav,0,s,y\n",
    "file;offset_s;duration_s;species;present\na;0,5;240;Pm;yes\nb;0:30;1.200,5;Oo;no\n",
    "site,date,start,end,species\ns,13/01/2021,00:01,00:05:30,Pm\ns,13/01/2021,1:00 AM,02:00,Zc\n",
    "W,s,Pm,2021-01-13T00:00:00Z,2021-01-13T00:10:00+00:00\n",
    "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tClass\n"
    "1\t1.5\t700\ta.wav\t1.5\tPm\n2\t650\t651\tb.wav\t50\tship\n",
    "1.5\t2.5\tPm\n\\\t100\t200\n300\t300\tship\n",
]
PIECES = [
    *(bytes([byte]) for byte in b"\t\n\r\0\"',;:./\\-+?#%0 9\xff"),
    *(b"1e999", b"nan", b"9" * 400, b"0001-01-01", b"+99:99", b"pm " * 200, b"(" * 300, b"file"),
    "²٣\u2028".encode(),
]


def mutate(data, draw):
    for _ in range(draw.randint(1, 4)):
        at, source = draw.randrange(len(data) + 1), draw.randrange(len(data) + 1)
        piece = draw.choice([b"", draw.choice(PIECES), draw.choice(PIECES), data[source:][:20]])
        data = data[:at] + piece + data[at + draw.choice([0, 0, 1, 5, 40]) :]
    return data


def outcomes(run, inputs):
    seen = set()
    for data in inputs:
        try:
            run(data)
            seen.add("result")
        except UsageError as error:
            assert "\n" not in str(error), data
            seen.add("error")
    return seen


@pytest.fixture
def segments(cut):
    return cut({"s/a.wav": (600, "2021-01-13"), "s/b.wav": (600, "2021-01-13 01:00")})


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_text(label, segments, sample):
    draw = random.Random(0)
    inputs = [mutate(sample.encode(), draw) for _ in range(200)]
    seen = outcomes(lambda data: label(data, segments, name="a.txt").describe(), inputs)
    assert seen == {"result", "error"}


def test_workbook(label, segments):
    pd.read_csv(io.StringIO(SAMPLES[0])).to_excel(whole := io.BytesIO(), index=False)
    parts, draw = zipfile.ZipFile(whole), random.Random(0)

    def with_damaged_sheet():
        with zipfile.ZipFile(damaged := io.BytesIO(), "w") as archive:
            for name in parts.namelist():
                data = parts.read(name)
                archive.writestr(name, mutate(data, draw) if "sheet1" in name else data)
        return damaged.getvalue()

    inputs = [with_damaged_sheet() for _ in range(40)]
    inputs += [mutate(whole.getvalue(), draw) for _ in range(40)]
    assert "error" in outcomes(lambda data: label(data, segments, name="a.xlsx"), inputs)


def test_scores(tmp_path):
    (tmp_path / "labels.csv").write_text(SAMPLES[0])
    sample = b"file,offset_s,duration_s,start_utc,score\na,0,9,2021-01-13 10:00,0.9\nb,0,9,,0.1\n"

    def run(data):
        (tmp_path / "scores.csv").write_bytes(data)
        evaluate(tmp_path / "scores.csv", tmp_path / "labels.csv").describe()

    draw = random.Random(0)
    assert outcomes(run, [mutate(sample, draw) for _ in range(150)]) == {"result", "error"}
