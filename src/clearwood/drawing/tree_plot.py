"""A tree drawn with matplotlib."""

import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams

from clearwood.drawing.artists import (
    POINTS_PER_INCH,
    USUAL_SIZE,
    BoxArtist,
    Edges,
    box_size,
    fitting_size,
)
from clearwood.drawing.diagram import EDGE_LABELS, Box, Diagram, diagram_of
from clearwood.drawing.labels import LabelOptions, Line
from clearwood.drawing.layout import TreeLayout, flowed, tidy_layout
from clearwood.explain.arguments import tree_model

# In points: a small tree in a large axes gets no larger type than this.
LARGEST_SIZE = 14.0
# In ems.
MARGIN = 0.8
EDGE_LABEL_OFFSETS = ((-1.4, -1.9), (1.2, -1.9))
# Leaves in one row are easier to compare, so staggering must enlarge the type by this factor.
MIN_GAIN = 1.1
# In inches. A new figure tries to fit a screen, and always keeps its bitmap within memory.
SCREEN_WIDTH = 14.0
LONGEST_SIDE = 150.0
LARGEST_AREA = 2500.0


class FigureLayout(NamedTuple):
    """Where everything goes, in ems."""

    tree: TreeLayout
    key: list[tuple[Box, tuple[float, float]]]
    width: float
    height: float


class Unboxed(Box):
    """Words that stand on the page itself."""

    @property
    def ink(self) -> str:
        return str(rcParams["text.color"])


def unboxed(text: str) -> Box:
    return Unboxed([Line(text)], fill="none", border="none")


def figure_layout(diagram: Diagram, staggered: bool) -> FigureLayout:
    """Lay out the tree, with the key beneath it."""
    layout = tidy_layout(diagram.children, np.array([*map(box_size, diagram.boxes)]), staggered)
    width, height, key = layout.width, layout.height, []
    if diagram.key:
        boxes = [unboxed("classes in value:"), *diagram.key]
        sizes = np.array([*map(box_size, boxes)])
        places = flowed(sizes, width) + np.array([0, height + 2 * MARGIN])
        key = [(box, (x, y)) for box, (x, y) in zip(boxes, places, strict=True)]
        width, height = np.maximum((places + sizes * (0.5, 1)).max(axis=0), (width, height))
    return FigureLayout(layout, key, width + 2 * MARGIN, height + 2 * MARGIN)


def layout_within(diagram: Diagram, inches: tuple[float, float], wanted: float) -> FigureLayout:
    """Stagger the leaves only if that brings the type clearly nearer to the size wanted."""

    def size(layout: FigureLayout) -> float:
        scale = min(inches[0] / layout.width, inches[1] / layout.height)
        return min(wanted, POINTS_PER_INCH * scale)

    level = figure_layout(diagram, staggered=False)
    staggered = figure_layout(diagram, staggered=True)
    return staggered if size(staggered) > MIN_GAIN * size(level) else level


def fitted_axes(figure: Any, diagram: Diagram, size: float) -> tuple[Any, FigureLayout]:
    """Make a figure just large enough for the tree in type of some size."""
    layout = layout_within(diagram, (SCREEN_WIDTH, np.inf), size)
    inches = np.array([layout.width, layout.height]) * size / POINTS_PER_INCH
    inches *= min(1, LONGEST_SIDE / inches.max(), np.sqrt(LARGEST_AREA / inches.prod()))
    # A canvas may round the figure down to whole pixels.
    figure.set_size_inches(np.ceil(inches * figure.dpi + 1) / figure.dpi)
    figure.set_layout_engine("none")
    return figure.add_axes((0, 0, 1, 1)), layout


