"""Mapping a stage over an archive, so that each input's rows are in the table exactly once."""

import time
import uuid
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from raywd.errors import RaywdError
from raywd.pipeline import cluster
from raywd.pipeline.planning import Piece, Unit, missing_pieces, pack, unit_cost_s
from raywd.pipeline.stage import Input, Stage
from raywd.pipeline.worker import Report, run_unit
from raywd.progress import progress
from raywd.store.layout import Store
from raywd.store.ledger import Done
from raywd.store.table import Table, TableWriter

T = TypeVar("T")

# Work of fewer core-seconds than this is over before Ray would have started.
_WORTH_A_CLUSTER_S = 5.0


@dataclass
class Tally:
    """Each input is done (in this run), skipped (done earlier), failed or left."""

    table: Table
    done: int = 0
    skipped: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    # Files in the table that are not among the inputs.
    others: set[str] = field(default_factory=set)
    pruned: int = 0
    audio_s: float = 0.0

    def records_of(self, files: Collection[str]) -> list[Done]:
        """What the table holds of these files, for work that cannot go on if that is nothing."""
        committed = self.table.committed()
        records = [done for file in files for done in committed.get(file, ()) if done.rows]
        if not records:
            file, cause = min((self.left or self.failed or self.notes).items())
            raise RaywdError(f"there are no {self.table.name} to train on; {file}: {cause}")
        return records


def map_archive(
    stage: Stage[T],
    inputs: Sequence[Input[T]],
    store: Store,
    *,
    has_left: Callable[[str], bool] | None = None,
    retry_failed: bool = False,
    then: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Do what is missing. With `has_left`, remove the rows of files for which it is true.

    `then` can read the finished table before any other run changes it.
    """
    table = Table.of(store, stage.table, stage.settings)
    tally = Tally(table)
    with table.writing(stage.settings) as writer:
        recorded = writer.ledger.by_file
        gone = [file for file in recorded if has_left and has_left(file)]
        outdated = [
            each.file
            for each in inputs
            for done in recorded.get(each.file, ())
            if done.stamp != each.stamp or (retry_failed and done.error)
        ]
        writer.remove([*gone, *outdated])
        tally.pruned = len(gone)

        run = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"
        without_work = [each for each in inputs if not each.steps and each.file not in recorded]
        if without_work:
            entries = [Done(each.file, each.stamp, run, error=each.error) for each in without_work]
            writer.commit(run, entries)
        if pieces := list(missing_pieces(inputs, recorded)):
            _do(stage, pieces, writer, tally, run)
        touched = {each.file for each in without_work} | {piece.input.file for piece in pieces}
        _count(inputs, touched, recorded, tally)
        writer.finish(stage.schema)
        then(tally)
    return tally


def _do(
    stage: Stage[Any], pieces: list[Piece], writer: TableWriter, tally: Tally, run: str
) -> None:
    total_s = sum(piece.cost_s for piece in pieces)
    # If the last run died, an input may have killed it, and Ray's workers can afford that.
    on_ray = total_s > _WORTH_A_CLUSTER_S or writer.after_crash or cluster.is_up_or_named()
    cpus, gpus = cluster.connect() if on_ray else (1, 0)
    units = pack(pieces, unit_s=unit_cost_s(total_s, cpus), run=run)
    timed = stage.audio_s(pieces[0].input.item) is not None
    amounts = {
        unit.part: sum((stage.audio_s(each.input.item) or 1) * each.share for each in unit.pieces)
        for unit in units
    }
    mapper = _map_on_ray if on_ray else _map_here
    with (
        stage.with_gpus(gpus) as placed,
        closing(mapper(partial(run_unit, placed, writer.table.staging), units)) as reports,
        progress(stage.table, sum(amounts.values()), unit=None if timed else "file") as advance,
    ):
        for report in reports:
            if report.fatal:
                raise RaywdError(report.fatal)
            writer.commit(report.part, report.done)
            tally.left |= report.left
            tally.audio_s += sum(done.audio_s for done in report.done)
            advance(amounts[report.part])


def _map_on_ray(work: Callable[[Unit], Report], units: list[Unit]) -> Generator[Report, None, None]:
    from raywd.pipeline.data import map_on_ray

    return map_on_ray(work, units)


def _map_here(work: Callable[[Unit], Report], units: list[Unit]) -> Generator[Report, None, None]:
    # On another thread, Ctrl-C cannot land in a decoder's callback and pass for damaged audio.
    thread = ThreadPoolExecutor(1)
    try:
        yield from thread.map(work, units)
    finally:
        thread.shutdown(cancel_futures=True)


def _count(
    inputs: Sequence[Input[Any]],
    touched: Collection[str],
    recorded: dict[str, list[Done]],
    tally: Tally,
) -> None:
    tally.others = recorded.keys() - {each.file for each in inputs}
    for each in inputs:
        if each.file in tally.left:
            continue
        entries = recorded[each.file]
        if all(done.error for done in entries):
            tally.failed[each.file] = entries[0].error or ""
            continue
        errors = [f"partly unreadable: {done.error}" for done in entries if done.error]
        if notes := errors or [done.note for done in entries if done.note]:
            tally.notes[each.file] = notes[0]
        tally.done += each.file in touched
        tally.skipped += each.file not in touched
