import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeRegressor as TheirTree

from clearwood import DecisionTreeRegressor, RandomForestRegressor, from_sklearn, out_of_range

SIZES = pd.CategoricalDtype(["XS", "S", "M", "L", "XL"], ordered=True)


def days(*texts):
    return pd.to_datetime(list(texts))


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, RandomForestRegressor])
@pytest.mark.parametrize(
    ("seen", "new", "expected"),
    [
        ([1.0, 5.0], [0.9, 1, 3, 5, 5.1, None], [1, 0, 0, 0, 1, 1]),
        ([1.0, 5.0, None], [None, 9.0], [0, 1]),
        ([np.nan, np.nan], [None, 0.0], [0, 1]),
        ([True, True], [True, False], [0, 1]),
        (["a", "c"], ["a", "b", "c", None], [0, 1, 0, 1]),
        (["a", "c", None], ["b", None], [1, 0]),
        (pd.Series(["S", "L"], dtype=SIZES), ["XS", "S", "M", "XL", "big"], [1, 0, 0, 1, 1]),
        (days("2020-01-01", "2021-01-01"), days("2020-06-01", "2021-01-02"), [0, 1]),
    ],
)
def test_values_beyond_those_of_training_are_marked(kind, seen, new, expected):
    model = kind().fit(pd.DataFrame({"x": seen}), np.arange(len(seen)))
    assert out_of_range(model, pd.DataFrame({"x": new})).x.tolist() == expected


def test_the_marks_keep_the_index_and_the_names_of_a_frame():
    X = pd.DataFrame({"b": [1, 2], "a": [3, 4]}, index=["first", "second"])
    marks = out_of_range(DecisionTreeRegressor().fit(X, [0, 1]), X)
    pd.testing.assert_frame_equal(marks, X < 0)


def test_dense_and_sparse_tables_of_many_blocks_agree_with_their_extremes():
    random = np.random.default_rng(0)
    seen, new = (random.normal(size=(n, 300)) * (random.random((n, 300)) < 0.2) for n in (30, 2000))
    seen[:, 0] = 1 + random.random(30)
    expected = (new < seen.min(axis=0)) | (new > seen.max(axis=0))
    tree = DecisionTreeRegressor().fit(seen, random.random(30))
    assert np.array_equal(out_of_range(tree, new), expected)
    sparse = out_of_range(tree, csr_array(new))
    assert np.array_equal(sparse.sparse.to_dense(), expected)
    assert np.array_equal(sparse.iloc[:, 1:9].any(axis=1), expected[:, 1:9].any(axis=1))


def test_rows_of_weight_zero_do_not_widen_the_range():
    tree = DecisionTreeRegressor().fit([[1], [2], [9]], [0, 1, 2], sample_weight=[1, 1, 0])
    assert out_of_range(tree, [[2], [5]]).feature_0.tolist() == [False, True]


def test_a_converted_model_says_that_it_has_no_ranges():
    with pytest.raises(ValueError, match="converted from scikit-learn"):
        out_of_range(from_sklearn(TheirTree().fit([[0], [1]], [0, 1])), [[2]])
