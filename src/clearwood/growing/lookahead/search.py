"""Choose each split by the cost of the subtree below it, not by its own gain.

A node's candidates are the best threshold and the quartiles of its best few features. Near the
leaves, every combination of candidates is tried, as in DPDT (Kohler et al. 2025). Higher up, a
candidate is scored by the greedy subtrees below it. The greedy split is always a candidate, so the
training cost never exceeds the greedy tree's.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from clearwood.growing.builder import TreeBuilder
from clearwood.growing.criteria.misclassification import GINI_SHARE, Misclassification
from clearwood.growing.grower import Grower
from clearwood.growing.lookahead.candidates import (
    Candidate,
    apply_candidate,
    best_of_each_feature,
    best_split_of,
    candidate_of,
    quartile_cuts,
)
from clearwood.growing.split.context import TIE
from clearwood.growing.tree_state import Node, TreeState, root_of
from clearwood.model.model import Impurity
from clearwood.model.nodes import is_leaf
from clearwood.model.statistics import node_statistics
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks

N_CANDIDATE_FEATURES = 8

# Each level searched in full multiplies the work by about 64. A deep tree has many such
# subtrees, and gains less from each.
EXHAUSTIVE_DEPTH = 3
EXHAUSTIVE_DEPTH_IF_DEEP = 2
DEEP = 5

# Below this many samples times features, the work is mostly Python's and holds the GIL.
SHARED_CELLS = 10_000


class Subtree(NamedTuple):
    """A subtree and its cost. A child of None is not yet chosen."""

    cost: float
    candidate: Candidate | None = None
    left: "Subtree | None" = None
    right: "Subtree | None" = None


NO_SUBTREE = Subtree(0.0)


class Lookahead:
    """Grows one tree. Its cost is the misclassification error, or for regression the impurity."""

    def __init__(self, builder: TreeBuilder) -> None:
        self.builder, self.split_params = builder, builder.split_params
        outputs = builder.targets.outputs
        self.counts_errors = outputs.classes is not None and outputs.count == 1
        self.full_levels = (
            EXHAUSTIVE_DEPTH if self.split_params.max_depth < DEEP else EXHAUSTIVE_DEPTH_IF_DEEP
        )
        self.cost_growers: dict[int, Grower] = {}

    def cost_grower(self, worker: int) -> Grower:
        """Return a grower whose criterion is the cost."""
        if worker not in self.cost_growers:
            cost_grower = self.builder.grower(worker)
            if self.counts_errors:
                errors = self.builder.criteria.with_sums(Misclassification)
                cost_grower = cost_grower._replace(
                    splitter=self.builder.general_splitter(), criterion=errors
                )
            self.cost_growers[worker] = cost_grower
        return self.cost_growers[worker]

    def candidates(self, tree_state: TreeState, node: Node, worker: int) -> list[Candidate]:
        grower = self.builder.grower(worker)
        greedy = best_split_of(grower, tree_state, node)[1]
        if greedy.feature < 0:
            return []
        found = [candidate_of(grower, greedy)]
        others = best_of_each_feature(grower, tree_state, node)
        found += [one for one in others if one.split.feature != greedy.feature][
            : N_CANDIDATE_FEATURES - 1
        ]
        thresholds = [one.split for one in found if one.sides is None]
        return found + [
            cut for best in thresholds for cut in quartile_cuts(grower, tree_state, node, best)
        ]

    def allows(self, tree_state: TreeState, child: Node) -> bool:
        """A quartile, unlike a searched threshold, may break the limits on a child."""
        rows = tree_state.rows[child.start : child.end]
        least = self.split_params.min_weight_fraction_leaf * tree_state.total_weight
        if len(rows) < self.split_params.min_rows or (
            least and tree_state.weights[rows].sum() < least
        ):
            return False
        poisson = self.builder.params.impurity == Impurity.POISSON
        return not poisson or bool(self.builder.targets.values[rows].any(axis=0).all())

    def subtree_below(
        self, tree_state: TreeState, node: Node, candidate: Candidate, max_cost: float, worker: int
    ) -> Subtree:
        """Choose the subtree below one candidate, and stop once its cost must exceed `max_cost`."""
        outcome = apply_candidate(self.builder.grower(worker), tree_state, node, candidate)
        if not (self.allows(tree_state, outcome.left) and self.allows(tree_state, outcome.right)):
            return Subtree(np.inf)
        if self.split_params.max_depth - node.depth > self.full_levels:
            children = outcome.left, outcome.right
            return Subtree(
                sum(self.cost_of(self.greedy(tree_state, c, worker)) for c in children), candidate
            )
        left = self.best_subtree(tree_state, outcome.left, worker)
        if left.cost > max_cost:
            return Subtree(np.inf)
        right = self.best_subtree(tree_state, outcome.right, worker)
        return Subtree(left.cost + right.cost, candidate, left, right)

    def best_subtree(self, tree_state: TreeState, node: Node, worker: int) -> Subtree:
        """Search on one thread, partitioning the node's samples in place."""
        if self.split_params.max_depth - node.depth == 1:
            cost, split = best_split_of(self.cost_grower(worker), tree_state, node)
            if split.feature < 0:
                return Subtree(cost)
            return Subtree(
                max(cost - split.gain, 0),
                candidate_of(self.cost_grower(worker), split),
                NO_SUBTREE,
                NO_SUBTREE,
            )
        best = Subtree(np.inf)
        for candidate in self.candidates(tree_state, node, worker):
            best = cheaper(best, self.subtree_below(tree_state, node, candidate, best.cost, worker))
            if best.cost == 0 or tree_state.stop[0]:
                break
        return (
            best
            if best.candidate
            else Subtree(best_split_of(self.cost_grower(worker), tree_state, node)[0])
        )

    def best_subtree_in_parallel(self, tree_state: TreeState, node: Node) -> Subtree:
        """Search with a thread for each candidate, on a copy of the node's samples."""
        cells = (node.end - node.start) * self.split_params.max_features
        if self.split_params.max_depth - node.depth == 1 or cells < SHARED_CELLS:
            return self.best_subtree(tree_state, node, 0)
        candidates = self.candidates(tree_state, node, 0)

        def try_one(number: int, worker: int) -> Subtree:
            return self.subtree_below(
                *self.copy_of_node(tree_state, node), candidates[number], np.inf, worker
            )

        subtrees: list[Subtree] = []
        run_tasks(try_one, len(candidates), self.builder.threads, subtrees.append)
        return reduce(cheaper, subtrees, Subtree(np.inf))

    def copy_of_node(self, tree_state: TreeState, node: Node) -> tuple[TreeState, Node]:
        copy = self.builder.sample(tree_state.weights, tree_state.rows[node.start : node.end])
        return copy, root_of(copy)._replace(depth=node.depth)

    def greedy(self, tree_state: TreeState, node: Node, worker: int) -> Tree:
        copy, root = self.copy_of_node(tree_state, node)
        return self.builder.finish(copy, self.builder.grow_below(copy, root, worker), worker)

    def cost_of(self, tree: Tree) -> float:
        outputs = self.builder.targets.outputs
        found = node_statistics(
            tree, self.builder.params.impurity, outputs.value_width, outputs.count
        )
        costs = found.impurities
        if self.counts_errors:
            costs = 1 - found.values.max(axis=1) + GINI_SHARE * costs
        return float(costs[is_leaf(tree.nodes)] @ tree.leaf_weights)

    def grow_tree(self, weights: Array, advance: Advance) -> Tree:
        tree_state = self.builder.sample(weights)
        greedy = self.greedy(tree_state, root_of(tree_state), 0)
        pending: list[tuple[Node, Subtree | None]] = [(root_of(tree_state), None)]
        n_splits = 0
        while pending:
            node, subtree = pending.pop()
            subtree = subtree or self.best_subtree_in_parallel(tree_state, node)
            if subtree.candidate is None:
                advance(node.end - node.start)
                continue
            outcome = apply_candidate(self.builder.grower(0), tree_state, node, subtree.candidate)
            tree_state.links[node.link] = outcome.number
            n_splits += 1
            pending += [(outcome.right, subtree.right), (outcome.left, subtree.left)]
        tree = self.builder.finish(tree_state, n_splits, 0)
        # Pruning, or the penalty on many levels, can undo the search's advantage.
        return greedy if self.cost_of(greedy) < (1 - TIE) * self.cost_of(tree) else tree


def cheaper(best: Subtree, candidate: Subtree) -> Subtree:
    """Earlier candidates have greater gains, and win a tie."""
    return candidate if candidate.cost < (1 - TIE) * best.cost else best
