"""Build whole trees and forests from encoded data, on any number of threads."""

from collections.abc import Callable, Sequence

import numpy as np

from clearwood.data.encoding.codes import DenseCodes, Encoded, SparseCodes
from clearwood.data.targets import Targets
from clearwood.growing.best_first import grow_best_first
from clearwood.growing.finalize.category_sets import set_levels
from clearwood.growing.finalize.leaves import with_leaves
from clearwood.growing.finalize.monotonic import constrain
from clearwood.growing.finalize.preorder import to_preorder
from clearwood.growing.grower import STACK_HEIGHT, grow_depth_first
from clearwood.growing.grower_factory import GrowerFactory
from clearwood.growing.params import TreeParams
from clearwood.growing.pruning.cost_complexity import prune
from clearwood.growing.tree_state import (
    NODE_RECORD,
    Node,
    TreeBatch,
    TreeState,
    as_batch,
    make_batch,
    root_of,
    root_with,
    rows_of,
    tree_in,
)
from clearwood.model.model import Impurity
from clearwood.model.statistics import node_statistics, with_statistics
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks

# Above this many samples times features, or samples, a tree must be interruptible by Ctrl-C.
INTERRUPTIBLE_CELLS, INTERRUPTIBLE_ROWS = 500_000, 20_000
# Below this many samples times features, a second thread costs more than it saves.
QUICK_CELLS = 50_000
# Small trees are grown in batches of up to this many samples.
ROWS_PER_BATCH = 1 << 15
# A single tree is divided into about this many subtrees, whatever the number of threads.
SUBTREES = 48
# A degenerate tree, which splits off a few samples per level, is not divided any deeper.
MAX_TOP_DEPTH = 16

NO_LEVELS = np.empty(0, np.int32)


