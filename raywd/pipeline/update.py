"""Bringing one table up to date: what must go, what is to do, and the count afterwards."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from raywd.columns import among, release_memory
from raywd.errors import RaywdError
from raywd.pipeline.planning import Backlog
from raywd.pipeline.stage import Stage
from raywd.store.layout import Store
from raywd.store.ledger import Done, entries_in
from raywd.store.standing import Standing
from raywd.store.table import Table, TableWriter


class Redo(NamedTuple):
    """What an update undoes, besides the rows of files that have changed.

    `has_left` picks, from the table's other files, those whose rows are to go.
    """

    has_left: Callable[[pa.ChunkedArray], np.ndarray] | None
    retry_failed: bool


@dataclass
class Tally:
    """Each file is done (in this run), skipped (done earlier), failed or left."""

    table: Table
    done: int = 0
    skipped: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    # Files in the table that this run was not given.
    others: pa.ChunkedArray = field(default_factory=lambda: pa.chunked_array([], pa.string()))
    pruned: int = 0
    audio_s: float = 0.0

    def records_of(self, files: Collection[str]) -> list[Done]:
        """What the table holds of these files, for work that cannot go on if that is nothing."""
        committed = self.table.committed()
        own = entries_in(committed.filter(among(committed["file"], files)))
        if not (records := [done for done in own if done.rows]):
            causes = self.left or self.failed or self.notes
            cause = "; {}: {}".format(*min(causes.items())) if causes else ""
            raise RaywdError(f"there are no {self.table.name} to train on{cause}")
        return records


class Update:
    """It begins by removing outdated rows. `unbegun` marks the files of which none are left."""

    def __init__(self, stage: Stage[Any], files: pa.Table, writer: TableWriter, redo: Redo) -> None:
        self.writer, self.tally, self._files = writer, Tally(writer.table), files["file"]
        standing = Standing(self._files, writer.ledger.records)
        outdated = standing.outdated(files["stamp"], failures=redo.retry_failed)
        self._touched = outdated | (standing.share_done < 1)
        self.unbegun = outdated | (standing.share_done == 0)
        self.backlog = Backlog.of(stage, files, standing, afresh=outdated)
        others = standing.others()
        gone = others.filter(redo.has_left(others)) if redo.has_left else others[:0]
        self.tally.pruned = len(gone)
        self._unchanged = None if self._touched.any() or len(gone) else standing
        if not self._unchanged:
            changed = self._files.filter(outdated)
            writer.remove(pa.chunked_array([*gone.chunks, *changed.chunks], pa.string()))

    def finish(self) -> Tally:
        standing = self._unchanged or Standing(self._files, self.writer.ledger.records)
        _count(standing, self._touched, self.tally)
        self.writer.finish(self.backlog.stage.schema)
        return self.tally


@contextmanager
def updating(stage: Stage[Any], files: pa.Table, store: Store, redo: Redo) -> Iterator[Update]:
    release_memory()
    with Table.of(store, stage.table, stage.settings).writing(stage.settings) as writer:
        yield Update(stage, files, writer, redo)


def _count(standing: Standing, touched: np.ndarray, tally: Tally) -> None:
    whole = (standing.share_done == 1) & ~standing.failed
    tally.done, tally.skipped = int((whole & touched).sum()), int((whole & ~touched).sum())
    tally.others = standing.others()
    tally.failed = standing.first("error", standing.failed)
    tally.notes = standing.first("note", whole)
    for file, error in standing.first("error", whole).items():
        tally.notes[file] = f"partly unreadable: {error}"
