"""Parquet files in any storage. A file is built in memory and then put, so it is never partial."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

from raywd.errors import RaywdError
from raywd.storage import Entry, Location, RangedFile

# Training fetches single rows, so a row group should not hold much more than one long one.
_ROW_GROUP_BYTES = 512 << 10
IO_THREADS = 16


def encode(table: pa.Table) -> memoryview:
    scalars = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=max(1, len(table) * _ROW_GROUP_BYTES // max(1, table.nbytes)),
        # Arrays of floats barely compress, and trying would slow extraction by a tenth.
        compression=dict.fromkeys(scalars, "zstd"),
        use_dictionary=scalars,
        write_statistics=scalars,
    )
    return memoryview(sink.getvalue())


def open_parquet(location: Location, size: int | None = None) -> pq.ParquetFile:
    """A file from which columns and row groups are fetched as they are asked for."""
    try:
        return pq.ParquetFile(RangedFile(location, size or location.stat().size), pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise RaywdError(f"{location} is not a whole Parquet file: {error}") from None


def list_parts(folder: Location) -> list[Entry]:
    return sorted(
        entry
        for entry in folder.walk()
        if entry.uri.endswith(".parquet") and not entry.uri.rpartition("/")[2].startswith(".")
    )


def read_table(folder: Location, columns: Sequence[str]) -> pa.Table:
    """Some columns of every part in a table's folder."""

    def read(part: Entry) -> pa.Table:
        return open_parquet(folder.at(part.uri), part.size).read(list(columns), use_threads=False)

    if not (parts := list_parts(folder)):
        raise RaywdError(f"{folder} holds no Parquet files")
    with ThreadPoolExecutor(IO_THREADS) as threads:
        return pa.concat_tables(threads.map(read, parts))
