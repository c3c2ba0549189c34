"""Growing whole trees and forests from an encoded table, on any number of threads."""

from collections.abc import Callable, Sequence

import numpy as np

from clearwood.data.encoding.codes import DenseCodes, Encoded, SparseCodes
from clearwood.data.targets import Targets
from clearwood.growing.best_first import grow_best_first
from clearwood.growing.finalize.leaves import with_leaves
from clearwood.growing.finalize.level_sets import set_levels
from clearwood.growing.finalize.monotonic import constrain
from clearwood.growing.finalize.preorder import lay_out
from clearwood.growing.grower import STACK_HEIGHT, grow_depth_first
from clearwood.growing.params import GrowerFactory, TreeParams
from clearwood.growing.pruning.cost_complexity import prune
from clearwood.growing.sample import (
    WAITING,
    Node,
    Sample,
    Samples,
    alone,
    make_samples,
    root_of,
    root_with,
    rows_of,
    sample_of,
)
from clearwood.model.model import Impurity
from clearwood.model.statistics import node_statistics, with_statistics
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks

# A tree on more cells or rows than this may take long enough that Ctrl-C must stop it midway.
INTERRUPTIBLE_CELLS, INTERRUPTIBLE_ROWS = 500_000, 20_000
# Work on fewer cells than this ends before a second thread could help.
QUICK_CELLS = 50_000
# Small trees are grown in batches of up to this many rows.
ROWS_PER_BATCH = 1 << 15
# A lone tree is cut into about this many subtrees, however many threads there are.
SUBTREES = 48
# A tree that sheds a few rows a level is not worth cutting any deeper.
MAX_SHARED_LEVELS = 16

NO_LEVELS = np.empty(0, np.int32)


class TreeBuilder(GrowerFactory):
    """Grows trees from one table by one recipe."""

    def __init__(
        self, encoded: Encoded, targets: Targets, params: TreeParams, threads: int, votes: bool
    ) -> None:
        super().__init__(encoded, targets, params, votes)
        self.threads = threads
        self.labels = targets.values[: None if self.counts else 0, 0].astype(np.uint8)
        self.stop = np.zeros(1, np.bool_)

    def samples(self, rows: Array, sizes: Array, weights: Array, seeds: Sequence[int]) -> Samples:
        sparse = isinstance(self.encoded.codes, SparseCodes)
        return make_samples(rows, sizes, weights, seeds, self.labels, sparse, self.stop)

    def sample(self, weights: Array, rows: Array | None = None, seed: int = 0) -> Sample:
        """Start a tree on a copy of some rows, or else on all that have weight."""
        if rows is None:
            return sample_of(self.samples(*rows_of(weights[None]), weights[None], [seed]), 0)
        own, sizes = np.array([rows], np.uint32), np.array([len(rows)])
        return sample_of(self.samples(own, sizes, weights[None], [seed]), 0)

    def grow_all(self, samples: Samples, roots: list[Node], worker: int) -> int:
        """Grow all of a subtree in each sample on one thread, and count their splits."""
        grower, max_leaves = self.grower(worker), self.params.max_leaves
        if max_leaves is None:
            stack = np.empty(STACK_HEIGHT, WAITING)
            return grow_depth_first(grower, samples, np.array(roots, WAITING), False, stack)
        return sum(
            grow_best_first(grower, sample_of(samples, tree), root, min(max_leaves, root.end))
            for tree, root in enumerate(roots)
        )

    def grow_below(self, sample: Sample, node: Node, worker: int) -> int:
        return self.grow_all(alone(sample), [node], worker)

    def split_all(self, sample: Sample, nodes: list[Node]) -> list[Node]:
        """Split each node once, where the rules allow, and return the children."""

        def split_one(number: int, worker: int) -> list[Node]:
            root, stack = np.array([nodes[number]], WAITING), np.empty(STACK_HEIGHT, WAITING)
            made = grow_depth_first(self.grower(worker), alone(sample), root, True, stack)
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
        cells = rows * self.split_params.max_features
        if cells < INTERRUPTIBLE_CELLS and rows < INTERRUPTIBLE_ROWS:
            run_tasks(task, count, 1 if cells * count < QUICK_CELLS else self.threads, collect)
            return
        # Compiling happens here, on one row, where Ctrl-C can reach it.
        trial = self.sample(np.ones(1))
        self.grow_below(trial, root_of(trial), 0)
        run_tasks(task, count, self.threads, collect, self.stop)

    def finish_all(self, samples: Samples, n_splits: int, worker: int) -> Trees:
        """Turn the grower's records into trees, constrained and pruned as the recipe says."""
        layout = lay_out(samples, n_splits, self.encoded, self.params.random_cuts)
        levels = NO_LEVELS
        if self.has_categories and isinstance(self.encoded.codes, DenseCodes):
            levels = set_levels(self.encoded.codes, samples, layout, self.grower(worker).work)
        trees = with_leaves(layout, levels, samples, self.targets, self.params.impurity)
        if self.is_constrained or self.params.penalty:
            return Trees.of(*map(self.trimmed, trees))
        return trees

    def finish(self, sample: Sample, n_splits: int, worker: int) -> Tree:
        return self.finish_all(alone(sample), n_splits, worker).joined

    def trimmed(self, tree: Tree) -> Tree:
        params, outputs, nodes = self.params, self.targets.outputs, tree.nodes
        statistics = node_statistics(tree, params.impurity, outputs.value_width, outputs.count)
        if self.is_constrained:
            constrain(nodes, self.split_params.directions, statistics)
        if params.penalty:
            nodes, statistics = prune(nodes, statistics, params.penalty)
        summarised = self.is_constrained or len(tree.summaries) > 0
        return with_statistics(nodes, tree.levels, statistics, bool(outputs.classes), summarised)

    def trees_a_batch(self, n_trees: int) -> int:
        """Make the batches even, and as many for one thread as for another."""
        if self.params.impurity == Impurity.ABSOLUTE_ERROR:
            return 1
        rounds = -(-n_trees * self.encoded.n_rows // (ROWS_PER_BATCH * self.threads))
        is_quick = n_trees * self.encoded.n_rows * self.split_params.max_features < QUICK_CELLS
        return -(-n_trees // (1 if is_quick else rounds * self.threads))

    def grow_forest(
        self,
        seeds: Sequence[int],
        draw: Callable[[slice], Array],
        collect: Callable[[Trees], object],
    ) -> None:
        """Grow a tree for each seed. `draw` gives the rows' weights for a run of those trees."""
        size = self.trees_a_batch(len(seeds))

        def grow_batch(number: int, worker: int) -> Trees:
            numbers = slice(number * size, (number + 1) * size)
            weights = draw(numbers)
            samples = self.samples(*rows_of(weights), weights, seeds[numbers])
            roots = [root_with(n_rows) for n_rows in samples.sizes.tolist()]
            return self.finish_all(samples, self.grow_all(samples, roots, worker), worker)

        self.run(grow_batch, -(-len(seeds) // size), size * self.encoded.n_rows, collect)

    def grow_tree(self, weights: Array, seed: int, advance: Advance) -> Tree:
        """Grow one tree: its top a level at a time, then its subtrees side by side.

        `advance` is told of the rows whose leaves are final.
        """
        sample = self.sample(weights, seed=seed)
        rows = sample.rows
        large = max(len(rows) // SUBTREES, QUICK_CELLS // self.split_params.max_features)
        level, subtrees, n_splits = [root_of(sample)], [], 0
        for _ in range(MAX_SHARED_LEVELS if self.params.max_leaves is None else 0):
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
