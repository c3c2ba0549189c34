"""All that a path through a tree says about one column, and how to say it in English."""

import math
from dataclasses import dataclass, replace

import numpy as np

from clearwood.model.model import Model
from clearwood.model.wording import Condition, value_text
from clearwood.runtime.arrays import Array
from clearwood.schema.schema import UNSEEN, Kind

SECONDS_A_DAY = 86_400
# Up to this many levels are named as they are, even if the others are fewer.
SHORT_LIST = 3


@dataclass(frozen=True, eq=False)
class Constraint:
    """The values of one column that lead to a node."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    """Numbers over `low` and up to `high`."""
    levels: Array | None = None
    """For a category, whether each level does."""
    missing: bool = True
    unseen: bool = True
    """Whether a missing value does, and a label that training never met."""
    missing_met: bool = False
    """Whether training brought a missing value to any of the questions."""

    def narrowed(self, condition: Condition, right: bool) -> "Constraint":
        narrower = replace(
            self,
            missing=self.missing and condition.missing_right == right,
            unseen=self.unseen and condition.unseen_right == right,
            missing_met=self.missing_met or condition.missing_met,
        )
        if self.column in condition.schema.levels:
            levels = condition.right_levels == right
            return replace(narrower, levels=levels if self.levels is None else levels & self.levels)
        if right:
            return replace(narrower, low=max(self.low, condition.number))
        return replace(narrower, high=min(self.high, condition.number))

    def holds(self, values: Array) -> Array:
        if self.levels is None:
            present = (self.low < values) & (values <= self.high)
        else:
            positions = np.where(np.isfinite(values), values, len(self.levels)).astype(np.intp)
            present = np.where(
                values == UNSEEN, self.unseen, np.append(self.levels, False)[positions]
            )
        return np.where(np.isnan(values), self.missing, present)

    def words(self, model: Model) -> str:
        """Say what holds, to follow the column's name."""
        any_value = self.low < self.high if self.levels is None else self.levels.any()
        if not any_value:
            return "is missing"
        is_unbounded = (self.low, self.high) == (-math.inf, math.inf)
        if is_unbounded and (self.levels is None or self.levels.all()):
            return "is not missing"
        if self.levels is None:
            present = self.range_words(model)
        else:
            present = self.level_words(model, self.levels)
        had_missing = model.ranges.has_missing[self.column] if model.ranges else self.missing_met
        return f"is {present} (or missing)" if self.missing and had_missing else f"is {present}"

    def level_words(self, model: Model, allowed: Array) -> str:
        labels = np.array([str(level) for level in model.schema.levels[self.column]], object)
        among, others = labels[allowed].tolist(), labels[~allowed].tolist()
        if model.schema.kinds[self.column] == Kind.ORDERED and len(among) > SHORT_LIST:
            return f"from {among[0]} to {among[-1]}"
        if self.unseen and len(among) > max(len(others), SHORT_LIST):
            return f"not {either(others)}"
        return either(among)

    def range_words(self, model: Model) -> str:
        schema, column = model.schema, self.column
        if schema.kinds[column] == Kind.BOOLEAN:
            return str(self.high == math.inf)
        step = self.step(model)
        low, high = (step * np.floor(end / step) if step else end for end in (self.low, self.high))
        if step and high - low == step:
            return value_text(high, schema, column)
        extremes = model.ranges and (model.ranges.lowest[column], model.ranges.highest[column])
        if step == 1 and extremes == (0, 1):
            return str(int(self.high == math.inf))
        is_date = schema.kinds[column] == Kind.DATE
        over, up_to = ("after", "no later than") if is_date else ("over", "at most")
        ends = [(over, low), (up_to, high)]
        return " but ".join(
            f"{word} {value_text(end, schema, column)}" for word, end in ends if abs(end) < math.inf
        )

    def step(self, model: Model) -> int:
        """Give 1 for a column of whole numbers, a day for one of plain dates, and otherwise 0."""
        if model.ranges is None or not model.ranges.whole[self.column]:
            return 0
        if model.schema.kinds[self.column] == Kind.NUMBER:
            return 1
        extremes = model.ranges.lowest[self.column], model.ranges.highest[self.column]
        midpoints = [2 * end for end in (self.low, self.high) if abs(end) < math.inf]
        return 0 if any(time % SECONDS_A_DAY for time in (*extremes, *midpoints)) else SECONDS_A_DAY


def either(labels: list[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} or {labels[-1]}"


Path = dict[int, Constraint]
"""By column, in the order in which the tree first asks."""


def extended(path: Path, condition: Condition, right: bool) -> Path:
    before = path.get(condition.column, Constraint(condition.column))
    return path | {condition.column: before.narrowed(condition, right)}
