"""Exact path-dependent SHAP values, by Gauss-Legendre quadrature.

Let each feature of a sample be known with probability t, and otherwise follow the training
weights. A feature's Shapley value is the derivative of the expected prediction in that feature's
probability, integrated over t from 0 to 1. With d distinct features on a path the derivative is
a polynomial of degree below d, so quadrature on d / 2 points is exact.

At an internal node, let p be the fraction of the weight that went right, and c the *cover*: the
product of the fractions taken at earlier splits on the same feature. The sample's *residual* is
1 - p if it goes right and -p if it goes left, but 0 if it left the path at one of those splits.
With u = t + c(1 - t):

    P(going right) = p + residual * t / u
    derivative = residual * c / u**2 * P(reaching the node) * (right mean - left mean)

So one depth-first traversal passes the probability of reaching a node down, and the means up.
It handles a block of samples at once, with four quadrature points in each SIMD vector.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

from clearwood.explain.shap.node_covers import NodeCovers
from clearwood.model.nodes import NO_TERM, feature_of, is_leaf, left_child, right_child
from clearwood.model.prediction.routing import TraversalArrays, goes_right
from clearwood.runtime.arrays import Array, aligned_zeros, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small
from clearwood.runtime.simd import WIDTH, load, spread, store

PATH_NODE = np.dtype(
    [
        ("node", np.int64),
        ("column", np.int64),
        ("earlier", np.int64),  # the level of the last split on this feature, or 0
        ("side", np.int64),  # being visited: LEFT or RIGHT
        ("fraction", np.float64),  # p
        ("cover", np.float64),  # c
        ("sign", np.float64),  # of the residual of samples that go to the side being visited
        ("cover_below", np.float64),  # c for the next split on this feature
        ("strides", np.int64, 2),  # between samples in each side's means; 0 if all have one mean
    ]
)
LEFT, RIGHT = 0, 1


class ShapPath(NamedTuple):
    """The internal nodes from the root, at level 1, to the node being visited.

    Level 0 stands for no earlier split. A *plane* has a number for each point and sample.
    """

    steps: Array
    last_levels: Array
    """(n_features,) the level of the last split on each feature."""
    residuals: Array
    """(n_levels, n_samples)"""
    reach: Array
    """A plane for each level: the probability of reaching its node."""
    means: Array
    """Two planes for each level: the expected values of the left and right subtrees."""
    points: Array
    weights: Array
    rows: Array
    """The samples of the block that the tree explains."""
    integrals: Array
    """(n_features * n_samples * WIDTH,) the sums so far, by SIMD lane."""


def point_count(covers: NodeCovers) -> int:
    """Count the quadrature points that make the integral exact, rounded up to whole vectors."""
    return WIDTH * max(1, -(-covers.max_path_features // (2 * WIDTH)))


def make_path(covers: NodeCovers, n_rows: int, width: int) -> ShapPath:
    levels, (points, weights) = covers.depth + 2, roots_sh_legendre(point_count(covers))
    size, number = levels * n_rows * len(points), np.dtype(np.float64)
    steps = np.zeros(levels, PATH_NODE)
    steps["sign"][0] = steps["cover_below"][0] = 1
    return ShapPath(
        steps,
        np.zeros(width, np.int64),
        np.ones((levels, n_rows)),
        aligned_zeros(size, number),
        aligned_zeros(2 * size, number),
        points,
        weights,
        np.empty(n_rows, np.int64),
        aligned_zeros(width * n_rows * WIDTH, number),
    )


@kernel
def offset(path: ShapPath, plane: int, point: int) -> int:
    """Locate, in a plane, the first sample's vector for the four points from `point`."""
    return (plane * len(path.points) + point) * len(path.rows)


@kernel
def push_node(
    routes: TraversalArrays,
    covers: NodeCovers,
    block: Array,
    path: ShapPath,
    n: int,
    level: int,
    node: int,
) -> None:
    """Put an internal node on the path, and compute each sample's residual there."""
    split = routes.nodes[at(node)]
    code, number = split.code, split.number
    column, p = feature_of(split), covers.right_fractions[at(node)]
    earlier, path.last_levels[at(column)] = path.last_levels[at(column)], level
    step, sign = path.steps[at(level)], path.steps[at(earlier)].sign
    step.node, step.column, step.earlier, step.side = node, column, earlier, LEFT
    step.fraction, step.cover = p, path.steps[at(earlier)].cover_below
    for row in range(n):
        value = block[at(path.rows[row]), at(column)]
        right = goes_right(code, number, value, routes.levels, routes.cases)
        on_path = sign * path.residuals[at(earlier), row] > 0
        path.residuals[at(level), row] = (right - p) * on_path


