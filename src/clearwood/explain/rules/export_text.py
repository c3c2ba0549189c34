"""A tree as indented text, in scikit-learn's layout."""

from collections.abc import Sequence
from typing import Any

from clearwood.estimators.base import model_of
from clearwood.estimators.trees import DecisionTree
from clearwood.explain.feature_groups import names_of
from clearwood.explain.shap.reasons import checked_count
from clearwood.model.model import Model
from clearwood.model.statistics import parents_and_depths, statistics_of
from clearwood.model.wording import answers, condition_at
from clearwood.runtime.arrays import Array
from clearwood.runtime.text import printable

USUAL_DECIMALS = 2
# A value that the usual decimals would blur keeps this many digits.
SIGNIFICANT_DIGITS = 2


def tree_model(estimator: Any) -> Model:
    """Take the model out of a fitted single tree, or say what was expected."""
    model = model_of(estimator)
    if not isinstance(estimator, DecisionTree):
        raise TypeError(
            f"Expected a single tree, not a {type(estimator).__name__}. "
            "Pass one of its trees, such as forest.estimators_[0]."
        )
    return model


def feature_labels(model: Model, feature_names: Sequence[str] | None) -> list[str]:
    width = model.schema.width
    if feature_names is None:
        return names_of(model.schema)
    if isinstance(feature_names, str) or len(feature_names) != width:
        raise ValueError(f"feature_names must contain {width} elements, got {len(feature_names)}")
    return [str(name) for name in feature_names]


def class_labels(model: Model, class_names: Sequence[str] | None) -> list[list[str]]:
    """Name each output's classes."""
    own = [[str(label) for label in labels] for labels in model.outputs.classes or ()]
    if class_names is None or not own:
        return own
    if len(own) > 1 or len(class_names) != len(own[0]):
        raise ValueError(
            "When `class_names` is an array, it should contain as many items as "
            f"`decision_tree.classes_`. Got {len(class_names)} while the tree was fitted with "
            f"{len(own[0])} classes" + ("." if len(own) == 1 else " and several outputs.")
        )
    return [[str(name) for name in class_names]]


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
    """Write a tree's questions and leaves as indented text.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    feature_names, class_names : sequence of str, optional
        By default the model's own.
    max_depth : int or None, default=10
        Deeper branches are summed up in one line.
    spacing : int, default=3
        The width of one level's indentation.
    decimals : int, optional
        Round numbers to this many places. By default they get two, and a threshold
        gets as many more as it has, so that the text routes rows as the tree does.
    show_weights : bool, default=False
        Show the weight of each class in each leaf.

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
    for name, limit in [("max_depth", max_depth), ("decimals", decimals)]:
        if limit is not None:
            checked_count(limit, name, least=0)
    model = tree_model(decision_tree)
    tree, statistics = model.trees[0], statistics_of(model)
    names, classes = feature_labels(model, feature_names), class_labels(model, class_names)
    depths = parents_and_depths(tree.nodes)[1]
    show = None if decimals is None else lambda number: f"{number:.{decimals}f}"

    def leaf_text(node: int) -> str:
        values = statistics.values[node]
        if not classes:
            return f"value: {numbers_text(values, decimals)}"
        chosen = zip(classes, model.outputs.verdicts(values[None]), strict=True)
        verdict = "class: " + ", ".join(labels[index[0]] for labels, index in chosen)
        weights = numbers_text(values * statistics.weights[node], decimals)
        return f"weights: {weights} {verdict}" if show_weights else verdict

    def line(depth: int, text: str) -> str:
        return ("|" + " " * spacing) * depth + "|" + "-" * spacing + f" {printable(text)}\n"

    lines = []
    # Each entry is a node, the end of its subtree, and the line that leads to it.
    pending = [(0, len(tree.nodes), "")]
    while pending:
        node, end, heading = pending.pop()
        lines.append(heading)
        depth = int(depths[node])
        if end == node + 1:
            lines.append(line(depth, leaf_text(node)))
        elif max_depth is not None and depth > max_depth:
            height = depths[node:end].max() - depth + 1
            lines.append(line(depth, f"truncated branch of depth {height}"))
        else:
            condition = condition_at(tree, model.schema, node)
            name, second = names[condition.column], node + int(tree.nodes["link"][node])
            left, right = answers(condition, USUAL_DECIMALS, show=show)
            # scikit-learn pads ">" to the width of "<=".
            right = f">  {right[2:]}" if right.startswith("> ") else right
            pending.append((second, end, line(depth, f"{name} {right}")))
            pending.append((node + 1, second, line(depth, f"{name} {left}")))
    return "".join(lines)
