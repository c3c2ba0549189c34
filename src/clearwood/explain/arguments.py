"""The arguments that explanations and plots have in common: a tree, counts and names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clearwood.estimators.base import model_of
from clearwood.estimators.trees import DecisionTree
from clearwood.explain.feature_groups import names_of
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array


def checked_count(count: Any, name: str, least: int = 1, alternative: str = "") -> int:
    if not (isinstance(count, int | np.integer) and count >= least):
        raise ValueError(
            f"{name} must be {alternative}an int of at least {least}. Got {count!r} instead."
        )
    return int(count)


def check_limit(limit: Any, name: str) -> None:
    if limit is not None:
        checked_count(limit, name, 0, "None or ")


def tree_model(estimator: Any) -> Model:
    """Return the model of a fitted decision tree, and refuse a forest."""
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


def class_text(labels: list[list[str]], predicted: list[Array], node: int) -> str:
    """Name a node's predicted class in each output, given the names from `class_labels`."""
    return ", ".join(own[indices[node]] for own, indices in zip(labels, predicted, strict=True))
