"""The statistics of every node that SHAP needs, and that do not depend on the sample."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from clearwood.model.model import Model
from clearwood.model.nodes import NO_TERM, feature_of, is_internal, is_leaf, left_child, right_child
from clearwood.model.prediction.routing import TraversalArrays, add_leaf
from clearwood.model.statistics import parents_and_depths
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import larger, smaller

# With a fraction of exactly 0 or 1, a sample that goes that way would look like one off the path.
MIN_FRACTION = 2.0**-53


class NodeCovers(NamedTuple):
    right_fractions: Array
    """(n_nodes,) the fraction of the node's training weight that went right."""
    value_masks: Array
    """(n_nodes,) bit ``value_index % 64`` is set if a leaf of the subtree stores that value."""
    means: Array
    """(n_trees, value_width) the expected prediction when no feature is known."""
    depth: int
    max_path_features: int
    """The maximum number of distinct features on a path from a root to a leaf."""


cached_covers: WeakKeyDictionary[Model, NodeCovers] = WeakKeyDictionary()


@kernel
def leaf_value_mask(routes: TraversalArrays, leaf: int) -> int:
    """Set bit ``value_index % 64`` for each value that a leaf stores."""
    record = routes.nodes[at(leaf)]
    mask = 1 << (~record.code & 63)
    while record.link != NO_TERM:
        record = routes.terms[at(record.link)]
        mask |= 1 << (~record.code & 63)
    return mask


@entry
def fill_covers(
    routes: TraversalArrays, tree: int, leaf_weights: Array, covers: NodeCovers
) -> None:
    """Work from the leaves upwards. In preorder, n leaves make a tree of 2n - 1 nodes."""
    root, leaves, total = routes.roots[tree], len(leaf_weights), leaf_weights.sum()
    weights = np.empty(2 * leaves - 1)
    for index in range(len(weights) - 1, -1, -1):
        node = root + index
        if is_leaf(routes.nodes[node]):
            leaves -= 1
            weights[index] = leaf_weights[leaves]
            covers.value_masks[node] = leaf_value_mask(routes, node)
            add_leaf(routes, node, tree, covers.means, weights[index] / total)
        else:
            left, right = left_child(node), right_child(routes.nodes, node)
            weights[index] = weights[left - root] + weights[right - root]
            fraction = larger(MIN_FRACTION, weights[right - root] / weights[index])
            covers.right_fractions[node] = smaller(1 - MIN_FRACTION, fraction)
            covers.value_masks[node] = covers.value_masks[left] | covers.value_masks[right]


@entry
def count_path_features(nodes: Array, depths: Array, uses: Array) -> int:
    """Find the maximum number of distinct features on a path of one tree.

    `uses` counts the current path's splits by feature, and is all zeros before and after.
    """
    path = np.empty(len(nodes), np.int64)
    length = distinct = longest = 0
    for node in range(len(nodes) + 1):
        # Back up to the node's parent. The extra, last turn empties the path.
        while length > (depths[node] if node < len(nodes) else 0):
            length -= 1
            uses[path[length]] -= 1
            distinct -= uses[path[length]] == 0
        if node < len(nodes) and is_internal(nodes[node]):
            path[length] = feature_of(nodes[node])
            distinct += uses[path[length]] == 0
            uses[path[length]] += 1
            length, longest = length + 1, larger(longest, distinct)
    return longest


def covers_of(model: Model) -> NodeCovers:
    """Compute a model's covers once, however few samples are explained at a time."""
    if model in cached_covers:
        return cached_covers[model]
    trees, n_nodes = model.trees, len(model.routes.nodes)
    means = np.zeros((len(trees), model.outputs.value_width))
    covers = NodeCovers(np.zeros(n_nodes), np.empty(n_nodes, np.int64), means, 0, 0)
    uses = np.zeros(model.schema.width, np.int64)
    depth = max_path_features = 0
    for number in range(len(trees)):
        tree = trees[number]
        fill_covers(model.routes, number, tree.leaf_weights, covers)
        depths = parents_and_depths(tree.nodes)[1]
        depth = max(depth, int(depths.max()))
        max_path_features = max(max_path_features, count_path_features(tree.nodes, depths, uses))
    cached_covers[model] = covers._replace(depth=depth, max_path_features=max_path_features)
    return cached_covers[model]
