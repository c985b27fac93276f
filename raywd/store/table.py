"""A table that is right at every instant, whenever its writer is killed.

Workers put parts in a staging folder. The one writer records a part in the ledger and then moves
it into the table, so the move is the commit: a record whose part is not there counts for nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raywd.fingerprint import fingerprint
from raywd.storage import Location
from raywd.store.layout import Store, write_json
from raywd.store.lease import Lease
from raywd.store.ledger import Done, Ledger
from raywd.store.parquet import encode, list_parts, open_parquet

# Gives a table with no rows a schema, so that it can still be read.
_EMPTY_PART = "empty.parquet"
# A stamp that no file has.
_STALE = ""
_REWRITE_THREADS = 4


@dataclass(frozen=True)
class Table:
    store: Store
    name: str
    fingerprint: str

    @classmethod
    def of(cls, store: Store, name: str, settings: Mapping[str, Any]) -> "Table":
        """`settings` are those that change every row."""
        return cls(store, name, fingerprint(settings))

    @property
    def folder(self) -> Location:
        return self.store.folder(self.name, self.fingerprint)

    @property
    def state(self) -> Location:
        return self.store.state(self.name, self.fingerprint)

    @property
    def staging(self) -> Location:
        return self.state / "staging"

    @property
    def lease(self) -> Lease:
        return Lease(self.state / "lease", purpose=str(self.folder))

    def committed(self) -> dict[str, list[Done]]:
        """What the table holds, by file. Any reader may ask."""
        ledger, parts = Ledger(self.state), self.part_names()
        by_file = defaultdict(list)
        for done in _committed(ledger, parts):
            by_file[done.file].append(done)
        return dict(by_file)

    def part_names(self) -> set[str]:
        prefix = len(self.folder.uri) + 1
        return {entry.uri[prefix:] for entry in list_parts(self.folder)}

    @contextmanager
    def writing(self, settings: Mapping[str, Any]) -> Iterator["TableWriter"]:
        """Wait to be the one writer, and put right what an earlier one left."""
        with self.lease as lease:
            write_json(self.state / "settings.json", settings)
            yield TableWriter(self, lease)


class TableWriter:
    def __init__(self, table: Table, lease: Lease) -> None:
        self.table, self._lease = table, lease
        table.staging.clear()
        self.ledger = Ledger(table.state)
        parts = table.part_names()
        self._has_placeholder = _EMPTY_PART in parts
        # Fold first: no receipt may outlive an entry that is then dropped.
        if self.ledger.has_receipts:
            self.ledger.replace(self.ledger)
        recorded = {done.part for done in self.ledger if done.rows}
        if recorded != parts - {_EMPTY_PART}:
            real = _committed(self.ledger, parts)
            self.ledger.replace([*real, *self._adopt(parts - recorded)])

    @property
    def after_crash(self) -> bool:
        return self._lease.taken_over

    def commit(self, part: str, entries: Sequence[Done]) -> None:
        """Publish a staged part. Inputs that gave no rows have none, and are only recorded."""
        self._lease.check()
        self.ledger.add(part, entries)
        if any(done.rows for done in entries):
            self._lease.check()
            (self.table.staging / part).move_to(self.table.folder / part)

    def remove(self, files: Collection[str]) -> None:
        """Take these files' rows out of the table, and forget them."""
        doomed = set(files) & self.ledger.by_file.keys()
        if not doomed:
            return
        self._lease.check()
        # Marked first, so that no later run takes them for done if this one stops halfway.
        self.ledger.replace(
            done._replace(stamp=_STALE) if done.file in doomed else done for done in self.ledger
        )
        by_part = defaultdict(set)
        for done in self.ledger:
            if done.file in doomed and done.rows:
                by_part[done.part].add(done.file)
        with ThreadPoolExecutor(_REWRITE_THREADS) as threads:
            list(threads.map(self._rewrite, by_part, by_part.values()))
        self._lease.check()
        self.ledger.replace(done for done in self.ledger if done.file not in doomed)

    def finish(self, schema: pa.Schema) -> None:
        """Tidy up, and leave a folder that can be read even if it has no rows."""
        self._lease.check()
        if self.ledger.has_receipts:
            self.ledger.replace(self.ledger)
        if not any(done.rows for done in self.ledger):
            self._put(_EMPTY_PART, schema.empty_table())
        elif self._has_placeholder:
            (self.table.folder / _EMPTY_PART).delete()
        self.table.staging.clear()

    def _rewrite(self, part: str, files: set[str]) -> None:
        location = self.table.folder / part
        rows = open_parquet(location).read(use_threads=False)
        kept = rows.filter(pc.invert(pc.is_in(rows["file"], pa.array(files))))
        self._lease.check()
        if len(kept):
            self._put(part, kept)
        else:
            location.delete()

    def _put(self, part: str, rows: pa.Table) -> None:
        (self.table.staging / part).write(encode(rows))
        (self.table.staging / part).move_to(self.table.folder / part)

    def _adopt(self, parts: set[str]) -> Iterator[Done]:
        """Parts whose record was lost keep their rows until those files are done again."""
        for part in sorted(parts):
            files = open_parquet(self.table.folder / part).read(["file"])["file"]
            for counted in pc.value_counts(files).to_pylist():
                yield Done(counted["values"], _STALE, part, rows=counted["counts"])


def _committed(ledger: Ledger, parts: set[str]) -> Iterator[Done]:
    """The records whose rows, if they have any, reached the table."""
    return (done for done in ledger if done.part in parts or not done.rows)
