"""What ``clearwood fit`` records in a model, as ``origin_``. See docs/command-line.md."""

from dataclasses import dataclass
from typing import Any

from clearwood.data.schema import Kind
from clearwood.estimators.base import model_of
from clearwood.export.readings import COLUMN_FIELDS, NONE, Checks, checked, noted_readings, of_type
from clearwood.model.model import Model
from clearwood.table import ColumnReading, reading
from clearwood.table.typed import reading_for
from clearwood.workflow.predict.train_overlap import BloomFilter

KINDS: dict[int, reading.Kind] = {
    Kind.NUMBER: "number",
    Kind.BOOLEAN: "boolean",
    Kind.CATEGORY: "category",
    Kind.ORDERED: "category",
    Kind.DATE: "date",
    Kind.DURATION: "duration",
}
FIELDS: Checks = {
    "target": of_type(str, NONE),
    "positive": of_type(str, int, NONE),
    "above": of_type(float, int, NONE),
    "rows": of_type(dict, NONE),
}


@dataclass(frozen=True)
class Origin:
    columns: list[ColumnReading]
    """How each of the model's columns is read."""
    target: str | None = None
    positive: str | int | None = None
    above: float | None = None
    bloom_filter: BloomFilter | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "positive": self.positive,
            "above": self.above,
            "columns": [{key: getattr(one, key) for key in COLUMN_FIELDS} for one in self.columns],
            "rows": self.bloom_filter and self.bloom_filter.to_dict(),
        }


def typed_readings(model: Model) -> list[ColumnReading]:
    """Say how to read the columns of a model that was not fitted on a file's text."""
    schema = model.schema
    return [
        reading_for(schema.name(column), KINDS[kind], schema.levels.get(column, ()))
        for column, kind in enumerate(schema.kinds.tolist())
    ]


def _from_dict(stored: dict[str, Any], model: Model) -> Origin:
    fields, columns = checked(stored, FIELDS), noted_readings(stored, model.schema)
    classes = model.outputs.classes[0].tolist() if model.outputs.classes else []
    if fields["positive"] not in (None, *classes):
        raise ValueError("its positive class is not the model's")
    bloom_filter = None if fields["rows"] is None else BloomFilter.from_dict(fields["rows"])
    return Origin(columns, fields["target"], fields["positive"], fields["above"], bloom_filter)


def read_origin(estimator: Any, source: str) -> Origin:
    """Check what a model file says of its origin; without one, go by the model's columns."""
    stored, model = getattr(estimator, "origin_", None), model_of(estimator)
    if stored is None:
        return Origin(typed_readings(model))
    try:
        return _from_dict(stored, model)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{source} is damaged: its origin_, which says how to read its columns, is wrong "
            f"({error}). Fit it again."
        ) from None
