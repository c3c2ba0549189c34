import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import clearwood as cw

X = np.arange(6.0)[:, None]
WORDS, NUMBERS = ["no", "no", None, None, "yes", "yes"], [1, 1, None, None, 2, 2]


def dictionaries(cells):
    masked, listed = (pa.array(cells).dictionary_encode(way) for way in ("mask", "encode"))
    chunked = pa.chunked_array([masked[:3], masked[3:]])
    in_pandas = pd.Series(chunked, dtype=pd.ArrowDtype(chunked.type))
    return [masked, listed, chunked, pa.chunked_array([listed]), in_pandas]


@pytest.mark.parametrize(
    "column", [*dictionaries(WORDS), *dictionaries(NUMBERS), pl.Series(WORDS, dtype=pl.Categorical)]
)
def test_a_null_in_a_dictionary_is_refused_as_a_target_or_a_group(column):
    with pytest.raises(ValueError, match="missing value in 2 row"):
        cw.DecisionTreeClassifier().fit(X, column)
    with pytest.raises(ValueError, match="groups is missing in row 2"):
        cw.DecisionTreeClassifierCV(cv=2).fit(X, [0, 1] * 3, groups=column)


def test_a_null_in_a_dictionary_is_refused_wherever_else_a_column_is_taken():
    column, tree = dictionaries(NUMBERS)[2], cw.DecisionTreeClassifier().fit(X, [1, 2] * 3)
    for call in (
        lambda: tree.score(X, column),
        lambda: tree.fit(X, pa.table({"a": column, "b": column})),
        lambda: tree.fit(X, [1, 2] * 3, column),
        lambda: cw.DecisionTreeRegressor().fit(X, column),
        lambda: cw.permutation_importance(tree, X, column),
    ):
        with pytest.raises(ValueError, match="NaN"):
            call()


@pytest.mark.parametrize(
    "classes",
    [
        np.array([1e19, 2e19]),
        np.array([2**63 + 1, 2**63 + 2], np.uint64),
        np.array([2**70, 2**70 + 1], object),
        np.array([-1, 2**63 + 1], object),
        [-1, 2**63 + 1],
    ],
    ids=repr,
)
def test_classes_beyond_int64_stay_as_they_are(classes, tmp_path):
    rows = np.arange(60.0)[:, None] // 2
    y = [classes[k // 30] for k in range(60)] if type(classes) is list else np.repeat(classes, 30)
    cw.save(
        cw.RandomForestClassifier(30, oob_score=True, random_state=0).fit(rows, y), tmp_path / "m"
    )
    forest = cw.load(tmp_path / "m")
    assert forest.predict([[0], [99]]).tolist() == np.array(classes, object).tolist()
    assert forest.score(rows, y) == 1
    assert cw.permutation_importance(forest, rows, y).importances_mean[0] > 0.3
    assert cw.oob_curve(forest, rows, y).score.iloc[-1] > 0.9
    assert cw.depth_curve(cw.DecisionTreeClassifier(), rows, y).shape[0] == 1


@pytest.mark.parametrize("container", [list, tuple])
def test_a_sequence_of_integers_beyond_int64_keeps_every_class(container):
    classes = [1, 2**63 + 1, 2**63 + 2]
    tree = cw.DecisionTreeClassifier().fit(np.arange(60)[:, None] % 3, container(classes * 20))
    assert tree.classes_.tolist() == tree.predict([[0], [1], [2]]).tolist() == classes


@pytest.mark.parametrize("classes", [[1e19, 2e19], np.array([2**63 + 1, 2**63 + 2], np.uint64)])
def test_a_report_tells_classes_and_categories_beyond_int64_apart(classes):
    x = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"x": x, "y": np.take(classes, x > 0), "k": np.take(classes, x > 1)})
    report = cw.build_report(frame, "y", categorical=["k"])
    assert report.forest.classes_.tolist() == [str(label) for label in classes]
    assert report.to_dict()["scores"]["models"]["forest"]["accuracy"]["value"] > 0.95
