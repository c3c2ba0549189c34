"""The numpydoc entries of parameters and attributes, written once for all estimators."""

import inspect
import textwrap
from typing import TypeVar

from sklearn.base import ClassifierMixin

Class = TypeVar("Class", bound=type)

PARAMETERS = {
    "n_estimators": ("int", "Number of trees in the forest."),
    "criterion": (
        '{"squared_error", "absolute_error", "poisson"}',
        "Impurity that splits minimize: the variance, the absolute deviation from the median, "
        "or the Poisson deviance.",
    ),
    "splitter": (
        '{"best", "random"}',
        "Whether to search all thresholds of each candidate feature, or to draw one at random.",
    ),
    "max_depth": ("int or None", "Maximum depth of the tree. None sets no limit."),
    "min_samples_split": (
        "int or float",
        "Minimum number of samples in an internal node. A float is a fraction of `n_samples`.",
    ),
    "min_samples_leaf": (
        "int or float",
        "Minimum number of samples in a leaf. A float is a fraction of `n_samples`.",
    ),
    "min_weight_fraction_leaf": ("float", "Minimum fraction of the total sample weight in a leaf."),
    "max_features": (
        'int, float, {"sqrt", "log2"} or None',
        "Number of features drawn as candidates for each split: a count, a fraction or function "
        "of `n_features`, or None for all. Features that are constant in the node do not count.",
    ),
    "max_leaf_nodes": (
        "int or None",
        "Maximum number of leaves. If set, the tree is grown best-first.",
    ),
    "min_impurity_decrease": (
        "float",
        "Minimum decrease in impurity for a split, weighted by the node's fraction of the "
        "total sample weight.",
    ),
    "bootstrap": (
        "bool",
        "Whether to grow each tree on a bootstrap sample. Sample weights then act as sampling "
        "probabilities.",
    ),
    "oob_score": (
        "bool or callable",
        "Whether to estimate the generalization score from out-of-bag samples. The metric is "
        "accuracy or R², or a callable ``metric(y_true, y_pred)``. Requires `bootstrap`.",
    ),
    "n_jobs": (
        "int or None",
        "Number of threads. None uses all cores available to the process, or its part of them "
        "inside a joblib worker. Results do not depend on it.",
    ),
    "random_state": (
        "int, RandomState instance or None",
        "Seeds all random sampling. Pass an int for reproducible results.",
    ),
    "verbose": ("int", "If positive, show a progress bar on standard error."),
    "warm_start": ("bool", "Whether `fit` adds trees to those of the previous call."),
    "class_weight": (
        "dict, list of dicts, str or None",
        "Weights ``{label: weight}`` that multiply `sample_weight`, with one dict per output. "
        '"balanced" gives all classes the same total weight. In a forest, "balanced_subsample" '
        "does so within each bootstrap sample.",
    ),
    "ccp_alpha": (
        "float",
        "Penalty per leaf in minimal cost-complexity pruning. 0 disables pruning.",
    ),
    "max_samples": (
        "int, float or None",
        "Size of each bootstrap sample. A float is a fraction of the total sample weight, and "
        "None means `n_samples`.",
    ),
    "monotonic_cst": (
        "array-like of shape (n_features,) or None",
        "Monotonic constraint per feature: 1 for increasing, -1 for decreasing, 0 for none. "
        "In binary classification it applies to the probability of the positive class.",
    ),
    "categorical_features": (
        '"from_dtype", array-like or None',
        "Features to treat as categorical, given as names, indices or a boolean mask. "
        '"from_dtype" selects the columns with a string or categorical dtype.',
    ),
    "lookahead": (
        "bool",
        "Whether to choose each split among several good candidates by the subtree that it "
        "leads to, instead of greedily. Requires `max_depth`.",
    ),
    "cv": (
        "int, cross-validation splitter or list of splits",
        "An int is the number of shuffled folds: stratified for classification, and grouped if "
        "`groups` is passed to `fit`.",
    ),
    "rule": (
        '{"1se", "min"}',
        "Select the smallest subtree within one standard error of the minimum cross-validated "
        "risk, or the subtree at the minimum.",
    ),
    "cp": (
        "float",
        "Complexity parameter: only splits that remove more than this fraction of the root's "
        "risk are considered.",
    ),
    "risk": (
        '{"brier", "error"}',
        "Risk that pruning minimizes: the Brier score, or the misclassification cost. The latter "
        "prunes every split that only raises the probability of a rare class.",
    ),
    "costs": (
        "array-like, dict of dicts or None",
        "Misclassification costs, as ``costs[true][predicted]``. `predict` then minimizes the "
        "expected cost.",
    ),
    "max_bins": (
        "int or None",
        "Maximum number of quantile bins per feature; splits fall between bins. None is exact.",
    ),
}
CLASSIFIER_PARAMETERS = PARAMETERS | {
    "criterion": (
        '{"gini", "entropy", "log_loss", "gain_ratio"}',
        'Measure of split quality: Gini impurity, information gain ("entropy" and "log_loss"), '
        "or C4.5's gain ratio.",
    )
}

