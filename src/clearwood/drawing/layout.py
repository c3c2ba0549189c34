"""Places for a tree's boxes: Reingold and Tilford's tidy layout, for boxes of any size.

Lengths are in ems, so that one layout serves every size of type.
"""

from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array

SIDE_GAP = 0.8
# Between two rows there is room for an edge's bend and its label.
ROW_GAP = 3.0
# The room that an edge takes as it passes through a row.
EDGE_ROOM = 0.6
# Siblings are at least this far apart, so that "yes" and "no" fit between their edges.
SIBLING_DISTANCE = 5.0


class TreeLayout(NamedTuple):
    """From the top left corner, with y running downwards."""

    centres: Array
    tops: Array
    bends: Array
    """The height at which the edge into each box turns sideways."""
    width: float
    height: float


class Outline(NamedTuple):
    """How far a subtree reaches in each of its rows, from the centre of its root."""

    left: Array
    right: Array


def overlaid(upper: Array, lower: Array) -> Array:
    return np.concatenate([upper, lower[len(upper) :]])


def joined(first: Outline, second: Outline, half_width: float) -> tuple[Outline, float]:
    """Push two subtrees together under a parent. Also give each one's distance from its centre."""
    shared = min(len(first.right), len(second.left))
    needed = (first.right[:shared] - second.left[:shared]).max() + SIDE_GAP
    shift = max(needed, SIBLING_DISTANCE) / 2
    left = overlaid(first.left - shift, second.left + shift)
    right = overlaid(second.right + shift, first.right - shift)
    return Outline(np.append(-half_width, left), np.append(half_width, right)), shift


def tidy_layout(children: dict[int, list[int]], sizes: Array, staggered: bool) -> TreeLayout:
    """Lay out boxes, given in preorder with their widths and heights.

    If `staggered`, the second of two sibling leaves hangs a row lower, which makes a bushy
    tree much narrower.
    """
    count, halves = len(sizes), sizes[:, 0] / 2
    drops = np.zeros(count, np.intp)
    for first, second in children.values():
        drops[second] = staggered and first not in children and second not in children
    outlines: dict[int, Outline] = {}
    shifts = np.zeros(count)
    for box in reversed(range(count)):
        if box in children:
            first, second = children[box]
            outlines[box], shifts[box] = joined(
                outlines.pop(first), outlines.pop(second), halves[box]
            )
        else:
            reach = np.array([EDGE_ROOM / 2] * drops[box] + [halves[box]])
            outlines[box] = Outline(-reach, reach)
    centres, depths = np.full(count, -outlines[0].left.min()), np.zeros(count, np.intp)
    for box in sorted(children):
        centres[children[box]] = centres[box] - shifts[box], centres[box] + shifts[box]
        depths[children[box]] = depths[box] + 1
    rows = depths + drops
    heights = np.zeros(rows.max() + 1)
    np.maximum.at(heights, rows, sizes[:, 1])
    tops = np.append(0.0, np.cumsum(heights + ROW_GAP))
    width = float((centres + halves).max())
    return TreeLayout(centres, tops[rows], tops[depths] - ROW_GAP / 3, width, tops[-1] - ROW_GAP)


def flowed(sizes: Array, width: float) -> Array:
    """Set boxes side by side like words, in lines of some width. Give each one's centre and top."""
    places, x, y = np.empty((len(sizes), 2)), 0.0, 0.0
    for box, own in enumerate(sizes[:, 0]):
        if x and x + own > width:
            x, y = 0.0, y + sizes[:, 1].max() + SIDE_GAP / 2
        places[box] = x + own / 2, y
        x += own + SIDE_GAP / 2
    return places
