"""What SHAP needs to know of every node before it sees a row."""

from typing import NamedTuple

import numpy as np

from clearwood.model.model import Model
from clearwood.model.nodes import FLAG_BITS, NO_TERM
from clearwood.model.prediction.routing import Routes, add_leaf
from clearwood.model.statistics import parents_and_depths
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import larger, smaller

# A share that rounded to 0 or 1 would not tell a row that goes that way from one that is off path.
MIN_SHARE = 2.0**-53


class Survey(NamedTuple):
    right_shares: Array
    """By node: the share of its training weight that went right."""
    slots_below: Array
    """By node: bit ``slot % 64`` is set if a leaf at or below it holds that slot."""
    means: Array
    """By tree and slot: the prediction when nothing is known of a row."""
    depth: int
    most_columns: int
    """The most different columns on any one path."""


@kernel
def slots_in(routes: Routes, leaf: int) -> int:
    """Set bit ``slot % 64`` for each slot that a leaf holds."""
    term = routes.nodes[at(leaf)]
    slots = 1 << (~term.code & 63)
    while term.link != NO_TERM:
        term = routes.terms[at(term.link)]
        slots |= 1 << (~term.code & 63)
    return slots


@entry
def survey_tree(routes: Routes, tree: int, leaf_weights: Array, survey: Survey) -> None:
    """Work from the leaves upwards. In preorder, n leaves make a tree of 2n - 1 nodes."""
    root, leaves, total = routes.roots[tree], len(leaf_weights), leaf_weights.sum()
    weights = np.empty(2 * leaves - 1)
    for place in range(len(weights) - 1, -1, -1):
        node, link = root + place, routes.nodes[root + place].link
        if routes.nodes[node].code < 0:
            leaves -= 1
            weights[place], survey.slots_below[node] = leaf_weights[leaves], slots_in(routes, node)
            add_leaf(routes, node, tree, survey.means, weights[place] / total)
        else:
            weights[place] = weights[place + 1] + weights[place + link]
            share = larger(MIN_SHARE, weights[place + link] / weights[place])
            survey.right_shares[node] = smaller(1 - MIN_SHARE, share)
            survey.slots_below[node] = (
                survey.slots_below[node + 1] | survey.slots_below[node + link]
            )


@entry
def most_columns_on_a_path(nodes: Array, depths: Array, uses: Array) -> int:
    """`uses` counts the path's questions by column, and is all zeros before and after."""
    path = np.empty(len(nodes), np.int64)
    length = columns = most = 0
    for node in range(len(nodes) + 1):
        # Back up to the node's parent. The extra, last turn empties the path.
        while length > (depths[node] if node < len(nodes) else 0):
            length -= 1
            uses[path[length]] -= 1
            columns -= uses[path[length]] == 0
        if node < len(nodes) and nodes[node].code >= 0:
            path[length] = nodes[node].code >> FLAG_BITS
            columns += uses[path[length]] == 0
            uses[path[length]] += 1
            length, most = length + 1, larger(most, columns)
    return most


def survey_of(model: Model) -> Survey:
    trees, joined = model.trees, model.trees.joined
    means = np.zeros((len(trees), model.outputs.value_width))
    survey = Survey(np.zeros(len(joined.nodes)), np.empty(len(joined.nodes), np.int64), means, 0, 0)
    uses = np.zeros(model.schema.width, np.int64)
    depth = most_columns = 0
    for number in range(len(trees)):
        tree = trees[number]
        survey_tree(model.routes, number, tree.leaf_weights, survey)
        depths = parents_and_depths(tree.nodes)[1]
        depth = max(depth, int(depths.max()))
        most_columns = max(most_columns, most_columns_on_a_path(tree.nodes, depths, uses))
    return survey._replace(depth=depth, most_columns=most_columns)
