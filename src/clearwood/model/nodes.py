"""The 16-byte node. A tree is its nodes in preorder, so a left child follows its parent.

==============  ==================  =========================  ==========================
kind            ``code``            ``number``                 ``link``
==============  ==================  =========================  ==========================
threshold       column and flags    the threshold              distance to the right child
few levels      the same, BY_MASK   bit i: level i goes right  the same
many levels     the same, BY_LIST   index into `levels`        the same
leaf or term    ``~slot``           the value in that slot     next term's index, or -1
==============  ==================  =========================  ==========================

A prediction has one *slot* for each output or class. A leaf holds only the slots that
are not zero: the first in the node itself, the others in a chain of *terms*.

A list in `levels` is its length, then in ascending order the levels that do not go
the way of an unseen one.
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
MISSING_MET = 16
"""Training rows with a missing value reached the node, so their direction was learned."""
FLAG_BITS = 5

MAX_MASK_LEVELS = 53
"""A float64 holds a whole number of this many bits."""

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
