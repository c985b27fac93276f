"""What is left to do, packed into units of even cost: long files are split, short ones grouped.

Units are made as they are needed, so only those in hand exist as Python objects.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from raywd.columns import among, rows_of, where
from raywd.pipeline.stage import Input, Stage
from raywd.store.ledger import Done
from raywd.store.standing import Standing

# A Ray task costs 10 ms and writes one Parquet part. A kill loses one unit for each core.
SHORTEST_UNIT_S = 0.5
LONGEST_UNIT_S = 10.0
_UNITS_PER_CORE = 8
_COSTED_FILES = 2_000


class Piece(NamedTuple):
    """Some of a file's steps, or none if it has none."""

    file: str
    stamp: str
    input: Input[Any]
    steps: range

    @property
    def share(self) -> float:
        """How much of its file this is."""
        return len(self.steps) / self.input.steps if self.steps else 1.0

    @property
    def cost_s(self) -> float:
        return self.input.cost_s * self.share


class Unit(NamedTuple):
    """One task, and the name of the first part that it writes."""

    part: str
    pieces: list[Piece]


@dataclass(frozen=True)
class Backlog:
    """The files that a stage has not finished, the share left of each, and those begun."""

    stage: Stage[Any]
    files: pa.Table
    shares: np.ndarray
    begun: Mapping[str, list[Done]]

    @classmethod
    def of(cls, stage: Stage[Any], files: pa.Table, standing: Standing, afresh: np.ndarray) -> Self:
        """What is recorded of the files marked `afresh` does not count."""
        done = np.where(afresh, 0.0, standing.share_done)
        begun = standing.entries((done > 0) & (done < 1))
        return cls(stage, where(files, done < 1), 1 - done[done < 1], begun)

    def without(self, files: pa.ChunkedArray) -> Self:
        kept = ~among(self.files["file"], files)
        return replace(self, files=where(self.files, kept), shares=self.shares[kept])

    def total(self, column: str) -> float:
        """What is left of the files' `duration_s` or `size`."""
        return float(self.files[column].to_numpy() @ self.shares)

    def cost_s(self) -> float:
        """Rough core-seconds, from an even sample if there are many files."""
        sample = evenly(len(self.files), _COSTED_FILES)
        sampled_s = sum(piece.cost_s for piece in self._pieces(self.files.take(sample)))
        return sampled_s * len(self.files) / max(1, len(sample))

    def pieces(self) -> Iterator[Piece]:
        return self._pieces(self.files)

    def _pieces(self, files: pa.Table) -> Iterator[Piece]:
        keys = rows_of(files, ["file", "stamp"])
        for (file, stamp), each in zip(keys, self.stage.inputs(files), strict=True):
            begun = self.begun.get(file)
            for steps in _missing(each.steps, begun) if begun else [range(each.steps)]:
                yield Piece(file, stamp, each, steps)


def evenly(total: int, most: int) -> np.ndarray:
    """Up to `most` of the numbers below `total`, evenly spread."""
    count = min(total, most)
    return ((np.arange(count) + 0.5) * total / max(1, count)).astype(np.int64)


def unit_cost_s(total_s: float, cores: int, longest_s: float) -> float:
    """Small enough that every core stays busy to the end."""
    return min(max(total_s / (cores * _UNITS_PER_CORE), SHORTEST_UNIT_S), longest_s)


def pack(pieces: Iterable[Piece], *, unit_s: float, run: str) -> Iterator[Unit]:
    for number, group in enumerate(_groups(pieces, unit_s)):
        yield Unit(f"{run}-{number:06d}.parquet", group)


def _missing(steps: int, begun: list[Done]) -> Iterator[range]:
    position = 0
    for first, stop in (*sorted((done.first, done.stop) for done in begun), (steps, steps)):
        if position < first:
            yield range(position, first)
        position = stop


def _groups(pieces: Iterable[Piece], unit_s: float) -> Iterator[list[Piece]]:
    group: list[Piece] = []
    room_s = unit_s
    for piece in pieces:
        each, rest = piece.input, piece.steps
        step_s = each.cost_s / max(1, each.steps)
        while True:
            taken = each.grain or int(room_s / step_s) + 1
            steps, rest = rest[:taken], rest[taken:]
            group.append(piece if steps == piece.steps else piece._replace(steps=steps))
            room_s -= step_s * (len(steps) or 1)
            if room_s <= 0:
                yield group
                group, room_s = [], unit_s
            if not rest:
                break
    if group:
        yield group
