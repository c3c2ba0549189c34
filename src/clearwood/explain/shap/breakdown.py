"""An additive breakdown of one prediction: the base value, a few reasons, and the result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.data.schema import Schema
from clearwood.explain.arguments import checked_count
from clearwood.explain.shap.reasons import NOISE, by_group, decimals_for, fact_texts
from clearwood.runtime.arrays import Array

# Of the largest reason. The others get as many decimals, so that they line up.
DIGITS = 3


class Reason(NamedTuple):
    text: str
    amount: float


@dataclass(frozen=True)
class Breakdown:
    """Amounts are rounded so that they add up as written. Probabilities are percentages."""

    start: float
    reasons: list[Reason]
    """The largest first, with the lesser reasons pooled at the end."""
    decimals: int
    is_probability: bool

    @property
    def end(self) -> float:
        return self.start + sum(reason.amount for reason in self.reasons)

    def level_text(self, level: float) -> str:
        return f"{level:z,.{self.decimals}f}" + "%" * self.is_probability

    def step_text(self, amount: float) -> str:
        return f"{amount:+,.{self.decimals}f}"


def rounded_to_total(parts: Array, total: float) -> Array:
    """Round to whole numbers with a given sum, by the largest remainder."""
    whole = np.floor(parts)
    short = max(int(total - whole.sum()), 0)
    whole[np.argsort(whole - parts, kind="stable")[:short]] += 1
    return whole


def largest_reasons(
    amounts: Array, row: Array, schema: Schema, groups: dict[str, list[int]], most: int
) -> list[Reason]:
    """Word the largest groups' contributions, and pool the other positive and negative ones."""
    named = list(groups.items())

    def reason(members: Array) -> Reason:
        if len(members) == 1:
            return Reason(fact_texts(named[members[0]], row[None], schema)[0], amounts[members[0]])
        columns = sum(len(named[member][1]) for member in members)
        return Reason(f"{columns:,} other columns together", amounts[members].sum())

    order = np.argsort(-np.abs(amounts), kind="stable")
    rest = order[most:]
    pools = [*order[:most, None], rest[amounts[rest] > 0], rest[amounts[rest] < 0]]
    return [reason(members) for members in pools if len(members)]


def breakdown_of(
    base: float,
    contributions: Array,
    row: Array,
    schema: Schema,
    groups: dict[str, list[int]],
    is_probability: bool,
    max_reasons: int,
) -> Breakdown:
    """Summarise one sample's contributions to one predicted value."""
    scale = 100.0 if is_probability else 1.0
    start, amounts = scale * base, scale * by_group(contributions[None], groups)[0]
    amounts[np.abs(amounts) <= NOISE * abs(start)] = 0.0
    largest = np.abs(amounts).max() or start
    decimals = max(decimals_for(largest, DIGITS - is_probability), int(is_probability))
    unit = 10.0**-decimals
    reasons = largest_reasons(
        amounts, row, schema, groups, checked_count(max_reasons, "max_reasons")
    )
    first, last = np.round([start / unit, (start + amounts.sum()) / unit])
    steps = rounded_to_total(np.array([reason.amount for reason in reasons]) / unit, last - first)
    pairs = zip(reasons, steps, strict=True)
    rounded = [Reason(reason.text, step * unit) for reason, step in pairs if step]
    return Breakdown(first * unit, rounded, decimals, is_probability)
