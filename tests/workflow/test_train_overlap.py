import numpy as np
import pytest

from clearwood.data.features import MatrixFeatures
from clearwood.workflow.predict.train_overlap import BloomFilter, OverlapDetector


def overlap(training, rows):
    detector = OverlapDetector(
        None, BloomFilter.from_dict(BloomFilter.of(MatrixFeatures(training)).to_dict())
    )
    for part in np.array_split(rows, 3):
        detector.update(MatrixFeatures(part))
    return detector.overlap


@pytest.mark.parametrize("n_rows", [1000, 100_000])
@pytest.mark.parametrize("fraction", [0, 0.5, 0.9])
def test_the_fraction_of_training_rows_is_estimated(n_rows, fraction):
    training, rows = np.random.default_rng(0).normal(size=(2, n_rows, 3))
    rows[: int(fraction * n_rows)] = training[: int(fraction * n_rows)]
    assert overlap(training, rows) == pytest.approx(fraction, abs=0.04)


def test_a_small_part_of_a_large_training_table_is_recognised():
    training = np.random.default_rng(0).normal(size=(100_000, 3))
    assert overlap(training, training[:500]) == pytest.approx(1)


@pytest.mark.parametrize("levels", [2, 6, 10, 20, 1000])
def test_new_rows_that_equal_old_ones_by_chance_raise_no_alarm(levels):
    for seed in range(20):
        rows = np.random.default_rng(seed).integers(levels, size=(2000, 3)) * 1.0
        assert overlap(rows[:1000], rows[1000:]) == 0
        assert overlap(rows[:1000], rows[1000:1010]) == 0


def test_the_bloom_filter_is_too_coarse_to_confirm_a_record():
    training, others = np.random.default_rng(0).normal(size=(2, 2000, 3))
    detector = OverlapDetector(None, BloomFilter.of(MatrixFeatures(training)))
    detector.update(MatrixFeatures(others))
    assert detector.hits / detector.sampled > 0.18