class TreeBuilder(GrowerFactory):
    """Builds trees from one encoded training set with one set of parameters."""

    def __init__(
        self,
        encoded: Encoded,
        targets: Targets,
        params: TreeParams,
        threads: int,
        integer_weights: bool,
    ) -> None:
        super().__init__(encoded, targets, params, integer_weights)
        self.threads = threads
        self.labels = targets.values[: None if self.uses_integer_gini else 0, 0].astype(np.uint8)
        self.stop = np.zeros(1, np.bool_)

    def new_batch(
        self, rows: Array, sizes: Array, weights: Array, seeds: Sequence[int]
    ) -> TreeBatch:
        sparse = isinstance(self.encoded.codes, SparseCodes)
        return make_batch(rows, sizes, weights, seeds, self.labels, sparse, self.stop)

    def sample(self, weights: Array, rows: Array | None = None, seed: int = 0) -> TreeState:
        """Start a tree on a copy of some row indices, by default those of positive weight."""
        if rows is None:
            return tree_in(self.new_batch(*rows_of(weights[None]), weights[None], [seed]), 0)
        own, sizes = np.array([rows], np.uint32), np.array([len(rows)])
        return tree_in(self.new_batch(own, sizes, weights[None], [seed]), 0)

    def grow_all(self, batch: TreeBatch, roots: list[Node], worker: int) -> int:
        """Grow a whole subtree for each tree of a batch, on one thread. Return the number of
        splits.
        """
        grower, max_leaves = self.grower(worker), self.params.max_leaves
        if max_leaves is None:
            stack = np.empty(STACK_HEIGHT, NODE_RECORD)
            return grow_depth_first(grower, batch, np.array(roots, NODE_RECORD), False, stack)
        return sum(
            grow_best_first(grower, tree_in(batch, tree), root, min(max_leaves, root.end))
            for tree, root in enumerate(roots)
        )

    def grow_below(self, tree_state: TreeState, node: Node, worker: int) -> int:
        return self.grow_all(as_batch(tree_state), [node], worker)

    def split_all(self, tree_state: TreeState, nodes: list[Node]) -> list[Node]:
        """Split each node once, unless a stopping rule applies, and return the children."""

        def split_one(number: int, worker: int) -> list[Node]:
            root, stack = (
                np.array([nodes[number]], NODE_RECORD),
                np.empty(STACK_HEIGHT, NODE_RECORD),
            )
            made = grow_depth_first(self.grower(worker), as_batch(tree_state), root, True, stack)
            return [Node(*record)._replace(constants=0) for record in stack[: 2 * made].tolist()]

        children: list[Node] = []
        if nodes:
            nodes = sorted(nodes, key=lambda node: node.start - node.end)
            self.run(split_one, len(nodes), len(tree_state.rows), children.extend)
        return children

    def run(
        self,
        task: Callable[[int, int], object],
        count: int,
        rows: int,
        collect: Callable[..., object],
    ) -> None:
        """Run tasks that work on up to `rows` samples each, so that Ctrl-C can stop them."""
        cells = rows * self.split_params.max_features
        if cells < INTERRUPTIBLE_CELLS and rows < INTERRUPTIBLE_ROWS:
            run_tasks(task, count, 1 if cells * count < QUICK_CELLS else self.threads, collect)
            return
        # Compile on one sample in the main thread, which Ctrl-C can interrupt.
        trial = self.sample(np.ones(1))
        self.grow_below(trial, root_of(trial), 0)
        run_tasks(task, count, self.threads, collect, self.stop)

    def finish_all(self, batch: TreeBatch, n_splits: int, worker: int) -> Trees:
        """Convert split records to trees, then apply monotonic constraints and `ccp_alpha`."""
        layout = to_preorder(batch, n_splits, self.encoded, self.params.random_thresholds)
        levels = NO_LEVELS
        if self.has_categories and isinstance(self.encoded.codes, DenseCodes):
            levels = set_levels(self.encoded.codes, batch, layout, self.grower(worker).work)
        trees = with_leaves(layout, levels, batch, self.targets, self.params.impurity)
        if self.is_constrained or self.params.ccp_alpha:
            return Trees.of(*map(self.constrained_and_pruned, trees))
        return trees

    def finish(self, tree_state: TreeState, n_splits: int, worker: int) -> Tree:
        return self.finish_all(as_batch(tree_state), n_splits, worker).joined

    def constrained_and_pruned(self, tree: Tree) -> Tree:
        params, outputs, nodes = self.params, self.targets.outputs, tree.nodes
        statistics = node_statistics(tree, params.impurity, outputs.value_width, outputs.count)
        if self.is_constrained:
            constrain(nodes, self.split_params.directions, statistics)
        if params.ccp_alpha:
            nodes, statistics = prune(nodes, statistics, params.ccp_alpha)
        summarised = self.is_constrained or len(tree.summaries) > 0
        return with_statistics(nodes, tree.levels, statistics, bool(outputs.classes), summarised)

    def trees_per_batch(self, n_trees: int) -> int:
        """Choose batches of equal size, and the same number of them for each thread."""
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
        """Grow a tree for each seed. `draw` gives the sample weights of a slice of them."""
        size = self.trees_per_batch(len(seeds))

        def grow_batch(number: int, worker: int) -> Trees:
            numbers = slice(number * size, (number + 1) * size)
            weights = draw(numbers)
            batch = self.new_batch(*rows_of(weights), weights, seeds[numbers])
            roots = [root_with(n_rows) for n_rows in batch.sizes.tolist()]
            return self.finish_all(batch, self.grow_all(batch, roots, worker), worker)

        self.run(grow_batch, -(-len(seeds) // size), size * self.encoded.n_rows, collect)

    def grow_tree(self, weights: Array, seed: int, advance: Advance) -> Tree:
        """Grow one tree: its top level by level, then its subtrees in parallel.

        `advance` receives the number of samples whose leaves are final.
        """
        tree_state = self.sample(weights, seed=seed)
        rows = tree_state.rows
        large = max(len(rows) // SUBTREES, QUICK_CELLS // self.split_params.max_features)
        level, subtrees, n_splits = [root_of(tree_state)], [], 0
        for _ in range(MAX_TOP_DEPTH if self.params.max_leaves is None else 0):
            subtrees += [node for node in level if node.end - node.start <= large]
            level = self.split_all(
                tree_state, [node for node in level if node.end - node.start > large]
            )
            n_splits += len(level) // 2
        subtrees = sorted(subtrees + level, key=lambda node: node.start - node.end)
        advance(len(rows) - sum(node.end - node.start for node in subtrees))

        def grow_subtree(number: int, worker: int) -> int:
            made = self.grow_below(tree_state, subtrees[number], worker)
            advance(subtrees[number].end - subtrees[number].start)
            return made

        counts = [n_splits]
        self.run(grow_subtree, len(subtrees), len(rows), counts.append)
        return self.finish(tree_state, sum(counts), 0)
