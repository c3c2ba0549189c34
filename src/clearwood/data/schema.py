"""What a model knows about its features: names, kinds, category levels and training ranges."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array

UNSEEN = np.inf
"""Stands for a category that was not seen in training. No real value is infinite."""


class Kind(IntEnum):
    """How a column's values become the numbers that trees compare. Missing is NaN."""

    NUMBER = 0
    BOOLEAN = 1
    """0 or 1."""
    CATEGORY = 2
    """The position among the column's levels; split into any two sets."""
    ORDERED = 3
    """The position among the column's levels; split at a threshold."""
    DATE = 4
    """Seconds since 1970, in UTC where the column has a time zone."""
    DURATION = 5
    """Seconds."""


TIMES = (Kind.DATE, Kind.DURATION)


class Ranges(NamedTuple):
    """Per feature: the range of its training values. The field names are part of the model file."""

    lowest: Array
    highest: Array
    has_missing: Array
    whole: Array
    """Whether all values were integers."""

    def union(self, other: "Ranges") -> "Ranges":
        return Ranges(
            np.fmin(self.lowest, other.lowest),
            np.fmax(self.highest, other.highest),
            self.has_missing | other.has_missing,
            self.whole & other.whole,
        )


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of a training table."""

    kinds: Array
    names: tuple[str, ...] | None = None
    levels: dict[int, tuple[Any, ...]] = field(default_factory=dict)
    """The labels of each category or ordered column, by the column's position."""
    time_zones: dict[int, str] = field(default_factory=dict)
    from_text: set[int] = field(default_factory=set)
    """The columns of numbers or dates that training was given as text."""

    @property
    def width(self) -> int:
        return len(self.kinds)

    def name(self, column: int) -> str:
        return self.names[column] if self.names else f"feature_{column}"

    def mention(self, column: int) -> str:
        """Name a column in an error message."""
        return f'column "{self.names[column]}"' if self.names else f"column {column}"

    @cached_property
    def is_all_numbers(self) -> bool:
        return set(self.kinds.tolist()) <= {Kind.NUMBER, Kind.BOOLEAN}

    def positions_of_levels(self, column: int) -> dict[Any, int]:
        if column not in self.known_positions:
            levels = self.levels[column]
            self.known_positions[column] = dict(zip(levels, range(len(levels)), strict=True))
        return self.known_positions[column]

    @cached_property
    def known_positions(self) -> dict[int, dict[Any, int]]:
        return {}
