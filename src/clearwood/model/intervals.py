"""What a quantile forest keeps of its training rows, and the intervals calibrated on them.

A row's *depth* says how central its target is among the other rows in its leaves, in the
trees that did not draw it: the smaller of the shares at or below it and at or above it.
If it lies beyond them all, its depth is minus the distance to the nearest. So an interval
that holds every target of some depth or more covers the share of rows that are so deep.
A row's copies are neither among the others nor drawn without it, as a new row has none.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearwood.data.duplicates import counts_at_first_rows
from clearwood.data.features import Features
from clearwood.model.model import Model
from clearwood.model.prediction.predict import BAGS_AT_ONCE, find_leaves
from clearwood.model.quantiles import TOLERANCE, Distributions, find_quantiles
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array, GrowingArray, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.threads import run_tasks, thread_count

DTYPES = {
    "targets": np.float64,
    "starts": np.int64,
    "ranks": np.uint32,
    "shares": np.float32,
    "depths": np.float64,
    "misses": np.float64,
}


class Calibration(NamedTuple):
    depths: Array
    """Of the rows that some tree left out, ascending."""
    misses: Array
    """For each, the chance that a new row is less deep."""

    def depth_for(self, coverage: float) -> float:
        """Minus infinity, if there are too few rows to vouch for the coverage."""
        count = np.searchsorted(self.misses, 1 - coverage + 1e-12, side="right")
        return float(self.depths[count - 1]) if count else -np.inf


class Rows(NamedTuple):
    """The training rows that have a weight, in the order of their targets."""

    targets: Array
    ranks: Array
    weights: Array


class Standing(NamedTuple):
    """How each row's target compares with the others' in its leaves, over some trees."""

    trees: Array
    at_or_below: Array
    at_or_above: Array
    """Sums of shares."""
    under_lowest: Array
    over_highest: Array
    """The least distances, which are positive only beyond all the others."""

    @classmethod
    def of_no_trees(cls, n_rows: int) -> "Standing":
        return cls(*np.zeros((3, n_rows)), *np.full((2, n_rows), np.inf))

    def absorb(self, other: "Standing") -> None:
        for own, theirs, merge in zip(self, other, [np.add] * 3 + [np.minimum] * 2, strict=True):
            merge(own, theirs, out=own)

    def calibration(self, weights: Array) -> Calibration:
        judged = Standing(*(array[self.trees > 0] for array in self))
        beyond = np.maximum(judged.under_lowest, judged.over_highest)
        shares = np.minimum(judged.at_or_below, judged.at_or_above) / judged.trees
        depths = np.where(beyond > 0, -beyond, shares)
        order = np.argsort(depths, kind="stable")
        running = np.cumsum(weights[self.trees > 0][order])
        # The new row counts as one more, as in conformal prediction.
        return Calibration(depths[order], running / running[-1:] * len(order) / (len(order) + 1))


class Steps(NamedTuple):
    """One tree's part of `Distributions`."""

    counts: Array
    ranks: Array
    shares: Array


@kernel
def sort_by_leaf(leaves: Array, ends: Array, members: Array) -> None:
    """A counting sort, which keeps each leaf's rows in the order of their targets."""
    for row in range(len(leaves)):
        ends[at(leaves[row])] += 1
    start = 0
    for node in range(len(ends)):
        ends[node], start = start, start + ends[node]
    for row in range(len(leaves)):
        members[at(ends[at(leaves[row])])] = row
        ends[at(leaves[row])] += 1


@kernel
def judge(
    rows: Rows, members: Array, row: int, weights: tuple[float, float, float], standing: Standing
) -> None:
    """Compare a row with the rest of its leaf, given the weight below, at and above it."""
    below, tied, above = weights[0], weights[1] - rows.weights[row], weights[2]
    others = below + tied + above
    if len(members) > 1 and others > 0:
        lowest, highest = members[int(members[0] == row)], members[-1 - (members[-1] == row)]
        standing.trees[row] = 1.0
        standing.at_or_below[row] = (below + tied) / others
        standing.at_or_above[row] = (above + tied) / others
        standing.under_lowest[row] = rows.targets[lowest] - rows.targets[row]
        standing.over_highest[row] = rows.targets[row] - rows.targets[highest]


@kernel
def describe_leaf(
    rows: Rows, members: Array, left_out: Array, steps: Steps, step: int, standing: Standing
) -> int:
    """Write a step for each distinct target, and judge the rows left out. Return the next step."""
    total = below = 0.0
    for row in members:
        total += rows.weights[at(row)]
    start = 0
    while start < len(members):
        rank, stop, reached = rows.ranks[at(members[start])], start, below
        while stop < len(members) and rows.ranks[at(members[stop])] == rank:
            reached += rows.weights[at(members[stop])]
            stop += 1
        for place in range(start, stop):
            if left_out[at(members[place])]:
                weights = below, reached - below, total - reached
                judge(rows, members, members[place], weights, standing)
        steps.ranks[step], steps.shares[step] = rank, reached / total
        start, below, step = stop, reached, step + 1
    return step


@entry
def describe_leaves(
    rows: Rows, leaves: Array, left_out: Array, steps: Steps, standing: Standing
) -> int:
    """Return the number of steps."""
    ends, members = np.zeros(len(steps.counts), np.int64), np.empty(len(leaves), np.int64)
    sort_by_leaf(leaves, ends, members)
    start = step = 0
    for node in range(len(ends)):
        following = describe_leaf(
            rows, members[start : ends[node]], left_out, steps, step, standing
        )
        steps.counts[node] = following - step
        start, step = ends[node], following
    return step


