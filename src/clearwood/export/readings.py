"""How a model's columns were read from their file, as ``origin_`` notes it."""

from collections.abc import Callable
from typing import Any, get_args

from clearwood.data.schema import Schema
from clearwood.table.options import DATE_ORDERS, DECIMAL_MARKS
from clearwood.table.reading import ColumnReading, Kind

Checks = dict[str, Callable[[Any], bool]]


def of_type(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def is_list_of_text(value: Any) -> bool:
    return type(value) is list and all(type(item) is str for item in value)


NONE = type(None)
# Remarks are not kept, since they quote cells.
COLUMN_FIELDS: Checks = {
    "name": of_type(str),
    "kind": lambda value: value in get_args(Kind),
    "missing": is_list_of_text,
    "decimal": lambda value: value in (None, *DECIMAL_MARKS),
    "unit": of_type(str, NONE),
    "date_order": lambda value: value in (None, *DATE_ORDERS),
    "labels": is_list_of_text,
    "exact_labels": of_type(bool),
    "from_text": of_type(bool),
}


def checked(stored: Any, checks: Checks) -> dict[str, Any]:
    """Return the fields that we know, and leave any others to those who wrote them."""
    for key, is_valid in checks.items():
        if type(stored) is not dict or key not in stored or not is_valid(stored[key]):
            raise ValueError(f'"{key}" is absent or invalid')
    return {key: stored[key] for key in checks}


def noted_readings(origin: Any, schema: Schema) -> list[ColumnReading]:
    stored = checked(origin, {"columns": of_type(list)})["columns"]
    columns = [ColumnReading(**checked(one, COLUMN_FIELDS)) for one in stored]
    if tuple(column.name for column in columns) != schema.names:
        raise ValueError("its columns are not the model's")
    if any(len(set(column.labels)) < len(column.labels) for column in columns):
        raise ValueError("a label is repeated")
    return columns
