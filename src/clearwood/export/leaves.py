"""A model's leaves, for formats in which a leaf holds a single value.

Such a format needs a copy of a tree for each value. Most of a copy is redundant, since
whole subtrees agree on that one value, so each copy keeps only the splits that matter.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from clearwood.model.model import Model
from clearwood.model.nodes import NO_TERM, is_leaf
from clearwood.model.statistics import subtree_ends
from clearwood.runtime.arrays import Array


class LeafLayer(NamedTuple):
    """At most one of the sparse values of each leaf, with its value index."""

    leaves: Array
    indices: Array
    values: Array


class Leaves:
    """The leaves of all trees, numbered in preorder."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.nodes = model.trees.joined.nodes
        leaves = is_leaf(self.nodes)
        self.records = self.nodes[leaves]
        self.first: Array = np.cumsum(leaves) - leaves
        self.last: Array = self.first[subtree_ends(self.nodes) - 1]
        """By node: its subtree holds the leaves from `first` to `last`."""

    def __len__(self) -> int:
        return len(self.records)

    def layers(self) -> Iterator[LeafLayer]:
        """Yield every leaf's first stored value, then the second of those with one, and so on."""
        leaves, records = np.arange(len(self)), self.records
        while len(leaves):
            yield LeafLayer(leaves, ~records["code"], records["number"])
            goes_on = records["link"] != NO_TERM
            leaves = leaves[goes_on]
            records = self.model.trees.joined.terms[records["link"][goes_on]]

    @cached_property
    def values(self) -> csc_array:
        """(n_leaves, value_width)"""
        leaves, indices, values = map(np.concatenate, zip(*self.layers(), strict=True))
        return csc_array((values, (leaves, indices)), (len(self), self.model.outputs.value_width))

    def values_at(self, index: int) -> Array:
        return np.asarray(self.values[:, [index]].toarray()[:, 0])

    def predicted_classes(self) -> list[Array]:
        """For each output of a single tree, the class that each leaf predicts."""
        return self.model.outputs.predicted_classes(self.values.toarray(order="C"))

    def differ_below(self, *by_leaf: Array) -> Array:
        """Mark the nodes whose leaves do not all have the same entry in each array."""
        changes = np.any([values[1:] != values[:-1] for values in by_leaf], axis=0)
        runs = np.append(0, np.cumsum(changes))
        return np.asarray(runs[self.first] != runs[self.last])
