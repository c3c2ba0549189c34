import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from clearwood.evaluation.intervals import BootstrapScores, margin_of_mean, wilson_interval
from clearwood.evaluation.metrics import Predictions


def estimate(metric, y, y_pred, units=None):
    predictions = {"model": Predictions(np.eye(y.max() + 1)[y_pred], y_pred)}
    units = np.arange(len(y)) if units is None else units
    scores = BootstrapScores(
        y, predictions, [metric], positive=None, units=units, n_records=len(y), seed=0
    )
    return scores.estimate("model", metric)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_wilsons_interval_matches_scipys(hits):
    expected = binomtest(hits, 20).proportion_ci(method="wilson")
    assert wilson_interval(hits / 20, 20) == pytest.approx(expected)


def test_an_interval_counts_groups_not_samples():
    y, groups = np.arange(2000) % 2, np.arange(2000) // 50
    y_pred = np.where(groups % 4 == 0, 1 - y, y)
    for units, n_units in [(None, 2000), (groups, 40)]:
        found = estimate("accuracy", y, y_pred, units)
        textbook = 2 * 1.96 * np.sqrt(0.75 * 0.25 / n_units)
        assert found.high - found.low == pytest.approx(textbook, rel=0.2)


def test_duplicates_do_not_narrow_the_interval_of_a_mean():
    values, units = np.random.default_rng(0).normal(size=12), np.arange(12)
    low, high = ttest_1samp(values, 0).confidence_interval()
    assert margin_of_mean(units.repeat(5), values.repeat(5)) == pytest.approx((high - low) / 2)


def test_a_few_correct_predictions_do_not_promise_perfection():
    y = np.arange(10) % 2
    assert estimate("accuracy", y, y).low < 0.75


def test_resamples_that_lack_a_rare_class_do_not_inflate_balanced_accuracy():
    y = np.array([0] * 30 + [1] * 30 + [2])
    y_pred = np.where(np.arange(61) % 10 == 0, 1 - y % 2, y)
    assert estimate("balanced accuracy", y, y_pred).high < 0.7
