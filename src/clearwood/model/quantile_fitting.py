"""Fitting a quantile forest's leaf CDFs, and calibrating prediction intervals out-of-bag.

A sample's *conformity score* says how central its target is among the other samples in its
leaves, over the trees for which it is out-of-bag: the smaller of the weight fractions at or
below it and at or above it. If it lies beyond them all, the score is minus the distance to
the nearest. An interval that holds every target with at least some score therefore covers the
fraction of samples that reach that score. A sample's duplicates are not among the others, and
are out-of-bag together with it, because a new sample has none.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearwood.data.duplicates import counts_at_first_rows
from clearwood.data.features import Features
from clearwood.model.model import Model
from clearwood.model.nodes import is_leaf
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
    """The field names are part of the model file."""

    depths: Array
    """The conformity scores of the samples that were out-of-bag for some tree, ascending."""
    misses: Array
    """For each score, the probability that a new sample has a lower one."""

    def depth_for(self, coverage: float) -> float:
        """Find the score for a coverage; minus infinity if there are too few samples for it."""
        count = np.searchsorted(self.misses, 1 - coverage + 1e-12, side="right")
        return float(self.depths[count - 1]) if count else -np.inf


class SortedSamples(NamedTuple):
    """The training samples of positive weight, sorted by target."""

    targets: Array
    ranks: Array
    weights: Array


class OutOfBagRanks(NamedTuple):
    """Per sample: its target's out-of-bag rank among the others in its leaves, over some trees."""

    n_trees: Array
    at_or_below: Array
    at_or_above: Array
    """Sums over the trees of weight fractions."""
    under_lowest: Array
    over_highest: Array
    """Minima over the trees of distances, which are positive only beyond all the others."""

    @classmethod
    def empty(cls, n_rows: int) -> "OutOfBagRanks":
        return cls(*np.zeros((3, n_rows)), *np.full((2, n_rows), np.inf))

    def merge(self, other: "OutOfBagRanks") -> None:
        for own, theirs, ufunc in zip(self, other, [np.add] * 3 + [np.minimum] * 2, strict=True):
            ufunc(own, theirs, out=own)

    def calibration(self, weights: Array) -> Calibration:
        ranked = OutOfBagRanks(*(array[self.n_trees > 0] for array in self))
        beyond = np.maximum(ranked.under_lowest, ranked.over_highest)
        central = np.minimum(ranked.at_or_below, ranked.at_or_above) / ranked.n_trees
        scores = np.where(beyond > 0, -beyond, central)
        order = np.argsort(scores, kind="stable")
        running = np.cumsum(weights[self.n_trees > 0][order])
        # The new sample counts as one more, as in conformal prediction.
        return Calibration(scores[order], running / running[-1:] * len(order) / (len(order) + 1))


class CdfSteps(NamedTuple):
    """One tree's part of `Distributions`."""

    counts: Array
    ranks: Array
    shares: Array


@kernel
def sort_by_leaf(leaves: Array, ends: Array, members: Array) -> None:
    """A counting sort, which keeps each leaf's samples sorted by target."""
    for sample in range(len(leaves)):
        ends[at(leaves[sample])] += 1
    start = 0
    for node in range(len(ends)):
        ends[node], start = start, start + ends[node]
    for sample in range(len(leaves)):
        members[at(ends[at(leaves[sample])])] = sample
        ends[at(leaves[sample])] += 1


@kernel
def rank_in_leaf(
    samples: SortedSamples,
    members: Array,
    sample: int,
    weights: tuple[float, float, float],
    oob_ranks: OutOfBagRanks,
) -> None:
    """Rank a sample within its leaf, given the weight below, at and above its target."""
    below, tied, above = weights[0], weights[1] - samples.weights[sample], weights[2]
    others = below + tied + above
    if len(members) > 1 and others > 0:
        lowest, highest = members[int(members[0] == sample)], members[-1 - (members[-1] == sample)]
        oob_ranks.n_trees[sample] = 1.0
        oob_ranks.at_or_below[sample] = (below + tied) / others
        oob_ranks.at_or_above[sample] = (above + tied) / others
        oob_ranks.under_lowest[sample] = samples.targets[lowest] - samples.targets[sample]
        oob_ranks.over_highest[sample] = samples.targets[sample] - samples.targets[highest]


