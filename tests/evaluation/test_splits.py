import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxprop.errors import InputError
from voxprop.evaluation.splits import cross_validation, final, reduced, repeated_draws


def test_the_papers_proportions():
    for split in cross_validation(np.arange(500)):
        assert (len(split.train), len(split.validation), len(split.test)) == (336, 64, 100)
    split = final(np.arange(500))
    assert (len(split.train), len(split.validation), len(split.test)) == (420, 80, 0)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 25), max_size=40), st.integers(0, 99))
def test_each_sample_is_tested_once_and_no_group_is_divided(copies, seed):
    groups = np.array([*range(10), *copies])
    splits = cross_validation(groups, seed=seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(groups)))
    for split in splits:
        parts = [split.train, split.validation, split.test]
        assert all(len(part) for part in parts)
        assert sorted(np.concatenate(parts)) == list(range(len(groups)))
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


def test_splits_depend_on_the_seed_and_not_on_the_groups_names():
    def tests(groups, seed):
        return [split.test.tolist() for split in cross_validation(groups, seed=seed)]

    assert tests(np.arange(30), 0) == tests(-np.arange(30), 0) != tests(np.arange(30), 1)


def test_smaller_training_shares_nest_and_keep_the_other_parts():
    groups = np.arange(500)
    split = cross_validation(groups)[0]
    quarter, half = reduced(split, groups, 0.25), reduced(split, groups, 0.5)
    assert (len(quarter.train), len(half.train)) == (84, 168)
    assert set(quarter.train) < set(half.train) < set(split.train)
    assert np.array_equal(half.test, split.test)


def test_impossible_splits_are_refused():
    with pytest.raises(InputError, match="3 distinct structures cannot fill 5 folds"):
        cross_validation(np.arange(30) % 3)
    with pytest.raises(InputError, match="share of 16"):
        cross_validation(np.arange(30), validation=16)


def test_draws_share_a_test_part_nest_and_count_their_validation():
    groups = np.repeat(np.arange(60), 2)
    small = repeated_draws(groups, size=5, draws=4, validation=0.2)
    large = repeated_draws(groups, size=20, draws=4)
    for few, many in zip(small, large, strict=True):
        assert [len(set(groups[part])) for part in (few.train, few.validation, few.test)] == [
            4,
            1,
            30,
        ]
        assert (len(many.train), len(many.validation)) == (40, 0)
        assert {*few.train, *few.validation} < set(many.train)
        assert np.array_equal(few.test, large[0].test)
        assert not set(groups[many.train]) & set(groups[many.test])
    assert len({tuple(split.train) for split in large}) == 4
    with pytest.raises(InputError, match="30 structures"):
        repeated_draws(groups, size=31)
