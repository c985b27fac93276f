"""Reading raywd's tables as a user would, and comparing them."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import s3fs


def rows(result):
    """A result's table, in order, with each file's bare `name`."""
    folder = str(getattr(result, "output", result))
    filesystem = s3fs.S3FileSystem(skip_instance_cache=True) if folder.startswith("s3://") else None
    table = pq.read_table(folder.removeprefix("s3://"), filesystem=filesystem).to_pandas()
    table["name"] = table["file"].str.rsplit("/", n=1).str[-1]
    order = [column for column in ("file", "offset_s") if column in table]
    return table.sort_values(order, ignore_index=True)


def features_of(row):
    return row.features.reshape(row.n_channels, -1)


def assert_same_rows(actual, expected):
    """Equal to the last bit, but for where the archive lies."""
    actual, expected = (rows(each).drop(columns="file") for each in (actual, expected))
    arrays = [name for name in ("features", "score_over_time") if name in expected]
    assert len(expected) > 0
    pd.testing.assert_frame_equal(
        actual.drop(columns=arrays), expected.drop(columns=arrays), check_exact=True
    )
    for name in arrays:
        for left, right in zip(actual[name], expected[name], strict=True):
            np.testing.assert_array_equal(left, right)
