"""Quantile regression forests (Meinshausen): quantiles of the training targets in the leaves.

Each leaf has the empirical distribution of the training samples that reach it, in-bag or not.
A sample's predicted distribution is the mean of its leaves' distributions.
"""

from typing import NamedTuple

import numpy as np

from clearwood.data.features import Features
from clearwood.model.model import Model
from clearwood.model.prediction.batch_traversal import NO_SKIPS, NO_SUMS, route_block
from clearwood.model.prediction.predict import for_each_block
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import prefetch, select, trailing_zeros

# A float32 CDF counts as reaching a quantile level that it misses by less than this.
TOLERANCE = 2e-7
# A thread holds at most this many leaf indices (samples times trees).
MAX_LEAVES_HELD = 1 << 19
# Bisecting a leaf for one level takes about as long as merging this many of its steps.
STEPS_PER_BISECTION = 100


class Distributions(NamedTuple):
    """The CDF of every leaf of a forest, as steps. The field names are part of the model file."""

    targets: Array
    """The distinct training targets, ascending."""
    starts: Array
    """(n_nodes + 1,) int64: where each node's steps start. An internal node has none."""
    ranks: Array
    """(n_steps,) uint32: the index in `targets`, ascending within a leaf."""
    shares: Array
    """(n_steps,) float32: the CDF, the fraction of the leaf's weight at or below the target."""


class StepRanges(NamedTuple):
    """The range of steps of each of one sample's leaves."""

    starts: Array
    stops: Array


class LeafMixture(NamedTuple):
    """The sum of some leaf distributions, with a two-level bitmap. All zeros between samples."""

    masses: Array
    """(n_targets,) float64: the probability mass by rank."""
    words: Array
    """A bit for each rank that has a mass."""
    pages: Array
    """A bit for each word that has a bit."""


@kernel
def find_step_ranges(
    cdfs: Distributions, roots: Array, leaves: Array, row: int, ranges: StepRanges
) -> int:
    """Look up a sample's leaves, and count their steps."""
    steps = 0
    for tree in range(len(roots)):
        node = roots[tree] + leaves[row, tree]
        ranges.starts[tree], ranges.stops[tree] = cdfs.starts[at(node)], cdfs.starts[at(node + 1)]
        steps += ranges.stops[tree] - ranges.starts[tree]
        prefetch(cdfs.ranks, ranges.starts[tree])
        prefetch(cdfs.shares, ranges.starts[tree])
    return steps


@kernel
def merge_cdf(cdfs: Distributions, start: int, stop: int, mixture: LeafMixture) -> None:
    previous = 0.0
    for step in range(start, stop):
        rank, cdf = signed(cdfs.ranks[at(step)]), np.float64(cdfs.shares[at(step)])
        mixture.masses[at(rank)] += cdf - previous
        mixture.words[at(rank >> 6)] |= np.uint64(1) << np.uint64(rank & 63)
        mixture.pages[at(rank >> 12)] |= np.uint64(1) << np.uint64((rank >> 6) & 63)
        previous = cdf


@kernel
def pop_lowest_bit(words: Array, index: int) -> int:
    word = words[at(index)]
    words[at(index)] = word & (word - np.uint64(1))
    return 64 * index + signed(trailing_zeros(word))


@kernel
def read_quantiles(mixture: LeafMixture, total: float, levels: Array, found: Array) -> None:
    """Clear the mixture from the lowest rank up, noting where it reaches each ascending level."""
    reached, level, rank = 0.0, 0, 0
    for page in range(len(mixture.pages)):
        while mixture.pages[page]:
            word = pop_lowest_bit(mixture.pages, page)
            while mixture.words[at(word)]:
                rank = pop_lowest_bit(mixture.words, word)
                reached += mixture.masses[at(rank)]
                mixture.masses[at(rank)] = 0.0
                while level < len(levels) and reached >= levels[level] * total:
                    found[level] = rank
                    level += 1
    for beyond in range(level, len(levels)):
        found[beyond] = rank