@kernel
def pass_down(path: ShapPath, n: int, level: int) -> None:
    """Compute the probability of reaching the child being visited."""
    step = path.steps[at(level)]
    step.sign = 2.0 * step.side - 1
    p = (1 - step.side) + step.sign * step.fraction
    step.cover_below = step.cover * p
    for point in range(0, len(path.points), WIDTH):
        t = load(path.points, point)
        ratio = step.sign * t / (t + step.cover * (1.0 - t))
        here, below = offset(path, level, point), offset(path, level + 1, point)
        for row in range(n):
            p_child = p + path.residuals[at(level), row] * ratio
            store(path.reach, below + WIDTH * row, p_child * load(path.reach, here + WIDTH * row))


@kernel
def pass_up(path: ShapPath, n: int, level: int) -> None:
    """Add to the integral of the node's feature, and pass the node's mean to its parent."""
    step, parent = path.steps[at(level)], path.steps[at(level - 1)]
    p, left_stride, right_stride = step.fraction, step.strides[LEFT], step.strides[RIGHT]
    first = step.column * len(path.rows) * WIDTH
    for point in range(0, len(path.points), WIDTH):
        t = load(path.points, point)
        inverse = 1.0 / (t + step.cover * (1.0 - t))
        ratio, factor = t * inverse, load(path.weights, point) * step.cover * inverse * inverse
        lefts = offset(path, 2 * level + LEFT, point)
        rights = offset(path, 2 * level + RIGHT, point)
        reach, means = offset(path, level, point), offset(path, 2 * level - 2 + parent.side, point)
        for row in range(n):
            residual = path.residuals[at(level), row]
            left = load(path.means, lefts + left_stride * row)
            difference = load(path.means, rights + right_stride * row) - left
            derivative = residual * factor * load(path.reach, reach + WIDTH * row) * difference
            total = first + WIDTH * path.rows[row]
            store(path.integrals, total, load(path.integrals, total) + derivative)
            store(path.means, means + WIDTH * row, left + (p + residual * ratio) * difference)
    parent.strides[parent.side] = WIDTH
    path.last_levels[at(step.column)] = step.earlier


@kernel
def leaf_value(routes: TraversalArrays, leaf: int, index: int) -> float:
    """Look up one of a leaf's sparse values; it is 0 if absent."""
    record = routes.nodes[at(leaf)]
    while ~record.code != index and record.link != NO_TERM:
        record = routes.terms[at(record.link)]
    return record.number * (~record.code == index)


@kernel
def explain_tree(
    routes: TraversalArrays,
    covers: NodeCovers,
    block: Array,
    path: ShapPath,
    n: int,
    root: int,
    index: int,
) -> None:
    """Add one tree's integrals for the first `n` of `path.rows`, and one value `index`.

    Subtrees that do not store that value are skipped, like leaves of value 0.
    """
    for point in range(0, len(path.points), WIDTH):
        for row in range(n):
            store(path.reach, offset(path, 1, point) + WIDTH * row, spread(1.0))
    level, node = 0, root
    while True:
        at_leaf, step = is_leaf(routes.nodes[at(node)]), path.steps[at(level)]
        if not at_leaf and covers.value_masks[at(node)] >> (index & 63) & 1:
            if level:
                pass_down(path, n, level)
            level += 1
            push_node(routes, covers, block, path, n, level, node)
            node = left_child(node)
            continue
        # This side of the node ends here, with one mean for all samples.
        value = leaf_value(routes, node, index) if at_leaf else 0.0
        for point in range(0, len(path.points), WIDTH):
            store(path.means, offset(path, 2 * level + step.side, point), spread(value))
        step.strides[step.side] = 0
        # Finish the nodes whose two sides are done, and turn right at the next one up.
        while level and path.steps[at(level)].side == RIGHT:
            pass_up(path, n, level)
            level -= 1
        if not level:
            return
        step = path.steps[at(level)]
        step.side, node = RIGHT, right_child(routes.nodes, step.node)


@entry
def explain_block(
    routes: TraversalArrays,
    covers: NodeCovers,
    block: Array,
    skipped: Array,
    index: int,
    path: ShapPath,
) -> None:
    """Add every tree's integrals to `path.integrals`, but for any ``skipped[tree, row]``."""
    compile_small()
    for tree in range(len(routes.roots)):
        n = 0
        for row in range(len(block)):
            path.rows[n] = row
            n += len(skipped) == 0 or not skipped[tree, row]
        if n:
            explain_tree(routes, covers, block, path, n, routes.roots[tree], index)
