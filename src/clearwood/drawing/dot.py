"""A tree in Graphviz's DOT language."""

import html
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from clearwood.drawing.colours import PALE_GREY
from clearwood.drawing.diagram import EDGE_LABELS, Box, Diagram, diagram_of
from clearwood.drawing.labels import LabelOptions
from clearwood.explain.arguments import tree_model
from clearwood.runtime.files import replacing


def quoted(*lines: str) -> str:
    """Write lines as one DOT string. Even there Graphviz would read ``&lt;`` as an entity."""
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + re.sub(r"&(?=#?\w*;)", "&amp;", "\\n".join(escaped)) + '"'


def marked_up(box: Box) -> str:
    """Write an HTML-like label, in which the split or the prediction is bold."""
    escaped = ((html.escape(text).replace("\\", "\\\\"), strong) for text, strong in box.lines)
    lines = (f"<b>{text}</b>" if strong and text else text for text, strong in escaped)
    return "<" + "<br/>".join(lines).replace("≤", "&le;") + ">"


def node_and_edge_statements(diagram: Diagram, filled: bool, as_html: bool) -> Iterator[str]:
    for node, box in zip(diagram.nodes, diagram.boxes, strict=True):
        text = marked_up(box) if as_html else quoted(*(line.text for line in box.lines))
        paint = f', fillcolor="{box.fill}", fontcolor="{box.ink}"' if filled else ""
        yield f'{node} [label={text}, color="{box.border}"{paint}]'
    for parent, pair in diagram.children.items():
        for child, text in zip(pair, EDGE_LABELS, strict=True):
            looks = f'label=" {text} ", penwidth={diagram.edge_widths[child]:.1f}'
            yield f"{diagram.nodes[parent]} -> {diagram.nodes[child]} [{looks}]"


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int | None = None,
    fontname: str = "helvetica",
    fill_colors: Sequence[Any] | None = None,
) -> str | None:
    """Export a decision tree in DOT format. Render it with ``dot -Tpng tree.dot -o tree.png``.

    Parameters
    ----------
    decision_tree : estimator
        A fitted decision tree.
    out_file : path or open text file, default=None
        Where to write. If None, the text is returned.
    max_depth, feature_names, class_names, label, filled, impurity, node_ids, proportion, \
rounded, precision, fill_colors
        As for `plot_tree`.
    leaves_parallel : bool, default=False
        Whether to draw all leaves at the bottom of the tree.
    rotate : bool, default=False
        Whether to orient the tree left to right rather than top-down.
    special_characters : bool, default=False
        Whether to use HTML-like labels, with ``≤`` and with splits and predictions in bold.
    fontname : str, default="helvetica"
        Name of the font.

    Returns
    -------
    str or None
        The text, if there is no `out_file`.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, export_graphviz
    >>> tree = DecisionTreeRegressor().fit([[1], [2]], [10, 20])
    >>> "age <= 1.5" in export_graphviz(tree, feature_names=["age"])
    True
    """
    options = feature_names, class_names, label, impurity, node_ids, proportion, precision
    labels = LabelOptions(*options, at_most="≤" if special_characters else "<=")
    diagram = diagram_of(tree_model(decision_tree), labels, max_depth, filled, fill_colors)
    font = f"fontname={quoted(fontname)}"
    style = ", ".join(["filled"] * bool(filled) + ["rounded"] * bool(rounded)) or "solid"
    statements = [
        f"graph [ordering=out, ranksep=0.3, {font}]",
        f'node [shape=box, style="{style}", {font}]',
        f'edge [arrowhead=none, color="{PALE_GREY}", {font}]',
        *["rankdir=LR"] * bool(rotate),
        *node_and_edge_statements(diagram, filled, special_characters),
    ]
    if leaves_parallel:
        leaves = (node for k, node in enumerate(diagram.nodes) if k not in diagram.children)
        statements.append("{rank=same; " + "; ".join(map(str, leaves)) + "}")
    if diagram.key:
        names = (" ".join(line.text for line in box.lines) for box in diagram.key)
        statements.append("label=" + quoted("", f"classes in value: {', '.join(names)}"))
    text = "digraph Tree {\n" + "".join(f"{statement} ;\n" for statement in statements) + "}"
    if out_file is None:
        return text
    if isinstance(out_file, str | os.PathLike):
        with replacing(out_file) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        out_file.write(text)
    return None
