"""Places where an exported model runs. Each gives back predictions and probabilities."""

import datetime as dt
import os
import sqlite3
from decimal import Decimal

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest

from clearwood import to_onnx, to_sql


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cell(value):
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    if isinstance(value, pd.Timedelta):
        return value.to_pytimedelta()
    return value


def as_frame(X):
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("feature_")


def sql_type(cells):
    first = next((one for one in cells if one is not None), 0.0)
    if isinstance(first, dt.datetime):
        return "TIMESTAMPTZ" if first.tzinfo else "TIMESTAMP"
    return {
        bool: "BOOLEAN",
        int: "BIGINT",
        float: "FLOAT8",
        str: "TEXT",
        Decimal: "DECIMAL(38, 20)",
        dt.date: "DATE",
        dt.timedelta: "INTERVAL",
    }[type(first)]


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def execute(self, query):
        return self.connection.execute(query)

    def stored(self, value):
        """SQLite has dates as text, and durations as numbers."""
        if self.dialect != "sqlite":
            return value
        if isinstance(value, dt.timedelta):
            return value.total_seconds()
        return str(value) if isinstance(value, dt.date | Decimal) else value

    def load(self, X, table="data", types=None):
        frame = as_frame(X)
        columns = {name: list(map(cell, values.tolist())) for name, values in frame.items()}
        columns["row"] = list(range(len(frame)))
        types = {name: sql_type(cells) for name, cells in columns.items()} | (types or {})
        self.execute(f"DROP TABLE IF EXISTS {table}")
        listed = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
        self.execute(f"CREATE TABLE {table} ({listed})")
        marks = ", ".join(["%s" if self.dialect == "postgresql" else "?"] * len(columns))
        cells = [self.stored(one) for row in zip(*columns.values(), strict=True) for one in row]
        rows = ", ".join([f"({marks})"] * len(frame))
        self.connection.execute(f"INSERT INTO {table} VALUES {rows}", cells)

    def run(self, model, table="data"):
        result = self.execute(to_sql(model, table, self.dialect, keep="row"))
        names = [column[0] for column in result.description]
        found = pd.DataFrame(sorted(result.fetchall()), columns=names, dtype=object)
        predictions = found.filter(regex="^prediction").to_numpy()
        probabilities = found.filter(regex="^probability").to_numpy(np.float64)
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions, probabilities

    def predict(self, model, X):
        self.load(X)
        return self.run(model)


class Runtime:
    dialect = "onnx"

    def session(self, model):
        graph = to_onnx(model)
        onnx.checker.check_model(graph, full_check=True)
        options = onnxruntime.SessionOptions()
        # Threads would add the trees in another order.
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(graph.SerializeToString(), options)

    def tensor(self, values, kind):
        if kind == "tensor(string)":
            return np.array(["" if pd.isna(one) else str(one) for one in values], object)
        if values.dtype.kind == "M":
            values = values - pd.Timestamp(0, tz="UTC" if values.dt.tz else None)
        if values.dtype.kind == "m":
            values = values / pd.Timedelta(seconds=1)
        return np.array([np.nan if pd.isna(one) else one for one in values], np.float64)

    def predict(self, model, X):
        session, frame = self.session(model), as_frame(X)
        inputs = session.get_inputs()
        if len(inputs[0].shape) == 2:
            feed = {"X": frame.to_numpy(np.float64, na_value=np.nan)}
        else:
            feed = {one.name: self.tensor(frame[one.name], one.type) for one in inputs}
        predictions, *probabilities = session.run(None, feed)
        return predictions, np.hstack([np.empty((len(frame), 0)), *probabilities])


def connect(dialect):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        connection.execute("SET TimeZone = 'America/St_Johns'")
        return connection
    if not os.environ.get("CLEARWOOD_TEST_POSTGRES"):
        pytest.skip("CLEARWOOD_TEST_POSTGRES names no server; `.ci/postgres pytest` starts one")
    # Nothing is committed, so the server is left as it was.
    connection = psycopg.connect(os.environ["CLEARWOOD_TEST_POSTGRES"])
    schema = f"clearwood_{os.getpid()}"
    connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
    connection.execute("SET TimeZone = 'America/St_Johns'")
    return connection


def opened(dialect):
    if dialect == "onnx":
        yield Runtime()
        return
    connection = connect(dialect)
    yield Database(dialect, connection)
    connection.close()


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def database(request):
    yield from opened(request.param)


@pytest.fixture(params=["duckdb", "sqlite", "postgresql", "onnx"])
def target(request):
    yield from opened(request.param)


@pytest.fixture
def runtime():
    return Runtime()


@pytest.fixture
def assert_agrees():
    """Check that what came back is the model's own answer, to the last bit."""

    def check(found, model, X):
        assert found[0].tolist() == model.predict(X).tolist()
        if hasattr(model, "predict_proba"):
            probabilities = model.predict_proba(X)
            assert np.array_equal(
                found[1], np.hstack(probabilities) if model.n_outputs_ > 1 else probabilities
            )

    return check
