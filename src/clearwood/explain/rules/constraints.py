"""The merged conditions on one feature along a decision path, and their English wording."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from clearwood.data.schema import UNSEEN, Kind
from clearwood.model.conditions import Condition, other_levels, threshold_text, value_text
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array

SECONDS_PER_DAY = 86_400
# Up to this many levels are named as they are, even if the others are fewer.
SHORT_LIST = 3
NUMBER_WORDS, DATE_WORDS = ("over", "at most", "under"), ("after", "no later than", "before")


class Grid(NamedTuple):
    """What is known of the values that some words describe, which can make the words plainer.

    With a threshold of 4.5, "under 5" is true of any value that passes, and "at most 4" only
    of a whole number.
    """

    step: int = 0
    """1 for whole numbers, a day for plain dates, and otherwise 0."""
    is_flag: bool = False
    """Whether they are all 0 or 1."""
    is_fine: bool = False
    """Whether one lies so near a threshold that all the threshold's digits matter."""


def value_grid_of(values: Array, model: Model, column: int) -> Grid:
    """Describe some values of a feature, if those of training were of the same sort."""
    kind, ranges = model.schema.kinds[column], model.ranges
    if ranges is None or not ranges.whole[column] or column in model.schema.levels:
        return Grid()
    known = [*values[np.isfinite(values)].tolist(), ranges.lowest[column], ranges.highest[column]]
    step = 1 if kind in (Kind.NUMBER, Kind.BOOLEAN) else SECONDS_PER_DAY
    if any(value % step for value in known):
        return Grid()
    return Grid(step, step == 1 and set(known) <= {0, 1})


@dataclass(frozen=True, eq=False)
class Constraint:
    """The values of one feature that lead to a node."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    """Numbers, or the positions of ordered levels, over `low` and up to `high`."""
    listed: frozenset[int] = frozenset()
    """For a category: the levels that lead here or, if an unseen one does, those that do not."""
    missing: bool = True
    unseen: bool = True
    """Whether a missing value does, and a category not seen in training."""
    missing_seen: bool = False
    """Whether a missing value reached any of the splits in training."""
    is_category: bool = False

    def narrowed(self, condition: Condition, right: bool) -> "Constraint":
        takes_unseen = condition.unseen_right == right
        narrower = replace(
            self,
            missing=self.missing and condition.missing_right == right,
            unseen=self.unseen and takes_unseen,
            missing_seen=self.missing_seen or condition.missing_seen,
        )
        if condition.kind == Kind.CATEGORY:
            before, in_split = self.listed, frozenset(condition.listed)
            if self.unseen:
                listed = before | in_split if takes_unseen else in_split - before
            else:
                listed = before - in_split if takes_unseen else before & in_split
            return replace(narrower, listed=listed, is_category=True)
        if right:
            return replace(narrower, low=max(self.low, condition.number))
        return replace(narrower, high=min(self.high, condition.number))

    def holds(self, values: Array) -> Array:
        if self.is_category:
            present = np.isin(values, list(self.listed)) != self.unseen
        else:
            between = (self.low < values) & (values <= self.high)
            present = np.where(values == UNSEEN, self.unseen, between)
        return np.where(np.isnan(values), self.missing, present)

    def words(self, model: Model, grid: Grid | None = None) -> str:
        """Word the constraint, to follow the feature's name. With no `grid` it suits any value."""
        if self.column in model.schema.levels:
            count, present = self.level_words(model)
            is_any, is_all = count > 0, count == len(model.schema.levels[self.column])
        else:
            is_any, is_all = self.low < self.high, (self.low, self.high) == (-math.inf, math.inf)
            present = self.range_words(model, grid) if is_any and not is_all else ""
        if not is_any:
            return "is missing"
        if is_all:
            return "is not missing"
        had_missing = model.ranges.has_missing[self.column] if model.ranges else self.missing_seen
        return f"is {present} (or missing)" if self.missing and had_missing else f"is {present}"

    def level_words(self, model: Model) -> tuple[int, str]:
        """Count and name the levels, in time that does not grow with the feature's others."""
        levels = model.schema.levels[self.column]

        def named(positions: Iterable[int]) -> str:
            return either([str(levels[position]) for position in sorted(positions)] or [""])

        if not self.is_category:
            first, last = np.floor(np.clip([self.low, self.high], -1, len(levels) - 1)).tolist()
            run = range(int(first) + 1, int(last) + 1)
            is_long = len(run) > SHORT_LIST
            return len(run), f"from {levels[run[0]]} to {levels[run[-1]]}" if is_long else named(
                run
            )
        if not self.unseen:
            return len(self.listed), named(self.listed)
        count = len(levels) - len(self.listed)
        if count > max(len(self.listed), SHORT_LIST):
            return count, f"not {named(self.listed)}"
        return count, named(other_levels(self.listed, len(levels)))

    def range_words(self, model: Model, grid: Grid | None) -> str:
        schema, column = model.schema, self.column
        step, is_flag, is_fine = grid or Grid(self.step_in_training(model))
        if schema.kinds[column] == Kind.BOOLEAN and (grid is None or is_flag):
            return str(self.high == math.inf)
        if is_flag:
            return str(int(self.high == math.inf))
        low, high = (step * np.floor(end / step) if step else end for end in (self.low, self.high))
        over, up_to, under = DATE_WORDS if schema.kinds[column] == Kind.DATE else NUMBER_WORDS
        if grid is None and high < self.high:
            up_to, high = under, high + step
        elif grid and step and high - low == step:
            return value_text(high, schema, column)
        ends, text = [(over, low), (up_to, high)], value_text if is_fine else threshold_text
        return " but ".join(
            f"{word} {text(end, schema, column)}" for word, end in ends if abs(end) < math.inf
        )

    def step_in_training(self, model: Model) -> int:
        """Midway between plain dates lie only noon and midnight."""
        step = value_grid_of(np.empty(0), model, self.column).step
        midpoints = [2 * end for end in (self.low, self.high) if abs(end) < math.inf]
        return 0 if step > 1 and any(time % step for time in midpoints) else step


def either(labels: list[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} or {labels[-1]}"


Path = dict[int, Constraint]
"""By feature, in the order of their first splits on the path."""


def extended(path: Path, condition: Condition, right: bool) -> Path:
    before = path.get(condition.column, Constraint(condition.column))
    return path | {condition.column: before.narrowed(condition, right)}
