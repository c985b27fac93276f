"""Doing one unit: read, process and write in one task, so audio never enters Ray's object store.

One input's fault costs only that input, even if it kills the process.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa

from raywd.errors import DamagedAudioError, RaywdError
from raywd.pipeline.planning import Piece, Unit
from raywd.pipeline.stage import Outcome, Stage
from raywd.storage import Location, UnreachableError
from raywd.store.ledger import Done
from raywd.store.parquet import encode

log = logging.getLogger(__name__)

# A worker can die for reasons of its own, so an input is blamed only for this many deaths.
CRASHES_TO_BLAME = 3
_UNREACHABLE_IN_A_ROW = 3


class Report(NamedTuple):
    """`left` gives the cause for each file that a rerun should try. `fatal` stops the run."""

    part: str
    done: list[Done]
    left: dict[str, str]
    fatal: str | None = None


def run_unit(stage: Stage[Any], staging: Location, unit: Unit) -> Report:
    """Stage the unit's part. Ray calls this again, for ever, if the process dies."""
    try:
        # A marker that is still there tells of an attempt that died.
        marker = _mark(staging, unit.part, most=CRASHES_TO_BLAME * (len(unit.pieces) + 3))
        if marker is None:
            raise RaywdError(
                f"workers keep dying while they write {unit.part}; are they short of memory?"
            )
        run = _UnitRun(stage, staging, unit)
        report = run.stage_part(watch=not marker.name.endswith(".0"))
        marker.delete()
    except RaywdError as error:
        return Report(unit.part, [], {}, fatal=str(error))
    return report


class _UnitRun:
    def __init__(self, stage: Stage[Any], staging: Location, unit: Unit) -> None:
        self._stage, self._staging, self._unit = stage, staging, unit
        self._left: dict[str, str] = {}
        self._unreachable = 0

    def stage_part(self, *, watch: bool) -> Report:
        part, pieces = self._unit
        if watch:
            outcomes = [self._watched(number, piece) for number, piece in enumerate(pieces)]
        else:
            with ThreadPoolExecutor(self._stage.threads) as threads:
                outcomes = list(threads.map(self._attempt, pieces))
        finished = [pair for pair in zip(pieces, outcomes, strict=True) if pair[1] is not None]
        rows, done = [], []
        for (each, steps), outcome in finished:
            assert outcome is not None
            rows += outcome.rows
            position = steps.start, steps.stop, each.steps
            done.append(
                Done(each.file, each.stamp, part, *position, len(outcome.rows), *outcome[1:])
            )
        if rows:
            (self._staging / part).write(encode(pa.Table.from_pylist(rows, self._stage.schema)))
        return Report(part, done, self._left)

    def _watched(self, number: int, piece: Piece) -> Outcome | None:
        marker = _mark(self._staging, f"{self._unit.part}-{number}", most=CRASHES_TO_BLAME)
        if marker is None:
            cause = f"it crashed its worker {CRASHES_TO_BLAME} times"
            return self._stage.failure(piece.input.item, piece.steps, cause)
        outcome = self._attempt(piece)
        marker.delete()
        return outcome

    def _attempt(self, piece: Piece) -> Outcome | None:
        each, steps = piece
        try:
            outcome = self._stage.run(each.item, steps)
        except DamagedAudioError as error:
            return self._stage.failure(each.item, steps, str(error))
        except Exception as error:
            self._unreachable += isinstance(error, UnreachableError)
            if self._unreachable >= _UNREACHABLE_IN_A_ROW:
                raise
            log.debug("%s is left for a rerun", each.file, exc_info=True)
            cause = str(error) if isinstance(error, RaywdError) else repr(error)
            self._left[each.file] = cause.removeprefix(f"{each.file}: ")
            return None
        self._unreachable = 0
        return outcome


def _mark(staging: Location, name: str, *, most: int) -> Location | None:
    """Create the first free marker of this name, unless there are `most` already."""
    markers = (staging / f"{name}.{attempt}" for attempt in range(most))
    return next((marker for marker in markers if marker.create(b"")), None)
