import itertools

import pytest

import raywd
from raywd.labels import Example
from raywd.learning.folds import leave_one_deployment_out, one_fold

# Four deployments of five groups of four files. Each file has two segments.
FILES = [
    f"{site}/{group}/{group}{file}"
    for site in "abcd"
    for group in range(5)
    for file in range(4)
    for _ in "12"
]
EXAMPLES = [
    Example(rows, present, FILES[first][0], FILES[first][:3])
    for first in range(0, len(FILES), 2)
    for rows, present in (
        [((first, first + 1), True)] if first % 4 else [((first,), False), ((first + 1,), False)]
    )
]


def shared(fold, letters):
    sides = [{file[:letters] for file in side} for side in fold]
    return [bool(left & right) for left, right in itertools.combinations(sides, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_what_each_kind_of_split_keeps_apart(seed):
    folds = {
        kind: one_fold(EXAMPLES, FILES, kind, validation=0.2, test=0.25, seed=seed)
        for kind in ("random", "grouped", "deployment")
    }
    for fold in folds.values():
        assert sorted(itertools.chain(*fold)) == sorted(set(FILES)) and len(fold.test) == 20
    assert all(shared(folds["random"], 3)) and not any(shared(folds["grouped"], 3))
    assert shared(folds["deployment"], 1) == [True, False, False]


def test_a_random_split_keeps_the_files_of_one_weak_label_together():
    joined = [Example((0, 2), True, "a", "x"), Example((3, 4), True, "a", "x"), *EXAMPLES[6:]]
    for seed in range(10):
        fold = one_fold(joined, FILES, "random", validation=0.5, seed=seed)
        assert len({file in fold.training for file in FILES[:6]}) == 1


def test_each_deployment_is_left_out_once_with_any_group_that_reaches_into_it():
    straddling = [Example((0,), False, "a", "b/0"), *EXAMPLES[3:]]
    folds = leave_one_deployment_out(straddling, FILES, validation=0.2, seed=0)
    assert [{file[0] for file in fold.test} for fold in folds] == [{name} for name in "abcd"]
    assert all(shared(fold, 1)[1:] == [False, False] for fold in folds)
    assert "a/0/00" not in folds[1].training | folds[1].validation
    with pytest.raises(raywd.UsageError, match="two deployments"):
        leave_one_deployment_out(EXAMPLES[:30], FILES, validation=0.2, seed=0)
