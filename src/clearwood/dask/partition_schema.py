"""What each partition holds, and the one schema and set of classes that all of them share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from clearwood.dask.pieces import RowBytes, row_bytes
from clearwood.data.columns import Column
from clearwood.data.containers import conform, describe, levels_of, open_table
from clearwood.data.features import ColumnFeatures
from clearwood.data.schema import TIMES, Kind, Schema
from clearwood.data.targets import Outputs, class_targets, sorted_classes, target_columns
from clearwood.data.text import is_blank
from clearwood.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Survey:
    """Of one partition of X that has rows."""

    n_rows: int
    n_bytes: int
    row_bytes: RowBytes
    schema: Schema
    empty: Array
    """By column, whether every value is missing or blank, which makes its type an accident."""


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    """Name the partition in any error, since rows are counted from its start."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In partition {number}: {error}") from None


def survey_features(
    part: Any, number: int, categorical: Any, known: Schema | None
) -> Survey | None:
    if part.shape[0] == 0:
        return None
    with in_partition(number):
        source = open_table(part)
        if known is None:
            schema, features = describe(source, categorical)
        else:
            schema, features = Schema(known.kinds, source.names), conform(source, known)
    if isinstance(features, ColumnFeatures):
        empty = np.array([np.isnan(column).all() for column in features.arrays])
        for column, levels in schema.levels.items():
            empty[column] |= is_blank(levels) and source.column(column).is_text
    else:
        # Plain numbers have the one kind, so only the columns that start with a gap need a look.
        empty = np.isnan(next(features.blocks(0, 1))[1][0])
        for column in np.flatnonzero(empty).tolist():
            empty[column] = np.isnan(features.columns(column, column + 1)).all()
    return Survey(source.shape[0], sizeof(part), row_bytes(features), schema, empty)


def outputs_of(y: Array, classifies: bool) -> Outputs:
    return class_targets(y).outputs if classifies else Outputs(y.shape[1])


def survey_targets(part: Any, number: int, classifies: bool) -> tuple[int, Outputs | None]:
    """Give the number of rows, and what they predict."""
    if part.shape[0] == 0:
        return 0, None
    with in_partition(number):
        columns = target_columns(part, part.shape[0])
        return len(columns), outputs_of(columns, classifies)


def agree_on_outputs(parts: list[Outputs]) -> Outputs:
    if parts[0].classes is None:
        return parts[0]
    by_output = zip(*(part.classes or () for part in parts), strict=True)
    return Outputs(parts[0].count, tuple(sorted_classes(np.concatenate(c))[0] for c in by_output))


def telling(surveys: list[Survey], column: int) -> list[Schema]:
    """Pick the partitions that have a say in a column's kind."""
    blank = [one.schema for one in surveys if one.schema.levels.get(column)]
    return [one.schema for one in surveys if not one.empty[column]] or blank or [surveys[0].schema]


def check_same_columns(surveys: list[Survey]) -> None:
    if len({(one.schema.width, one.schema.names) for one in surveys}) > 1:
        raise ValueError(
            "The partitions of X differ in their columns, or in their order. "
            "Select the same ones from each, as X[list(X.columns)] does."
        )


def has_labels(schemas: list[Schema], column: int) -> bool:
    """Text that spells numbers in one partition and dates in another is labels too."""
    spelt = {int(schema.kinds[column]) for schema in schemas if column in schema.from_text}
    is_typed = any(one.kinds[column] in TIMES and column not in one.from_text for one in schemas)
    return not is_typed and (len(spelt) > 1 or any(column in one.levels for one in schemas))


def labelled_columns(surveys: list[Survey]) -> Array | None:
    """If some partitions took a column of labels for values, mark all columns of labels."""
    labelled, disputed = np.zeros(surveys[0].schema.width, np.bool_), False
    for column in {k for one in surveys for k in (*one.schema.levels, *one.schema.from_text)}:
        schemas = telling(surveys, column)
        labelled[column] = has_labels(schemas, column)
        disputed |= labelled[column] and any(column not in one.levels for one in schemas)
    return labelled if disputed else None


def agree_on_kind(schemas: list[Schema], column: int) -> Kind:
    kinds = {Kind(schema.kinds[column]) for schema in schemas}
    if kinds == {Kind.NUMBER, Kind.BOOLEAN}:
        return Kind.NUMBER
    if len(kinds) > 1:
        raise ValueError(
            f"The partitions of X disagree on {schemas[0].mention(column)}: it is of the kinds "
            f"{' and '.join(sorted(kind.name.lower() for kind in kinds))}. "
            "Give it one type with astype."
        )
    return kinds.pop()


def agree_on_order(schemas: list[Schema], column: int) -> tuple[Any, ...]:
    """Take the longest list of levels, if every other follows its order."""
    orders = {schema.levels[column] for schema in schemas}
    longest = max(orders, key=len)
    for order in orders:
        rest = iter(longest)
        if not all(level in rest for level in order):
            raise ValueError(
                f"The partitions of X differ in the order of {schemas[0].mention(column)}. "
                "Give all one order with astype(pandas.CategoricalDtype(levels, ordered=True))."
            )
    return longest


def agree_on_schema(surveys: list[Survey]) -> Schema:
    """Find what `describe` would say of all the partitions, end to end."""
    first = surveys[0].schema
    schema = Schema(first.kinds.copy(), first.names)
    for column in range(schema.width):
        schemas = telling(surveys, column)
        kind = schema.kinds[column] = agree_on_kind(schemas, column)
        if kind == Kind.ORDERED:
            schema.levels[column] = agree_on_order(schemas, column)
        elif kind == Kind.CATEGORY:
            levels = (one.schema.levels.get(column, ()) for one in surveys)
            labels = list(dict.fromkeys(chain.from_iterable(levels)))
            schema.levels[column] = levels_of(Column(kind, np.arange(len(labels)), labels))
        elif zones := {one.time_zones[column] for one in schemas if column in one.time_zones}:
            schema.time_zones[column] = zones.pop() if len(zones) == 1 else "UTC"
        if any(column in one.from_text for one in schemas):
            schema.from_text.add(column)
    return schema
