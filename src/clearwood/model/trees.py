"""Any number of trees, concatenated in a few arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clearwood.model.nodes import BY_LIST, NO_TERM, NODE, is_leaf
from clearwood.runtime.arrays import Array, GrowingArray
from clearwood.runtime.compiling import entry


class Tree(NamedTuple):
    """One tree, or the concatenation of many."""

    nodes: Array  # (n_nodes,) NODE, in preorder
    terms: Array  # NODE: the non-zero values of each leaf after its first
    levels: Array  # int32: the lists of the BY_LIST splits
    leaf_rows: Array  # (n_leaves,) int32: distinct training samples
    leaf_weights: Array  # (n_leaves,) float64; an internal node has the sum over its leaves
    leaf_impurities: Array
    """Empty if they follow from the class probabilities, or are in `summaries`."""
    summaries: Array
    """Each node's impurity and then its values, if those do not follow from the leaves."""


DTYPES = (NODE, NODE, np.int32, np.int32, np.float64, np.float64, np.float64)
NODES, TERMS, LEVELS, LEAF_ROWS, LEAF_WEIGHTS, LEAF_IMPURITIES, _ = range(len(DTYPES))


@entry
def relink(nodes: Array, value_shift: int, level_shift: int) -> None:
    for node in nodes:
        if is_leaf(node):
            node.link += value_shift * (node.link != NO_TERM)
        elif node.code & BY_LIST:
            node.number += level_shift


def shifted(tree: Tree, value_shift: int, level_shift: int) -> Tree:
    """Adjust the indices in a tree whose `terms` and `levels` start at another offset."""
    if not (len(tree.terms) and value_shift) and not (len(tree.levels) and level_shift):
        return tree
    nodes, terms = tree.nodes.copy(), tree.terms.copy()
    relink(nodes, value_shift, level_shift)
    relink(terms, value_shift, 0)
    return tree._replace(nodes=nodes, terms=terms)


class Trees:
    """A sequence of trees. A single tree is a forest of one."""

    def __init__(self, joined: Tree, starts: Array) -> None:
        self.joined = joined
        self.starts = starts
        """(n_trees + 1, 7): where each tree starts in each array, and then the ends."""
        self.roots = starts[:-1, 0].copy()

    @classmethod
    def of(cls, *trees: Tree) -> "Trees":
        joiner = TreesBuilder(len(trees))
        for tree in trees:
            joiner.add(tree)
        return joiner.finish()

    @classmethod
    def single(cls, tree: Tree) -> "Trees":
        """Wrap one tree without copying it."""
        return cls(tree, np.array([[0] * len(tree), [len(array) for array in tree]]))

    def __len__(self) -> int:
        return len(self.roots)

    def __getitem__(self, number: int) -> Tree:
        start, end = self.starts[number], self.starts[number + 1]
        tree = Tree(*(array[a:b] for array, a, b in zip(self.joined, start, end, strict=True)))
        return shifted(tree, -start[TERMS], -start[LEVELS])

    def __iter__(self) -> Iterator[Tree]:
        return (self[number] for number in range(len(self)))


class TreesBuilder:
    """Concatenates trees as they are grown."""

    def __init__(self, expected: int) -> None:
        self.expected = expected
        self.arrays = [GrowingArray(dtype) for dtype in DTYPES]
        self.starts = [np.zeros((1, len(DTYPES)), np.int64)]
        self.count = 0

    def add(self, tree: Tree) -> None:
        self.extend(Trees.single(tree))

    def extend(self, trees: Trees) -> None:
        self.count += len(trees)
        to_come = -(-max(self.expected - self.count, 0) // len(trees))
        ends = self.starts[-1][-1]
        for array, piece in zip(self.arrays, trees.joined, strict=True):
            if len(piece):
                array.append(piece, to_come)
        if ends[TERMS] or ends[LEVELS]:
            for field in NODES, TERMS:
                relink(self.arrays[field].since(ends[field]), ends[TERMS], ends[LEVELS])
        self.starts.append(ends + trees.starts[1:])
        if self.arrays[TERMS].length > np.iinfo(np.int32).max:
            raise ValueError(
                "The forest's leaves hold over two billion class probabilities. "
                "Use fewer trees or a larger min_samples_leaf."
            )

    def finish(self) -> Trees:
        return Trees(Tree(*(array.finish() for array in self.arrays)), np.concatenate(self.starts))