@kernel
def fit_leaf_cdf(
    samples: SortedSamples,
    members: Array,
    is_oob: Array,
    steps: CdfSteps,
    step: int,
    oob_ranks: OutOfBagRanks,
) -> int:
    """Write a step per distinct target and rank the out-of-bag samples. Return the next step."""
    total = below = 0.0
    for sample in members:
        total += samples.weights[at(sample)]
    start = 0
    while start < len(members):
        rank, stop, reached = samples.ranks[at(members[start])], start, below
        while stop < len(members) and samples.ranks[at(members[stop])] == rank:
            reached += samples.weights[at(members[stop])]
            stop += 1
        for i in range(start, stop):
            if is_oob[at(members[i])]:
                weights = below, reached - below, total - reached
                rank_in_leaf(samples, members, members[i], weights, oob_ranks)
        steps.ranks[step], steps.shares[step] = rank, reached / total
        start, below, step = stop, reached, step + 1
    return step


@entry
def fit_leaf_cdfs(
    samples: SortedSamples, leaves: Array, is_oob: Array, steps: CdfSteps, oob_ranks: OutOfBagRanks
) -> int:
    """Return the number of steps."""
    ends, members = np.zeros(len(steps.counts), np.int64), np.empty(len(leaves), np.int64)
    sort_by_leaf(leaves, ends, members)
    start = step = 0
    for node in range(len(ends)):
        next_step = fit_leaf_cdf(
            samples, members[start : ends[node]], is_oob, steps, step, oob_ranks
        )
        steps.counts[node] = next_step - step
        start, step = ends[node], next_step
    return step


def fit_tree_cdfs(
    samples: SortedSamples, leaves: Array, n_nodes: int, is_oob: Array, oob_ranks: OutOfBagRanks
) -> CdfSteps:
    steps = CdfSteps(
        np.empty(n_nodes, np.int64),
        np.empty(len(leaves), np.uint32),
        np.empty(len(leaves), np.float32),
    )
    n_steps = fit_leaf_cdfs(samples, leaves, is_oob, steps, oob_ranks)
    return CdfSteps(steps.counts, steps.ranks[:n_steps], steps.shares[:n_steps])


