"""A forest together with its training table, for scoring each tree on the rows that it left out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clearwood.data.features import copy_rows
from clearwood.estimators.base import model_of
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.weights import with_class_weights
from clearwood.explain.importance.kernel import MAX_BLOCK_ROWS, Mixture, Rises, tally_detours
from clearwood.explain.importance.permuted_scores import group_of_each, scores_by_detours
from clearwood.explain.scorer import Scorer, brier_scale, check_one_score, needs_only_predictions
from clearwood.explain.training_view import training_again
from clearwood.model.prediction.predict import bags_of, batches_of_bags, predict_values
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks, thread_count

# Columns are shuffled within random blocks of rows, of about this many cells.
BLOCK_CELLS = 1 << 19
MIN_BLOCK_ROWS = 256


class OutOfBag:
    """Checks that the table is the forest's own, and that the score can be had out of bag."""

    def __init__(self, forest: Any, X: Any, y: Any, scoring: Any) -> None:
        self.forest, self.model, self.y = forest, model_of(forest), y
        if not isinstance(forest, Forest):
            raise TypeError("A single tree has no out-of-bag rows. Use held-out rows, or a forest.")
        check_one_score(scoring)
        if scoring is not None and not needs_only_predictions(forest, scoring):
            raise TypeError(
                "Out of bag, scoring must be the name of a score, "
                "or made by sklearn.metrics.make_scorer."
            )
        _, self.features, self.targets, _ = training_again(forest, X, y)
        self.n_rows = self.features.shape[0]
        sampler = bags_of(self.model, self.n_rows)[0].sampler
        self.counted = np.ones(self.n_rows, np.bool_)
        """As for `oob_score_`, rows with a `sample_weight` of zero are not scored."""
        if sampler is not None and len(sampler.cumulative):
            self.counted = sampler.by_row(np.diff(sampler.cumulative, prepend=0) > 0)
            # Rows of a class with no weight could not be drawn either, but they do count.
            factors = with_class_weights(forest.class_weight, self.targets, None, None)
            if factors is not None:
                self.counted |= factors == 0

    def scorer(self, scoring: Any) -> Callable[[Array, Array], float]:
        """Make a function of predicted slots and their rows, which is NaN where undefined."""
        scorer = Scorer(self.forest, scoring, self.y, self.n_rows)
        scorer.check_suits_target()
        return scorer.if_defined

    def rises_in_error(self, groups: list[list[int]], random: Any, advance: Advance) -> Array:
        """Give the rise in squared error by group and tree; NaN for a tree with too few rows."""
        n_trees, width = len(self.model.trees), self.features.shape[1]
        size = min(max(BLOCK_CELLS // width, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)
        shuffled = random.permutation(np.flatnonzero(self.counted))
        blocks = np.array_split(shuffled, -(-len(shuffled) // size))
        turns, threads = random.random_sample(n_trees), thread_count(self.forest.n_jobs)
        # With too few blocks to keep the threads busy, each block's trees are shared out too.
        parts = threads if len(blocks) < 4 * threads else 1
        rises, counts = np.zeros((n_trees, len(groups))), np.zeros(n_trees)
        numbers = group_of_each(groups, width)

        def score_block(first: int, in_bag: Array, task: int, worker: int) -> list[Any]:
            """List each tree with its number of out-of-bag rows and its sums of rises."""
            rows, trees = blocks[task // parts], range(first, first + len(in_bag))
            cells = copy_rows(self.features, rows, np.empty((len(rows), width))).ravel()
            truth, found = self.targets.values[rows, 0].astype(np.float64), []
            for tree in trees[task % parts :: parts]:
                left_out = np.flatnonzero(~in_bag[tree - first].take(rows))
                if len(left_out) > 1:
                    # The block's order is random, so turning it round is a shuffle.
                    donors = np.roll(left_out, 1 + int(turns[tree] * (len(left_out) - 1)))
                    mixture = Mixture(cells, left_out, donors[:, None], numbers, len(groups))
                    found.append((tree, len(left_out), self.rises(tree, mixture, truth[left_out])))
            advance(len(trees) / (parts * len(blocks)))
            return found

        def collect(found: list[Any]) -> None:
            for tree, count, sums in found:
                counts[tree] += count
                rises[tree] += sums

        for first, in_bag in batches_of_bags(self.model, self.n_rows, self.forest.n_jobs):
            run_tasks(partial(score_block, first, in_bag), len(blocks) * parts, threads, collect)
        counts[counts == 0] = np.nan
        return rises.T / counts * brier_scale(self.model.outputs.slots[0])

    def rises(self, tree: int, mixture: Mixture, truth: Array) -> Array:
        """Sum one tree's rises in squared error, by group."""
        tally = Rises(np.zeros(mixture.n_groups), truth, self.model.outputs.classes is not None)
        routes = self.model.routes._replace(roots=self.model.trees.roots[tree : tree + 1])
        tally_detours(routes, mixture, tally)
        return tally.sums

    def falls_in_score(
        self, scoring: Any, groups: list[list[int]], random: Any, advance: Advance
    ) -> Array:
        """Do as `rises_in_error` for any score, which needs all of a tree's predictions."""
        score, n_jobs = self.scorer(scoring), self.forest.n_jobs
        falls = np.full((len(groups), len(self.model.trees)), np.nan)
        for number, bag in enumerate(bags_of(self.model, self.n_rows)):
            rows = np.flatnonzero((bag.draw() == 0) & self.counted)
            if len(rows) > 1:
                tree, donors = self.model.member(number), random.permutation(rows)[:, None]
                plain = score(predict_values(tree, self.features.take(rows), n_jobs), rows)
                scores = scores_by_detours(tree, self.features, rows, donors, groups, score, n_jobs)
                falls[:, number] = plain - np.ravel(list(scores))
            advance(1)
        return falls
