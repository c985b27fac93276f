"""Doing one unit: read, process and write in one task, so audio never enters Ray's object store.

One input's fault costs only that input, even if it kills the process.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from raywd.errors import DamagedAudioError, RaywdError
from raywd.pipeline.planning import Piece, Unit
from raywd.pipeline.sharing import SharedFolders
from raywd.pipeline.stage import Outcome, Row, Stage
from raywd.storage import Location, UnreachableError
from raywd.store.ledger import Done
from raywd.store.parquet import encode

log = logging.getLogger(__name__)

# A worker can die for reasons of its own, so an input is blamed only for this many deaths.
CRASHES_TO_BLAME = 3
_UNREACHABLE_IN_A_ROW = 3
# How much work is being fetched while one piece is analysed.
_AHEAD_S = 0.25
_PIECES_AHEAD = 12
# A part is built in memory, in several copies, so a unit with more rows than this writes several.
LARGEST_PART_BYTES = 64 << 20

Work = Callable[[], Outcome]


class Report(NamedTuple):
    """`left` gives the cause for each file that a rerun should try. `fatal` stops the run."""

    done: list[Done]
    left: dict[str, str]
    amount: float = 0.0
    core_s: float = 0.0
    fatal: RaywdError | None = None


def run_unit(
    stage: Stage[Any], stagings: Sequence[Location], shared: SharedFolders, unit: Unit
) -> Report:
    """Stage the unit's rows for each table. Ray calls this again, for ever, if the process dies."""
    began_s = time.process_time()
    run = _UnitRun(stage, stagings, unit)
    try:
        shared.check()
        # A marker that is still there tells of an attempt that died.
        marker = _mark(stagings[0], unit.part, most=CRASHES_TO_BLAME * (len(unit.pieces) + 3))
        if marker is None:
            raise RaywdError(
                f"workers keep dying while they write {unit.part}; are they short of memory?"
            )
        done = run.stage_parts(watch=not marker.name.endswith(".0"))
        marker.delete()
    except RaywdError as error:
        return Report([], {}, fatal=error)
    amount = sum(piece.input.amount * piece.share for piece in unit.pieces)
    return Report(done, run.left, amount, time.process_time() - began_s)


class _UnitRun:
    def __init__(self, stage: Stage[Any], stagings: Sequence[Location], unit: Unit) -> None:
        self._stage, self._stagings, self._unit = stage, stagings, unit
        self.left: dict[str, str] = {}
        self._unreachable = 0

    def stage_parts(self, *, watch: bool) -> list[Done]:
        pieces = self._unit.pieces
        outcomes: Iterable[Outcome | None]
        if watch:
            outcomes = map(self._watched, range(len(pieces)), pieces)
        elif self._stage.threads > 1:
            with ThreadPoolExecutor(self._stage.threads) as threads:
                outcomes = list(threads.map(self._attempt, pieces, map(self._begin, pieces)))
        else:
            outcomes = map(self._attempt, pieces, self._begun_ahead())
        rows: list[Row] = []
        done: list[Done] = []
        part, held_bytes = self._unit.part, 0
        for (file, stamp, each, steps), outcome in zip(pieces, outcomes, strict=True):
            if outcome is None:
                continue
            rows += outcome.rows
            position = steps.start, steps.stop, each.steps
            done.append(Done(file, stamp, part, *position, len(outcome.rows), *outcome[1:]))
            held_bytes += sum(map(_array_bytes, outcome.rows))
            if held_bytes >= LARGEST_PART_BYTES:
                self._write(part, rows)
                rows, part, held_bytes = [], self._unit.part.replace(".", f"-{len(done)}."), 0
        self._write(part, rows)
        return done

    def _write(self, part: str, rows: list[Row]) -> None:
        if rows:
            for staging, table in zip(self._stagings, self._stage.tables(rows), strict=True):
                (staging / part).write(encode(table))

    def _begun_ahead(self) -> Iterator[Work]:
        """Each piece's work, once enough of those after it are being fetched too."""
        begun: deque[tuple[Work, float]] = deque()
        for piece in self._unit.pieces:
            begun.append((self._begin(piece), piece.cost_s))
            waiting_s = sum(cost_s for _, cost_s in islice(begun, 1, None))
            if len(begun) > _PIECES_AHEAD or waiting_s > _AHEAD_S:
                yield begun.popleft()[0]
        while begun:
            yield begun.popleft()[0]

    def _begin(self, piece: Piece) -> Work:
        if not piece.steps:
            return partial(Outcome, [], error=piece.input.error)
        return self._stage.begin(piece.input.item, piece.steps)

    def _watched(self, number: int, piece: Piece) -> Outcome | None:
        marker = _mark(self._stagings[0], f"{self._unit.part}-{number}", most=CRASHES_TO_BLAME)
        if marker is None:
            cause = f"it crashed its worker {CRASHES_TO_BLAME} times"
            return self._stage.failure(piece.input.item, piece.steps, cause)
        outcome = self._attempt(piece, self._begin(piece))
        marker.delete()
        return outcome

    def _attempt(self, piece: Piece, work: Work) -> Outcome | None:
        try:
            outcome = work()
        except DamagedAudioError as error:
            return self._stage.failure(piece.input.item, piece.steps, str(error))
        except Exception as error:
            self._unreachable += isinstance(error, UnreachableError)
            if self._unreachable >= _UNREACHABLE_IN_A_ROW:
                raise
            log.debug("%s is left for a rerun", piece.file, exc_info=True)
            cause = str(error) if isinstance(error, RaywdError) else repr(error)
            self.left[piece.file] = cause.removeprefix(f"{piece.file}: ")
            return None
        self._unreachable = 0
        return outcome


def _array_bytes(row: Row) -> int:
    return sum(value.nbytes for value in row.values() if isinstance(value, np.ndarray))


def _mark(staging: Location, name: str, *, most: int) -> Location | None:
    """Create the first free marker of this name, unless there are `most` already."""
    markers = (staging / f"{name}.{attempt}" for attempt in range(most))
    return next((marker for marker in markers if marker.create(b"")), None)
