"""The descriptions of parameters and attributes, written once for all estimators."""

import inspect
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

PARAMETERS = {
    "n_estimators": ("int", "The number of trees."),
    "criterion": (
        "str",
        'The impurity that splits lower. For classes: "gini", "entropy" (or "log_loss") and '
        '"gain_ratio". For numbers: "squared_error", "absolute_error" and "poisson".',
    ),
    "splitter": ('{"best", "random"}', "Search every cut of a column, or draw one at random."),
    "max_depth": ("int or None", "The most questions on the way to a leaf."),
    "min_samples_split": ("int or float", "The fewest rows, or share of rows, in a branch."),
    "min_samples_leaf": ("int or float", "The fewest rows, or share of rows, in a leaf."),
    "min_weight_fraction_leaf": ("float", "The least share of the total weight in a leaf."),
    "max_features": (
        'int, float, {"sqrt", "log2"} or None',
        "How many columns, or what share, each node searches. A column that is constant in "
        "the node does not count.",
    ),
    "max_leaf_nodes": ("int or None", "Grow this many leaves, taking the best split first."),
    "min_impurity_decrease": (
        "float",
        "The least fall in impurity, times the node's share of the weight, worth a split.",
    ),
    "bootstrap": (
        "bool",
        "Grow each tree on rows drawn with replacement. Weights are then chances of a draw.",
    ),
    "oob_score": (
        "bool or callable",
        "Score each row by the trees that did not draw it: by accuracy or R², or by a "
        "function of the true and the predicted values.",
    ),
    "n_jobs": (
        "int or None",
        "The number of threads. None takes the cores that this process may use, or its share "
        "inside a joblib worker. It never changes the result.",
    ),
    "random_state": ("int, RandomState or None", "Fixes every random draw."),
    "verbose": ("int", "Above 0, show a progress bar on standard error."),
    "warm_start": ("bool", "Keep the trees of the last fit, and add more."),
    "class_weight": (
        "dict, list of dicts, str or None",
        'A factor on each class\'s rows. "balanced" gives all classes equal weight; in a '
        'forest "balanced_subsample" does so within each tree\'s draw.',
    ),
    "ccp_alpha": ("float", "The cost of a leaf in minimal cost-complexity pruning."),
    "max_samples": (
        "int, float or None",
        "How many rows each tree draws. A float is a share of the total weight.",
    ),
    "monotonic_cst": (
        "array-like or None",
        "For each column 1, -1 or 0: the prediction, or the second class's probability, may "
        "only rise with it, may only fall, or is free.",
    ),
    "categorical_features": (
        '"from_dtype", array-like or None',
        "Which columns are categories: by default those of text or a category type; otherwise "
        "names, indices or a mask.",
    ),
    "lookahead": (
        "bool",
        "Choose each split among several good ones by the subtree that it leads to. "
        "Needs `max_depth`.",
    ),
    "cv": (
        "int, splitter or list of splits",
        "The folds. A number deals shuffled rows, class by class, or whole groups, to that many.",
    ),
    "rule": (
        '{"1se", "min"}',
        "Keep the smallest tree within one standard error of the best, or the best.",
    ),
    "cp": ("float", "Consider only splits that remove more than this share of the root's risk."),
    "risk": (
        '{"brier", "error"}',
        "What pruning measures: the probabilities' squared error, or the cost of wrong classes. "
        "The second removes every split that only raises a rare event's probability.",
    ),
    "costs": (
        "array-like, dict of dicts or None",
        "``costs[true][predicted]`` for each mistake. Predictions then minimise the expected cost.",
    ),
    "max_bins": (
        "int or None",
        "Split only between this many quantile bins of each column. None is exact.",
    ),
}


def with_parameters(cls: Class) -> Class:
    """Put a Parameters section, from the signature, where the docstring says ``{parameters}``."""
    lines = ["Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        kind, meaning = PARAMETERS[name]
        lines.append(f"{name} : {kind}, default={parameter.default!r}")
        lines += textwrap.wrap(meaning, 88, initial_indent="    ", subsequent_indent="    ")
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("{parameters}", "\n".join(lines))
    return cls
