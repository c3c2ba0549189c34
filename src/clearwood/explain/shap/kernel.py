"""Exact path-dependent SHAP values, as integrals of a softened tree's slopes.

Let each column of a row be known with chance t, and otherwise follow the training weights.
A column's Shapley value is the slope of the expected prediction in that column's chance,
integrated over t from 0 to 1. With d different columns on a path the slope is a polynomial
of degree below d, so Gauss-Legendre quadrature on d / 2 points is exact.

At a branch, let p be the share of the weight that went right, and c the *cover*: the product
of the shares taken at earlier questions on the same column. The row's *lean* is 1 - p if it
goes right and -p if it goes left, but 0 if it left the path at one of those questions.
With u = t + c(1 - t):

    chance of going right = p + lean * t / u
    slope = lean * c / u**2 * (chance of reaching the branch) * (right mean - left mean)

So one depth-first walk passes the *reach* down and the *means* up. It carries a block of
rows, with four of the points in the lanes of each number.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

from clearwood.explain.shap.node_covers import Survey
from clearwood.model.nodes import FLAG_BITS, NO_TERM
from clearwood.model.prediction.routing import Routes, goes_right
from clearwood.runtime.arrays import Array, aligned_zeros, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small
from clearwood.runtime.simd import WIDTH, load, spread, store

BRANCH = np.dtype(
    [
        ("node", np.int64),
        ("column", np.int64),
        ("earlier", np.int64),  # the level of the last question on this column, or 0
        ("side", np.int64),  # being visited: LEFT or RIGHT
        ("share", np.float64),  # p
        ("cover", np.float64),  # c
        ("sign", np.float64),  # of the lean of rows that go to the side being visited
        ("cover_below", np.float64),  # c for the next question on this column
        ("strides", np.int64, 2),  # from row to row in each side's means; 0 if all have one mean
    ]
)
LEFT, RIGHT = 0, 1


class Path(NamedTuple):
    """The branches from the root, at level 1, to the node being visited.

    Level 0 stands for no earlier question. A *sheet* has a number for each point and row.
    """

    branches: Array
    last_levels: Array
    """By column."""
    leans: Array
    """By level and row."""
    reach: Array
    """A sheet for each level."""
    means: Array
    """Two sheets for each level, left and right."""
    points: Array
    weights: Array
    rows: Array
    """Those of the block that the tree explains."""
    slopes: Array
    """The integrals so far: by column, row of the block and lane."""


def point_count(survey: Survey) -> int:
    """Count the points that make the integral exact, rounded up to whole sets of lanes."""
    return WIDTH * max(1, -(-survey.most_columns // (2 * WIDTH)))


def make_path(survey: Survey, n_rows: int, width: int) -> Path:
    levels, (points, weights) = survey.depth + 2, roots_sh_legendre(point_count(survey))
    sheets, number = levels * n_rows * len(points), np.dtype(np.float64)
    branches = np.zeros(levels, BRANCH)
    branches["sign"][0] = branches["cover_below"][0] = 1
    return Path(
        branches,
        np.zeros(width, np.int64),
        np.ones((levels, n_rows)),
        aligned_zeros(sheets, number),
        aligned_zeros(2 * sheets, number),
        points,
        weights,
        np.empty(n_rows, np.int64),
        aligned_zeros(width * n_rows * WIDTH, number),
    )


@kernel
def place(path: Path, sheet: int, point: int) -> int:
    """Find the first row's lanes for the four points from `point`."""
    return (sheet * len(path.points) + point) * len(path.rows)


@kernel
def enter(
    routes: Routes, survey: Survey, block: Array, path: Path, count: int, level: int, node: int
) -> None:
    """Put a branch on the path, and find each row's lean there."""
    code, number = routes.nodes[at(node)].code, routes.nodes[at(node)].number
    column, share = code >> FLAG_BITS, survey.right_shares[at(node)]
    earlier, path.last_levels[at(column)] = path.last_levels[at(column)], level
    branch, sign = path.branches[at(level)], path.branches[at(earlier)].sign
    branch.node, branch.column, branch.earlier, branch.side = node, column, earlier, LEFT
    branch.share, branch.cover = share, path.branches[at(earlier)].cover_below
    for row in range(count):
        value = block[at(path.rows[row]), at(column)]
        right = goes_right(code, number, value, routes.levels, routes.cases)
        on_path = sign * path.leans[at(earlier), row] > 0
        path.leans[at(level), row] = (right - share) * on_path


