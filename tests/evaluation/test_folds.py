import numpy as np
import pytest

from clearwood.evaluation.folds import FoldMaker, assign_folds

SAMPLES = np.arange(600)


def test_folds_are_even_in_size_and_in_each_stratum():
    strata = np.repeat([0, 1, 2], [50, 7, 2])
    folds = assign_folds(np.random.default_rng(0).permutation(59), strata, 5)
    for members in [folds, *(folds[strata == k] for k in range(3))]:
        assert np.ptp(np.bincount(members, minlength=5)) <= 1


@pytest.mark.parametrize("is_grouped", [False, True])
def test_forward_chaining_tests_each_later_sample_once_on_its_past(is_grouped):
    times, units = SAMPLES // 4, SAMPLES % 23 if is_grouped else SAMPLES
    folds = FoldMaker(units, is_grouped, SAMPLES, None, times, 0).forward_chaining(10, 4)
    assert sorted(np.concatenate([test for _, test in folds])) == SAMPLES[60:].tolist()
    for train, test in folds:
        assert times[train].max() < times[test].min()
        assert not set(units[train]) & set(units[test])
