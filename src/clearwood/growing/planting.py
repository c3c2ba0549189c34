"""Growing whole trees and forests from an encoded table, on any number of threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clearwood.growing.best_first import grow_best_first
from clearwood.growing.criteria.choosing import CriterionMaker
from clearwood.growing.dense import BestNumbersSplitter, BestSplitter, RandomSplitter
from clearwood.growing.grower import STACK_HEIGHT, Grower, grow_depth_first
from clearwood.growing.layout import lay_out, set_levels
from clearwood.growing.leaves import with_leaves
from clearwood.growing.monotonic import constrain
from clearwood.growing.presorting import UNSORTED, Presorting, sorted_lists
from clearwood.growing.pruning import prune
from clearwood.growing.sample import WAITING, Node, Sample, make_sample, root_of
from clearwood.growing.search import Rules, make_workspace
from clearwood.growing.sparse import BestSparseSplitter, RandomSparseSplitter
from clearwood.growing.splitter import Splitter, make_columns
from clearwood.model.model import Impurity
from clearwood.model.statistics import node_statistics, with_statistics
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks
from clearwood.schema.codes import DenseCodes, Encoded, SparseCodes
from clearwood.schema.targets import Targets

# A tree on more cells or rows than this may take long enough that Ctrl-C must stop it midway.
INTERRUPTIBLE_CELLS, INTERRUPTIBLE_ROWS = 500_000, 20_000
# Work on fewer cells than this ends before a second thread could help.
QUICK_CELLS = 20_000
# Trees on fewer cells than this are mostly Python, where threads only wait for one another.
FEWEST_SHARED_CELLS = 1500
# A lone tree is cut into about this many subtrees, however many threads there are.
SUBTREES = 48
# A tree that sheds a few rows a level is not worth cutting any deeper.
MOST_SHARED_LEVELS = 16

NO_LEVELS = np.empty(0, np.int32)


@dataclass(frozen=True)
class Recipe:
    """How to grow a tree."""

    impurity: Impurity
    rules: Rules
    """With `min_gain_per_weight` in the units of the reported impurity."""
    random_cuts: bool = False
    max_leaves: int | None = None
    penalty: float = 0.0
    """For each leaf, in cost-complexity pruning."""


class Nursery:
    """Grows trees from one table by one recipe."""

    def __init__(self, encoded: Encoded, targets: Targets, recipe: Recipe, threads: int) -> None:
        self.encoded, self.targets, self.recipe, self.threads = encoded, targets, recipe, threads
        self.criteria = CriterionMaker(targets, recipe.impurity, encoded.codes.columns)
        least_gain = recipe.rules.min_gain_per_weight / self.criteria.unit
        self.rules = recipe.rules._replace(min_gain_per_weight=least_gain)
        self.columns = encoded.codes.columns
        self.has_categories = bool(self.columns["is_category"].any())
        self.is_constrained = bool(self.rules.directions.any())
        self.stop = np.zeros(1, np.bool_)
        self.growers: dict[int, Grower] = {}

    def stop_at_impurity(self, total: float) -> None:
        """Before growing: make leaves of nodes whose weight times impurity is at most this."""
        self.rules = self.rules._replace(least_impurity=total / self.criteria.unit)

    def splitter(self) -> Splitter:
        codes, values, random = self.encoded.codes, self.encoded.tops, self.recipe.random_cuts
        if isinstance(codes, SparseCodes):
            return (RandomSparseSplitter if random else BestSparseSplitter)(codes, values)
        if random:
            return RandomSplitter(codes, values)
        return (BestSplitter if self.has_categories else BestNumbersSplitter)(codes, values)

    def lists(self) -> Presorting:
        recipe, is_dense = self.recipe, isinstance(self.encoded.codes, DenseCodes)
        if not self.criteria.is_scalar or not is_dense or recipe.random_cuts:
            return UNSORTED
        depth_first = recipe.max_leaves is None
        return sorted_lists(self.columns, self.rules, self.encoded.n_rows, depth_first)

    def grower(self, worker: int) -> Grower:
        if worker not in self.growers:
            n_rows, columns = self.encoded.n_rows, self.columns
            self.growers[worker] = Grower(
                self.splitter(),
                self.criteria.make(),
                self.rules,
                self.encoded.matrix is not None,
                make_columns(len(columns), self.rules.gain_ratio),
                make_workspace(n_rows, columns),
                self.lists(),
            )
        return self.growers[worker]

    def sample(self, rows: Array, weights: Array, seed: int) -> Sample:
        sparse = isinstance(self.encoded.codes, SparseCodes)
        return make_sample(rows, weights, seed, sparse, self.stop)

    def grow_below(self, sample: Sample, node: Node, worker: int) -> int:
        """Grow all of a subtree on one thread, and count its splits."""
        if self.recipe.max_leaves is not None:
            max_leaves = min(self.recipe.max_leaves, len(sample.rows))
            return grow_best_first(self.grower(worker), sample, node, max_leaves)
        stack = np.empty(STACK_HEIGHT, WAITING)
        return grow_depth_first(self.grower(worker), sample, node, False, stack)

    def split_all(self, sample: Sample, nodes: list[Node]) -> list[Node]:
        """Split each node once, where the rules allow, and return the children."""

        def split_one(number: int, worker: int) -> list[Node]:
            stack = np.empty(STACK_HEIGHT, WAITING)
            made = grow_depth_first(self.grower(worker), sample, nodes[number], True, stack)
            return [Node(*record)._replace(constants=0) for record in stack[: 2 * made].tolist()]

        children: list[Node] = []
        if nodes:
            nodes = sorted(nodes, key=lambda node: node.start - node.end)
            self.run(split_one, len(nodes), len(sample.rows), children.extend)
        return children

    def run(
        self,
        task: Callable[[int, int], object],
        count: int,
        rows: int,
        collect: Callable[..., object],
    ) -> None:
        """Run tasks that work on up to `rows` rows each, so that Ctrl-C can stop them."""
        cells = rows * self.rules.max_features
        if cells < INTERRUPTIBLE_CELLS and rows < INTERRUPTIBLE_ROWS:
            is_quick = cells * count < QUICK_CELLS or cells < FEWEST_SHARED_CELLS
            run_tasks(task, count, 1 if is_quick else self.threads, collect)
            return
        # Compiling happens here, on one row, where Ctrl-C can reach it.
        trial = self.sample(np.zeros(1, np.uint32), np.ones(1), 0)
        self.grow_below(trial, root_of(trial), 0)
        run_tasks(task, count, self.threads, collect, self.stop)

    def finish(self, sample: Sample, n_splits: int, worker: int) -> Tree:
        """Turn the grower's records into a tree, constrained and pruned as the recipe says."""
        recipe, outputs = self.recipe, self.targets.outputs
        layout = lay_out(sample, n_splits, self.encoded, recipe.random_cuts)
        levels = NO_LEVELS
        if self.has_categories and isinstance(self.encoded.codes, DenseCodes):
            levels = set_levels(self.encoded.codes, sample, layout, self.grower(worker).work)
        tree = with_leaves(layout, levels, sample, self.targets, recipe.impurity)
        if not self.is_constrained and not recipe.penalty:
            return tree
        nodes = tree.nodes
        statistics = node_statistics(tree, recipe.impurity, outputs.n_slots, outputs.count)
        if self.is_constrained:
            constrain(nodes, self.rules.directions, statistics)
        if recipe.penalty:
            nodes, statistics = prune(nodes, statistics, recipe.penalty)
        summarised = self.is_constrained or len(tree.summaries) > 0
        return with_statistics(nodes, levels, statistics, outputs.classes is not None, summarised)

    def grow_forest(
        self,
        seeds: Sequence[int],
        draw: Callable[[int], tuple[Array, Array]],
        collect: Callable[[Tree], object],
    ) -> None:
        """Grow a tree for each seed, on the rows and weights that `draw` gives for its number."""

        def grow_one(number: int, worker: int) -> Tree:
            sample = self.sample(*draw(number), seeds[number])
            return self.finish(sample, self.grow_below(sample, root_of(sample), worker), worker)

        self.run(grow_one, len(seeds), self.encoded.n_rows, collect)

    def grow_tree(self, rows: Array, weights: Array, seed: int, advance: Advance) -> Tree:
        """Grow one tree: its top a level at a time, then its subtrees side by side.

        `advance` is told of the rows whose leaves are final.
        """
        sample = self.sample(rows, weights, seed)
        large = max(len(rows) // SUBTREES, QUICK_CELLS // self.rules.max_features)
        level, subtrees, n_splits = [root_of(sample)], [], 0
        for _ in range(MOST_SHARED_LEVELS if self.recipe.max_leaves is None else 0):
            subtrees += [node for node in level if node.end - node.start <= large]
            level = self.split_all(
                sample, [node for node in level if node.end - node.start > large]
            )
            n_splits += len(level) // 2
        subtrees = sorted(subtrees + level, key=lambda node: node.start - node.end)
        advance(len(rows) - sum(node.end - node.start for node in subtrees))

        def grow_subtree(number: int, worker: int) -> int:
            made = self.grow_below(sample, subtrees[number], worker)
            advance(subtrees[number].end - subtrees[number].start)
            return made

        counts = [n_splits]
        self.run(grow_subtree, len(subtrees), len(rows), counts.append)
        return self.finish(sample, sum(counts), 0)
