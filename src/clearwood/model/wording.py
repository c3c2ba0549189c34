"""The one wording of a split's condition, for text, rules and pictures alike."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearwood.model.nodes import FLAG_BITS, MISSING_MET, MISSING_RIGHT, UNSEEN_RIGHT
from clearwood.model.routing import sides_of_values
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.schema.schema import Kind, Schema

# Outside this range a number is easier to read with an exponent.
PLAIN_RANGE = (1e-9, 1e16)


@dataclass(frozen=True, eq=False)
class Condition:
    """What a branch asks, as plain data. Rows that meet it go left."""

    column: int
    kind: Kind
    threshold: float
    """Infinite where the only question is being missing; NaN for an unordered category."""
    right_levels: Array | None
    """For a category, ordered or not: whether each level goes right."""
    missing_right: bool
    missing_met: bool
    """Whether training rows with a missing value came here."""
    unseen_right: bool

    @property
    def asks_only_missing(self) -> bool:
        if self.kind == Kind.CATEGORY and self.right_levels is not None:
            return bool((self.right_levels != self.missing_right).all())
        return self.threshold == np.inf


def condition_at(tree: Tree, schema: Schema, node: int) -> Condition:
    record = tree.nodes[node]
    code = int(record["code"])
    column = code >> FLAG_BITS
    kind = Kind(schema.kinds[column])
    sides = None
    if column in schema.levels:
        levels = np.arange(len(schema.levels[column]), dtype=np.float64)
        sides = sides_of_values(code, record["number"], levels, tree.levels)
    threshold = np.nan if kind == Kind.CATEGORY else float(record["number"])
    flags = (bool(code & flag) for flag in (MISSING_RIGHT, MISSING_MET, UNSEEN_RIGHT))
    return Condition(column, kind, threshold, sides, *flags)


def number_text(number: float, least_decimals: int = 0) -> str:
    """Write the very number, in as few digits as identify it."""
    if number and not PLAIN_RANGE[0] <= abs(number) < PLAIN_RANGE[1]:
        return repr(float(number))
    whole, _, decimals = np.format_float_positional(number, trim="-").partition(".")
    return f"{whole}.{decimals:0<{least_decimals}}" if decimals or least_decimals else whole


def value_text(value: float, schema: Schema, column: int, least_decimals: int = 0) -> str:
    """Write a threshold or a value in the column's own terms."""
    if schema.kinds[column] == Kind.DATE:
        moment = np.datetime64(round(value * 1e6), "us")
        text = str(np.datetime_as_string(moment, "auto")).replace("T", " ")
        return f"{text} UTC" if column in schema.time_zones else text
    if schema.kinds[column] == Kind.DURATION:
        text = str(dt.timedelta(seconds=abs(value))).removesuffix(", 0:00:00")
        return f"minus {text}" if value < 0 else text
    return number_text(value, least_decimals)


def levels_text(levels: Sequence[Any], most: int | None = None) -> str:
    """Write labels as a set, shortened to `most`."""
    shown = [str(level) for level in levels[:most]]
    rest = [f"and {len(levels) - len(shown)} more"] if len(levels) > len(shown) else []
    return "{" + ", ".join(shown + rest) + "}"


def level_answers(condition: Condition, schema: Schema, most: int | None) -> tuple[str, str]:
    """Name the levels on the side that unseen ones do not take, so both texts are always true."""
    sides = np.asarray(condition.right_levels)
    levels = schema.levels[condition.column]
    named = [levels[level] for level in np.flatnonzero(sides != condition.unseen_right)]
    if len(named) == 1:
        among, others = f"is {named[0]}", f"is not {named[0]}"
    else:
        among, others = f"in {levels_text(named, most)}", f"not in {levels_text(named, most)}"
    return (among, others) if condition.unseen_right else (others, among)


def answers(
    condition: Condition,
    schema: Schema,
    least_decimals: int = 0,
    most_levels: int | None = None,
    show: Callable[[float], str] | None = None,
) -> tuple[str, str]:
    """Word what holds on the left and on the right, each to follow the column's name.

    `show` may replace the way that a plain number is written.
    """
    column = condition.column
    if condition.asks_only_missing:
        present, missing = "is not missing", "is missing"
        return (present, missing) if condition.missing_right else (missing, present)
    if condition.kind == Kind.CATEGORY:
        left, right = level_answers(condition, schema, most_levels)
    elif condition.kind == Kind.BOOLEAN:
        left, right = "is False", "is True"
    else:
        if condition.kind == Kind.ORDERED:
            bound = str(schema.levels[column][int(condition.threshold)])
        elif show and condition.kind == Kind.NUMBER:
            bound = show(condition.threshold)
        else:
            bound = value_text(condition.threshold, schema, column, least_decimals)
        left, right = f"<= {bound}", f"> {bound}"
    if not condition.missing_met:
        return left, right
    return (
        (left, f"{right} or missing") if condition.missing_right else (f"{left} or missing", right)
    )
