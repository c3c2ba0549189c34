"""Quantiles from the training targets in a row's leaves, by Meinshausen's weights.

Each leaf has the distribution of the training rows that reach it, whether or not its tree
drew them. A row's distribution is the mean of its leaves'.
"""

from typing import NamedTuple

import numpy as np

from clearwood.data.features import Features
from clearwood.model.model import Model
from clearwood.model.prediction.blocks import NO_SKIPS, NO_SUMS, route_block
from clearwood.model.prediction.predict import for_each_block
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import prefetch, select, trailing_zeros

# A share in single precision reaches a level that it misses by less than this.
TOLERANCE = 2e-7
# A thread holds the leaves of at most this many pairs of a row and a tree.
MAX_LEAVES_HELD = 1 << 19
# Bisecting a leaf for one level takes about as long as pooling this many of its steps.
STEPS_PER_BISECTION = 100


class Distributions(NamedTuple):
    """For every leaf of a forest, the steps of its cumulative distribution, ascending."""

    targets: Array
    """The distinct training targets, ascending."""
    starts: Array
    """For each node, and once more for the end: where its steps start. A branch has none."""
    ranks: Array
    """For each step, its place in `targets`."""
    shares: Array
    """For each step, the share of the leaf's weight at or below it."""


class Spans(NamedTuple):
    """The steps of one row's leaves."""

    starts: Array
    stops: Array


class Pool(NamedTuple):
    """The sum of some distributions. It is all zeros between rows."""

    masses: Array
    """By rank."""
    words: Array
    """A bit for each rank that has a mass."""
    pages: Array
    """A bit for each word that has a bit."""


@kernel
def find_spans(kept: Distributions, roots: Array, leaves: Array, row: int, spans: Spans) -> int:
    """Look up a row's leaves, and count their steps."""
    steps = 0
    for tree in range(len(roots)):
        node = roots[tree] + leaves[row, tree]
        spans.starts[tree], spans.stops[tree] = kept.starts[at(node)], kept.starts[at(node + 1)]
        steps += spans.stops[tree] - spans.starts[tree]
        prefetch(kept.ranks, spans.starts[tree])
        prefetch(kept.shares, spans.starts[tree])
    return steps


@kernel
def pour(kept: Distributions, start: int, stop: int, pool: Pool) -> None:
    below = 0.0
    for step in range(start, stop):
        rank, share = signed(kept.ranks[at(step)]), np.float64(kept.shares[at(step)])
        pool.masses[at(rank)] += share - below
        pool.words[at(rank >> 6)] |= np.uint64(1) << np.uint64(rank & 63)
        pool.pages[at(rank >> 12)] |= np.uint64(1) << np.uint64((rank >> 6) & 63)
        below = share


@kernel
def take_lowest_bit(words: Array, place: int) -> int:
    word = words[at(place)]
    words[at(place)] = word & (word - np.uint64(1))
    return 64 * place + signed(trailing_zeros(word))


@kernel
def drain(pool: Pool, total: float, levels: Array, found: Array) -> None:
    """Empty the pool from the lowest rank up, noting where it reaches each ascending level."""
    reached, level, rank = 0.0, 0, 0
    for page in range(len(pool.pages)):
        while pool.pages[page]:
            word = take_lowest_bit(pool.pages, page)
            while pool.words[at(word)]:
                rank = take_lowest_bit(pool.words, word)
                reached += pool.masses[at(rank)]
                pool.masses[at(rank)] = 0.0
                while level < len(levels) and reached >= levels[level] * total:
                    found[level] = rank
                    level += 1
    for beyond in range(level, len(levels)):
        found[beyond] = rank


@kernel
def share_up_to(kept: Distributions, start: int, stop: int, rank: int) -> float:
    if start == stop or kept.ranks[at(start)] > rank:
        return 0.0
    place, remaining = start, stop - start
    while remaining > 1:
        half = remaining >> 1
        place = select(kept.ranks[at(place + half)] <= rank, place + half, place)
        remaining -= half
    return np.float64(kept.shares[at(place)])


@kernel
def bisect(kept: Distributions, spans: Spans, needed: float) -> int:
    """Find the lowest rank in the leaves at which their shares add up to what is needed."""
    low, high = len(kept.targets) - 1, 0
    for tree in range(len(spans.starts)):
        if spans.starts[tree] < spans.stops[tree]:
            low = min(low, signed(kept.ranks[at(spans.starts[tree])]))
            high = max(high, signed(kept.ranks[at(spans.stops[tree] - 1)]))
    while low < high:
        middle, reached = (low + high) >> 1, 0.0
        for tree in range(len(spans.starts)):
            reached += share_up_to(kept, spans.starts[tree], spans.stops[tree], middle)
        low, high = (low, middle) if reached >= needed else (middle + 1, high)
    return low


@kernel
def find_ranks(
    kept: Distributions, spans: Spans, steps: int, levels: Array, pool: Pool, found: Array
) -> None:
    """Small leaves are pooled. Large ones are bisected, which does not read all their steps."""
    bisects = steps > STEPS_PER_BISECTION * len(levels) * len(spans.starts)
    total = 0.0
    for tree in range(len(spans.starts)):
        total += spans.starts[tree] < spans.stops[tree]
        if not bisects:
            pour(kept, spans.starts[tree], spans.stops[tree], pool)
    if bisects:
        for level in range(len(levels)):
            found[level] = bisect(kept, spans, levels[level] * total)
    else:
        drain(pool, total, levels, found)


@entry
def ranks_in_leaves(
    kept: Distributions, roots: Array, leaves: Array, levels: Array, pool: Pool, found: Array
) -> None:
    spans = Spans(np.empty(len(roots), np.int64), np.empty(len(roots), np.int64))
    for row in range(len(leaves)):
        steps = find_spans(kept, roots, leaves, row, spans)
        find_ranks(kept, spans, steps, levels, pool, found[row])


def find_quantiles(
    model: Model, kept: Distributions, features: Features, levels: Array, n_jobs: int | None
) -> Array:
    """Give for each row and level the lowest target with at least that share at or below it."""
    quantiles = np.empty((features.shape[0], len(levels)))
    order, roots, n_ranks = np.argsort(levels), model.trees.roots, len(kept.targets)
    # The highest target is wanted however little it weighs.
    ascending = np.where(levels < 1, levels - TOLERANCE, np.inf)[order]
    rows_at_once = max(MAX_LEAVES_HELD // max(len(roots), len(levels)), 1)

    def fill_block(rows: slice, block: Array) -> None:
        bits = (np.zeros((n_ranks >> shift) + 1, np.uint64) for shift in (6, 12))
        pool = Pool(np.zeros(n_ranks), *bits)
        for first in range(0, len(block), rows_at_once):
            part = slice(first, first + rows_at_once)
            leaves = np.empty((len(block[part]), len(roots)), np.intp)
            route_block(model.routes, block[part], NO_SKIPS, NO_SUMS, leaves)
            found = np.empty((len(leaves), len(levels)), np.int64)
            ranks_in_leaves(kept, roots, leaves, ascending, pool, found)
            quantiles[rows][part, order] = kept.targets[found]

    for_each_block(features, len(roots), n_jobs, fill_block)
    return quantiles
