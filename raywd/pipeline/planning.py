"""What is left to do, packed into units of even cost: long files are split, short ones grouped."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from raywd.pipeline.stage import Input
from raywd.store.ledger import Done

# A Ray task costs 10 ms and writes one Parquet part. A kill loses one unit for each core.
SHORTEST_UNIT_S = 0.5
LONGEST_UNIT_S = 10.0
_UNITS_PER_CORE = 8


class Piece(NamedTuple):
    input: Input[Any]
    steps: range

    @property
    def share(self) -> float:
        """How much of its file this is."""
        return len(self.steps) / self.input.steps

    @property
    def cost_s(self) -> float:
        return self.input.cost_s * self.share


class Unit(NamedTuple):
    """One task, and the name of the part that it writes."""

    part: str
    pieces: list[Piece]


def missing_pieces(inputs: Iterable[Input[Any]], done: Mapping[str, list[Done]]) -> Iterator[Piece]:
    for each in inputs:
        position = 0
        finished = sorted((entry.first, entry.stop) for entry in done.get(each.file, ()))
        for first, stop in (*finished, (each.steps, each.steps)):
            if position < first:
                yield Piece(each, range(position, first))
            position = stop


def unit_cost_s(total_s: float, cores: int) -> float:
    """Small enough that every core stays busy to the end."""
    return min(max(total_s / (cores * _UNITS_PER_CORE), SHORTEST_UNIT_S), LONGEST_UNIT_S)


def pack(pieces: Sequence[Piece], *, unit_s: float, run: str) -> list[Unit]:
    groups: list[list[Piece]] = []
    room_s = 0.0
    for each, steps in pieces:
        step_s = each.cost_s / each.steps
        while steps:
            if room_s <= 0:
                groups.append([])
                room_s = unit_s
            taken = each.grain or int(room_s / step_s) + 1
            groups[-1].append(Piece(each, steps[:taken]))
            room_s -= groups[-1][-1].cost_s
            steps = steps[taken:]
    return [Unit(f"{run}-{number:06d}.parquet", group) for number, group in enumerate(groups)]
