import numpy as np
import pytest
from sklearn import metrics

from clearwood.evaluation.metrics import Predictions, r2_score, score_by_name


def binary_predictions(of_second):
    return Predictions(np.column_stack([1 - of_second, of_second]), (of_second > 0.5) * 1)


@pytest.mark.parametrize(
    ("metric", "oracle", "ranks"),
    [
        ("accuracy", metrics.accuracy_score, False),
        ("balanced accuracy", metrics.balanced_accuracy_score, False),
        ("recall", metrics.recall_score, False),
        ("AUC", metrics.roc_auc_score, True),
        ("average precision", metrics.average_precision_score, True),
    ],
)
def test_weighted_class_metrics_match_scikit_learns_even_with_ties(metric, oracle, ranks):
    random = np.random.default_rng(0)
    proba = random.integers(9, size=300) / 10
    y, weights = (random.random(300) < proba) * 1, random.integers(3, size=(2, 300)) * 1.0
    predicted = binary_predictions(proba)
    y_pred = proba if ranks else predicted.y_pred
    expected = [oracle(y, y_pred, sample_weight=resample) for resample in weights]
    assert score_by_name(metric, y, predicted, 1, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [("R²", metrics.r2_score), ("mean absolute error", metrics.mean_absolute_error)],
)
def test_weighted_regression_metrics_match_scikit_learns(metric, oracle):
    random = np.random.default_rng(0)
    y_pred, weights = 1e9 + random.normal(size=300), random.integers(3, size=(2, 300)) * 1.0
    y = y_pred + random.normal(size=300)
    expected = [oracle(y, y_pred, sample_weight=resample) for resample in weights]
    found = score_by_name(metric, y, Predictions(y_pred, y_pred), None, weights)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("weights", [None, np.arange(6.0)])
@pytest.mark.parametrize("error", [0, 1])
def test_r2_of_several_outputs_follows_scikit_learn_where_one_is_constant(weights, error):
    y = np.column_stack([np.arange(6.0), np.full(6, 2.0)])
    expected = metrics.r2_score(y, y + error, sample_weight=weights)
    assert r2_score(y, y + error, weights) == pytest.approx(expected)
