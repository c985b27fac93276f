"""All cores: `raywd extract` against the plain code in a process pool.

Run `python -m benchmarks.extract`. Files are links to one file, so both read from the page cache.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

import raywd
from benchmarks import plain
from benchmarks.timing import heading, report, seconds, write_noise
from raywd.pipeline import cluster

# Files and seconds in each: eight hours in every case.
SHAPES = {
    "120 files of 4 min": (120, 240),
    "8 files of 1 h": (8, 3600),
    "5,760 files of 5 s": (5_760, 5),
}


def plain_segment(out, task):
    path, start, frames = task
    features = plain.features(plain.read(path, start, frames), "rms5", 512)
    table = pa.table({"file": [str(path)], "start": [start], "features": [features.ravel()]})
    pq.write_table(
        table, out / f"{path.stem}-{start}.parquet", compression="none", use_dictionary=False
    )


def plain_extract(pool, archive):
    out, tasks = Path(tempfile.mkdtemp(dir=archive.parent)), []
    for path in archive.iterdir():
        info = soundfile.info(path)
        frames = 240 * info.samplerate
        tasks += [(path, start, frames) for start in range(0, info.frames, frames)]
    list(pool.map(partial(plain_segment, out), tasks, chunksize=1 + len(tasks) // 200))


def our_extract(archive):
    result = raywd.extract(archive, tempfile.mkdtemp(dir=archive.parent), features="rms5")
    assert result.files_done == len(list(archive.iterdir()))


def make_archive(folder, files, duration_s):
    archive = Path(tempfile.mkdtemp(dir=folder))
    first = write_noise(archive / "0.wav", duration_s)
    for number in range(1, files):
        os.link(first, archive / f"{number}.wav")
    return archive


def main(folder):
    archives = {name: make_archive(folder, *shape) for name, shape in SHAPES.items()}
    warm_up = make_archive(folder, 8 * os.cpu_count(), 240)
    heading()
    with ProcessPoolExecutor() as pool:
        plain_extract(pool, warm_up)
        plain_s = {name: seconds(partial(plain_extract, pool, archives[name])) for name in SHAPES}
    with cluster.scope():
        cluster.connect()
        our_extract(warm_up)
        for name, archive in archives.items():
            report(f"`extract`, {name}", 4, plain_s[name], seconds(partial(our_extract, archive)))
    name = next(iter(SHAPES))
    command = [
        sys.executable,
        "-m",
        "raywd",
        "extract",
        archives[name],
        "--out",
        folder / "cli",
        "--features",
        "rms5",
    ]
    whole_s = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    report(f"`extract`, {name}, with raywd's start-up and Ray's", None, plain_s[name], whole_s)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