def fit_leaf_distributions(
    model: Model,
    features: Features,
    targets: Array,
    weights: Array | None,
    copies: Array | None,
    n_jobs: int | None,
) -> dict[str, Array]:
    """Apply the trees to the training samples. Return the fields named in `DTYPES`.

    Duplicates, which have the same number in `copies`, act as one sample: in a leaf with the
    sum of their weights, and in calibration with the mean.
    """
    weights = mean_weights = np.ones(len(targets)) if weights is None else weights
    if copies is not None:
        mean_weights = (np.bincount(copies, weights) / np.bincount(copies))[copies]
        weights = mean_weights * counts_at_first_rows(copies)
    order = np.argsort(targets, kind="stable")
    order = order[weights[order] > 0]
    distinct, ranks = np.unique(targets[order], return_inverse=True)
    samples = SortedSamples(targets[order], ranks.astype(np.uint32), weights[order])
    n_trees, n_nodes = len(model.trees), np.diff(model.trees.starts[:, 0])
    joined = [GrowingArray(DTYPES[name]) for name in ("starts", "ranks", "shares")]
    joined[0].append(np.zeros(1, np.int64))
    overall = OutOfBagRanks.empty(len(order))

    def fit_tree(number: int, worker: int) -> tuple[int, CdfSteps, OutOfBagRanks]:
        tree, oob_ranks = batch[number], OutOfBagRanks.empty(len(order))
        draws = model.bags[tree].draw() if model.bags else weights
        sampler = model.bags and model.bags[tree].sampler
        if copies is not None and sampler and not len(sampler.groups):
            # A warm start's earlier trees may have drawn duplicates separately.
            draws = np.bincount(copies, draws)[copies]
        is_oob = draws[order] == 0
        steps = fit_tree_cdfs(samples, leaves[order, number], n_nodes[tree], is_oob, oob_ranks)
        return tree, steps, oob_ranks

    def collect(result: tuple[int, CdfSteps, OutOfBagRanks]) -> None:
        tree, steps, oob_ranks = result
        for array, piece in zip(joined, steps, strict=True):
            array.append(piece, n_trees - 1 - tree)
        overall.merge(oob_ranks)

    for first in range(0, n_trees, BAGS_AT_ONCE):
        batch = range(first, min(first + BAGS_AT_ONCE, n_trees))
        trees = Trees(model.trees.joined, model.trees.starts[first : batch.stop + 1])
        leaves = find_leaves(replace(model, trees=trees), features, n_jobs)
        run_tasks(fit_tree, len(batch), thread_count(n_jobs), collect)
    counts, *steps = (array.finish() for array in joined)
    kept = Distributions(distinct, np.cumsum(counts, out=counts), *steps)
    return kept._asdict() | overall.calibration(mean_weights[order])._asdict()


def find_intervals(
    model: Model, kept: Distributions, features: Features, score: float, n_jobs: int | None
) -> Array:
    """Bound the targets that would reach a conformity score, within the training range."""
    tail = min(max(score, 0.0), 0.5)
    # The upper end is the first target with more than the rest at or below it.
    levels = np.array([tail, 1 - tail + 2 * TOLERANCE])
    bounds = find_quantiles(model, kept, features, levels, n_jobs)
    bounds += np.array([1, -1]) * min(score, 0.0)
    return np.clip(bounds, kept.targets[0], kept.targets[-1], out=bounds)


def validation_error(kept: dict[str, Array], model: Model) -> str | None:
    """Say why these arrays cannot be this model's leaf distributions, or return None."""
    if set(kept) != set(DTYPES):
        return f"they must be exactly {list(DTYPES)}"
    for name, array in kept.items():
        if array.ndim != 1 or array.dtype != DTYPES[name] or not np.isfinite(array).all():
            return f"{name} must be a row of finite {np.dtype(DTYPES[name])}"
    targets, starts, ranks, shares, depths, misses = (kept[name] for name in DTYPES)
    for name in ("targets", "starts", "depths", "misses"):
        if (kept[name][1:] < kept[name][:-1]).any():
            return f"{name} must ascend"
    at_leaf = is_leaf(model.trees.joined.nodes)
    if model.outputs.count != 1 or len(depths) != len(misses) or len(starts) != len(at_leaf) + 1:
        return "their sizes do not fit the trees"
    if starts[0] != 0 or not starts[-1] == len(ranks) == len(shares):
        return "starts must span ranks and shares"
    has_steps = np.diff(starts) > 0
    # Every sample needs a leaf with steps. New weights in a warm start may empty earlier leaves.
    is_complete = np.logical_and.reduceat(has_steps == at_leaf, model.trees.roots)
    if (has_steps & ~at_leaf).any() or not is_complete.any():
        return "they do not lie in the leaves"
    if ranks.max() >= len(targets):
        return "a rank lies beyond the targets"
    lasts = starts[1:][has_steps] - 1
    rises = (ranks[1:] > ranks[:-1]) & (shares[1:] >= shares[:-1])
    rises[lasts[:-1]] = True
    if not rises.all() or shares.min() < 0 or (shares[lasts] != 1).any():
        return "a leaf's shares must rise to 1"
    return None
