from itertools import pairwise
from types import SimpleNamespace

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from clearwood import RandomForestClassifier


@pytest.fixture(scope="session")
def cluster(awkward):
    """Two processes of one thread, with little more memory than Python and its libraries take."""
    # Such workers have no memory to spare for compiling.
    for X in (awkward.X, awkward.X[["count"]]):
        for y in (awkward.y, awkward.y == "low"):
            RandomForestClassifier(1).fit(X, y)
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "600MiB"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def client(cluster):
    with Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="session")
def cut():
    def cut(frame, *sizes):
        """Make partitions of the given sizes, and one of the remaining rows."""
        bounds = [0, *np.cumsum(sizes), len(frame)]
        parts = [frame.iloc[start:stop] for start, stop in pairwise(bounds)]
        return of_parts(parts)

    def of_parts(parts):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_map(
                lambda k: parts[k],
                range(len(parts)),
                meta=parts[0].iloc[:0],
                enforce_metadata=False,
            )

    cut.of_parts = of_parts
    return cut


@pytest.fixture(scope="session")
def awkward():
    """Samples sorted by class, with a category, a class and missing values in few partitions."""
    random, n = np.random.default_rng(0), 3000
    signal = np.sort(random.normal(size=n))
    X = pd.DataFrame(
        {
            "signal": signal + random.normal(size=n),
            "count": random.integers(-5, 300, n),
            "colour": random.choice(["red", "green", "blue"], n),
            "size": pd.Categorical(random.choice(["S", "L"], n), ["S", "M", "L"], ordered=True),
            "day": pd.Timestamp("2020-01-01", tz="CET")
            + pd.to_timedelta(random.integers(99, size=n), "D"),
            "flag": random.random(n) < 0.3,
            "missing": np.where(np.arange(n) < 800, np.nan, signal.round(1)),
        }
    )
    X.loc[2000:2010, "colour"] = "amber"
    y = pd.Series(
        np.array(["low", "middle", "high", "rare"])[np.digitize(signal, [-0.5, 0.5, signal[-2]])]
    )
    weights = pd.Series(np.where(np.arange(n) < 100, 0, random.random(n) * 3))
    return SimpleNamespace(X=X, y=y, number=pd.Series(signal), weights=weights)


@pytest.fixture(scope="session")
def assert_same_training():
    def check(ours, local):
        """All but the trees: the columns, the classes, the ranges and the fingerprint."""
        a, b = ours._model, local._model
        assert a.is_like(b)
        assert (a.schema.time_zones, a.fingerprint) == (b.schema.time_zones, b.fingerprint)
        assert [c.dtype for c in a.outputs.classes or ()] == [
            c.dtype for c in b.outputs.classes or ()
        ]
        for mine, theirs in zip(a.ranges, b.ranges, strict=True):
            np.testing.assert_array_equal(mine, theirs, strict=True)

    return check


@pytest.fixture(scope="session")
def assert_same_forest(assert_same_training):
    def check(ours, local):
        assert_same_training(ours, local)
        a, b = ours._model.trees, local._model.trees
        assert [x.tobytes() for x in (*a.joined, a.starts)] == [
            x.tobytes() for x in (*b.joined, b.starts)
        ]
        np.testing.assert_equal(ours.estimators_samples_, local.estimators_samples_)
        assert vars(ours).keys() == vars(local).keys()
        for name in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
            np.testing.assert_array_equal(getattr(ours, name, 0), getattr(local, name, 0))

    return check
