"""Out-of-bag results come from trees that never saw the sample, and every sample has some."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import clearwood as cw

RANDOM = np.random.default_rng(0)
NOISE, RARE = RANDOM.random((3000, 4)), RANDOM.random(3000) < 0.1


def draws_of(forest, n_rows):
    return np.array([np.bincount(rows, minlength=n_rows) for rows in forest.estimators_samples_])


@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        ({"class_weight": "balanced"}, None),
        ({"class_weight": {True: 100}}, None),
        ({}, np.where(RARE, 9, 1)),
    ],
)
def test_weighted_noise_scores_no_better_and_no_worse_than_chance(parameters, weights):
    forest = cw.RandomForestClassifier(oob_score=True, random_state=0, **parameters)
    forest.fit(NOISE, RARE, weights)
    assert roc_auc_score(RARE, forest.oob_decision_function_[:, 1]) == pytest.approx(0.5, abs=0.05)
    curve = cw.oob_curve(forest, NOISE, RARE, "roc_auc")
    assert curve.score.iloc[-1] == pytest.approx(0.5, abs=0.05)
    assert cw.oob_importance(forest, NOISE, RARE, "roc_auc").importances.shape == (4, 100)


@pytest.mark.parametrize("heaviest", [1.3, 5, 1e9])
@pytest.mark.parametrize("max_samples", [None, 600])
def test_a_sample_of_any_weight_is_left_out_by_a_third_of_the_trees(heaviest, max_samples):
    weights = np.append(heaviest, np.ones(199))
    forest = cw.RandomForestClassifier(1500, max_depth=1, max_samples=max_samples, random_state=0)
    draws = draws_of(forest.fit(NOISE[:200], RARE[:200], weights), 200)
    assert (draws[:, 0] == 0).mean() == pytest.approx(1 / 3, abs=0.04)
    assert (draws.sum(axis=1) == (max_samples or 200)).all()


def test_setting_samples_aside_keeps_their_chances_and_survives_a_pickle():
    weights = np.arange(400) % 4 * np.where(RARE[:400], 8, 1)
    forest = cw.RandomForestClassifier(400, max_depth=1, random_state=0)
    draws = draws_of(forest.fit(NOISE[:400], RARE[:400], weights), 400)
    for weight in np.unique(weights):
        expected = 400 * weight / weights.sum()
        assert draws[:, weights == weight].mean() == pytest.approx(expected, rel=0.05)
    assert (draws_of(pickle.loads(pickle.dumps(forest)), 400) == draws).all()


def test_a_tree_that_would_set_every_weight_aside_draws_from_all():
    forest = cw.RandomForestRegressor(30, random_state=0).fit([[0], [1], [2]], [1, 2, 3], [0, 1, 0])
    assert forest.predict([[0]]).tolist() == [2]


@pytest.mark.parametrize("n_estimators", [40, 45])
@pytest.mark.parametrize("rows", [np.arange(200)[::-1], np.arange(200, 400), np.arange(300)])
def test_a_warm_start_on_other_samples_has_no_out_of_bag_results(rows, n_estimators):
    forest = cw.RandomForestClassifier(40, warm_start=True, oob_score=True, random_state=0)
    score = forest.fit(NOISE[:200], RARE[:200]).oob_score_
    with pytest.raises(ValueError, match="very table of the earlier trees"):
        forest.set_params(n_estimators=n_estimators).fit(NOISE[rows], RARE[rows])
    assert (len(forest), forest.oob_score_) == (40, score)

    forest.set_params(n_estimators=50, oob_score=False).fit(NOISE[rows], RARE[rows])
    assert not hasattr(forest, "oob_score_")
    with pytest.raises(ValueError, match="very table"):
        forest.set_params(n_estimators=55, oob_score=True).fit(NOISE[rows], RARE[rows])
    with pytest.raises(ValueError, match=r"different tables|very table"):
        cw.oob_curve(forest, NOISE[rows], RARE[rows])