def describe_tree(
    rows: Rows, leaves: Array, n_nodes: int, left_out: Array, standing: Standing
) -> Steps:
    steps = Steps(
        np.empty(n_nodes, np.int64),
        np.empty(len(leaves), np.uint32),
        np.empty(len(leaves), np.float32),
    )
    n_steps = describe_leaves(rows, leaves, left_out, steps, standing)
    return Steps(steps.counts, steps.ranks[:n_steps], steps.shares[:n_steps])


def keep_targets(
    model: Model,
    features: Features,
    targets: Array,
    weights: Array | None,
    copies: Array | None,
    n_jobs: int | None,
) -> dict[str, Array]:
    """Send the training rows down the trees. Return the fields named in `DTYPES`.

    Rows with one number in `copies` act as one: in a leaf with the sum of their weights,
    and in calibration with the mean.
    """
    weights = mean_weights = np.ones(len(targets)) if weights is None else weights
    if copies is not None:
        mean_weights = (np.bincount(copies, weights) / np.bincount(copies))[copies]
        weights = mean_weights * counts_at_first_rows(copies)
    order = np.argsort(targets, kind="stable")
    order = order[weights[order] > 0]
    distinct, ranks = np.unique(targets[order], return_inverse=True)
    rows = Rows(targets[order], ranks.astype(np.uint32), weights[order])
    n_trees, n_nodes = len(model.trees), np.diff(model.trees.starts[:, 0])
    joined = [GrowingArray(DTYPES[name]) for name in ("starts", "ranks", "shares")]
    joined[0].append(np.zeros(1, np.int64))
    overall = Standing.of_no_trees(len(order))

    def describe(number: int, worker: int) -> tuple[int, Steps, Standing]:
        tree, standing = batch[number], Standing.of_no_trees(len(order))
        draws = model.bags[tree].draw() if model.bags else weights
        sampler = model.bags and model.bags[tree].sampler
        if copies is not None and sampler and not len(sampler.groups):
            # A warm start's earlier trees may have drawn copies apart.
            draws = np.bincount(copies, draws)[copies]
        left_out = draws[order] == 0
        steps = describe_tree(rows, leaves[order, number], n_nodes[tree], left_out, standing)
        return tree, steps, standing

    def collect(described: tuple[int, Steps, Standing]) -> None:
        tree, steps, standing = described
        for array, piece in zip(joined, steps, strict=True):
            array.append(piece, n_trees - 1 - tree)
        overall.absorb(standing)

    for first in range(0, n_trees, BAGS_AT_ONCE):
        batch = range(first, min(first + BAGS_AT_ONCE, n_trees))
        trees = Trees(model.trees.joined, model.trees.starts[first : batch.stop + 1])
        leaves = find_leaves(replace(model, trees=trees), features, n_jobs)
        run_tasks(describe, len(batch), thread_count(n_jobs), collect)
    counts, *steps = (array.finish() for array in joined)
    kept = Distributions(distinct, np.cumsum(counts, out=counts), *steps)
    return kept._asdict() | overall.calibration(mean_weights[order])._asdict()


def find_intervals(
    model: Model, kept: Distributions, features: Features, depth: float, n_jobs: int | None
) -> Array:
    """Bound the targets that would have at least this depth, within the range of training."""
    tail = min(max(depth, 0.0), 0.5)
    # The upper end is the first target with more than the rest at or below it.
    levels = np.array([tail, 1 - tail + 2 * TOLERANCE])
    bounds = find_quantiles(model, kept, features, levels, n_jobs)
    bounds += np.array([1, -1]) * min(depth, 0.0)
    return np.clip(bounds, kept.targets[0], kept.targets[-1], out=bounds)


def fault_in(kept: dict[str, Array], model: Model) -> str | None:
    """Say why some arrays cannot be what `keep_targets` gave for this model, if they cannot."""
    if set(kept) != set(DTYPES):
        return f"they must be exactly {list(DTYPES)}"
    for name, array in kept.items():
        if array.ndim != 1 or array.dtype != DTYPES[name] or not np.isfinite(array).all():
            return f"{name} must be a row of finite {np.dtype(DTYPES[name])}"
    targets, starts, ranks, shares, depths, misses = (kept[name] for name in DTYPES)
    for name in ("targets", "starts", "depths", "misses"):
        if (kept[name][1:] < kept[name][:-1]).any():
            return f"{name} must ascend"
    is_leaf = model.trees.joined.nodes["code"] < 0
    if model.outputs.count != 1 or len(depths) != len(misses) or len(starts) != len(is_leaf) + 1:
        return "their sizes do not fit the trees"
    if starts[0] != 0 or not starts[-1] == len(ranks) == len(shares):
        return "starts must span ranks and shares"
    has_steps = np.diff(starts) > 0
    # Every row needs a leaf with steps. New weights in a warm start may empty earlier leaves.
    is_whole = np.logical_and.reduceat(has_steps == is_leaf, model.trees.roots)
    if (has_steps & ~is_leaf).any() or not is_whole.any():
        return "they do not lie in the leaves"
    if ranks.max() >= len(targets):
        return "a rank lies beyond the targets"
    lasts = starts[1:][has_steps] - 1
    rises = (ranks[1:] > ranks[:-1]) & (shares[1:] >= shares[:-1])
    rises[lasts[:-1]] = True
    if not rises.all() or shares.min() < 0 or (shares[lasts] != 1).any():
        return "a leaf's shares must rise to 1"
    return None
