"""Mapping a stage over an archive, so that each file's rows are in the table exactly once."""

import time
import uuid
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import pyarrow as pa

from raywd import timings
from raywd.pipeline import cluster
from raywd.pipeline.planning import LONGEST_UNIT_S, Backlog, Unit, pack, unit_cost_s
from raywd.pipeline.sharing import SharedFolders
from raywd.pipeline.stage import Stage
from raywd.pipeline.threads import (
    LONGEST_THREAD_UNIT_S,
    beats_starting_ray,
    map_on_threads,
    thread_count,
)
from raywd.pipeline.update import Redo, Tally, Update, updating
from raywd.pipeline.worker import Report, run_unit
from raywd.progress import progress
from raywd.store.layout import Store


def map_archive(
    stage: Stage[Any],
    files: pa.Table,
    store: Store,
    redo: Redo,
    *,
    then: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Do what is missing of `files`, which have a `file`, a `stamp` and what `stage.inputs` reads.

    `then` can read the finished table before any other run changes it.
    """
    with timings.timed(stage.table), updating(stage, files, store, redo) as own:
        work_off(own.backlog, [own])
        then(own.finish())
    return own.tally


def work_off(backlog: Backlog, updates: Sequence[Update]) -> None:
    """There is an update for each table that the stage fills."""
    if not len(backlog.files):
        return
    stage, cost_s = backlog.stage, backlog.cost_s()
    writers = [each.writer for each in updates]
    on_ray = (
        not beats_starting_ray(cost_s)
        or cluster.is_up_or_named()
        # If the last run died, an input may have killed it, and Ray's workers can afford that.
        or any(writer.after_crash for writer in writers)
    )
    cpus, gpus = cluster.connect() if on_ray else (thread_count(), 0)
    shared = SharedFolders.checked(stage.archive, writers[0].table.state)
    run = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"
    unit_s = unit_cost_s(cost_s, cpus, LONGEST_UNIT_S if on_ray else LONGEST_THREAD_UNIT_S)
    units = pack(backlog.pieces(), unit_s=unit_s, run=run)
    timed = "duration_s" in backlog.files.column_names
    total = backlog.total("duration_s") if timed else len(backlog.files)
    mapper = _map_on_ray if on_ray else map_on_threads
    stagings = [writer.table.staging for writer in writers]
    with (
        stage.with_gpus(gpus) as placed,
        closing(mapper(partial(run_unit, placed, stagings, shared), units)) as reports,
        progress(stage.table, total, unit=None if timed else "file") as advance,
        cluster.announcing_waits(gpus=0 if placed is stage else gpus) if on_ray else nullcontext(),
        ExitStack() as committing,
    ):
        commits = [committing.enter_context(writer.committing()) for writer in writers]
        for report in reports:
            if report.fatal:
                raise report.fatal
            for update, commit in zip(updates, commits, strict=True):
                for part, entries in groupby(report.done, attrgetter("part")):
                    commit(part, list(entries))
                update.tally.left |= report.left
                update.tally.audio_s += sum(done.audio_s for done in report.done)
            timings.add("workers' cores", report.core_s)
            advance(report.amount)


def _map_on_ray(
    work: Callable[[Unit], Report], units: Iterable[Unit]
) -> Generator[Report, None, None]:
    from raywd.pipeline.data import map_on_ray

    return map_on_ray(work, units)
