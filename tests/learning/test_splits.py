import itertools
import random

import pytest

from raywd.errors import UsageError
from raywd.labels import Example
from raywd.learning.splits import balance, split_examples


def files(presents, *, every_s=None):
    return [
        Example((n,), bool(present), "site", f"{n}.wav", every_s and n * every_s)
        for n, present in enumerate(presents)
    ]


def has_both_classes(examples):
    return {example.present for example in examples} == {True, False}


def test_a_split_exists_exactly_when_some_choice_of_groups_gives_one():
    draw = random.Random(0)
    for seed in range(300):
        examples = [
            Example((n,), draw.random() < 0.4, "site", draw.choice("abcde"), draw.random() * 1e5)
            for n in range(draw.randint(0, 9))
        ]
        if not any(
            has_both_classes(e for e in examples if e.group in side)
            and has_both_classes(e for e in examples if e.group not in side)
            for size in (1, 2)
            for side in itertools.combinations("abcde", size)
        ):
            with pytest.raises(UsageError, match=r"(positive|negative) example"):
                split_examples(examples, validation=0.2, seed=seed)
            continue
        train, held = split_examples(examples, validation=draw.choice([0.01, 0.2, 0.9]), seed=seed)
        assert sorted(train + held, key=lambda example: example.rows) == examples
        assert has_both_classes(train) and has_both_classes(held)
        assert not {e.group for e in train} & {e.group for e in held}


def test_each_class_gets_its_share_and_the_seed_decides_which():
    examples = files(n % 10 == 0 for n in range(500))
    _, held = split_examples(examples, validation=0.2, seed=1)
    assert (len(held), sum(example.present for example in held)) == (100, 10)
    assert held == split_examples(examples, validation=0.2, seed=1)[1]
    assert held != split_examples(examples, validation=0.2, seed=2)[1]


def test_a_long_deployment_is_split_by_whole_days():
    examples = files((n % 7 < 2 for n in range(20 * 48)), every_s=1800)
    train, held = split_examples(examples, validation=0.2, seed=0)
    train_days, held_days = ({e.time_s // 86_400 for e in side} for side in (train, held))
    assert len(held_days) == 4 and not train_days & held_days


def test_twelve_files_in_an_hour_are_split_with_their_neighbours():
    _, held = split_examples(files([0, 1] * 6, every_s=300), validation=0.2, seed=0)
    first = held[0].rows[0]
    assert [example.rows[0] for example in held] == [first, first + 1, first + 2]


def test_balance_keeps_the_positives_and_the_other_sounds():
    others = [Example((100 + n,), False, "site", "ships", other_sound=True) for n in range(3)]
    examples = files([1] * 5 + [0] * 95) + others
    kept = balance(examples, seed=0)
    assert len(kept) == 10 and kept[:5] == examples[:5] and kept[-3:] == others
    assert kept == balance(examples, seed=0) != balance(examples, seed=1)
    assert [example.present for example in balance(files([1, 1, 1, 0]), seed=0)] == [True, False]
