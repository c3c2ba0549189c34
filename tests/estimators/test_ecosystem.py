"""The estimators inside scikit-learn's tools, other processes and other threads."""

import inspect
import io
import multiprocessing
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pairs import CLASSES, NUMBERS, WEIGHTS, X, fit_both, their_class
from sklearn import clone, config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clearwood as cw

NAMES = [
    family + task
    for family in ("DecisionTree", "RandomForest", "ExtraTrees")
    for task in ("Classifier", "Regressor")
]
FRAME = pd.DataFrame(X, columns=list("abcd"))
YES = CLASSES > 0


def forest(**parameters):
    return cw.RandomForestRegressor(10, random_state=0, **parameters)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_of_scikit_learns_is_here_with_its_default(name):
    ours, theirs = getattr(cw, name)().get_params(), their_class(name)().get_params()
    theirs.pop("categorical_features", None)
    assert theirs.items() <= ours.items()


@pytest.mark.parametrize("name", NAMES)
def test_every_public_attribute_and_argument_of_scikit_learns_is_here(name):
    ours, theirs = (kind().fit(FRAME, YES) for kind in (getattr(cw, name), their_class(name)))
    public = [one for one in dir(theirs) if not one.startswith("_") and hasattr(theirs, one)]
    assert [one for one in public if not hasattr(ours, one)] == []
    for method in filter(lambda one: inspect.ismethod(getattr(theirs, one)), public):
        here, there = (inspect.signature(getattr(m, method)).parameters for m in (ours, theirs))
        assert list(here) == list(there), method


def test_a_tree_structure_has_the_public_attributes_of_scikit_learns():
    ours, theirs = (tree.tree_ for tree in fit_both("DecisionTreeRegressor", X, NUMBERS))
    # Partial dependence is computed from the estimator.
    absent = {one for one in dir(theirs) if not one.startswith("_") and not hasattr(ours, one)}
    assert absent == {"compute_partial_dependence"}


def test_a_pipeline_routes_weights_to_the_tree():
    with config_context(enable_metadata_routing=True):
        tree = cw.DecisionTreeRegressor(max_depth=3).set_fit_request(sample_weight=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, tree).fit(X, NUMBERS, sample_weight=WEIGHTS)
    assert_allclose(pipeline.predict(X), clone(tree).fit(X, NUMBERS, WEIGHTS).predict(X))


def test_a_grid_search_in_worker_processes_scores_as_one_in_this_process():
    searches = [
        GridSearchCV(forest(), {"max_depth": [1, 6]}, cv=2, n_jobs=n_jobs).fit(FRAME, NUMBERS)
        for n_jobs in (-1, 1)
    ]
    assert searches[0].best_params_ == {"max_depth": 6}
    assert_array_equal(*(search.cv_results_["mean_test_score"] for search in searches))


@pytest.mark.parametrize(
    ("wrap", "name", "y"),
    [
        (CalibratedClassifierCV, "DecisionTreeClassifier", NUMBERS > 0),
        (lambda tree: AdaBoostClassifier(tree, n_estimators=5), "DecisionTreeClassifier", YES),
        (lambda tree: BaggingRegressor(tree, random_state=0), "DecisionTreeRegressor", NUMBERS),
    ],
    ids=["calibration", "boosting", "bagging"],
)
def test_a_meta_estimator_scores_as_with_scikit_learns_tree(wrap, name, y):
    models = [wrap(kind(max_depth=2)) for kind in (getattr(cw, name), their_class(name))]
    ours, theirs = (model.fit(FRAME, y).score(FRAME, y) for model in models)
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize(
    "selector",
    [SelectFromModel(forest(), threshold=0.05), RFE(forest(), n_features_to_select=3)],
    ids=["threshold", "elimination"],
)
def test_feature_selection_drops_the_noise_feature(selector):
    assert selector.fit(FRAME, NUMBERS).get_feature_names_out().tolist() == ["a", "b", "c"]


def test_a_clone_is_unfitted_and_grows_the_same_forest():
    fitted = forest().fit(X, NUMBERS)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    assert_array_equal(clone(fitted).fit(X, NUMBERS).predict(X), fitted.predict(X))


def test_a_pickle_keeps_predictions_and_does_not_grow_once_the_trees_are_looked_at():
    fitted = forest().fit(X, NUMBERS)
    expected, size = fitted.predict(X), len(pickle.dumps(fitted))
    assert fitted.estimators_[0].tree_.node_count > 1
    assert len(pickle.dumps(fitted)) < 1.01 * size
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), expected)


def test_a_pickle_from_a_machine_of_the_other_byte_order_predicts_the_same():
    fitted, file = forest().fit(X, NUMBERS), io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.dispatch_table = {np.ndarray: lambda a: a.astype(a.dtype.newbyteorder()).__reduce__()}
    pickler.dump(fitted)
    assert_array_equal(pickle.loads(file.getvalue()).predict(X), fitted.predict(X))


def test_a_tree_structure_can_be_pickled_and_stays_read_only():
    structure = cw.DecisionTreeRegressor(max_depth=2).fit(X, NUMBERS).tree_
    copy = pickle.loads(pickle.dumps(structure))
    assert_array_equal(copy.apply(X), structure.apply(X))
    with pytest.raises(ValueError, match="read-only"):
        copy.threshold[0] = 0
    with pytest.raises(AttributeError, match="read-only"):
        copy.threshold = None


def test_unchecked_input_has_no_feature_names():
    tree = cw.DecisionTreeRegressor(max_depth=2).fit(FRAME, NUMBERS, check_input=False)
    assert not hasattr(tree, "feature_names_in_")
    named = clone(tree).fit(FRAME, NUMBERS)
    assert_array_equal(named.predict(FRAME.add_prefix("x"), check_input=False), tree.predict(X))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_after_a_fit_can_fit_and_predict():
    expected = forest(n_jobs=2).fit(X, NUMBERS).predict(X)

    def again():
        assert_array_equal(forest(n_jobs=2).fit(X, NUMBERS).predict(X), expected)

    child = multiprocessing.get_context("fork").Process(target=again, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_several_threads_can_predict_at_once():
    fitted = forest(n_jobs=2).fit(X, NUMBERS)
    tables = [np.tile(X + shift, (10, 1)) for shift in range(8)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(fitted.predict, tables))
    assert_array_equal(together, [fitted.predict(table) for table in tables])


@pytest.mark.parametrize(
    "name", [name for name in cw.__all__ if re.search("Classifier|Regressor", name)]
)
def test_the_docstring_describes_every_fitted_attribute_and_no_other(name):
    model = getattr(cw, name)()
    if "oob_score" in model.get_params():
        model.set_params(oob_score=True, bootstrap=True, random_state=0)
    model.fit(pd.DataFrame({"x": np.arange(40.0)}), np.arange(40) % 2)
    fitted = {one for one in dir(model) if re.fullmatch(r"[a-z]\w*_", one)}
    assert set(re.findall(r"^(\w+_) : ", model.__doc__, re.MULTILINE)) == fitted
