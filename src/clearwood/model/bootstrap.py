"""Bootstrap samples. They are never stored, but drawn again from each tree's seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import smaller
from clearwood.runtime.randomness import STEP, fraction_of, mix64, random_fraction

# Drawing is not interruptible; this many draws a tree take several seconds.
MAX_DRAWS = 1 << 31
# The share of trees that leave out even the heaviest row. Even draws leave out 37%.
MIN_OUT_OF_BAG = 1 / 3
NO_GROUPS = np.empty(0, np.int32)


class BootstrapSampler(NamedTuple):
    """Draws units, which are rows or groups of them, evenly or in proportion to their weights."""

    n_units: int
    n_draws: int
    cumulative: Array
    """The share of the weight up to and including each unit; empty for even draws."""
    guide: Array
    """For each n-th of the weight, the first unit that reaches into it."""
    set_aside: float = 0.0
    """The chance that a tree cannot draw a unit, whatever its weight."""
    groups: Array = NO_GROUPS
    """Each row's unit; empty where the units are the rows."""

    def by_row(self, by_unit: Array) -> Array:
        return by_unit.take(self.groups, axis=-1) if len(self.groups) else by_unit


def share_to_set_aside(most_draws: float) -> float:
    """Find the least share that leaves out of enough bags a unit that expects so many draws.

    Drawn by weight alone, a heavy row is in every bag, and has no out-of-bag prediction.
    Setting light and heavy rows aside alike keeps their proportions.
    """
    share = 0.0
    for _ in range(20):
        undrawn = math.exp(-most_draws / (1 - share))
        share = max(MIN_OUT_OF_BAG - undrawn, 0.0) / max(1 - undrawn, MIN_OUT_OF_BAG)
    return share


def make_sampler(
    n_rows: int, n_draws: int, weights: Array | None, groups: Array | None = None
) -> BootstrapSampler:
    """Given `groups`, numbered from 0, a group is drawn whole, by the mean of its rows' weights."""
    if groups is not None:
        sizes = np.bincount(groups)
        means = np.bincount(groups, weights) / sizes
        n_group_draws = max(round(n_draws * float(means.sum() / (means @ sizes))), 1)
        sampler = make_sampler(len(sizes), n_group_draws, None if weights is None else means)
        return sampler._replace(groups=groups.astype(np.int32))
    if weights is None:
        return BootstrapSampler(n_rows, n_draws, np.empty(0), np.empty(0, np.int32))
    cumulative, heaviest = np.cumsum(weights), weights.max()
    are_equal = weights.min() == heaviest
    set_aside = 0.0 if are_equal else share_to_set_aside(n_draws * heaviest / cumulative[-1])
    return sampler_from_cdf(n_draws, cumulative / cumulative[-1], set_aside)


def sampler_from_cdf(n_draws: int, cumulative: Array, set_aside: float) -> BootstrapSampler:
    n_units = len(cumulative)
    guide = np.searchsorted(cumulative, np.arange(n_units) / n_units, side="right")
    return BootstrapSampler(n_units, n_draws, cumulative, guide.astype(np.int32), set_aside)


@kernel
def is_offered(seed: int, unit: int, set_aside: float) -> bool:
    """Tell whether a tree may draw a unit. No other unit has a say, so partitions can ask."""
    return fraction_of(mix64(~np.uint64(seed)) + np.uint64(unit) * STEP) >= set_aside


@kernel
def offer(sampler: BootstrapSampler, seed: int, cumulative: Array, guide: Array) -> bool:
    """Share the weight out among the units that a tree may draw. Tell whether any has weight."""
    n_units, total, before = sampler.n_units, 0.0, 0.0
    for unit in range(n_units):
        total += (sampler.cumulative[unit] - before) * is_offered(seed, unit, sampler.set_aside)
        cumulative[unit], before, guide[unit] = total, sampler.cumulative[unit], 0
    if total == 0:
        return False
    guide[n_units] = 0
    for unit in range(n_units):
        cumulative[unit] /= total
        guide[at(smaller(int(cumulative[unit] * n_units) + 1, n_units))] += 1
    for part in range(1, n_units):
        guide[part] += guide[part - 1]
    return True


@kernel
def draw_units(
    sampler: BootstrapSampler, cumulative: Array, guide: Array, state: Array, counts: Array
) -> None:
    for _ in range(sampler.n_draws):
        share = random_fraction(state)
        unit = int(share * sampler.n_units)
        if len(cumulative):
            unit = guide[at(unit)]
            while cumulative[at(unit)] <= share:
                unit += 1
        counts[at(unit)] += 1


@entry
def add_draws(sampler: BootstrapSampler, seeds: Array, counts: Array) -> None:
    state, room = np.empty(1, np.uint64), sampler.n_units if sampler.set_aside else 0
    cumulative, guide = np.empty(room), np.empty(room + 1, np.int32)
    for tree in range(len(seeds)):
        state[0] = mix64(np.uint64(seeds[tree]))
        if sampler.set_aside and offer(sampler, seeds[tree], cumulative, guide):
            draw_units(sampler, cumulative, guide, state, counts[tree])
        else:
            draw_units(sampler, sampler.cumulative, sampler.guide, state, counts[tree])


def count_draws(sampler: BootstrapSampler, seeds: Sequence[int]) -> Array:
    """Count how often the tree of each seed draws each row."""
    counts = np.zeros((len(seeds), sampler.n_units))
    add_draws(sampler, np.array(seeds, np.int64), counts)
    return sampler.by_row(counts)


@dataclass(frozen=True)
class Bag:
    """The rows that one tree was grown on."""

    sampler: BootstrapSampler | None
    """None if the tree took all rows."""
    seed: int
    n_rows: int

    def draw(self) -> Array:
        """Count how often each row was drawn."""
        if self.sampler is None:
            return np.ones(self.n_rows)
        return np.asarray(count_draws(self.sampler, [self.seed])[0])

    def drawn_rows(self) -> Array:
        """List each row as often as it was drawn."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.draw().astype(np.intp))
