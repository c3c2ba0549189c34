"""A tree as indented text, in scikit-learn's layout."""

from collections.abc import Sequence
from typing import Any

from clearwood.explain.arguments import (
    check_limit,
    checked_count,
    class_labels,
    class_text,
    feature_labels,
    tree_model,
)
from clearwood.model.conditions import answers, condition_at
from clearwood.model.nodes import is_leaf, left_child, right_child
from clearwood.model.statistics import parents_and_depths, statistics_of
from clearwood.runtime.arrays import Array
from clearwood.runtime.text import printable

USUAL_DECIMALS = 2
# A value that the usual decimals would blur keeps this many digits.
SIGNIFICANT_DIGITS = 2


def numbers_text(numbers: Array, decimals: int | None) -> str:
    def text(number: float) -> str:
        if decimals is None and 0 < abs(number) < 10.0 ** (SIGNIFICANT_DIGITS - 1 - USUAL_DECIMALS):
            return f"{number:#.{SIGNIFICANT_DIGITS}g}"
        return f"{number:.{USUAL_DECIMALS if decimals is None else decimals}f}"

    return "[" + ", ".join(map(text, numbers)) + "]"


def export_text(
    decision_tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = None,
    show_weights: bool = False,
) -> str:
    """Build a text report of the splits and leaves of a decision tree.

    Parameters
    ----------
    decision_tree : estimator
        A fitted decision tree.
    feature_names, class_names : sequence of str, default=None
        If None, the names and labels seen in `fit` are used.
    max_depth : int or None, default=10
        Deeper subtrees are summarised in one line.
    spacing : int, default=3
        Number of spaces between edges.
    decimals : int, default=None
        Number of decimals to round to. If None, numbers get two, and a threshold gets as
        many more as it has, so that the text routes samples exactly as the tree does.
    show_weights : bool, default=False
        Whether to show the weight of each class in each leaf.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, export_text
    >>> tree = DecisionTreeClassifier().fit([[0.1], [0.7]], ["no", "yes"])
    >>> print(export_text(tree, feature_names=["dose"]), end="")
    |--- dose <= 0.40
    |   |--- class: no
    |--- dose >  0.40
    |   |--- class: yes
    """
    checked_count(spacing, "spacing")
    check_limit(max_depth, "max_depth")
    check_limit(decimals, "decimals")
    model = tree_model(decision_tree)
    tree, statistics = model.trees[0], statistics_of(model)
    names, classes = feature_labels(model, feature_names), class_labels(model, class_names)
    depths = parents_and_depths(tree.nodes)[1]
    show = None if decimals is None else lambda number: f"{number:.{decimals}f}"

    def leaf_text(node: int) -> str:
        values = statistics.values[node]
        if not classes:
            return f"value: {numbers_text(values, decimals)}"
        predicted = "class: " + class_text(
            classes, model.outputs.predicted_classes(values[None]), 0
        )
        weights = numbers_text(values * statistics.weights[node], decimals)
        return f"weights: {weights} {predicted}" if show_weights else predicted

    def line(depth: int, text: str) -> str:
        return ("|" + " " * spacing) * depth + "|" + "-" * spacing + f" {printable(text)}\n"

    lines = []
    # Each entry is a node, the end of its subtree, and the line that leads to it.
    pending = [(0, len(tree.nodes), "")]
    while pending:
        node, end, heading = pending.pop()
        lines.append(heading)
        depth = int(depths[node])
        if is_leaf(tree.nodes[node]):
            lines.append(line(depth, leaf_text(node)))
        elif max_depth is not None and depth > max_depth:
            height = depths[node:end].max() - depth + 1
            lines.append(line(depth, f"truncated branch of depth {height}"))
        else:
            condition = condition_at(tree, model.schema, node)
            name, second = names[condition.column], int(right_child(tree.nodes, node))
            left, right = answers(condition, USUAL_DECIMALS, show=show)
            # scikit-learn pads ">" to the width of "<=".
            right = f">  {right[2:]}" if right.startswith("> ") else right
            pending.append((second, end, line(depth, f"{name} {right}")))
            pending.append((left_child(node), second, line(depth, f"{name} {left}")))
    return "".join(lines)
