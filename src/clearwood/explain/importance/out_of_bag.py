"""Permutation importance of each tree of a forest, on its out-of-bag samples."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clearwood.data.features import Features, copy_rows
from clearwood.data.targets import Targets
from clearwood.estimators.base import model_of
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.weights import with_class_weights
from clearwood.explain.importance.kernel import (
    MAX_BLOCK_ROWS,
    ErrorDeltas,
    PermutedBlock,
    accumulate_permutations,
)
from clearwood.explain.importance.permuted_scores import group_indices, permuted_scores
from clearwood.explain.scorer import Scorer, brier_scale, check_one_score, needs_only_predictions
from clearwood.explain.training_view import checked_training_set
from clearwood.model.model import Model
from clearwood.model.prediction.predict import bags_of, batches_of_bags, predict_values
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks, thread_count

# Features are permuted within random blocks of samples, of about this many values.
BLOCK_CELLS = 1 << 19
MIN_BLOCK_ROWS = 256

SubsetScorer = Callable[[Array, Array], float]


def out_of_bag_set(forest: Any, X: Any, y: Any, scoring: Any) -> "OutOfBag":
    """Check that X and y are the forest's training set, and that `scoring` works out of bag."""
    model = model_of(forest)
    if not isinstance(forest, Forest):
        raise TypeError("A single tree has no out-of-bag rows. Use held-out rows, or a forest.")
    check_one_score(scoring)
    if scoring is not None and not needs_only_predictions(forest, scoring):
        raise TypeError(
            "Out of bag, scoring must be the name of a score, "
            "or made by sklearn.metrics.make_scorer."
        )
    _, features, targets, _ = checked_training_set(forest, X, y)
    sampler = bags_of(model, features.shape[0])[0].sampler
    is_scored = np.ones(features.shape[0], np.bool_)
    if sampler is not None and len(sampler.cumulative):
        is_scored = sampler.by_row(np.diff(sampler.cumulative, prepend=0) > 0)
        # Samples of a class with no weight could not be drawn either, but they do count.
        factors = with_class_weights(forest.class_weight, targets, None, None)
        if factors is not None:
            is_scored |= factors == 0
    return OutOfBag(model, features, targets, is_scored, forest.n_jobs)


def subset_scorer(forest: Any, scoring: Any, y: Any, n_rows: int) -> SubsetScorer:
    """Make a function that scores predictions for some samples, and is NaN where undefined."""
    scorer = Scorer(forest, scoring, y, n_rows)
    scorer.check_suits_target()
    return scorer.if_defined


class OutOfBag(NamedTuple):
    """A forest's model with its training set."""

    model: Model
    features: Features
    targets: Targets
    is_scored: Array
    """As for `oob_score_`, samples with a `sample_weight` of zero are not scored."""
    n_jobs: int | None

    @property
    def n_rows(self) -> int:
        return len(self.is_scored)

    def error_increases(self, groups: list[list[int]], random: Any, advance: Advance) -> Array:
        """Compute the increase in squared error by group and tree; NaN with too few samples."""
        n_trees, width = len(self.model.trees), self.features.shape[1]
        size = min(max(BLOCK_CELLS // width, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)
        shuffled = random.permutation(np.flatnonzero(self.is_scored))
        blocks = np.array_split(shuffled, -(-len(shuffled) // size))
        rotations, threads = random.random_sample(n_trees), thread_count(self.n_jobs)
        # With too few blocks to keep the threads busy, each block's trees are divided too.
        parts = threads if len(blocks) < 4 * threads else 1
        increases, counts = np.zeros((n_trees, len(groups))), np.zeros(n_trees)
        numbers = group_indices(groups, width)

        def score_block(first: int, in_bag: Array, task: int, worker: int) -> list[Any]:
            """List each tree with its number of out-of-bag samples and its summed increases."""
            rows, trees = blocks[task // parts], range(first, first + len(in_bag))
            cells = copy_rows(self.features, rows, np.empty((len(rows), width))).ravel()
            y, found = self.targets.values[rows, 0].astype(np.float64), []
            for tree in trees[task % parts :: parts]:
                oob = np.flatnonzero(~in_bag[tree - first].take(rows))
                if len(oob) > 1:
                    # The block's order is random, so a rotation is a random permutation.
                    sources = np.roll(oob, 1 + int(rotations[tree] * (len(oob) - 1)))
                    block = PermutedBlock(cells, oob, sources[:, None], numbers, len(groups))
                    sums = self.tree_deltas(tree, block, y[oob])
                    found.append((tree, len(oob), sums))
            advance(len(trees) / (parts * len(blocks)))
            return found

        def collect(found: list[Any]) -> None:
            for tree, count, sums in found:
                counts[tree] += count
                increases[tree] += sums

        for first, in_bag in batches_of_bags(self.model, self.n_rows, self.n_jobs):
            run_tasks(partial(score_block, first, in_bag), len(blocks) * parts, threads, collect)
        counts[counts == 0] = np.nan
        return increases.T / counts * brier_scale(self.model.outputs.slots[0])

    def tree_deltas(self, tree: int, block: PermutedBlock, y: Array) -> Array:
        """Sum one tree's changes in squared error, by group."""
        deltas = ErrorDeltas(np.zeros(block.n_groups), y, self.model.outputs.classes is not None)
        routes = self.model.routes._replace(roots=self.model.trees.roots[tree : tree + 1])
        accumulate_permutations(routes, block, deltas)
        return deltas.sums

    def score_decreases(
        self, score: SubsetScorer, groups: list[list[int]], random: Any, advance: Advance
    ) -> Array:
        """Like `error_increases` for any score, which needs all of a tree's predictions."""
        features, n_jobs = self.features, self.n_jobs
        decreases = np.full((len(groups), len(self.model.trees)), np.nan)
        for number, bag in enumerate(bags_of(self.model, self.n_rows)):
            rows = np.flatnonzero((bag.draw() == 0) & self.is_scored)
            if len(rows) > 1:
                tree, sources = self.model.member(number), random.permutation(rows)[:, None]
                baseline = score(predict_values(tree, features.take(rows), n_jobs), rows)
                scores = permuted_scores(tree, features, rows, sources, groups, score, n_jobs)
                decreases[:, number] = baseline - np.ravel(list(scores))
            advance(1)
        return decreases
