"""Single rows of a features table, fetched by ranged reads, so that it need not fit in memory."""

import threading
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from raywd.arrays import Floats
from raywd.storage import Location, MissingError, RangedFile
from raywd.store.parquet import open_parquet

_OPEN_PARTS = 256
_COLUMNS = ["file", "offset_s", "n_channels", "features", "effort_s", "note"]


class FeatureRow(NamedTuple):
    """`features` has the shape (channels, steps), or is None if the segment was not analysed."""

    features: Floats | None
    effort_s: float
    note: str | None


class _Part(NamedTuple):
    size: int
    metadata: pq.FileMetaData
    # The row group and the row in it, by file and offset.
    places: dict[tuple[str, float], tuple[int, int]]


class FeatureRows:
    """Keeps the first `cache_bytes` that it reads. In shuffled epochs no other choice is better."""

    def __init__(self, folder: Location, *, cache_bytes: int) -> None:
        self._folder, self._room = folder, cache_bytes
        self._kept: dict[tuple[str, str, float], FeatureRow] = {}
        self._lock = threading.Lock()
        self._part = lru_cache(_OPEN_PARTS)(self._open_part)
        self._group = lru_cache(2)(self._read_group)

    def read(self, part: str, file: str, offset_s: float) -> FeatureRow:
        if row := self._kept.get((part, file, offset_s)):
            return row
        try:
            group, index = self._part(part).places[file, offset_s]
            found = {name: self._group(part, group)[name][index] for name in _COLUMNS}
            if (found["file"].as_py(), found["offset_s"].as_py()) != (file, offset_s):
                raise KeyError(file)
        except (LookupError, pa.ArrowException, OSError) as error:
            raise MissingError(f"another run changed {self._folder} while it was read") from error
        values = found["features"].values
        features = None
        if values is not None:
            features = values.to_numpy().reshape(found["n_channels"].as_py(), -1).copy()
        row = FeatureRow(features, found["effort_s"].as_py(), found["note"].as_py())
        with self._lock:
            if features is not None and features.nbytes <= self._room:
                self._room -= features.nbytes
                self._kept[part, file, offset_s] = row
        return row

    def _open_part(self, part: str) -> _Part:
        location = self._folder / part
        size = location.stat().size
        parquet = open_parquet(location, size)
        keys = parquet.read(["file", "offset_s"], use_threads=False).to_pydict()
        places = (
            (group, index)
            for group in range(parquet.num_row_groups)
            for index in range(parquet.metadata.row_group(group).num_rows)
        )
        named = zip(zip(keys["file"], keys["offset_s"], strict=True), places, strict=True)
        return _Part(size, parquet.metadata, dict(named))

    def _read_group(self, part: str, group: int) -> pa.Table:
        size, metadata, _ = self._part(part)
        file = RangedFile(self._folder / part, size)
        parquet = pq.ParquetFile(file, metadata=metadata, pre_buffer=True)
        return parquet.read_row_group(group, _COLUMNS, use_threads=False)
