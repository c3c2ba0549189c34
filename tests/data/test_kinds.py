"""Each kind of column is split, shown and predicted in its own format."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    export_text,
)

STEP = [0, 0, 1, 1]


def table(values):
    if isinstance(values, pl.Series):
        return pl.DataFrame({"x": values})
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.table({"x": values})
    return pd.DataFrame({"x": values})


def root_condition(tree):
    return export_text(tree).splitlines()[0].removeprefix("|--- ")


def objects(values):
    return pd.Series(values, dtype=object)


DAYS = [dt.date(2020, 1, 1), dt.date(2020, 1, 2), dt.date(2020, 1, 4), None]
MOMENTS = pd.Series(pd.to_datetime(DAYS))
ZONED = MOMENTS.dt.tz_localize("UTC")
SPANS = [dt.timedelta(days=1), dt.timedelta(days=2), dt.timedelta(days=4), None]
TIMES = [dt.time(1), dt.time(2), dt.time(4), None]
DECIMALS = [Decimal("0.10"), Decimal("0.20"), Decimal("0.40"), None]
FLAGS = [False, False, True, None]
WORDS = ["a", "a", "b", None]
SIZES, LEVELS = ["small", "medium", "large", None], ["small", "medium", "large"]

# Every column under one condition holds the same four values, the last of them missing.
SPELLINGS = {
    "x <= 2020-01-03": [
        *(MOMENTS.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")),
        MOMENTS.dt.to_period("D"),
        objects(DAYS),
        MOMENTS.astype(object),
        pd.Series(DAYS, dtype="date32[pyarrow]"),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime("ns")),
        pa.array(DAYS, pa.date32()),
        pa.array(DAYS, pa.date64()),
    ],
    "x <= 2020-01-03 UTC": [
        ZONED,
        ZONED.dt.tz_convert("Asia/Tokyo"),
        ZONED.dt.tz_convert("America/Lima").astype(object),
        pl.from_pandas(ZONED).dt.convert_time_zone("Europe/Oslo"),
        pa.array(ZONED.dt.tz_convert("Asia/Tokyo")),
    ],
    "x <= 3 days": [
        *(pd.Series(SPANS).dt.as_unit(unit) for unit in ("s", "ns")),
        objects(SPANS),
        pl.Series(SPANS),
        pa.array(SPANS),
    ],
    "x <= 3:00:00": [objects(TIMES), pl.Series(TIMES), pa.array(TIMES, pa.time32("s"))],
    "x <= 0.30": [
        objects(DECIMALS),
        pl.Series(DECIMALS),
        pa.array(DECIMALS),
        pd.array([0.1, 0.2, 0.4, None], "Float64"),
        pd.arrays.SparseArray([0.1, 0.2, 0.4, np.nan]),
        pl.Series([0.1, 0.2, 0.4, np.nan]),
        pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], [0.1, 0.2, 0.4, None]),
    ],
    "x <= 3.00": [
        *(pd.array([1, 2, 4, None], dtype) for dtype in ("Int8", "UInt64", "int32[pyarrow]")),
        *(pl.Series([1, 2, 4, None], dtype=dtype) for dtype in (pl.UInt8, pl.Int128, pl.Float32)),
        objects([1, 2.0, np.int8(4), pd.NA]),
    ],
    "x is False": [objects(FLAGS), pd.array(FLAGS), pl.Series(FLAGS), pa.array(FLAGS)],
    "x is a": [
        objects(WORDS),
        pd.array(WORDS, "string"),
        pd.Categorical(WORDS, ["unused", "b", "a"]),
        pl.Series(WORDS),
        pl.Series(WORDS, dtype=pl.Object),
        pl.Series(WORDS, dtype=pl.Categorical),
        pa.array(WORDS, pa.string_view()),
        pa.array(WORDS).dictionary_encode(null_encoding="encode"),
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (WORDS[:2], WORDS[2:])]),
        pa.chunked_array(
            pa.array(part).dictionary_encode(null_encoding="encode")
            for part in (WORDS[:2], WORDS[2:])
        ),
    ],
    "x <= medium": [
        pd.Categorical(SIZES, LEVELS, ordered=True),
        pa.array(pd.Categorical(SIZES, LEVELS, ordered=True)),
        pl.Series(SIZES, dtype=pl.Enum(LEVELS)),
    ],
}
CASES = [(condition, k) for condition, forms in SPELLINGS.items() for k in range(len(forms))]


@pytest.mark.parametrize(("condition", "form"), CASES)
def test_a_column_is_split_in_its_own_format_and_read_from_any_library(condition, form):
    tree = DecisionTreeClassifier().fit(table(SPELLINGS[condition][form]), STEP)
    assert root_condition(tree) == condition
    for values in SPELLINGS[condition]:
        assert tree.predict(table(values)).tolist() == STEP


ALL_MISSING = [
    objects([None] * 4),
    np.full(4, np.nan),
    pd.array([None] * 4, "string"),
    pd.Categorical([None] * 4),
    pd.Categorical([None] * 4, ["a"]),
    pd.Series([pd.NaT] * 4),
    pl.Series([None] * 4),
    pl.Series([None] * 4, dtype=pl.String),
    pl.Series([None] * 4, dtype=pl.Categorical),
    pa.nulls(4),
]


@pytest.mark.parametrize("condition", SPELLINGS)
def test_an_all_missing_column_of_any_type_is_predicted_as_missing(condition):
    tree = DecisionTreeClassifier().fit(table(SPELLINGS[condition][0]), STEP)
    for missing in ALL_MISSING:
        assert tree.predict(table(missing)).tolist() == [1] * 4


@pytest.mark.parametrize("missing", ALL_MISSING)
def test_a_column_that_is_empty_in_training_is_never_split(missing):
    tree = DecisionTreeClassifier().fit(table(missing), [0, 1, 1, 1])
    assert tree.get_n_leaves() == 1
    for later in ALL_MISSING:
        assert tree.predict(table(later)).tolist() == [1] * 4


def test_a_text_column_that_was_empty_in_training_may_later_hold_anything():
    tree = DecisionTreeClassifier().fit(table(pd.array([None] * 4, "string")), [0, 1, 1, 1])
    for forms in SPELLINGS.values():
        assert tree.predict(table(forms[0])).tolist() == [1] * 4


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m", "s", "10ms", "us", "ns"])
def test_an_array_of_dates_in_any_unit_is_read_as_the_same_instants(unit):
    dates = np.array([[30], [31], [32], [33]], f"datetime64[{unit}]")
    tree = DecisionTreeClassifier().fit(dates, STEP)
    assert tree.predict(dates.astype("datetime64[ns]")).tolist() == STEP


def test_dates_far_from_today_keep_their_order():
    days = [dt.date(year, 1, 1) for year in (1, 1500, 2500, 9999)]
    tree = DecisionTreeClassifier().fit(table(objects(days)), STEP)
    assert tree.predict(table(pa.array(days))).tolist() == STEP


@pytest.mark.parametrize("n_classes", [2, 40])
@pytest.mark.parametrize("n_levels", [2, 13, 52, 53, 54, 64, 65, 255, 256, 257, 5000])
def test_any_number_of_levels_and_classes_is_learnt(n_levels, n_classes):
    codes = np.tile(np.arange(n_levels), 12)
    y = np.random.default_rng(0).permutation(n_levels)[codes] % n_classes
    labels = [f"level {code}" for code in codes]
    tree = DecisionTreeClassifier().fit(table(labels), y)
    assert tree.get_n_leaves() >= min(n_classes, n_levels)
    assert_array_equal(tree.predict(table(pl.Series(labels, dtype=pl.Categorical))), y)
    forest = RandomForestClassifier(5, random_state=0).fit(table(labels), y)
    assert forest.score(table(labels), y) > 0.95
    assert_allclose(forest.predict_proba(table(["novel", None])).sum(axis=1), 1)


def test_an_order_of_thousands_of_levels_is_kept():
    labels = [str(number) for number in range(5000)]
    X = table(pl.Series(labels, dtype=pl.Enum(labels)))
    tree = DecisionTreeClassifier().fit(X, np.arange(5000) > 999)
    assert root_condition(tree) == "x <= 999"
    assert tree.predict(table(["5", "1000", "novel"])).tolist() == [False, True, True]


@pytest.mark.parametrize(
    "labels",
    [
        objects(["a", 1, "a", 2.5]),
        objects(["a", b"b", "a", dt.date(2020, 1, 1)]),
        pd.cut([1, 5, 1, 9], 3),
        pd.Series(pd.cut([1, 5, 1, 9], 3)).astype("interval"),
        pd.Categorical(pd.to_datetime(["2020", "2021", "2020", "2022"])),
        pa.array([b"a", b"b", b"a", b"c"]),
    ],
)
def test_labels_need_not_be_text(labels):
    tree = DecisionTreeClassifier().fit(table(labels), [0, 1, 0, 1])
    assert tree.predict(table(labels)).tolist() == [0, 1, 0, 1]


CODES = pd.DataFrame({"size": [0.5] * 6, "code": [1, 2, 3] * 2})
MIDDLE = [0, 1, 0] * 2


@pytest.mark.parametrize(
    "choice", [["code"], ("code",), {"code"}, pd.Index(["code"]), [1], range(1, 2), [False, True]]
)
def test_numbers_become_labels_by_name_index_or_mask(choice):
    tree = DecisionTreeClassifier(categorical_features=choice).fit(CODES, MIDDLE)
    assert tree.is_categorical_.tolist() == [False, True]
    assert tree.get_n_leaves() == 2
    later = pl.DataFrame({"size": [0.5] * 3, "code": [2.0, 7.0, None]})
    assert tree.predict(later).tolist() == [1, 0, 0]


def test_without_categorical_features_labels_are_the_numbers_that_they_spell():
    X = CODES.astype({"code": "category"})
    tree = DecisionTreeClassifier(categorical_features=None).fit(X, MIDDLE)
    assert tree.is_categorical_ is None
    assert tree.get_n_leaves() == 3


def test_codes_in_an_array_of_text_are_matched_with_labels_that_look_like_numbers():
    X = np.array([["1"], ["2"], ["x"], ["x"], ["x"]])
    tree = DecisionTreeClassifier().fit(X, [0, 1, 2, 2, 2])
    assert tree.predict(X[:2]).tolist() == [0, 1]


def test_codes_in_an_array_of_text_that_are_chosen_as_labels_keep_their_spelling():
    X = np.array([["01"], ["1"], ["1.0"]])
    tree = DecisionTreeClassifier(categorical_features=[0]).fit(X, [0, 1, 2])
    assert tree.predict(X).tolist() == [0, 1, 2]


def odd_column(random, rows):
    codes = random.integers(0, random.choice([1, 2, 5, 30]), rows)
    extremes = [-1.7e308, -1e-300, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1, 2), 1.7e308]
    forms = [
        codes,
        random.normal(size=rows),
        random.choice(extremes, rows),
        pd.array(codes % 2 == 0),
        codes.astype(str),
        np.char.add("k", codes.astype(str)),
        pd.Categorical(codes, ordered=True),
        codes.astype("datetime64[s]"),
        codes.astype("timedelta64[ms]"),
    ]
    column = pd.Series(forms[random.integers(len(forms))])
    return column.mask(random.random(rows) < random.choice([0, 0, 0.3, 0.9, 1]))


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_fits_an_odd_table_and_routes_rows_to_the_leaves_that_counted_them(splitter):
    random = np.random.default_rng(0)
    for _ in range(60):
        rows, width = random.integers(1, 90), random.integers(1, 5)
        X = pd.DataFrame({f"c{j}": odd_column(random, rows) for j in range(width)})
        y = X.astype(object).groupby(list(X), dropna=False, sort=False).ngroup() * 7 % 5
        tree = DecisionTreeRegressor(splitter=splitter, random_state=0).fit(X, y)
        assert_allclose(tree.predict(X), y, atol=1e-12)
        assert_array_equal(tree.decision_path(X).toarray().sum(axis=0), tree.tree_.n_node_samples)
