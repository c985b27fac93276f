"""The record of finished inputs, kept outside the table's folder.

Each commit adds a small receipt, and the next writer folds the receipts into one snapshot.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from raywd.storage import Location, MissingError
from raywd.store.parquet import IO_THREADS


class Done(NamedTuple):
    """Steps `first` up to `stop`, of a file's `steps`, gave `rows` rows in `part`.

    With an `error`, nothing in those steps was readable.
    """

    file: str
    stamp: str
    part: str
    first: int = 0
    stop: int = 0
    steps: int = 0
    rows: int = 0
    audio_s: float = 0.0
    error: str | None = None
    note: str | None = None


_SCHEMA = pa.schema(
    {
        name: {int: pa.int64(), float: pa.float64()}.get(kind, pa.string())
        for name, kind in Done.__annotations__.items()
    }
)


class Ledger:
    def __init__(self, state: Location) -> None:
        self._snapshot, self._receipts = state / "ledger.parquet", state / "receipts"
        self._unfolded: list[Location] = []
        self.by_file: dict[str, list[Done]] = defaultdict(list)
        self._load()

    def __iter__(self) -> Iterator[Done]:
        return (done for entries in self.by_file.values() for done in entries)

    @property
    def has_receipts(self) -> bool:
        return bool(self._unfolded)

    def add(self, part: str, entries: Sequence[Done]) -> None:
        receipt = self._receipts / f"{part}.json"
        receipt.write(json.dumps(entries).encode())
        self._unfolded.append(receipt)
        self._index(entries)

    def replace(self, entries: Iterable[Done]) -> None:
        """Make these the whole record."""
        entries = list(entries)
        columns = zip(*entries, strict=True) if entries else [()] * len(_SCHEMA)
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table(list(columns), _SCHEMA), sink, compression="zstd")
        self._snapshot.write(sink.getvalue().to_pybytes())
        with ThreadPoolExecutor(IO_THREADS) as threads:
            list(threads.map(lambda receipt: receipt.delete(), self._unfolded))
        self._unfolded = []
        self.by_file.clear()
        self._index(entries)

    def _load(self) -> None:
        # Receipts are read first, so that a writer who folds them meanwhile hides nothing.
        listed = (entry.uri for entry in self._receipts.walk())
        self._unfolded = [self._receipts.at(uri) for uri in listed if uri.endswith(".json")]
        with ThreadPoolExecutor(IO_THREADS) as threads:
            receipts = [
                done for each in threads.map(_read_receipt, self._unfolded) for done in each
            ]
        with suppress(MissingError):
            snapshot = pq.ParquetFile(pa.BufferReader(self._snapshot.read()))
            for batch in snapshot.iter_batches(use_threads=False):
                self._index(map(Done, *(column.to_pylist() for column in batch.columns)))
        folded = {done.part for done in self}
        self._index(done for done in receipts if done.part not in folded)

    def _index(self, entries: Iterable[Done]) -> None:
        for done in entries:
            self.by_file[done.file].append(done)


def _read_receipt(receipt: Location) -> list[Done]:
    try:
        return [Done(*fields) for fields in json.loads(receipt.read())]
    except MissingError:
        return []
