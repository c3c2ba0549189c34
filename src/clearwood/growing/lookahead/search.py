"""Choosing each split by the subtree that it leads to, not by its own gain.

A node's candidates are the best threshold and the quartiles of its best few columns.
Near the leaves, every combination of candidates is tried, as in DPDT (Kohler et al. 2025).
Higher up, a candidate is judged by the greedy subtrees below it. The greedy split is
always a candidate, so the tree is never worse than the greedy one on its training rows.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from clearwood.growing.builder import TreeBuilder
from clearwood.growing.criteria.misclassification import GINI_SHARE, Errors
from clearwood.growing.grower import Grower
from clearwood.growing.lookahead.candidates import (
    Candidate,
    best_of_each_column,
    candidate_of,
    examine,
    make_candidate,
    quartile_cuts,
)
from clearwood.growing.sample import Node, Sample, root_of
from clearwood.growing.split.context import TIE
from clearwood.growing.split.presort import UNSORTED
from clearwood.model.model import Impurity
from clearwood.model.statistics import node_statistics
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance
from clearwood.runtime.threads import run_tasks

BEST_COLUMNS = 8

# Each level searched in full multiplies the work by about 64. A deep tree has many such
# subtrees, and gains less from each.
FULL_LEVELS = 3
FULL_LEVELS_IF_DEEP = 2
DEEP = 5

# On fewer cells the work is mostly Python's, which threads cannot share.
SHARED_CELLS = 10_000


class Plan(NamedTuple):
    """A subtree and its cost. A child of None is still to be planned."""

    cost: float
    candidate: Candidate | None = None
    left: "Plan | None" = None
    right: "Plan | None" = None


LEAF = Plan(0.0)


class Lookahead:
    """Grows one tree. Its cost is its errors for classes, and otherwise its impurity."""

    def __init__(self, builder: TreeBuilder) -> None:
        self.builder, self.split_params = builder, builder.split_params
        outputs = builder.targets.outputs
        self.counts_errors = outputs.classes is not None and outputs.count == 1
        self.full_levels = (
            FULL_LEVELS if self.split_params.max_depth < DEEP else FULL_LEVELS_IF_DEEP
        )
        self.judges: dict[int, Grower] = {}

    def judge(self, worker: int) -> Grower:
        """Give a grower whose impurity is the cost."""
        if worker not in self.judges:
            judge = self.builder.grower(worker)
            if self.counts_errors:
                errors = self.builder.criteria.with_slots(Errors)
                judge = judge._replace(
                    splitter=self.builder.general_splitter(), criterion=errors, lists=UNSORTED
                )
            self.judges[worker] = judge
        return self.judges[worker]

    def candidates(self, sample: Sample, node: Node, worker: int) -> list[Candidate]:
        grower = self.builder.grower(worker)
        greedy = examine(grower, sample, node)[1]
        if greedy.column < 0:
            return []
        found = [candidate_of(grower, greedy)]
        others = best_of_each_column(grower, sample, node)
        found += [one for one in others if one.split.column != greedy.column][: BEST_COLUMNS - 1]
        thresholds = [one.split for one in found if one.sides is None]
        return found + [
            cut for best in thresholds for cut in quartile_cuts(grower, sample, node, best)
        ]

    def allows(self, sample: Sample, child: Node) -> bool:
        """A quartile, unlike a searched threshold, may break the limits on a child."""
        rows = sample.rows[child.start : child.end]
        least = self.split_params.min_weight_share * sample.total_weight
        if len(rows) < self.split_params.min_rows or (least and sample.weights[rows].sum() < least):
            return False
        poisson = self.builder.params.impurity == Impurity.POISSON
        return not poisson or bool(self.builder.targets.values[rows].any(axis=0).all())

    def trying(
        self, sample: Sample, node: Node, candidate: Candidate, bar: float, worker: int
    ) -> Plan:
        """Plan the subtree below one candidate, giving up once it must cost over `bar`."""
        outcome = make_candidate(self.builder.grower(worker), sample, node, candidate)
        if not (self.allows(sample, outcome.left) and self.allows(sample, outcome.right)):
            return Plan(np.inf)
        if self.split_params.max_depth - node.depth > self.full_levels:
            children = outcome.left, outcome.right
            return Plan(
                sum(self.cost_of(self.greedy(sample, c, worker)) for c in children), candidate
            )
        left = self.best_plan(sample, outcome.left, worker)
        if left.cost > bar:
            return Plan(np.inf)
        right = self.best_plan(sample, outcome.right, worker)
        return Plan(left.cost + right.cost, candidate, left, right)

    def best_plan(self, sample: Sample, node: Node, worker: int) -> Plan:
        """Search on one thread, moving the node's rows about."""
        if self.split_params.max_depth - node.depth == 1:
            cost, split = examine(self.judge(worker), sample, node)
            if split.column < 0:
                return Plan(cost)
            return Plan(
                max(cost - split.gain, 0), candidate_of(self.judge(worker), split), LEAF, LEAF
            )
        best = Plan(np.inf)
        for candidate in self.candidates(sample, node, worker):
            best = cheaper(best, self.trying(sample, node, candidate, best.cost, worker))
            if best.cost == 0 or sample.stop[0]:
                break
        return best if best.candidate else Plan(examine(self.judge(worker), sample, node)[0])

    def shared_plan(self, sample: Sample, node: Node) -> Plan:
        """Search with a thread for each candidate, on a copy of the node's rows."""
        cells = (node.end - node.start) * self.split_params.max_features
        if self.split_params.max_depth - node.depth == 1 or cells < SHARED_CELLS:
            return self.best_plan(sample, node, 0)
        candidates = self.candidates(sample, node, 0)

        def try_one(number: int, worker: int) -> Plan:
            return self.trying(*self.apart(sample, node), candidates[number], np.inf, worker)

        plans: list[Plan] = []
        run_tasks(try_one, len(candidates), self.builder.threads, plans.append)
        return reduce(cheaper, plans, Plan(np.inf))

    def apart(self, sample: Sample, node: Node) -> tuple[Sample, Node]:
        copy = self.builder.sample(sample.weights, sample.rows[node.start : node.end])
        return copy, root_of(copy)._replace(depth=node.depth)

    def greedy(self, sample: Sample, node: Node, worker: int) -> Tree:
        copy, root = self.apart(sample, node)
        return self.builder.finish(copy, self.builder.grow_below(copy, root, worker), worker)

    def cost_of(self, tree: Tree) -> float:
        outputs = self.builder.targets.outputs
        found = node_statistics(
            tree, self.builder.params.impurity, outputs.value_width, outputs.count
        )
        costs = found.impurities
        if self.counts_errors:
            costs = 1 - found.values.max(axis=1) + GINI_SHARE * costs
        return float(costs[tree.nodes["code"] < 0] @ tree.leaf_weights)

    def grow_tree(self, weights: Array, advance: Advance) -> Tree:
        sample = self.builder.sample(weights)
        greedy = self.greedy(sample, root_of(sample), 0)
        pending: list[tuple[Node, Plan | None]] = [(root_of(sample), None)]
        n_splits = 0
        while pending:
            node, plan = pending.pop()
            plan = plan or self.shared_plan(sample, node)
            if plan.candidate is None:
                advance(node.end - node.start)
                continue
            outcome = make_candidate(self.builder.grower(0), sample, node, plan.candidate)
            sample.links[node.link] = outcome.number
            n_splits += 1
            pending += [(outcome.right, plan.right), (outcome.left, plan.left)]
        tree = self.builder.finish(sample, n_splits, 0)
        # Pruning, or the penalty on many levels, can undo the search's advantage.
        return greedy if self.cost_of(greedy) < (1 - TIE) * self.cost_of(tree) else tree


def cheaper(best: Plan, rival: Plan) -> Plan:
    """Earlier candidates have greater gains, and keep a tie."""
    return rival if rival.cost < (1 - TIE) * best.cost else best