def draw_tree(
    ax: Any, diagram: Diagram, layout: FigureLayout, largest: float, rounded: bool
) -> list[Any]:
    """Fill an axes, and return the nodes' artists."""
    ax.clear()
    ax.set_axis_off()
    ax.set(xlim=(-MARGIN, layout.width - MARGIN), ylim=(layout.height - MARGIN, -MARGIN))
    x, tops, bends = layout.tree.centres, layout.tree.tops, layout.tree.bends

    def add(box: Box, xy: tuple[float, float], offset: tuple[float, float] = (0, 0)) -> BoxArtist:
        artist = BoxArtist(box, xy, largest, rounded, offset)
        ax.add_artist(artist)
        artist.set_clip_on(False)
        artist.update_bbox_position_size(None)
        return artist

    artists = [add(box, (x[k], tops[k])) for k, box in enumerate(diagram.boxes)]
    routes, widths = [], []
    for parent, pair in diagram.children.items():
        for child, text, offset in zip(pair, EDGE_LABELS, EDGE_LABEL_OFFSETS, strict=True):
            # An edge starts behind its parent, whose foot moves with the size of the type.
            start, bend = (x[parent], tops[parent]), (x[parent], bends[child])
            routes.append([start, bend, (x[child], bends[child]), (x[child], tops[child])])
            widths.append(diagram.edge_widths[child])
            add(unboxed(text), bend, offset)
    if routes:
        ax.add_collection(Edges(routes, widths, largest), autolim=False)
    for box, place in layout.key:
        add(box, place)
    return artists


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int | None = None,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Sequence[Any] | None = None,
) -> list[Any]:
    """Plot a decision tree. No two boxes overlap, whatever the size of the figure.

    An internal node opens with its split and a leaf with its prediction. The more samples take
    an edge, the thicker it is.

    Parameters
    ----------
    decision_tree : estimator
        A fitted decision tree.
    max_depth : int, default=None
        Deeper subtrees are shown as ``(...)`` with their number of leaves.
    feature_names : sequence of str, default=None
        If None, the names seen in `fit` are used.
    class_names : sequence of str or True, default=None
        If None, the labels seen in `fit` are shown, in leaves only. True writes ``y[0]``,
        ``y[1]``, ...
    label : {"all", "root", "none"}, default="all"
        Which nodes show the labels of their statistics.
    filled : bool, default=False
        Whether to colour each node by its class and purity, with a bar of class probabilities.
        A regressor's nodes are darker for larger values; with several outputs, purer ones are.
    impurity : bool, default=True
        Whether to show the impurity of each node.
    node_ids : bool, default=False
        Whether to show the index of each node in ``tree_``.
    proportion : bool, default=False
        Whether to show proportions instead of counts.
    rounded : bool, default=False
        Whether to round the corners of the boxes.
    precision : int, default=None
        Number of decimals to round to. If None, a threshold has all its digits, and other
        numbers about three decimals.
    ax : matplotlib axes, default=None
        The axes to draw on, which are cleared first. If None, the current axes or, if no
        figure is open, a new figure as large as the tree needs.
    fontsize : float, default=None
        If None, chosen to fit. A size at which boxes would overlap is reduced, with a warning.
    fill_colors : list of matplotlib colours, default=None
        With `filled`, one for each class, or a single one for a regressor.

    Returns
    -------
    list of matplotlib.text.Annotation
        One for each box, in the order of ``tree_``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from clearwood import DecisionTreeClassifier, plot_tree
    >>> tree = DecisionTreeClassifier().fit([[1], [0], [0], [0]], ["rain", "dry", "dry", "dry"])
    >>> boxes = plot_tree(tree, feature_names=["clouds"], ax=Figure().subplots())
    >>> print(boxes[0].get_text())
    clouds <= 0.5
    gini = 0.375
    samples = 4
    value = [3, 1]
    """
    if fontsize is not None and not (isinstance(fontsize, Real) and 0 < fontsize < np.inf):
        raise ValueError(f"fontsize must be None or a positive number. Got {fontsize!r} instead.")
    options = feature_names, class_names, label, impurity, node_ids, proportion, precision
    labels = LabelOptions(*options)
    diagram = diagram_of(tree_model(decision_tree), labels, max_depth, filled, fill_colors)
    wanted, layout = fontsize or USUAL_SIZE, None
    if ax is None:
        import matplotlib.pyplot as plt

        if plt.get_fignums():
            ax = plt.gca()
        else:
            ax, layout = fitted_axes(plt.figure(), diagram, wanted)
    layout = layout or layout_within(diagram, ax.bbox.size / ax.figure.dpi, wanted)
    artists = draw_tree(ax, diagram, layout, fontsize or LARGEST_SIZE, rounded)
    if fontsize and (size := fitting_size(ax, fontsize)) < fontsize:
        warnings.warn(
            f"At fontsize={fontsize} the boxes would overlap, so it is reduced to {size:.1f}. "
            "Enlarge the figure, or pass max_depth.",
            stacklevel=2,
        )
    return artists