ATTRIBUTES = {
    "tree_": ("TreeStructure", "Read-only arrays that describe the nodes."),
    "max_features_": ("int", "`max_features` as a number of features."),
    "cp_table_": (
        "DataFrame",
        "One row per nested subtree: its `cp`, its `n_splits`, its training risk `rel_error` and "
        "cross-validated risk `xerror` relative to the root's, and the standard error `xstd`.",
    ),
    "best_index_": ("int", "Row of `cp_table_` that `rule` selected."),
    "cp_": ("float", "Complexity parameter of that row."),
    "estimator_": ("tree estimator", "Unfitted tree with the forest's parameters."),
    "estimators_": ("list of tree estimators", "The fitted trees."),
    "estimators_samples_": ("list of ndarray", "Indices of each tree's in-bag samples."),
    "oob_score_": ("float", "Out-of-bag score. Set only if `oob_score` is enabled."),
    "oob_decision_function_": (
        "ndarray of shape (n_samples, n_classes) or (n_samples, n_classes, n_outputs)",
        "Out-of-bag class probabilities, set with `oob_score_`. NaN if never out of bag.",
    ),
    "oob_prediction_": (
        "ndarray of shape (n_samples,) or (n_samples, n_outputs)",
        "Out-of-bag predictions, set with `oob_score_`. NaN if never out of bag.",
    ),
    "classes_": ("ndarray of shape (n_classes,) or list", "Sorted class labels, per output."),
    "n_classes_": ("int or ndarray of shape (n_outputs,)", "Number of classes, per output."),
    "n_outputs_": ("int", "Number of outputs in `y`."),
    "n_features_in_": ("int", "Number of features in the training data."),
    "feature_names_in_": (
        "ndarray of shape (n_features,)",
        "Feature names in the training data. Set only if all its column names are strings.",
    ),
    "is_categorical_": (
        "ndarray of shape (n_features,) or None",
        "Boolean mask of the categorical features; None if there are none.",
    ),
    "feature_importances_": (
        "ndarray of shape (n_features,)",
        "Mean decrease in impurity, normalized to sum to 1. It favors features with many "
        "distinct values; `permutation_importance` is an alternative.",
    ),
}

TREE_ATTRIBUTES = ("tree_", "max_features_")
FOREST_ATTRIBUTES = ("estimator_", "estimators_", "estimators_samples_", "oob_score_")
COMMON_ATTRIBUTES = (
    "n_outputs_",
    "n_features_in_",
    "feature_names_in_",
    "is_categorical_",
    "feature_importances_",
)


def attribute_names(cls: type) -> list[str]:
    is_classifier = issubclass(cls, ClassifierMixin)
    if hasattr(cls, "tree_"):
        names = list(TREE_ATTRIBUTES)
    else:
        names = [
            *FOREST_ATTRIBUTES,
            "oob_decision_function_" if is_classifier else "oob_prediction_",
        ]
    if "cv" in inspect.signature(cls).parameters:
        names += ["cp_table_", "best_index_", "cp_"]
    if is_classifier:
        names += ["classes_", "n_classes_"]
    return [*names, *COMMON_ATTRIBUTES]


def format_entry(name: str, kind: str, description: str) -> str:
    return f"{name} : {kind}\n" + textwrap.indent(textwrap.fill(description, 84), "    ")


def with_shared_docs(cls: Class) -> Class:
    """Fill in ``{parameters}``, from the signature, and ``{attributes}`` in a class docstring."""
    known = CLASSIFIER_PARAMETERS if issubclass(cls, ClassifierMixin) else PARAMETERS
    parameters = [
        format_entry(name, f"{known[name][0]}, default={parameter.default!r}", known[name][1])
        for name, parameter in inspect.signature(cls).parameters.items()
    ]
    attributes = [format_entry(name, *ATTRIBUTES[name]) for name in attribute_names(cls)]
    cls.__doc__ = (
        inspect.cleandoc(cls.__doc__ or "")
        .replace("{parameters}", "Parameters\n----------\n" + "\n\n".join(parameters))
        .replace("{attributes}", "Attributes\n----------\n" + "\n\n".join(attributes))
    )
    return cls
