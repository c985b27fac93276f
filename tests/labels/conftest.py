import pandas as pd
import pytest

from raywd.labels import label_segments, read_labels
from raywd.settings.labels import LabelSettings


@pytest.fixture
def cut():
    """Segments of files given as path: seconds, or path: (seconds, start)."""

    def run(files, *, segment_s=240, root="/data/archive"):
        rows = []
        for path, spec in files.items():
            length_s, start = spec if isinstance(spec, tuple) else (spec, None)
            for offset_s in range(0, int(length_s), segment_s):
                last = offset_s + segment_s >= int(length_s)
                rows.append(
                    {
                        "deployment": path.split("/")[0] if "/" in path else "archive",
                        "file": f"{root}/{path}",
                        "offset_s": float(offset_s),
                        "duration_s": float(length_s - offset_s if last else segment_s),
                        "start_utc": pd.Timestamp(start, tz="UTC") + pd.Timedelta(seconds=offset_s),
                        "analysed": True,
                    }
                )
        return pd.DataFrame(rows)

    return run


@pytest.fixture
def read(tmp_path):
    """The labels in a file with this content."""

    def run(content, name="labels.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(LabelSettings.check({"labels": tmp_path / name, **options}))

    return run


@pytest.fixture
def label(read):
    return lambda content, segments, **options: label_segments(read(content, **options), segments)


@pytest.fixture
def classes(label):
    """The rows of each positive example, and the negative rows."""

    def run(content, segments, **options):
        examples = label(content, segments, **options).examples
        return (
            [example.rows for example in examples if example.present],
            [row for example in examples if not example.present for row in example.rows],
        )

    return run
