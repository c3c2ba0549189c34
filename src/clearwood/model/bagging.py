"""Bootstrap samples. They are never stored, but drawn again from each tree's seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.randomness import random_fraction, scramble

# Drawing is not interruptible; this many draws a tree take several seconds.
MOST_DRAWS = 1 << 31


class Lottery(NamedTuple):
    """Draws rows with replacement, evenly or in proportion to their weights."""

    n_rows: int
    n_draws: int
    cumulative: Array
    """The share of the weight up to and including each row; empty for even draws."""
    guide: Array
    """For each n-th of the weight, the first row that reaches into it."""


def make_lottery(n_rows: int, n_draws: int, weights: Array | None) -> Lottery:
    if weights is None:
        return Lottery(n_rows, n_draws, np.empty(0), np.empty(0, np.int32))
    cumulative = np.cumsum(weights)
    return lottery_by_shares(n_draws, cumulative / cumulative[-1])


def lottery_by_shares(n_draws: int, cumulative: Array) -> Lottery:
    n_rows = len(cumulative)
    guide = np.searchsorted(cumulative, np.arange(n_rows) / n_rows, side="right")
    return Lottery(n_rows, n_draws, cumulative, guide.astype(np.int32))


@kernel
def draw_row(lottery: Lottery, state: Array) -> int:
    share = random_fraction(state)
    row = int(share * lottery.n_rows)
    if len(lottery.cumulative):
        row = lottery.guide[at(row)]
        while lottery.cumulative[at(row)] <= share:
            row += 1
    return row


@entry
def add_draws(lottery: Lottery, seeds: Array, counts: Array) -> None:
    state = np.empty(1, np.uint64)
    for tree in range(len(seeds)):
        state[0] = scramble(np.uint64(seeds[tree]))
        for _ in range(lottery.n_draws):
            counts[tree, at(draw_row(lottery, state))] += 1


def count_draws(lottery: Lottery, seeds: Sequence[int]) -> Array:
    """Count how often the tree of each seed draws each row."""
    counts = np.zeros((len(seeds), lottery.n_rows))
    add_draws(lottery, np.array(seeds, np.int64), counts)
    return counts


@dataclass(frozen=True)
class Bag:
    """The rows that one tree was grown on."""

    lottery: Lottery | None
    """None if the tree took all rows."""
    seed: int
    n_rows: int

    def draw(self) -> Array:
        """Count how often each row was drawn."""
        if self.lottery is None:
            return np.ones(self.n_rows)
        return np.asarray(count_draws(self.lottery, [self.seed])[0])

    def drawn_rows(self) -> Array:
        """List each row as often as it was drawn."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.draw().astype(np.intp))
