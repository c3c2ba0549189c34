"""The top of a tree as a picture for a notebook or a web page."""

import base64
import html
import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from clearwood.drawing.artists import USUAL_SIZE
from clearwood.drawing.diagram import Diagram, diagram_of
from clearwood.drawing.labels import LabelOptions, leaves_text
from clearwood.drawing.tree_plot import draw_tree, fitted_axes
from clearwood.explain.arguments import tree_model
from clearwood.model.model import Model
from clearwood.model.statistics import parents_and_depths

# As many boxes as a full tree of depth 3 has are still readable at the width of a cell.
MAX_BOXES = 15


def top_diagram(model: Model) -> Diagram:
    """Take as many whole levels as are readable."""
    depths = parents_and_depths(model.trees[0].nodes)[1]
    max_depth = int((np.bincount(depths).cumsum() <= MAX_BOXES).sum()) - 1
    return diagram_of(model, LabelOptions(impurity=False), max_depth, filled=True, fill_colors=None)


def svg_of(diagram: Diagram) -> bytes:
    """Draw on a figure of which pyplot knows nothing."""
    figure, file = Figure(), io.BytesIO()
    ax, layout = fitted_axes(figure, diagram, USUAL_SIZE)
    draw_tree(ax, diagram, layout, USUAL_SIZE, rounded=True)
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def tree_html(tree: Any) -> str:
    """Show a fitted tree's top levels beneath its parameters and its size."""
    diagram = top_diagram(tree_model(tree))
    size = f"{leaves_text(tree.get_n_leaves())}, depth {tree.get_depth()}"
    headings = (" ".join(text for text, strong in box.lines if strong) for box in diagram.boxes)
    description = html.escape("; ".join(filter(None, headings)))
    # Inside an <img> the picture's styles cannot reach the page.
    source = "data:image/svg+xml;base64," + base64.b64encode(svg_of(diagram)).decode()
    return (
        f"<div><p><code>{html.escape(repr(tree))}</code>: {size}</p>"
        f'<img src="{source}" alt="{description}" style="max-width: 100%"></div>'
    )