@kernel
def cdf_at(cdfs: Distributions, start: int, stop: int, rank: int) -> float:
    if start == stop or cdfs.ranks[at(start)] > rank:
        return 0.0
    index, remaining = start, stop - start
    while remaining > 1:
        half = remaining >> 1
        index = select(cdfs.ranks[at(index + half)] <= rank, index + half, index)
        remaining -= half
    return np.float64(cdfs.shares[at(index)])


@kernel
def bisect(cdfs: Distributions, ranges: StepRanges, needed: float) -> int:
    """Find the lowest rank at which the sum of the leaves' CDFs reaches `needed`."""
    low, high = len(cdfs.targets) - 1, 0
    for tree in range(len(ranges.starts)):
        if ranges.starts[tree] < ranges.stops[tree]:
            low = min(low, signed(cdfs.ranks[at(ranges.starts[tree])]))
            high = max(high, signed(cdfs.ranks[at(ranges.stops[tree] - 1)]))
    while low < high:
        middle, reached = (low + high) >> 1, 0.0
        for tree in range(len(ranges.starts)):
            reached += cdf_at(cdfs, ranges.starts[tree], ranges.stops[tree], middle)
        low, high = (low, middle) if reached >= needed else (middle + 1, high)
    return low


@kernel
def find_ranks(
    cdfs: Distributions,
    ranges: StepRanges,
    steps: int,
    levels: Array,
    mixture: LeafMixture,
    found: Array,
) -> None:
    """Merge the CDFs of small leaves. Bisect large ones, which does not read all their steps."""
    bisects = steps > STEPS_PER_BISECTION * len(levels) * len(ranges.starts)
    total = 0.0
    for tree in range(len(ranges.starts)):
        total += ranges.starts[tree] < ranges.stops[tree]
        if not bisects:
            merge_cdf(cdfs, ranges.starts[tree], ranges.stops[tree], mixture)
    if bisects:
        for level in range(len(levels)):
            found[level] = bisect(cdfs, ranges, levels[level] * total)
    else:
        read_quantiles(mixture, total, levels, found)


@entry
def ranks_in_leaves(
    cdfs: Distributions,
    roots: Array,
    leaves: Array,
    levels: Array,
    mixture: LeafMixture,
    found: Array,
) -> None:
    ranges = StepRanges(np.empty(len(roots), np.int64), np.empty(len(roots), np.int64))
    for row in range(len(leaves)):
        steps = find_step_ranges(cdfs, roots, leaves, row, ranges)
        find_ranks(cdfs, ranges, steps, levels, mixture, found[row])


def find_quantiles(
    model: Model, cdfs: Distributions, features: Features, levels: Array, n_jobs: int | None
) -> Array:
    """For each sample and quantile level, find the lowest target whose CDF reaches the level."""
    quantiles = np.empty((features.shape[0], len(levels)))
    order, roots, n_ranks = np.argsort(levels), model.trees.roots, len(cdfs.targets)
    # The highest target is wanted however little it weighs.
    ascending = np.where(levels < 1, levels - TOLERANCE, np.inf)[order]
    rows_at_once = max(MAX_LEAVES_HELD // max(len(roots), len(levels)), 1)

    def fill_block(rows: slice, block: Array) -> None:
        bits = (np.zeros((n_ranks >> shift) + 1, np.uint64) for shift in (6, 12))
        mixture = LeafMixture(np.zeros(n_ranks), *bits)
        for first in range(0, len(block), rows_at_once):
            part = slice(first, first + rows_at_once)
            leaves = np.empty((len(block[part]), len(roots)), np.intp)
            route_block(model.routes, block[part], NO_SKIPS, NO_SUMS, leaves)
            found = np.empty((len(leaves), len(levels)), np.int64)
            ranks_in_leaves(cdfs, roots, leaves, ascending, mixture, found)
            quantiles[rows][part, order] = cdfs.targets[found]

    for_each_block(features, len(roots), n_jobs, fill_block)
    return quantiles
