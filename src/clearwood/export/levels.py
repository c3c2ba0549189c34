"""Levels and class labels, for formats that know only text and numbers."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from clearwood.data.schema import Schema
from clearwood.data.targets import Outputs
from clearwood.model.conditions import Condition
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array

# A float64 tells whole numbers apart from their neighbours below this.
EXACT_WHOLE = 2**53
INFINITE = (np.inf, -np.inf)


class LabelType(Enum):
    TEXT = auto()
    BOOLEAN = auto()
    NUMBER = auto()
    LONG_INTEGER = auto()
    """Whole numbers that float64 would blur."""


class TypedLabels(NamedTuple):
    form: LabelType
    values: list[Any]


def check_text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError(
            f"Cannot export {text!a}, which is not valid Unicode. Correct it and fit again."
        ) from None
    return text


def plain_labels(labels: Sequence[Any] | Array) -> TypedLabels | None:
    """Classify labels as all text, all booleans or all numbers; None for anything else."""

    def all_are(*kinds: type) -> bool:
        return all(isinstance(label, kinds) for label in labels)

    if all_are(str):
        return TypedLabels(LabelType.TEXT, [check_text(str(label)) for label in labels])
    if all_are(bool, np.bool_):
        return TypedLabels(LabelType.BOOLEAN, [bool(label) for label in labels])
    # NumPy's durations pass for integers.
    if all_are(Real) and not any(isinstance(x, np.timedelta64) or x in INFINITE for x in labels):
        numbers = [int(label) if isinstance(label, Integral) else float(label) for label in labels]
        is_long = all_are(Integral) and max(map(abs, numbers)) >= EXACT_WHOLE
        return TypedLabels(LabelType.LONG_INTEGER if is_long else LabelType.NUMBER, numbers)
    return None


def typed_levels(schema: Schema, column: int) -> TypedLabels:
    levels = schema.levels[column]
    if labels := plain_labels(levels):
        return labels
    kinds = " and ".join(sorted({type(level).__name__ for level in levels}))
    raise ValueError(
        f"Cannot export {schema.mention(column)}: its labels are of type {kinds}, and can be "
        "matched only if all are text, finite numbers or booleans. Make them text and fit again."
    )


def typed_classes(classes: Array) -> TypedLabels:
    """Classes of any other type, such as dates, come out as text."""
    return plain_labels(classes) or TypedLabels(
        LabelType.TEXT,
        [x.decode(errors="backslashreplace") if isinstance(x, bytes) else str(x) for x in classes],
    )


def output_column_names(outputs: Outputs, classes: Sequence[Iterable[Any]]) -> list[str]:
    """Name the predictions, then the probabilities, given what to call each output's classes."""
    tags = [""] if outputs.count == 1 else [f"_{output}" for output in range(outputs.count)]
    named = zip(tags, classes, strict=False)
    probabilities = [f"probability{tag}_{label}" for tag, labels in named for label in labels]
    return [f"prediction{tag}" for tag in tags] + probabilities


def listed_levels(model: Model) -> Callable[[int, float], list[int]]:
    """Make a function of a node's code and number that gives `Condition.listed`."""
    lists = model.trees.joined.levels
    return cache(lambda code, number: Condition(model.schema, code, number, lists).listed)
