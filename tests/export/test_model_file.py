import copy
import datetime as dt
import enum
import json
import pickle
import pickletools
import uuid
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import joblib
import numpy as np
import pandas as pd
import pytest
from model.specimens import (
    FORMAT_1,
    FORMAT_2,
    LABELS,
    MATRIX,
    NUMBERS,
    ROW,
    TABLE,
    WEIGHTS,
    answers_of,
    fitted_specimens,
    rows_for,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.model_selection import PredefinedSplit, RepeatedKFold, ShuffleSplit

import clearwood as cw
from clearwood.export.model_file import ESTIMATORS

EXPECTED = {
    folder: json.loads((folder / "expected.json").read_text()) for folder in (FORMAT_1, FORMAT_2)
}
PARIS = ZoneInfo("Europe/Paris")


@pytest.fixture(scope="module")
def specimens():
    return fitted_specimens()


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(model):
        cw.save(model, tmp_path / "model.clearwood")
        return cw.load(tmp_path / "model.clearwood")

    return through_a_file


@pytest.fixture(params=["file", "pickle", "deepcopy", "memory map"])
def copied(request, reloaded, tmp_path):
    def through_a_map(model):
        joblib.dump(model, tmp_path / "model.joblib")
        return joblib.load(tmp_path / "model.joblib", mmap_mode="r")

    return {
        "file": reloaded,
        "pickle": lambda model: pickle.loads(pickle.dumps(model)),
        "deepcopy": copy.deepcopy,
        "memory map": through_a_map,
    }[request.param]


def assert_same_trees(ours, theirs):
    for one, other in zip(*(getattr(m, "estimators_", [m]) for m in (ours, theirs)), strict=True):
        assert one.random_state == other.random_state
        for name in vars(one.tree_).keys() - {"_model"}:
            assert_array_equal(getattr(one.tree_, name), getattr(other.tree_, name), strict=True)


@pytest.mark.parametrize("name", EXPECTED[FORMAT_2])
def test_a_copy_has_the_same_trees_attributes_and_answers(name, specimens, copied):
    model = specimens[name]
    twin = copied(model)
    assert type(twin) is type(model)
    assert repr(twin) == repr(model)
    assert answers_of(twin) == answers_of(model)
    assert_array_equal(twin.apply(rows_for(model)), model.apply(rows_for(model)))
    assert_same_trees(twin, model)
    assert vars(twin).keys() == vars(model).keys()
    for attribute, value in vars(model).items():
        if isinstance(value, pd.DataFrame):
            assert getattr(twin, attribute).equals(value)
        elif attribute.endswith("_"):
            np.testing.assert_equal(getattr(twin, attribute), value)
    for field in ("ranges", "fingerprint", "class_factors", "impurity"):
        np.testing.assert_equal(getattr(twin._model, field), getattr(model._model, field))
    assert twin._model.schema.time_zones == model._model.schema.time_zones
    assert twin._model.schema.from_text == model._model.schema.from_text
    assert all(array.flags.writeable for array in twin._model.trees.joined)


def test_the_kept_files_cover_every_estimator():
    kinds = {type(cw.load(path)).__name__ for path in FORMAT_2.glob("*.clearwood")}
    public = {name for name in cw.__all__ if name.endswith(("Classifier", "Regressor", "CV"))}
    assert kinds == public == set(ESTIMATORS)


@pytest.mark.parametrize(
    ("folder", "name"), [(folder, name) for folder in EXPECTED for name in EXPECTED[folder]]
)
def test_files_and_pickles_of_every_format_still_give_their_answers(folder, name):
    pickled = pickle.loads((folder / "all.pickle").read_bytes())[name]
    for model in (cw.load(folder / f"{name}.clearwood"), pickled):
        answers, expected = answers_of(model), dict(EXPECTED[folder][name])
        assert_allclose(answers.pop("importances"), expected.pop("importances"), atol=1e-12)
        assert answers == expected


def test_a_pickle_names_no_class_of_ours_but_the_estimator(specimens):
    for model in specimens.values():
        texts = {
            text for _, text, _ in pickletools.genops(pickle.dumps(model)) if type(text) is str
        }
        assert {text for text in texts if text.startswith("clearwood.")} == {type(model).__module__}


def test_saving_twice_gives_the_same_bytes(specimens, tmp_path):
    cw.save(specimens["forest-classifier"], tmp_path / "first")
    cw.save(cw.load(tmp_path / "first"), tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


class Suit(enum.StrEnum):
    CLUBS = "clubs"
    HEARTS = "hearts"


@pytest.mark.parametrize(
    "pair",
    [
        *(np.array([3, 7], dtype) for dtype in ("i1", "u2", ">i4", "u8", "f2", "f4", "f8", "g")),
        *(np.array(["", "né 🌲"], dtype) for dtype in ("U", ">U9", "O", "T")),
        np.array([False, True]),
        np.array([b"a", b"\xff\x00b"]),
        np.array(["2020-01-01", "2021-06-01"], "M8[D]"),
        np.array([1, 2], "m8[15m]"),
        np.array([1, 10**30]),
        np.array([Decimal("1.5"), Decimal("2.50")]),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        np.array([Suit.CLUBS, Suit.HEARTS], object),
    ],
    ids=lambda pair: f"{pair.dtype} {type(pair[0]).__name__}",
)
def test_labels_keep_their_values_and_type(pair, reloaded):
    predicted = reloaded(cw.DecisionTreeClassifier().fit([[0], [1]], pair)).predict([[0], [1]])
    assert predicted.tolist() == pair.tolist()
    assert (predicted.dtype.kind, predicted.itemsize) == (pair.dtype.kind, pair.itemsize)


@pytest.mark.parametrize(
    "levels",
    [
        ["$tensor", '"\\\n\ud800', "1", 1],
        [False, True],
        [-(2**70), 0.1, np.inf],
        [b"a", b"\xff"],
        [(1, "a"), (2, "b")],
        [frozenset("a"), frozenset("ab")],
        [Decimal("0.10"), Fraction(1, 3)],
        [np.float32(0.1), np.str_("a"), np.int8(3)],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [dt.date(2020, 1, 1), dt.time(9, 30), dt.timedelta(-1, 5, 7)],
        [dt.datetime(2020, 10, 25, 2, 30, tzinfo=PARIS, fold=1), dt.datetime(2020, 1, 1)],
        [pd.Timestamp(1), pd.Timestamp(2, tz=PARIS), pd.Timestamp(3, tz="+05:30")],
        [pd.Timedelta(1), pd.Timedelta(days=2)],
        [pd.Period("2020Q1"), pd.Period("2020-03")],
        [pd.Interval(0, 1.5), pd.Interval(pd.Timestamp(0), pd.Timestamp(9), "both")],
    ],
    ids=lambda levels: type(levels[0]).__name__,
)
def test_levels_keep_their_values_and_type(levels, reloaded):
    codes = np.arange(len(levels))
    categories = pd.Index(levels, dtype=object, tupleize_cols=False)
    X = pd.DataFrame({"x": pd.Categorical.from_codes(codes, categories, ordered=True)})
    tree = reloaded(cw.DecisionTreeRegressor().fit(X, codes))
    assert_array_equal(tree.predict(X), codes)
    kept = tree._model.schema.levels[0]

    def spelled(level):
        return type(level), sorted(level) if isinstance(level, frozenset) else str(level)

    assert list(map(spelled, kept)) == list(map(spelled, levels))


def test_a_level_that_is_code_is_refused_by_save_but_not_by_pickle(tmp_path):
    X = pd.DataFrame({"x": pd.Categorical([int, str])})
    tree = cw.DecisionTreeRegressor().fit(X, [1, 2])
    with pytest.raises(TypeError, match="holds only data"):
        cw.save(tree, tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
    assert_array_equal(pickle.loads(pickle.dumps(tree)).predict(X), [1, 2])


def test_columns_with_no_value_or_no_level_are_kept(copied):
    X = TABLE.assign(gap=np.nan, none=pd.Categorical([None] * len(TABLE), ["a"]))
    X = X.assign(no_order=pd.Categorical([None] * len(X), [], ordered=True))
    tree = cw.DecisionTreeRegressor().fit(X, NUMBERS)
    assert_array_equal(copied(tree).predict(X), tree.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        cw.DecisionTreeClassifierCV(cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=1)),
        cw.DecisionTreeClassifierCV(cv=ShuffleSplit(2, test_size=0.3, random_state=1)),
        cw.DecisionTreeClassifierCV(cv=PredefinedSplit(ROW % 2)),
        cw.DecisionTreeClassifierCV(cv=[(ROW[::2], range(1, 60, 2))]),
        cw.DecisionTreeClassifierCV(
            costs=pd.DataFrame(1 - np.eye(3), *[["cat", "ant", "bee"]] * 2)
        ),
        cw.DecisionTreeClassifier(categorical_features=TABLE.columns[1:4], max_depth=np.int8(3)),
        cw.RandomForestClassifier(3, random_state=np.random.RandomState(4)),
        cw.RandomForestClassifier(3, class_weight="balanced_subsample", random_state=0),
        cw.RandomForestClassifier(3, max_samples=2.5, ccp_alpha=0.02, random_state=0),
    ],
)
def test_parameters_come_back_able_to_fit_the_same_model(model, reloaded):
    twin = reloaded(model.fit(TABLE, LABELS))
    refitted = [clone(one).fit(TABLE, LABELS).predict_proba(TABLE) for one in (model, twin)]
    assert_array_equal(*refitted)


@pytest.mark.filterwarnings("ignore:Some inputs")
def test_a_function_is_left_out_with_a_warning_and_fitting_again_asks_for_it(reloaded):
    forest = cw.RandomForestClassifier(5, oob_score=accuracy_score).fit(TABLE, LABELS)
    with pytest.warns(UserWarning, match="oob_score is not saved, because accuracy_score") as seen:
        twin = reloaded(forest)
    assert [warning.filename for warning in seen] == [__file__]
    assert forest.oob_score is pickle.loads(pickle.dumps(forest)).oob_score is accuracy_score
    assert twin.oob_score_ == forest.oob_score_
    assert_array_equal(reloaded(twin).predict(TABLE), forest.predict(TABLE))
    with pytest.raises(ValueError, match=r"'oob_score' parameter.*<not saved: accuracy_score>"):
        twin.fit(TABLE, LABELS)


@pytest.mark.filterwarnings("ignore:Some inputs")
def test_a_warm_start_goes_on_as_if_never_stopped(copied):
    forest = cw.RandomForestClassifier(3, random_state=0, warm_start=True, oob_score=True)
    twin = copied(forest.fit(TABLE, LABELS, WEIGHTS))
    for one in (forest, twin):
        one.set_params(n_estimators=6).fit(TABLE, LABELS, WEIGHTS)
    assert_same_trees(twin, forest)
    assert_array_equal(twin.oob_decision_function_, forest.oob_decision_function_)
    assert twin._model.fingerprint == forest._model.fingerprint is not None


def test_trees_grown_in_different_ways_share_one_file(reloaded):
    forest = cw.RandomForestRegressor(2, warm_start=True).fit(MATRIX, NUMBERS, WEIGHTS)
    forest.set_params(n_estimators=4, monotonic_cst=[1, 0, 0]).fit(MATRIX[:50], NUMBERS[:50])
    forest.set_params(n_estimators=5, monotonic_cst=None, bootstrap=False).fit(MATRIX, NUMBERS)
    twin = reloaded(forest)
    assert_same_trees(twin, forest)
    np.testing.assert_equal(twin.estimators_samples_, forest.estimators_samples_)


def test_a_forests_tree_still_predicts_indices_without_a_warning(specimens, copied, recwarn):
    member = specimens["forest-classifier"][1]
    assert_array_equal(
        copied(member).predict(TABLE.set_axis(range(7), axis=1)), member.predict(TABLE)
    )
    assert not recwarn


def test_an_edited_quantile_forest_is_copied_without_its_stale_targets(specimens, copied):
    forest = copy.deepcopy(specimens["quantile-forest"])
    forest.estimators_.reverse()
    twin = copied(forest)
    assert_array_equal(twin.predict(TABLE), forest.predict(TABLE))
    with pytest.raises(ValueError, match="fit again"):
        twin.predict_quantiles(TABLE, 0.5)


def test_a_new_fit_forgets_the_origin(specimens, reloaded):
    forest = reloaded(specimens["forest-classifier"])
    assert forest.origin_ == {"target": "animal", "left out": ["id"]}
    assert not hasattr(forest.set_params(oob_score=False).fit(TABLE, LABELS), "origin_")


@pytest.mark.parametrize("rows", [1, 1501])
def test_a_lone_leaf_and_a_tree_1500_levels_deep_are_saved(rows, reloaded):
    X, y = np.arange(rows)[:, None], np.arange(rows) % 2
    tree = reloaded(cw.DecisionTreeClassifier().fit(X, y))
    assert tree.get_depth() == rows - 1
    assert_array_equal(tree.predict(X), y)


class OwnTree(cw.DecisionTreeRegressor):
    pass


def test_only_our_own_fitted_estimators_are_saved(tmp_path):
    with pytest.raises(NotFittedError):
        cw.save(cw.DecisionTreeRegressor(), tmp_path / "model")
    with pytest.raises(TypeError, match="from_sklearn"):
        cw.save(ensemble.RandomForestRegressor(), tmp_path / "model")
    with pytest.raises(TypeError, match="subclass OwnTree"):
        cw.save(OwnTree().fit(MATRIX, NUMBERS), tmp_path / "model")


def test_a_pickle_keeps_a_subclass_and_attributes_of_the_users():
    tree = OwnTree().fit(MATRIX, NUMBERS)
    tree.note = "mine"
    twin = pickle.loads(pickle.dumps(tree))
    assert (type(twin), twin.note) == (OwnTree, "mine")


@pytest.mark.parametrize(
    ("kind", "data", "limits"),
    [
        ("RandomForestClassifier", make_classification(3000, random_state=0), {}),
        ("RandomForestClassifier", load_digits(return_X_y=True), {"max_depth": 6}),
        ("RandomForestRegressor", make_friedman1(3000, random_state=0), {}),
        ("RandomForestRegressor", make_friedman1(3000, random_state=0), {"min_samples_leaf": 5}),
    ],
)
def test_a_file_is_under_a_quarter_of_scikit_learns_pickle(kind, data, limits, tmp_path):
    ours, theirs = (getattr(x, kind)(10, random_state=0, **limits) for x in (cw, ensemble))
    cw.save(ours.fit(*data), tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < len(pickle.dumps(theirs.fit(*data))) / 4