@kernel
def pass_down(path: Path, count: int, level: int) -> None:
    """Find the reach of the side being visited."""
    branch = path.branches[at(level)]
    branch.sign = 2.0 * branch.side - 1
    share = (1 - branch.side) + branch.sign * branch.share
    branch.cover_below = branch.cover * share
    for point in range(0, len(path.points), WIDTH):
        t = load(path.points, point)
        pull = branch.sign * t / (t + branch.cover * (1.0 - t))
        here, below = place(path, level, point), place(path, level + 1, point)
        for row in range(count):
            chance = share + path.leans[at(level), row] * pull
            store(path.reach, below + WIDTH * row, chance * load(path.reach, here + WIDTH * row))


@kernel
def pass_up(path: Path, count: int, level: int) -> None:
    """Credit a branch's column, and hand its mean to its parent."""
    branch, parent = path.branches[at(level)], path.branches[at(level - 1)]
    share, left_stride, right_stride = branch.share, branch.strides[LEFT], branch.strides[RIGHT]
    slopes = branch.column * len(path.rows) * WIDTH
    for point in range(0, len(path.points), WIDTH):
        t = load(path.points, point)
        inverse = 1.0 / (t + branch.cover * (1.0 - t))
        pull, worth = t * inverse, load(path.weights, point) * branch.cover * inverse * inverse
        lefts, rights = place(path, 2 * level + LEFT, point), place(path, 2 * level + RIGHT, point)
        reach, means = place(path, level, point), place(path, 2 * level - 2 + parent.side, point)
        for row in range(count):
            lean, left = path.leans[at(level), row], load(path.means, lefts + left_stride * row)
            gap = load(path.means, rights + right_stride * row) - left
            slope = lean * worth * load(path.reach, reach + WIDTH * row) * gap
            total = slopes + WIDTH * path.rows[row]
            store(path.slopes, total, load(path.slopes, total) + slope)
            store(path.means, means + WIDTH * row, left + (share + lean * pull) * gap)
    parent.strides[parent.side] = WIDTH
    path.last_levels[at(branch.column)] = branch.earlier


@kernel
def value_in(routes: Routes, leaf: int, slot: int) -> float:
    """Find a slot among a leaf's terms; it is 0 if absent."""
    term = routes.nodes[at(leaf)]
    while ~term.code != slot and term.link != NO_TERM:
        term = routes.terms[at(term.link)]
    return term.number * (~term.code == slot)


@kernel
def explain_tree(
    routes: Routes, survey: Survey, block: Array, path: Path, count: int, root: int, slot: int
) -> None:
    """Visit only the branches that lead to the slot: the others are like leaves of value 0."""
    for point in range(0, len(path.points), WIDTH):
        for row in range(count):
            store(path.reach, place(path, 1, point) + WIDTH * row, spread(1.0))
    level, node = 0, root
    while True:
        is_leaf, branch = routes.nodes[at(node)].code < 0, path.branches[at(level)]
        if not is_leaf and survey.slots_below[at(node)] >> (slot & 63) & 1:
            if level:
                pass_down(path, count, level)
            level += 1
            enter(routes, survey, block, path, count, level, node)
            node += 1
            continue
        # This side of the branch ends here, with one mean for all rows.
        value = value_in(routes, node, slot) if is_leaf else 0.0
        for point in range(0, len(path.points), WIDTH):
            store(path.means, place(path, 2 * level + branch.side, point), spread(value))
        branch.strides[branch.side] = 0
        # Finish the branches whose two sides are done, and turn right at the next one up.
        while level and path.branches[at(level)].side == RIGHT:
            pass_up(path, count, level)
            level -= 1
        if not level:
            return
        branch = path.branches[at(level)]
        branch.side, node = RIGHT, branch.node + routes.nodes[at(branch.node)].link


@entry
def explain_block(
    routes: Routes, survey: Survey, block: Array, skipped: Array, slot: int, path: Path
) -> None:
    """Add every tree's integrals to `path.slopes`, but for any ``skipped[tree, row]``."""
    compile_small()
    for tree in range(len(routes.roots)):
        count = 0
        for row in range(len(block)):
            path.rows[count] = row
            count += len(skipped) == 0 or not skipped[tree, row]
        if count:
            explain_tree(routes, survey, block, path, count, routes.roots[tree], slot)
