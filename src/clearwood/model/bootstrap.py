"""Bootstrap samples. They are never stored, but redrawn from each tree's seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import smaller
from clearwood.runtime.randomness import STEP, fraction_of, mix64, random_fraction

# Drawing is not interruptible; this many draws per tree take several seconds.
MAX_DRAWS = 1 << 31
# The fraction of trees for which even the heaviest sample is out-of-bag. Unweighted: 37%.
MIN_OUT_OF_BAG = 1 / 3
NO_GROUPS = np.empty(0, np.int32)


class BootstrapSampler(NamedTuple):
    """Draws units, which are samples or groups, uniformly or in proportion to their weights."""

    n_units: int
    n_draws: int
    cumulative: Array
    """(n_units,) float64: the CDF of the weights. Empty for uniform sampling."""
    guide: Array
    """(n_units,) int32: the guide table. Entry i is the first unit whose CDF exceeds i / n."""
    set_aside: float = 0.0
    """The probability that a tree excludes a unit before drawing, whatever its weight."""
    groups: Array = NO_GROUPS
    """(n_samples,) int32: each sample's unit. Empty if the units are the samples."""

    def by_row(self, by_unit: Array) -> Array:
        return by_unit.take(self.groups, axis=-1) if len(self.groups) else by_unit


def exclusion_probability(most_draws: float) -> float:
    """Find the least exclusion probability that leaves a unit out of enough bootstrap samples.

    `most_draws` is the expected number of draws of the heaviest unit. Drawn by weight alone,
    it would be in every bootstrap sample and have no out-of-bag prediction. Excluding light
    and heavy units alike keeps their proportions.
    """
    probability = 0.0
    for _ in range(20):
        out_of_bag = math.exp(-most_draws / (1 - probability))
        probability = max(MIN_OUT_OF_BAG - out_of_bag, 0.0) / max(1 - out_of_bag, MIN_OUT_OF_BAG)
    return probability


def make_sampler(
    n_rows: int, n_draws: int, weights: Array | None, groups: Array | None = None
) -> BootstrapSampler:
    """Given `groups`, numbered from 0, whole groups are drawn, by their mean sample weight."""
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
    set_aside = 0.0 if are_equal else exclusion_probability(n_draws * heaviest / cumulative[-1])
    return sampler_from_cdf(n_draws, cumulative / cumulative[-1], set_aside)


def sampler_from_cdf(n_draws: int, cumulative: Array, set_aside: float) -> BootstrapSampler:
    n_units = len(cumulative)
    guide = np.searchsorted(cumulative, np.arange(n_units) / n_units, side="right")
    return BootstrapSampler(n_units, n_draws, cumulative, guide.astype(np.int32), set_aside)


@kernel
def is_drawable(seed: int, unit: int, set_aside: float) -> bool:
    """Tell whether a tree may draw a unit, whatever other units or partitions there are."""
    return fraction_of(mix64(~np.uint64(seed)) + np.uint64(unit) * STEP) >= set_aside


@kernel
def restrict_cdf(sampler: BootstrapSampler, seed: int, cumulative: Array, guide: Array) -> bool:
    """Build the CDF over the units that a tree may draw. Return whether any has weight."""
    n_units, total, before = sampler.n_units, 0.0, 0.0
    for unit in range(n_units):
        total += (sampler.cumulative[unit] - before) * is_drawable(seed, unit, sampler.set_aside)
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
        u = random_fraction(state)
        unit = int(u * sampler.n_units)
        if len(cumulative):
            unit = guide[at(unit)]
            while cumulative[at(unit)] <= u:
                unit += 1
        counts[at(unit)] += 1


@entry
def add_draws(sampler: BootstrapSampler, seeds: Array, counts: Array) -> None:
    state, n_scratch = np.empty(1, np.uint64), sampler.n_units if sampler.set_aside else 0
    cumulative, guide = np.empty(n_scratch), np.empty(n_scratch + 1, np.int32)
    for tree in range(len(seeds)):
        state[0] = mix64(np.uint64(seeds[tree]))
        if sampler.set_aside and restrict_cdf(sampler, seeds[tree], cumulative, guide):
            draw_units(sampler, cumulative, guide, state, counts[tree])
        else:
            draw_units(sampler, sampler.cumulative, sampler.guide, state, counts[tree])


def count_draws(sampler: BootstrapSampler, seeds: Sequence[int]) -> Array:
    """Count how often the tree of each seed draws each sample."""
    counts = np.zeros((len(seeds), sampler.n_units))
    add_draws(sampler, np.array(seeds, np.int64), counts)
    return sampler.by_row(counts)


@dataclass(frozen=True)
class Bag:
    """The bootstrap sample of one tree."""

    sampler: BootstrapSampler | None
    """None if the tree was grown on all samples."""
    seed: int
    n_rows: int

    def draw(self) -> Array:
        """Count how often each sample was drawn."""
        if self.sampler is None:
            return np.ones(self.n_rows)
        return np.asarray(count_draws(self.sampler, [self.seed])[0])

    def drawn_rows(self) -> Array:
        """List each sample's index as often as it was drawn."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.draw().astype(np.intp))
