"""Clip a grown tree's values to the bounds that its monotonic splits imply."""

import numpy as np

from clearwood.growing.tree_state import child_bounds
from clearwood.model.nodes import (
    feature_of,
    is_internal,
    left_child,
    right_child,
)
from clearwood.model.statistics import Statistics
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry
from clearwood.runtime.instructions import larger, smaller


@entry
def clip_values(nodes: Array, directions: Array, values: Array) -> None:
    bounds = np.empty((len(nodes), 2))
    bounds[0, 0], bounds[0, 1] = -np.inf, np.inf
    for node in range(len(nodes)):
        lower, upper = bounds[node, 0], bounds[node, 1]
        values[node] = smaller(larger(values[node], lower), upper)
        if is_internal(nodes[node]):
            left, right = left_child(node), right_child(nodes, node)
            middle = smaller(larger((values[left] + values[right]) / 2, lower), upper)
            direction = directions[feature_of(nodes[node])]
            sides = child_bounds(lower, upper, direction, middle)
            (bounds[left, 0], bounds[left, 1]), (bounds[right, 0], bounds[right, 1]) = sides


def constrain(nodes: Array, directions: Array, statistics: Statistics) -> None:
    """Clip the single output, or the probability of the second of two classes."""
    values = statistics.values[:, -1].copy()
    clip_values(nodes, directions, values)
    statistics.values[:, 0] = 1 - values
    statistics.values[:, -1] = values
