import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

from clearwood import (
    DecisionTreeClassifier,
    ExtraTreesRegressor,
    QuantileForestRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from clearwood.dask import fit

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")


def classifier(n_estimators=9, **parameters):
    return RandomForestClassifier(n_estimators, random_state=0, **parameters)


@pytest.mark.parametrize(
    ("forest", "weighted"),
    [
        (classifier(40, oob_score=True), False),
        (classifier(class_weight="balanced", max_samples=0.5, oob_score=True), True),
        (classifier(class_weight="balanced_subsample", max_bins=8), False),
        (classifier(class_weight={"rare": 50}, bootstrap=False), True),
        (RandomForestRegressor(40, min_samples_leaf=0.01, oob_score=True, random_state=1), True),
        (ExtraTreesRegressor(5, random_state=2), False),
    ],
    ids=["plain", "balanced", "binned", "no bootstrap", "regression", "extra trees"],
)
def test_the_forest_is_the_local_one_however_the_samples_are_partitioned(
    client, cut, awkward, assert_same_forest, forest, weighted
):
    y = awkward.y if isinstance(forest, RandomForestClassifier) else awkward.number
    local = clone(forest).fit(awkward.X, y, awkward.weights if weighted else None)
    X, weights = cut(awkward.X, 0, 100, 700, 0, 1200, 11), cut(awkward.weights, 100, 5)
    ours = fit(
        clone(forest), X, cut(y, 1500, 0, 1), client, sample_weight=weights if weighted else None
    )
    assert_same_forest(ours, local)


def test_arrays_local_tables_and_mixtures_give_the_local_forest(
    client, awkward, assert_same_forest
):
    X, y = awkward.X[["signal", "count", "missing"]].to_numpy(), awkward.y.to_numpy(str)
    weights, blocks = awkward.weights.to_numpy(), da.from_array(X, chunks=(700, 2))
    local = classifier(oob_score=True).fit(X, y, weights)
    unknown_sizes = blocks[blocks[:, 1] > -9]
    for table, target in [
        (blocks, y),
        (unknown_sizes, da.from_array(y, 999)),
        (X, da.from_array(y, 999)),
    ]:
        ours = fit(classifier(oob_score=True), table, target, client, sample_weight=weights)
        assert_same_forest(ours, local)
    assert_same_forest(fit(classifier(), awkward.X, y, client), classifier().fit(awkward.X, y))


def test_sparse_blocks_give_the_local_forest(client, awkward, assert_same_forest):
    X = awkward.X[["signal", "count"]].clip(lower=0).to_numpy()
    local = RandomForestRegressor(3, random_state=0).fit(csr_array(X), awkward.number)
    blocks = da.from_array(X, chunks=(1000, -1)).map_blocks(csr_array)
    assert_same_forest(fit(clone(local), blocks, awkward.number, client), local)


def test_types_that_differ_by_partition_are_read_as_the_whole_table_is(
    client, cut, assert_same_forest
):
    columns = {
        "own levels": [
            pd.Categorical(["b", "c"], ["c", "b", "unused"]),
            pd.Categorical(["a", "b"]),
        ],
        "missing first": [[np.nan, np.nan], ["x", "y"]],
        "missing last": [[1.5, 2.5], pd.array([None, None], "str")],
        "flags with missing values": [[True, False], [True, None]],
        "numbers and words": [np.array([3, 1], object), np.array(["one", 2], object)],
        "widening": [[1, 200], [-7.25, 1e300]],
    }
    parts = [pd.DataFrame({name: both[k] for name, both in columns.items()}) for k in (0, 1)]
    whole = pd.concat([part.astype(object) for part in parts])
    ours = fit(classifier(), cut.of_parts(parts), [0, 1, 0, 1], client)
    assert ours._model.schema.levels == {0: ("a", "b", "c"), 1: ("x", "y"), 4: (1, 2, 3, "one")}
    assert_same_forest(ours, classifier().fit(whole, [0, 1, 0, 1]))


def test_samples_keep_their_targets_through_a_shuffle(client):
    frame = pd.DataFrame({"x": np.arange(600.0), "code": np.arange(600) % 7})
    rows = dd.from_pandas(frame.assign(y=frame.x), npartitions=4).shuffle("code")
    rows["code"] = rows["code"].astype("category")
    forest = RandomForestRegressor(1, bootstrap=False)
    fit(forest, rows[["x", "code"]], rows["y"], client)
    assert forest._model.schema.levels == {1: tuple(range(7))}
    assert (forest.predict(frame) == frame.x).all()


@pytest.mark.parametrize(
    "step", ["select", "filter", "concat", "repartition", "cummax", "read twice"]
)
def test_x_and_y_from_the_same_parquet_files_stay_matched(client, tmp_path, step):
    frame = pd.DataFrame({f"x{k}": np.arange(240.0) + k for k in range(8)})
    dd.from_pandas(frame.assign(y=frame.x0), npartitions=8).to_parquet(tmp_path)
    rows, names = dd.read_parquet(tmp_path), list(frame)
    X, y = rows[names], rows["y"]
    if step == "filter":
        X, y = X[X.x0 >= 0], y[y >= 0]
    elif step == "concat":
        X, y = dd.concat([X, X]), dd.concat([y, y])
    elif step == "repartition":
        X, y = X.repartition(npartitions=3), y.repartition(npartitions=3)
    elif step == "cummax":
        rows = dd.read_parquet(tmp_path, filesystem="arrow")
        X, y = rows[names[:2]], rows["y"].cummax()
    elif step == "read twice":
        X, y = dd.read_parquet(tmp_path, names), dd.read_parquet(tmp_path, ["y"])["y"]
    forest = fit(RandomForestRegressor(1, bootstrap=False), X, y, client)
    assert (forest.predict(X.compute()) == y.compute()).all()


def test_persisted_partitions_give_the_local_forest(client, cut, awkward, assert_same_forest):
    rows = client.persist(cut(awkward.X.assign(y=awkward.y), 700, 700))
    ours = fit(classifier(), rows.drop(columns="y"), rows["y"], client)
    assert_same_forest(ours, classifier().fit(awkward.X, awkward.y))


def test_a_warm_start_adds_the_local_trees(client, cut, awkward, assert_same_forest, capsys):
    X, y = cut(awkward.X, 1000), cut(awkward.y, 2000)
    ours = fit(classifier(4, warm_start=True, oob_score=True), X, y, client)
    fit(ours.set_params(n_estimators=9, verbose=1), X, y, client)
    assert "Growing trees" in capsys.readouterr().err
    local = classifier(oob_score=True).fit(awkward.X, awkward.y)
    assert_same_forest(ours, local)
    with pytest.warns(UserWarning, match="does not fit new trees"):
        assert_same_forest(fit(ours, X, y, client), local)
    with pytest.raises(ValueError, match='cannot add levels to column "colour"'):
        fit(ours.set_params(n_estimators=12), cut(awkward.X.assign(colour="pink")), y, client)


@pytest.mark.parametrize("rows", [slice(1, None), slice(None, None, -1)])
def test_a_warm_start_on_other_samples_has_no_out_of_bag_score(client, cut, awkward, rows):
    forest = classifier(2, warm_start=True).fit(awkward.X, awkward.y)
    forest.set_params(n_estimators=4, oob_score=True)
    with pytest.raises(ValueError, match="the very table"):
        fit(forest, cut(awkward.X[rows], 1000), awkward.y[rows], client)


def test_errors_in_the_table_are_named(client, cut, awkward):
    X, y = awkward.X, awkward.y
    backwards = X.assign(size=X["size"].cat.reorder_categories(["L", "M", "S"]))
    mistakes = {
        "X has 3000 rows, y has 2999": (cut(X, 5), cut(y[1:], 5)),
        'In partition 1: .* infinity in column "missing", row 2': (
            cut(X.assign(missing=np.where(X.index == 7, np.inf, 0)), 5),
            y,
        ),
        "In partition 1: Input y contains NaN": (cut(X), cut(y.mask(y.index == 9), 5)),
        'differ in the order of column "size"': (cut.of_parts([X[:9], backwards[9:]]), y),
        'disagree on column "day"': (cut.of_parts([X[:9], X[9:].assign(day=1)]), y),
        "differ in their columns": (cut.of_parts([X[:9], X.iloc[9:, ::-1]]), y),
        "X is empty": (cut(X[:0], 0), y[:0]),
    }
    for words, table in mistakes.items():
        forest = classifier()
        with pytest.raises(ValueError, match=words):
            fit(forest, *table, client)
        assert not forest.__sklearn_is_fitted__()


def test_what_cannot_be_distributed_is_refused(client, awkward):
    table = awkward.X, awkward.number
    with pytest.raises(TypeError, match="DecisionTreeClassifier is not one"):
        fit(DecisionTreeClassifier(), *table, client)
    with pytest.raises(TypeError, match="all the rows in one process"):
        fit(QuantileForestRegressor(), *table, client)
    with pytest.raises(ValueError, match="no Dask client"):
        fit(RandomForestRegressor(), *table)
    with pytest.raises(ValueError, match="'n_estimators' parameter"):
        fit(RandomForestRegressor(0), *table, client)


@pytest.mark.parametrize("step", ["merge", "shuffle"])
def test_a_table_that_was_shuffled_and_repartitioned_is_fitted(client, awkward, step):
    rows = awkward.X[["count"]].assign(y=awkward.X["count"] > 100)
    other = dd.from_pandas(pd.DataFrame({"count": range(-5, 300), "z": 1}), npartitions=6)
    with client.as_current(), dask.config.set({"dataframe.shuffle.method": "p2p"}):
        table = dd.from_pandas(rows, npartitions=6)
        table = table.merge(other, on="count") if step == "merge" else table.shuffle("count")
        table = table.repartition(npartitions=3)
        forest = fit(classifier(), table[["count"]], table["y"], client)
    assert forest._model.fingerprint.n_rows == len(rows)
    assert forest.score(rows[["count"]], rows["y"]) == 1


def test_text_is_read_as_the_whole_column_is(client, cut, assert_same_forest):
    numbers, days = [str(k / 2) for k in range(20)], [f"2020-01-{k:02}" for k in range(1, 21)]
    X = pd.DataFrame(
        {
            "numbers": [" "] * 10 + numbers,
            "days": [*days, *["?"] * 10],
            "labels": [*[" "] * 10, *numbers[:-1], "many"],
            "codes": [*numbers, *["007"] * 10],
            "both": [*numbers, *days[:10]],
            "blank": ["?"] * 30,
            "versions": ["3.1", "3.2"] * 5 + ["3.10", "3.11"] * 10,
        },
        dtype=object,
    )
    y = pd.Series(np.arange(30) % 3)
    local = classifier().fit(X, y)
    assert local.is_categorical_.tolist() == [False, False, True, True, True, True, True]
    ours = fit(classifier(), cut(X, 10, 10), y, client)
    assert_same_forest(ours, local)
    assert ours._model.schema.from_text == {0, 1}
    as_numbers = classifier().set_params(categorical_features=None)
    assert fit(as_numbers, cut(X[["versions"]], 10, 10), y, client).is_categorical_ is None
