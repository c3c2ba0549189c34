import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from clearwood import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor
from clearwood.dask import predict


def test_a_frames_predictions_are_the_local_ones_under_its_index(client, cut, awkward):
    forest = RandomForestClassifier(5, random_state=0).fit(awkward.X[:1900], awkward.y[:1900])
    frame = awkward.X.set_axis(awkward.X.index * 2)
    with client.as_current():
        lazy = [predict(forest, cut(frame, 0, 700, 1300), probabilities=p) for p in (False, True)]
    labels, proba = client.gather(client.compute(lazy))
    expected = pd.Series(forest.predict(frame), frame.index, name="prediction")
    pd.testing.assert_series_equal(labels, expected)
    expected = pd.DataFrame(forest.predict_proba(frame), frame.index, forest.classes_)
    pd.testing.assert_frame_equal(proba, expected)


def test_an_arrays_predictions_are_the_local_ones_without_a_cluster(awkward):
    X, y = awkward.X[["signal", "missing"]].to_numpy(), awkward.number.to_numpy()
    blocks = da.from_array(X, chunks=((0, 1000, 2000), 1))
    forest = RandomForestRegressor(3).fit(X, y)
    for table in (blocks, X):
        np.testing.assert_array_equal(predict(forest, table).compute(), forest.predict(X))
    tree = DecisionTreeClassifier(max_depth=3).fit(X, np.column_stack([y > 0, y.round()]))
    np.testing.assert_array_equal(predict(tree, blocks).compute(), tree.predict(X))
    lazy = predict(tree, blocks, probabilities=True)
    assert [one.shape for one in lazy] == [one.shape for one in tree.predict_proba(X)]
    np.testing.assert_equal(list(da.compute(*lazy)), tree.predict_proba(X))


def test_nothing_is_read_until_the_result_is_computed(cut, awkward):
    forest = RandomForestRegressor(2).fit(awkward.X, awkward.number)
    lazy = predict(forest, cut(awkward.X, 5).map_partitions(lambda part: 1 / 0, meta=awkward.X[:0]))
    with pytest.raises(ZeroDivisionError):
        lazy.compute()


def test_the_model_reaches_each_worker_at_most_once(client, cut, awkward):
    forest = RandomForestRegressor(20).fit(awkward.X, awkward.number)

    def received(dask_worker):
        return sum(log["total"] for log in dask_worker.transfer_incoming_log)

    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    with client.as_current():
        lazy = predict(forest, cut(awkward.X, *[100] * 29))
    assert len(client.compute(lazy).result()) == 3000
    size = sum(array.nbytes for array in forest._model.trees.joined)
    # With such small partitions, the scheduler may not send the model to the second worker at all.
    assert sum(client.run(received).values()) < 1.5 * size


def test_errors_are_refused_before_anything_is_computed(cut, awkward):
    X, forest = cut(awkward.X), RandomForestRegressor(2)
    with pytest.raises(NotFittedError):
        predict(forest, X)
    forest.fit(awkward.X, awkward.number)
    with pytest.raises(ValueError, match="yet now missing:\n- flag"):
        predict(forest, X.drop(columns="flag"))
    with pytest.raises(ValueError, match="has no probabilities"):
        predict(forest, X, probabilities=True)
    with pytest.raises(TypeError, match="not Series"):
        predict(forest, X["flag"])
