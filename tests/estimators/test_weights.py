import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.class_weight import compute_sample_weight

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
)
from clearwood.data.targets import class_targets
from clearwood.estimators.weights import with_class_weights

LABELS = np.random.default_rng(0).choice(["a", "b", "c"], (50, 2), p=[0.6, 0.3, 0.1])
X = np.arange(50.0)[:, None]


@pytest.mark.parametrize(
    ("class_weight", "n_outputs"),
    [("balanced", 1), ("balanced", 2), ({"c": 4, "a": 0}, 1), ([{"c": 4}, {"b": 0.5}], 2)],
)
def test_class_weights_are_scikit_learns(class_weight, n_outputs):
    y, weights = LABELS[:, :n_outputs], X[:, 0]
    found = with_class_weights(class_weight, class_targets(y), weights, None)
    assert_allclose(found, compute_sample_weight(class_weight, y) * weights)


def test_balancing_ignores_a_class_without_weight():
    weights = np.where(LABELS[:, 0] == "b", 0, X[:, 0])
    found = with_class_weights("balanced", class_targets(LABELS[:, :1]), weights, weights)
    totals = [found[LABELS[:, 0] == label].sum() for label in "abc"]
    assert_allclose(totals, [weights.sum() / 2, 0, weights.sum() / 2])


def test_outputs_of_different_types_keep_their_own_weights():
    y = np.array([["a", True], ["b", False]], object)
    found = with_class_weights([{"a": 2}, {True: 3}], class_targets(y), None, None)
    assert found.tolist() == [6, 1]


@pytest.mark.parametrize(
    ("class_weight", "y", "words"),
    [
        ({"b": -1}, LABELS[:, 0], "must give 'b' a finite number"),
        ({"c": np.nan}, LABELS[:, 0], "must give 'c' a finite number"),
        (dict.fromkeys("abc", 0), LABELS[:, 0], "at least one non-zero"),
        ({"a": 2}, LABELS, "a list of 2 dicts"),
        ([{"a": 2}], LABELS, "a list of 2 dicts"),
    ],
)
def test_wrong_class_weights_are_named(class_weight, y, words):
    with pytest.raises(ValueError, match=words):
        DecisionTreeClassifier(class_weight=class_weight).fit(X, y)


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, DecisionTreeClassifierCV, ExtraTreesClassifier]
)
def test_balanced_classes_without_a_split_predict_the_most_frequent(kind, n_outputs, rare):
    index, constant = np.arange(70), np.zeros((70, 1))
    # The outputs are independent, so that the classes of each are tied.
    is_rare = np.column_stack([index % 7 == 0, index % 5 == 0])[:, :n_outputs].squeeze()
    model = kind(class_weight="balanced").fit(constant, np.where(is_rare, rare, 1 - rare))
    assert (model.predict(constant) == 1 - rare).all()
    assert_allclose(model.predict_proba(constant), 0.5)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_score_refuses_the_nulls_of_an_arrow_dictionary(kind):
    y, with_nulls = (
        pa.chunked_array([pa.array([1.0, 2.0, third, 3.0, 1.0] * 10).dictionary_encode()])
        for third in (4.0, None)
    )
    model = kind().fit(X, y)
    assert model.score(X, y, sample_weight=y) == 1
    with pytest.raises(ValueError, match="y contains NaN"):
        model.score(X, with_nulls)
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        model.score(X, y, sample_weight=with_nulls)
