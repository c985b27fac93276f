import random
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from raywd.pipeline.planning import LONGEST_UNIT_S, Backlog, pack, unit_cost_s
from raywd.pipeline.stage import Input
from raywd.store.ledger import Done, records_of
from raywd.store.standing import Standing


def plan(inputs, done=(), cores=8):
    """Each input's item is its file's name."""
    by_name = {each.item: each for each in inputs}
    stage = SimpleNamespace(inputs=lambda rows: map(by_name.get, rows["file"].to_pylist()))
    files = pa.table({"file": list(by_name), "stamp": [""] * len(inputs)})
    standing = Standing(files["file"], records_of(done))
    backlog = Backlog.of(stage, files, standing, afresh=np.zeros(len(files), bool))
    return list(
        pack(backlog.pieces(), unit_s=unit_cost_s(backlog.cost_s(), cores, LONGEST_UNIT_S), run="r")
    )


def test_one_long_file_keeps_every_core_busy():
    units = plan([Input("a", steps=225, cost_s=30)])
    assert len(units) >= 4 * 8
    assert max(len(unit.pieces[0].steps) for unit in units) <= 4


def test_thousands_of_short_files_share_parts():
    units = plan([Input(str(number), steps=1, cost_s=0.006) for number in range(10_000)])
    assert 4 * 8 <= len(units) <= 100


def test_every_missing_step_is_planned_exactly_once():
    rng = random.Random(0)
    inputs = [Input(str(n), steps := rng.randrange(1, 300), steps * 0.1) for n in range(200)]
    finished = {
        (each.item, step) for each in inputs for step in range(each.steps) if rng.random() < 0.2
    }
    done = [Done(file, "", "", step, step + 1, inputs[int(file)].steps) for file, step in finished]
    units = plan(inputs, done)
    planned = [
        (piece.file, step) for unit in units for piece in unit.pieces for step in piece.steps
    ]
    assert sorted([*planned, *finished]) == sorted(
        (each.item, step) for each in inputs for step in range(each.steps)
    )
    assert max(sum(piece.cost_s for piece in unit.pieces) for unit in units) < LONGEST_UNIT_S + 0.11


def test_a_lossy_file_is_always_cut_at_the_same_places():
    for cores in (1, 64):
        units = plan([Input("a", steps=20, cost_s=30, grain=8)], cores=cores)
        assert [piece.steps for unit in units for piece in unit.pieces] == [
            range(8),
            range(8, 16),
            range(16, 20),
        ]
