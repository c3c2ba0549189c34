import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from clearwood import RandomForestClassifier, RandomForestRegressor
from clearwood.dask import TooLargeError, fit

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")

# Too little for the awkward table, and enough for a few trees of 300 rows at a time.
MEMORY = "250kB"


def classifier(**parameters):
    return RandomForestClassifier(13, random_state=0, **{"max_samples": 300} | parameters)


@pytest.mark.parametrize(
    ("forest", "weighted"),
    [
        (classifier(), False),
        (classifier(class_weight="balanced", max_samples=0.05), True),
        (classifier(class_weight={"rare": 9, "low": 0}), False),
        (classifier(class_weight="balanced_subsample"), False),
        (RandomForestRegressor(5, max_samples=0.1, min_samples_leaf=0.002, random_state=1), False),
    ],
    ids=["plain", "balanced", "class weights", "balanced draws", "regression"],
)
def test_each_tree_gets_the_samples_that_a_local_one_draws(
    client, cut, awkward, assert_same_training, forest, weighted
):
    y = awkward.y if isinstance(forest, RandomForestClassifier) else awkward.number
    weights, forest = (
        awkward.weights if weighted else None,
        clone(forest).set_params(oob_score=True),
    )
    local = clone(forest).fit(awkward.X, y, weights)
    X = cut(awkward.X, 0, 100, 700, 0, 1200, 11)
    fit(forest, X, cut(y, 1500), client, sample_weight=weights, memory=MEMORY)
    assert_same_training(forest, local)
    np.testing.assert_allclose(forest._predict_values(awkward.X), local._predict_values(awkward.X))
    assert forest.oob_score_ == pytest.approx(local.oob_score_)
    assert not hasattr(forest, "oob_decision_function_")
    if weighted or isinstance(forest.class_weight, dict):
        assert not hasattr(forest, "estimators_samples_")
    else:
        np.testing.assert_equal(forest.estimators_samples_, local.estimators_samples_)


def test_the_forest_does_not_depend_on_the_rounds_or_the_partitions(
    client, cut, awkward, assert_same_forest
):
    one = fit(classifier(max_bins=8), cut(awkward.X, 5, 900), awkward.y, client, memory=MEMORY)
    other = classifier(max_bins=8, warm_start=True)
    for n_trees in (4, 13):
        fit(other.set_params(n_estimators=n_trees), awkward.X, awkward.y, client, memory="350kB")
    assert_same_forest(other, one)


def test_a_class_that_no_tree_drew_keeps_its_column(client, cut, awkward):
    forest = fit(classifier(max_samples=20), cut(awkward.X, 900), awkward.y, client, memory=MEMORY)
    assert forest.classes_.tolist() == ["high", "low", "middle", "rare"]
    assert forest.predict_proba(awkward.X).any(axis=0).tolist() == [True, True, True, False]


@pytest.mark.parametrize("max_samples", [None, 2000])
def test_the_max_samples_that_a_refusal_names_does_fit(client, cut, awkward, max_samples):
    table = cut(awkward.X, 900), awkward.y, client
    with pytest.raises(TooLargeError, match=r"all 3,000 rows .* Set max_samples=\d+,") as refusal:
        fit(classifier(max_samples=max_samples), *table, memory=MEMORY)
    most = refusal.value.max_samples
    assert (
        len(fit(classifier(max_samples=most).set_params(n_estimators=2), *table, memory=MEMORY))
        == 2
    )
    with pytest.raises(TooLargeError):
        fit(classifier(max_samples=int(most * 1.15)), *table, memory=MEMORY)


def test_counts_that_are_zero_wherever_samples_have_weight_are_refused(client, cut, awkward):
    y = (awkward.X.index < 100) * 1.0
    forest = RandomForestRegressor(2, criterion="poisson", max_samples=300)
    with pytest.raises(ValueError, match="Sum of y is not positive"):
        fit(forest, cut(awkward.X, 100), y, client, sample_weight=awkward.weights, memory=MEMORY)


def test_a_table_that_changes_between_rounds_is_refused(client, cut, awkward):
    steady = cut(pd.DataFrame({"x": np.zeros(3000)}), 1000)
    X = steady.map_partitions(
        lambda part: part + np.random.default_rng().random(), meta={"x": float}
    )
    with pytest.raises(ValueError, match="came out differently"):
        fit(classifier().set_params(n_estimators=40), X, awkward.y, client, memory=MEMORY)


def test_a_table_three_times_a_workers_memory_trains_within_it(client):
    width, rows, n_parts = 100, 20_000, 120

    def part(block_id):
        """Each part has its own range of the first column, so the table is sorted by class."""
        X = np.random.default_rng(block_id[0]).integers(0, 200, (rows, width), np.uint8)
        X[:, 0] = block_id[0]
        return X

    def classes(X):
        return (X[:, 0] * 2.0 + X[:, 1] - X[:, 2] > n_parts).astype(int)

    small = da.map_blocks(
        part, chunks=((rows,) * n_parts, (width,)), meta=np.empty((0, 0), np.uint8)
    )
    X, y = small.astype(float), small.map_blocks(classes, drop_axis=1, dtype=int)
    workers = client.scheduler_info()["workers"]
    assert X.nbytes >= 3 * max(worker["memory_limit"] for worker in workers.values())
    forest = RandomForestClassifier(8, max_samples=3000, random_state=0)
    client.run(lambda dask_worker: dask_worker.transfer_outgoing_log.clear())
    fit(forest, X, y, client)

    logs = client.run(
        lambda dask_worker: [one["total"] for one in dask_worker.transfer_outgoing_log]
    )
    assert sum(map(sum, logs.values())) < rows * width * 8, "less than one partition travels"
    # A worker that neared its limit would have been replaced.
    assert client.scheduler_info()["workers"].keys() == workers.keys()
    whole = np.concatenate([part([k]) for k in range(n_parts)])
    local = clone(forest).fit(whole, classes(whole))
    tested = whole[1::97]
    assert forest.score(tested, classes(tested)) > 0.8
    assert (forest.predict(tested) == local.predict(tested)).mean() > 0.99
