"""Single rows of a table, fetched by ranged reads, so that the table need not fit in memory."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from raywd.storage import Location, MissingError, RangedFile
from raywd.store.ledger import Done
from raywd.store.parquet import IO_THREADS, open_parquet

_OPEN_PARTS = 256
_KEY = ["file", "offset_s"]


class Place(NamedTuple):
    """Where a row is."""

    part: str
    file: str
    offset_s: float


class _Part(NamedTuple):
    size: int
    metadata: pq.FileMetaData
    # The row group, by file and offset.
    groups: dict[tuple[str, float], int]


class Rows:
    """Keeps the first `cache_bytes` that it reads. In shuffled epochs no other choice is better."""

    def __init__(self, folder: Location, columns: Sequence[str], cache_bytes: int) -> None:
        self._folder, self._columns, self._cache_bytes = folder, list(columns), cache_bytes
        self._room = cache_bytes
        self._kept: dict[Place, dict[str, Any]] = {}
        self._lock = threading.Lock()
        self._part = lru_cache(_OPEN_PARTS)(self._open_part)
        self._group = lru_cache(2)(self._read_group)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self._folder, self._columns, self._cache_bytes)

    def __getitem__(self, place: Place) -> dict[str, Any]:
        """The row's columns. A list comes as a read-only array."""
        if row := self._kept.get(place):
            return row
        try:
            return self._group(place.part, self._part(place.part).groups[place[1:]])[place]
        except (LookupError, pa.ArrowException, OSError) as error:
            raise MissingError(f"another run changed {self._folder} while it was read") from error

    def _open_part(self, part: str) -> _Part:
        location = self._folder / part
        size = location.stat().size
        parquet = open_parquet(location, size)
        keys = parquet.read(_KEY, use_threads=False).to_pydict().values()
        groups = (
            group
            for group in range(parquet.num_row_groups)
            for _ in range(parquet.metadata.row_group(group).num_rows)
        )
        return _Part(
            size, parquet.metadata, dict(zip(zip(*keys, strict=True), groups, strict=True))
        )

    def _read_group(self, part: str, group: int) -> dict[Place, dict[str, Any]]:
        size, metadata, _ = self._part(part)
        file = RangedFile(self._folder / part, size)
        parquet = pq.ParquetFile(file, metadata=metadata, pre_buffer=True)
        table = parquet.read_row_group(group, [*_KEY, *self._columns], use_threads=False)
        rows = {
            Place(part, file, offset_s): dict(zip(self._columns, values, strict=True))
            for file, offset_s, *values in zip(*map(_values, table.columns), strict=True)
        }
        with self._lock:
            if table.nbytes <= self._room and not rows.keys() <= self._kept.keys():
                self._room -= table.nbytes
                self._kept |= rows
        return rows


def read_places(folder: Location, records: Iterable[Done], columns: Sequence[str] = ()) -> pa.Table:
    """The fields of `Place`, and `columns`, for every row of the parts that these records name."""

    def read(part: str) -> pa.Table:
        rows = open_parquet(folder / part).read([*_KEY, *columns], use_threads=False)
        return rows.add_column(0, "part", pa.repeat(part, len(rows)))

    with ThreadPoolExecutor(IO_THREADS) as threads:
        return pa.concat_tables(threads.map(read, sorted({done.part for done in records})))


def _values(column: pa.ChunkedArray) -> list[Any]:
    if not pa.types.is_list(column.type):
        return column.to_pylist()
    return [cell.values.to_numpy() if cell.is_valid else None for cell in column]
