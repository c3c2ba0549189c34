"""scikit-learn's own checks of its estimator protocol."""

from sklearn.utils.estimator_checks import parametrize_with_checks

import clearwood as cw

ESTIMATORS = [
    cw.DecisionTreeClassifier(),
    cw.DecisionTreeRegressor(),
    cw.DecisionTreeClassifierCV(),
    cw.DecisionTreeRegressorCV(),
    cw.QuantileForestRegressor(n_estimators=5),
    cw.RandomForestClassifier(n_estimators=5),
    cw.RandomForestRegressor(n_estimators=5),
    cw.ExtraTreesClassifier(n_estimators=5),
    cw.ExtraTreesRegressor(n_estimators=5),
]


def exemptions(estimator):
    """scikit-learn exempts its own random forests from the same checks."""
    if not getattr(estimator, "bootstrap", False):
        return {}
    reason = "Weights are sampling probabilities, so they equal repeats only on average."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exemptions)
def test_the_estimator_passes_scikit_learns_check(estimator, check):
    check(estimator)
