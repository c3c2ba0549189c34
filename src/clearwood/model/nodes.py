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

import numpy as np

NODE = np.dtype([("number", np.float64), ("code", np.int32), ("link", np.int32)], align=True)

MISSING_RIGHT = 1
UNSEEN_RIGHT = 2
BY_MASK = 4
BY_LIST = 8
MISSING_MET = 16
"""Training rows with a missing value reached the node, so their direction was learned."""
FLAG_BITS = 5

MOST_MASK_LEVELS = 53
"""A float64 holds a whole number of this many bits."""

NO_TERM = -1
