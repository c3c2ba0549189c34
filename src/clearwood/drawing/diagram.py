"""A tree as boxes with words and colours, before any of them has a size or a place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clearwood.drawing.colours import (
    BLACK,
    GREY,
    LEAF_TINTS,
    PALE_GREY,
    PALETTE,
    WHITE,
    ink_on,
    node_fills,
    palette_of,
    tinted,
)
from clearwood.drawing.labels import Labeller, LabelOptions, Line, wrapped
from clearwood.explain.arguments import check_limit
from clearwood.model.model import Model
from clearwood.model.nodes import is_leaf
from clearwood.model.statistics import parents_and_depths

# Samples that meet a split's condition go to the left child.
EDGE_LABELS = ("yes", "no")
# In points at ordinary type sizes: the edge that hardly any samples take, and one that all do.
EDGE_WIDTHS = (0.8, 5.0)


@dataclass(frozen=True)
class Box:
    lines: list[Line]
    fill: str = WHITE
    border: str = PALE_GREY
    bar: tuple[tuple[str, float], ...] = ()
    """The colour and the probability of each class."""

    @property
    def ink(self) -> str:
        return ink_on(self.fill)


class Diagram(NamedTuple):
    """The nodes that are shown, in preorder."""

    boxes: list[Box]
    nodes: list[int]
    """Each box's number in ``tree_``."""
    children: dict[int, list[int]]
    """For each box that has any, the positions of the boxes for yes and for no."""
    edge_widths: list[float]
    """Of the edge into each box, by its fraction of the samples."""
    key: list[Box]
    """The classes, in the order of the values."""


def diagram_of(
    model: Model,
    options: LabelOptions,
    max_depth: int | None,
    filled: bool,
    fill_colors: Sequence[Any] | None,
) -> Diagram:
    check_limit(max_depth, "max_depth")
    labeller = Labeller(model, options)
    statistics = labeller.statistics
    parents, depths = parents_and_depths(labeller.tree.nodes)
    deepest = depths.max() if max_depth is None else max_depth
    nodes = np.flatnonzero(depths <= deepest + 1)
    palette = palette_of(model, fill_colors if filled else None)
    fills = node_fills(model, statistics, palette) if filled else [WHITE] * len(depths)
    classes = labeller.classes[0] if len(labeller.classes) == 1 else []
    if len(classes) > len(PALETTE) and not (filled and fill_colors is not None):
        # A key and bars in which colours repeat would mislead.
        classes = []

    def box(node: int) -> Box:
        if depths[node] > deepest:
            return Box(labeller.truncated_lines(node))
        bar = zip(palette, statistics.values[node], strict=True) if filled and classes else ()
        border = BLACK if is_leaf(labeller.tree.nodes[node]) else PALE_GREY
        return Box(labeller.lines(node), fills[node], border, tuple(bar))

    def key_box(name: str, colour: str) -> Box:
        fill = tinted(colour, LEAF_TINTS[1]) if filled else WHITE
        return Box([Line(text) for text in wrapped(name)], fill, GREY)

    children: dict[int, list[int]] = {}
    for child, parent in enumerate(np.searchsorted(nodes, parents[nodes[1:]]).tolist(), start=1):
        children.setdefault(parent, []).append(child)
    widths = np.interp(statistics.rows[nodes], (0, statistics.rows[0]), EDGE_WIDTHS)
    key = [key_box(name, colour) for name, colour in zip(classes, palette, strict=False)]
    return Diagram(
        [box(node) for node in nodes.tolist()], nodes.tolist(), children, widths.tolist(), key
    )
