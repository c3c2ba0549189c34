"""The 16-byte node. A tree is its nodes in preorder, so a left child follows its parent.

===============  ==================  =========================  ===========================
kind of node     ``code``            ``number``                 ``link``
===============  ==================  =========================  ===========================
threshold split  feature and flags   the threshold              distance to the right child
few categories   the same, BY_MASK   bit i: level i goes right  the same
many categories  the same, BY_LIST   index into `levels`        the same
leaf             ``~value_index``    the value at that index    index into `terms`, or -1
===============  ==================  =========================  ===========================

A prediction is a vector with one value per output, or per class of each output. Leaves are
sparse: the first non-zero value is in the node itself, and the others are a linked list of
records of the same layout in `Tree.terms`.

A *level* is one category of a categorical feature. A list in `levels` is its length and then,
ascending, the levels that go to the other child than an unseen category does.
"""

from typing import Any

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel

NODE = np.dtype([("number", np.float64), ("code", np.int32), ("link", np.int32)], align=True)

MISSING_RIGHT = 1
UNSEEN_RIGHT = 2
BY_MASK = 4
BY_LIST = 8
MISSING_SEEN = 16
"""Training samples with a missing value reached the node, so their direction was learned."""
FLAG_BITS = 5

MAX_MASK_LEVELS = 53
"""A float64 holds an integer of this many bits exactly."""

NO_TERM = -1

# The accessors take one node or an array of them, in a kernel or in Python.


@kernel
def is_leaf(nodes: Any) -> Any:
    return nodes["code"] < 0


@kernel
def is_internal(nodes: Any) -> Any:
    return nodes["code"] >= 0


@kernel
def feature_of(nodes: Any) -> Any:
    """Give the feature that a node splits on; negative for a leaf."""
    return nodes["code"] >> FLAG_BITS


@kernel
def left_child(index: Any) -> Any:
    return index + 1


@kernel
def right_child(nodes: Array, index: Any) -> Any:
    return index + nodes[index]["link"]
