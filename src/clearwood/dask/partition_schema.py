"""Inferring the schema and classes of each partition, and merging them into one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from clearwood.dask.partition import RowBytes, row_bytes
from clearwood.data.columns import Column
from clearwood.data.containers import conform, describe, levels_of, open_table
from clearwood.data.features import ColumnFeatures
from clearwood.data.schema import TIMES, Kind, Schema
from clearwood.data.targets import Outputs, class_targets, sorted_classes, target_columns
from clearwood.data.text import LabelParser, has_versions, is_blank
from clearwood.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class PartitionSchema:
    """The size and schema of one non-empty partition of X."""

    n_samples: int
    n_bytes: int
    row_bytes: RowBytes
    schema: Schema
    empty: Array
    """Per column: whether all values are missing or blank, so that its dtype means nothing."""
    number_texts: dict[int, list[str]]
    """Some labels of each column whose text was inferred to be numbers."""


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    """Name the partition in any error, since rows are counted from its start."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In partition {number}: {error}") from None


def inspect_features(
    part: Any, number: int, categorical: Any, known: Schema | None
) -> PartitionSchema | None:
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
        # Only a column that starts with a missing value can be empty.
        empty = np.isnan(next(features.blocks(0, 1))[1][0])
        for column in np.flatnonzero(empty).tolist():
            empty[column] = np.isnan(features.columns(column, column + 1)).all()
    is_inferred = known is None and isinstance(categorical, str)
    texts = {
        column: LabelParser(source.column(column)).first_texts()
        for column in schema.from_text
        if is_inferred and schema.kinds[column] == Kind.NUMBER
    }
    return PartitionSchema(source.shape[0], sizeof(part), row_bytes(features), schema, empty, texts)


def outputs_of(y: Array, classification: bool) -> Outputs:
    return class_targets(y).outputs if classification else Outputs(y.shape[1])


def inspect_targets(part: Any, number: int, classification: bool) -> tuple[int, Outputs | None]:
    """Return the number of samples, and the outputs with their classes."""
    if part.shape[0] == 0:
        return 0, None
    with in_partition(number):
        columns = target_columns(part, part.shape[0])
        return len(columns), outputs_of(columns, classification)


def merge_outputs(parts: list[Outputs]) -> Outputs:
    if parts[0].classes is None:
        return parts[0]
    by_output = zip(*(part.classes or () for part in parts), strict=True)
    return Outputs(parts[0].count, tuple(sorted_classes(np.concatenate(c))[0] for c in by_output))


def informative_schemas(inspected: list[PartitionSchema], column: int) -> list[Schema]:
    """Select the partitions whose values determine a column's kind."""
    blank = [one.schema for one in inspected if one.schema.levels.get(column)]
    return (
        [one.schema for one in inspected if not one.empty[column]] or blank or [inspected[0].schema]
    )


def check_same_columns(inspected: list[PartitionSchema]) -> None:
    if len({(one.schema.width, one.schema.names) for one in inspected}) > 1:
        raise ValueError(
            "The partitions of X differ in their columns, or in their order. "
            "Select the same ones from each, as X[list(X.columns)] does."
        )


def is_categorical(schemas: list[Schema], column: int) -> bool:
    """Text that parses as numbers in one partition and dates in another is categorical too."""
    parsed = {int(schema.kinds[column]) for schema in schemas if column in schema.from_text}
    is_typed = any(one.kinds[column] in TIMES and column not in one.from_text for one in schemas)
    return not is_typed and (len(parsed) > 1 or any(column in one.levels for one in schemas))


def categorical_override(inspected: list[PartitionSchema]) -> Array | None:
    """If some partitions misread a categorical column, mask the categorical ones."""
    categorical, in_conflict = np.zeros(inspected[0].schema.width, np.bool_), False
    for column in {k for one in inspected for k in (*one.schema.levels, *one.schema.from_text)}:
        schemas = informative_schemas(inspected, column)
        texts = chain.from_iterable(one.number_texts.get(column, ()) for one in inspected)
        categorical[column] = is_categorical(schemas, column) or has_versions(texts)
        in_conflict |= categorical[column] and any(column not in one.levels for one in schemas)
    return categorical if in_conflict else None


def merge_kinds(schemas: list[Schema], column: int) -> Kind:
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


def merge_orders(schemas: list[Schema], column: int) -> tuple[Any, ...]:
    """Take the longest list of levels, if every other follows its order."""
    payload = {schema.levels[column] for schema in schemas}
    longest = max(payload, key=len)
    for order in payload:
        rest = iter(longest)
        if not all(level in rest for level in order):
            raise ValueError(
                f"The partitions of X differ in the order of {schemas[0].mention(column)}. "
                "Give all one order with astype(pandas.CategoricalDtype(levels, ordered=True))."
            )
    return longest


def merge_schemas(inspected: list[PartitionSchema]) -> Schema:
    """Infer the schema that `describe` would give for the concatenated partitions."""
    first = inspected[0].schema
    schema = Schema(first.kinds.copy(), first.names)
    for column in range(schema.width):
        schemas = informative_schemas(inspected, column)
        kind = schema.kinds[column] = merge_kinds(schemas, column)
        if kind == Kind.ORDERED:
            schema.levels[column] = merge_orders(schemas, column)
        elif kind == Kind.CATEGORY:
            levels = (one.schema.levels.get(column, ()) for one in inspected)
            labels = list(dict.fromkeys(chain.from_iterable(levels)))
            schema.levels[column] = levels_of(Column(kind, np.arange(len(labels)), labels))
        elif zones := {one.time_zones[column] for one in schemas if column in one.time_zones}:
            schema.time_zones[column] = zones.pop() if len(zones) == 1 else "UTC"
        if any(column in one.from_text for one in schemas):
            schema.from_text.add(column)
    return schema
