"""What ``clearwood fit`` notes in a model, as ``origin_``. See docs/command-line.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from clearwood.model.model import Model
from clearwood.schema.schema import Kind
from clearwood.scoring.recognising import Sieve
from clearwood.table import ColumnReading, reading
from clearwood.table.options import DATE_ORDERS, DECIMAL_MARKS
from clearwood.table.typed import reading_for

Checks = dict[str, Callable[[Any], bool]]

KINDS: dict[int, reading.Kind] = {
    Kind.NUMBER: "number",
    Kind.BOOLEAN: "boolean",
    Kind.CATEGORY: "category",
    Kind.ORDERED: "category",
    Kind.DATE: "date",
    Kind.DURATION: "duration",
}


def _of_type(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def _is_texts(value: Any) -> bool:
    return type(value) is list and all(type(item) is str for item in value)


NONE = type(None)
# Remarks are not kept, since they quote cells.
COLUMN_FIELDS: Checks = {
    "name": _of_type(str),
    "kind": lambda value: value in get_args(reading.Kind),
    "missing": _is_texts,
    "decimal": lambda value: value in (None, *DECIMAL_MARKS),
    "unit": _of_type(str, NONE),
    "date_order": lambda value: value in (None, *DATE_ORDERS),
    "labels": _is_texts,
    "exact_labels": _of_type(bool),
    "from_text": _of_type(bool),
}
FIELDS: Checks = {
    "target": _of_type(str, NONE),
    "positive": _of_type(str, int, NONE),
    "above": _of_type(float, int, NONE),
    "columns": _of_type(list),
    "rows": _of_type(dict, NONE),
}


@dataclass(frozen=True)
class Origin:
    columns: list[ColumnReading]
    """How each of the model's columns is read."""
    target: str | None = None
    positive: str | int | None = None
    above: float | None = None
    sieve: Sieve | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "positive": self.positive,
            "above": self.above,
            "columns": [{key: getattr(one, key) for key in COLUMN_FIELDS} for one in self.columns],
            "rows": self.sieve and self.sieve.to_dict(),
        }


def typed_readings(model: Model) -> list[ColumnReading]:
    """Say how to read the columns of a model that was not fitted on a file's text."""
    schema = model.schema
    return [
        reading_for(schema.name(column), KINDS[kind], schema.levels.get(column, ()))
        for column, kind in enumerate(schema.kinds.tolist())
    ]


def _checked(stored: Any, checks: Checks) -> dict[str, Any]:
    """Return the fields that we know, and leave any others to those who wrote them."""
    for key, is_valid in checks.items():
        if type(stored) is not dict or key not in stored or not is_valid(stored[key]):
            raise ValueError(f'"{key}" is absent or invalid')
    return {key: stored[key] for key in checks}


def _from_dict(stored: dict[str, Any], model: Model) -> Origin:
    fields = _checked(stored, FIELDS)
    columns = [ColumnReading(**_checked(one, COLUMN_FIELDS)) for one in fields["columns"]]
    if tuple(column.name for column in columns) != model.schema.names:
        raise ValueError("its columns are not the model's")
    if any(len(set(column.labels)) < len(column.labels) for column in columns):
        raise ValueError("a label is repeated")
    classes = model.outputs.classes[0].tolist() if model.outputs.classes else []
    if fields["positive"] not in (None, *classes):
        raise ValueError("its positive class is not the model's")
    sieve = None if fields["rows"] is None else Sieve.from_dict(fields["rows"])
    return Origin(columns, fields["target"], fields["positive"], fields["above"], sieve)


def read_origin(stored: dict[str, Any] | None, model: Model, source: str) -> Origin:
    """Check what a model file says of its origin; without one, go by the model's columns."""
    if stored is None:
        return Origin(typed_readings(model))
    try:
        return _from_dict(stored, model)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{source} is damaged: its origin_, which says how to read its columns, is wrong "
            f"({error}). Fit it again."
        ) from None
