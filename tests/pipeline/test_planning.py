import random

from raywd.pipeline.planning import LONGEST_UNIT_S, missing_pieces, pack, unit_cost_s
from raywd.pipeline.stage import Input
from raywd.store.ledger import Done


def plan(inputs, done=None, cores=8):
    pieces = list(missing_pieces(inputs, done or {}))
    return pack(pieces, unit_s=unit_cost_s(sum(piece.cost_s for piece in pieces), cores), run="r")


def test_one_long_file_keeps_every_core_busy():
    units = plan([Input("a", "", None, steps=225, cost_s=30)])
    assert len(units) >= 4 * 8
    assert max(len(unit.pieces[0].steps) for unit in units) <= 4


def test_thousands_of_short_files_share_parts():
    units = plan([Input(str(number), "", None, steps=1, cost_s=0.006) for number in range(10_000)])
    assert 4 * 8 <= len(units) <= 100


def test_every_missing_step_is_planned_exactly_once():
    rng = random.Random(0)
    inputs = [Input(str(n), "", None, steps := rng.randrange(300), steps * 0.1) for n in range(200)]
    finished = {
        (each.file, step) for each in inputs for step in range(each.steps) if rng.random() < 0.2
    }
    done = {}
    for file, step in finished:
        done.setdefault(file, []).append(Done(file, "", "", step, step + 1))
    units = plan(inputs, done)
    planned = [
        (piece.input.file, step) for unit in units for piece in unit.pieces for step in piece.steps
    ]
    assert sorted([*planned, *finished]) == sorted(
        (each.file, step) for each in inputs for step in range(each.steps)
    )
    assert max(sum(piece.cost_s for piece in unit.pieces) for unit in units) < LONGEST_UNIT_S + 0.11


def test_a_lossy_file_is_always_cut_at_the_same_places():
    for cores in (1, 64):
        units = plan([Input("a", "", None, steps=20, cost_s=30, grain=8)], cores=cores)
        assert [piece.steps for unit in units for piece in unit.pieces] == [
            range(8),
            range(8, 16),
            range(16, 20),
        ]
