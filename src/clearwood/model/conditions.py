"""The one wording of a split's condition, for text, rules and pictures alike."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clearwood.data.schema import TIMES, Kind, Schema
from clearwood.model.nodes import BY_LIST, FLAG_BITS, MISSING_RIGHT, MISSING_SEEN, UNSEEN_RIGHT
from clearwood.model.prediction.routing import sides_of_values
from clearwood.model.thresholds import printed
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array

# Outside this range a number is easier to read with an exponent.
PLAIN_RANGE = (1e-9, 1e16)


@dataclass(frozen=True, eq=False)
class Condition:
    """The condition of a split. Samples that meet it go left."""

    schema: Schema
    code: int
    number: float
    lists: Array
    """The tree's lists of levels."""

    @property
    def column(self) -> int:
        return self.code >> FLAG_BITS

    @property
    def kind(self) -> Kind:
        return Kind(self.schema.kinds[self.column])

    @property
    def missing_right(self) -> bool:
        return bool(self.code & MISSING_RIGHT)

    @property
    def missing_seen(self) -> bool:
        """Whether training samples with a missing value reached the node."""
        return bool(self.code & MISSING_SEEN)

    @property
    def unseen_right(self) -> bool:
        return bool(self.code & UNSEEN_RIGHT)

    def sends_right(self, values: Array) -> Array:
        return sides_of_values(self.code, self.number, np.array(values, np.float64), self.lists)

    @cached_property
    def right_levels(self) -> Array:
        """For a categorical feature, ordered or not: whether each level goes right."""
        return self.sends_right(np.arange(len(self.schema.levels[self.column])))

    @property
    def n_levels(self) -> int:
        return len(self.schema.levels[self.column])

    @cached_property
    def listed(self) -> list[int]:
        """The levels that go to the other child than an unseen category does, ascending."""
        if self.code & BY_LIST:
            start = int(self.number) + 1
            return list(self.lists[start : start + self.lists[start - 1]].tolist())
        return list(np.flatnonzero(self.right_levels != self.unseen_right).tolist())

    @property
    def splits_only_missing(self) -> bool:
        if self.kind == Kind.CATEGORY:
            is_apart = self.missing_right != self.unseen_right
            return len(self.listed) == (0 if is_apart else self.n_levels)
        return self.number == np.inf


def condition_at(tree: Tree, schema: Schema, node: int) -> Condition:
    record = tree.nodes[node]
    return Condition(schema, int(record["code"]), float(record["number"]), tree.levels)


def number_text(number: float, least_decimals: int = 0) -> str:
    """Write the very number, in as few digits as identify it."""
    if number and not PLAIN_RANGE[0] <= abs(number) < PLAIN_RANGE[1]:
        return repr(float(number))
    whole, _, decimals = np.format_float_positional(number, trim="-").partition(".")
    return f"{whole}.{decimals:0<{least_decimals}}" if decimals or least_decimals else whole


def value_text(value: float, schema: Schema, column: int, least_decimals: int = 0) -> str:
    """Write a threshold or a value in the feature's own format."""
    if schema.kinds[column] == Kind.DATE:
        moment = np.datetime64(round(value * 1e6), "us")
        text = str(np.datetime_as_string(moment, "auto")).replace("T", " ")
        return f"{text} UTC" if column in schema.time_zones else text
    if schema.kinds[column] == Kind.DURATION:
        text = str(dt.timedelta(seconds=abs(value))).removesuffix(", 0:00:00")
        return f"minus {text}" if value < 0 else text
    return number_text(value, least_decimals)


def threshold_text(threshold: float, schema: Schema, column: int, least_decimals: int = 0) -> str:
    is_time = schema.kinds[column] in TIMES
    return value_text(threshold if is_time else printed(threshold), schema, column, least_decimals)


def levels_text(levels: Sequence[Any], most: int | None = None) -> str:
    """Write labels as a set, shortened to `most`."""
    # One more label is no longer than "and 1 more".
    shown = [str(level) for level in (levels if len(levels) - 1 == most else levels[:most])]
    rest = [f"and {len(levels) - len(shown)} more"] if len(levels) > len(shown) else []
    return "{" + ", ".join(shown + rest) + "}"


def other_levels(positions: Iterable[int], n_levels: int) -> list[int]:
    return sorted(set(range(n_levels)).difference(positions))


def level_conditions(condition: Condition, most: int | None) -> tuple[str, str]:
    """Name each side's levels. The side that takes unseen ones may name those that it lacks."""
    levels, listed = condition.schema.levels[condition.column], condition.listed

    def phrase(positions: Sequence[int], one: str, several: str) -> str:
        labels = [levels[position] for position in positions]
        return (
            f"{one} {labels[0]}" if len(labels) == 1 else f"{several} {levels_text(labels, most)}"
        )

    if len(levels) > 2 * len(listed):
        rest = phrase(listed, "is not", "not in")
    else:
        rest = phrase(other_levels(listed, len(levels)), "is", "in")
    own = phrase(listed, "is", "in")
    return (own, rest) if condition.unseen_right else (rest, own)


def answers(
    condition: Condition,
    least_decimals: int = 0,
    most_levels: int | None = None,
    show: Callable[[float], str] | None = None,
) -> tuple[str, str]:
    """Word what holds on the left and on the right, each to follow the feature's name.

    `show` may replace the way that a plain number is written.
    """
    schema, column = condition.schema, condition.column
    if condition.splits_only_missing:
        present, missing = "is not missing", "is missing"
        return (present, missing) if condition.missing_right else (missing, present)
    if condition.kind == Kind.CATEGORY:
        left, right = level_conditions(condition, most_levels)
    elif condition.kind == Kind.BOOLEAN:
        left, right = "is False", "is True"
    else:
        if condition.kind == Kind.ORDERED:
            bound = str(schema.levels[column][int(condition.number)])
        elif show and condition.kind == Kind.NUMBER:
            bound = show(printed(condition.number))
        else:
            bound = threshold_text(condition.number, schema, column, least_decimals)
        left, right = f"<= {bound}", f"> {bound}"
    if not condition.missing_seen:
        return left, right
    return (
        (left, f"{right} or missing") if condition.missing_right else (f"{left} or missing", right)
    )
