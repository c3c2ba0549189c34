"""Handing a tree or forest to scikit-learn, for the tools that only know its classes.

This writes scikit-learn's private node layout, which differs between versions.
"""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, Tree

from clearwood.data.schema import Kind
from clearwood.estimators.base import model_of
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.structure import TreeStructure
from clearwood.export.from_sklearn import COUNTERPARTS, with_parameters_of
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array

FITTED = (
    "n_features_in_",
    "feature_names_in_",
    "n_outputs_",
    "classes_",
    "n_classes_",
    "max_features_",
)

# A column whose whole range is fewer float32 steps than this would be noticeably blurred.
MIN_STEPS = 10_000
# A float32 holds every whole number up to this.
LARGEST_WHOLE = 2.0**24
# A threshold that rounds up by more than this fraction of a float32 step counts as midway.
NEARLY_HALF = 0.49


def check_convertible(model: Model) -> None:
    schema, ranges = model.schema, model.ranges
    if not schema.is_all_numbers:
        column = int(np.isin(schema.kinds, (Kind.NUMBER, Kind.BOOLEAN)).argmin())
        raise ValueError(
            f"to_sklearn cannot convert {schema.mention(column)}, which is of the kind "
            f"{Kind(schema.kinds[column]).name.lower()}: tools that read scikit-learn's trees know "
            "only thresholds on numbers. Encode it as numbers and fit again."
        )
    if model.outputs.costs is not None:
        raise ValueError(
            "to_sklearn cannot convert costs: scikit-learn predicts the likeliest class."
        )
    if ranges is None:
        return
    size = np.fmax(np.abs(ranges.lowest), np.abs(ranges.highest))
    span, single = ranges.highest - ranges.lowest, np.finfo(np.float32)
    step = np.fmax(size * single.eps, single.tiny)
    blurred = np.where(ranges.whole, size > LARGEST_WHOLE, span < MIN_STEPS * step)
    lost = (blurred | (size > single.max)) & (span > 0)
    if lost.any():
        column = int(lost.argmax())
        raise ValueError(
            f"to_sklearn cannot convert {schema.mention(column)}: scikit-learn rounds X to "
            "float32, which would merge values that the trees tell apart. "
            "Shift or scale it and fit again."
        )


def float32_thresholds(thresholds: Array) -> Array:
    """Round thresholds as X will be, so that a value that lies on one still goes left.

    One that lies midway between two float32 values is there to part them, and stays.
    """
    nearest = thresholds.astype(np.float32)
    with np.errstate(invalid="ignore"):
        neighbour = np.nextafter(nearest, np.float32(-np.inf))
        midway = nearest - thresholds > NEARLY_HALF * (nearest - neighbour)
    return np.where(midway, thresholds, nearest)


def sklearn_tree(ours: TreeStructure) -> Any:
    nodes = np.zeros(ours.node_count, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = ours.children_left, ours.children_right
    nodes["threshold"] = float32_thresholds(ours.threshold)
    for name in (
        "feature",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
        "missing_go_to_left",
    ):
        nodes[name] = getattr(ours, name)
    sizes = [ours.n_features, ours.n_classes.astype(np.intp), ours.n_outputs]
    if "split_kind" in NODE_DTYPE.names:
        nodes["split_kind"] = ours.split_kind
        sizes.append(np.full(ours.n_features, -1, np.intp))
    theirs = Tree(*sizes)
    state = {"max_depth": ours.max_depth, "node_count": ours.node_count}
    theirs.__setstate__(state | {"nodes": nodes, "values": ours.value.copy()})
    return theirs


def sklearn_estimator(ours: Any, their_class: type) -> Any:
    criterion = {"gain_ratio": "entropy", "friedman_mse": "squared_error"}.get(ours.criterion)
    theirs = with_parameters_of(
        ours, their_class, criterion=criterion or ours.criterion, categorical_features=None
    )
    vars(theirs).update({name: getattr(ours, name) for name in FITTED if hasattr(ours, name)})
    theirs.is_categorical_ = None
    if not isinstance(ours, Forest):
        theirs.tree_ = sklearn_tree(TreeStructure(model_of(ours)))
    return theirs


def to_sklearn(model: Any) -> Any:
    """Convert a fitted tree or forest to scikit-learn's class of the same name.

    The result does not record its bootstrap samples. A self-pruning tree becomes a plain one,
    and a quantile forest a random forest that predicts its mean.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If a feature is categorical, a date or a duration, or has values that float32 would
        merge; or if the model has misclassification costs.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, to_sklearn
    >>> theirs = to_sklearn(DecisionTreeRegressor().fit([[0], [1]], [2, 5]))
    >>> type(theirs).__module__, theirs.predict([[0.9]]).tolist()
    ('sklearn.tree._classes', [5.0])
    """
    check_convertible(model_of(model))
    tree_class = DecisionTreeClassifier if hasattr(model, "classes_") else DecisionTreeRegressor
    if not isinstance(model, Forest):
        return sklearn_estimator(model, tree_class)
    namesakes = (theirs for theirs, ours in COUNTERPARTS.items() if isinstance(model, ours))
    # Only the quantile forest has none.
    forest = sklearn_estimator(model, next(namesakes, RandomForestRegressor))
    forest.estimator_ = forest.estimator
    forest.estimators_ = [sklearn_estimator(member, tree_class) for member in model.estimators_]
    for member in forest.estimators_:
        vars(member).pop("feature_names_in_", None)
    return forest
