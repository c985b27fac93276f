"""Whatever a header's bytes are: rows or a named cause, never a hang or an unexpected error."""

import random
from datetime import datetime

import numpy as np
import pytest

import raywd
from tests.support.audio import write, write_harp
from tests.support.tables import rows

ENTRIES = [(datetime(2020, 1, 1), 1), (datetime(2020, 1, 2), 1)]
LOG = (
    b'<ST><CFG ID="4"><SUFFIX> wav </SUFFIX></CFG><PROC_EVENT ID="4">'
    b'<WavFileHandler SamplingStartTimeUTC="2021-06-10T03:36:54"/>'
)


def mutated(data, rng, reach):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        position = rng.randrange(min(reach, len(data)))
        width = rng.choice([1, 1, 2, 4])
        replacement = rng.choice([bytes(width), b"\xff" * width, rng.randbytes(width), b""])
        data[position : position + width] = replacement
    return data[: rng.randrange(reach)] if rng.random() < 0.15 else data


@pytest.mark.parametrize(
    "name", ["a.wav", "a.rf64", "a.w64", "a.aiff", "a.flac", "a.x.wav", "a.x.flac"]
)
def test_mutated_headers(tmp_path, archive, store, name):
    original, rng = tmp_path / name, random.Random(name)
    if ".x." in name:
        write_harp(original, ENTRIES, rate=16_000)
    else:
        write(original, rate=16_000, seconds=1.5)
    for number in range(150):
        data = mutated(original.read_bytes(), rng, 250 if ".x." in name else 110)
        (archive / f"{number}{name}").write_bytes(data)
    result = raywd.extract(archive, store)
    assert result.left == {}
    assert result.files_done > 0 and result.files_failed > 0
    assert result.files_done + result.files_failed == 150
    assert all(np.isfinite(features).all() for features in rows(result)["features"].dropna())
    raywd.scan(archive, store).describe()


def test_mutated_logs(archive, store):
    rng = random.Random(0)
    for number in range(100):
        write(archive / f"{number}.wav", rate=8_000, seconds=0.01)
        (archive / f"{number}.log.xml").write_bytes(mutated(LOG, rng, len(LOG)))
    result = raywd.scan(archive, store)
    assert result.files_done == 100 and 0 < result.files_untimed < 100
