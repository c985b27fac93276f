"""The record of finished inputs, kept outside the table's folder.

Each commit adds a small receipt, and the next writer folds the receipts into one snapshot.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from raywd.columns import among, rows_of, table_of
from raywd.storage import Location, MissingError
from raywd.store.parquet import IO_THREADS

_ROW_GROUP = 1 << 16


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


def records_of(entries: Iterable[Done]) -> pa.Table:
    return table_of(entries, _SCHEMA)


def entries_in(records: pa.Table) -> Iterator[Done]:
    return map(Done._make, rows_of(records, Done._fields))


class Ledger:
    """`records` is a table with the fields of `Done`. Several threads may `add` at once."""

    def __init__(self, state: Location) -> None:
        self._snapshot, self._receipts = state / "ledger.parquet", state / "receipts"
        self._unfolded: list[Location] = []
        self._tables = [_SCHEMA.empty_table()]
        self._load()

    @property
    def records(self) -> pa.Table:
        return pa.concat_tables(self._tables)

    @property
    def has_receipts(self) -> bool:
        return bool(self._unfolded)

    def add(self, part: str, entries: Sequence[Done]) -> None:
        receipt = self._receipts / f"{part}.json"
        receipt.write(json.dumps(entries).encode())
        self._unfolded.append(receipt)
        self._tables.append(records_of(entries))

    def replace(self, records: pa.Table) -> None:
        """Make these the whole record."""
        sink = pa.BufferOutputStream()
        pq.write_table(records, sink, compression="zstd", row_group_size=_ROW_GROUP)
        self._snapshot.write(memoryview(sink.getvalue()))
        with ThreadPoolExecutor(IO_THREADS) as threads:
            list(threads.map(lambda receipt: receipt.delete(), self._unfolded))
        self._unfolded, self._tables = [], [records]

    def _load(self) -> None:
        # Receipts are read first, so that a writer who folds them meanwhile hides nothing.
        listed = (entry.uri for entry in self._receipts.walk())
        self._unfolded = [self._receipts.at(uri) for uri in listed if uri.endswith(".json")]
        with ThreadPoolExecutor(IO_THREADS) as threads:
            receipts = pa.concat_tables([self.records, *threads.map(_read_receipt, self._unfolded)])
        with suppress(MissingError):
            snapshot = pq.ParquetFile(pa.BufferReader(self._snapshot.read()))
            batches = snapshot.iter_batches(_ROW_GROUP, use_threads=False)
            self._tables.append(pa.Table.from_batches(batches, _SCHEMA))
        if len(receipts):
            self._tables.append(receipts.filter(~among(receipts["part"], self.records["part"])))


def _read_receipt(receipt: Location) -> pa.Table:
    try:
        return records_of(json.loads(receipt.read()))
    except MissingError:
        return records_of([])
