"""Conversion of a tree or forest that scikit-learn fitted."""

from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.utils.validation import check_is_fitted

from clearwood.data.columns import plain_number
from clearwood.data.schema import Kind, Schema
from clearwood.data.targets import Outputs
from clearwood.estimators import forests, trees
from clearwood.estimators.parameters import CLASS_CRITERIA, NUMBER_CRITERIA
from clearwood.model.model import Impurity, Model
from clearwood.model.nodes import (
    BY_LIST,
    BY_MASK,
    FLAG_BITS,
    MAX_MASK_LEVELS,
    MISSING_RIGHT,
    MISSING_SEEN,
    NODE,
    UNSEEN_RIGHT,
    feature_of,
)
from clearwood.model.statistics import Statistics, with_statistics
from clearwood.model.trees import Tree, TreesBuilder
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry

COUNTERPARTS = {
    tree.DecisionTreeClassifier: trees.DecisionTreeClassifier,
    tree.DecisionTreeRegressor: trees.DecisionTreeRegressor,
    ensemble.RandomForestClassifier: forests.RandomForestClassifier,
    ensemble.RandomForestRegressor: forests.RandomForestRegressor,
    ensemble.ExtraTreesClassifier: forests.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor: forests.ExtraTreesRegressor,
}


def with_parameters_of(source: Any, target_class: type, **overrides: Any) -> Any:
    """Make an estimator with those of the source's parameters that it has."""
    target = target_class()
    given = source.get_params() | overrides
    return target.set_params(**{name: given[name] for name in target.get_params() if name in given})


def float64_thresholds(thresholds: Array) -> Array:
    """Find the largest float64 whose rounding to float32 does not exceed each threshold."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        rounds_down = halfway.astype(np.float32) <= thresholds
    return np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf))


@entry
def list_in_preorder(left: Array, right: Array, order: Array) -> int:
    """List the nodes depth first and count them, or return 0 if the links do not make a tree."""
    pending, count = [0], 0
    while pending and count < len(left):
        node = order[count] = pending.pop()
        count += 1
        if 0 < left[node] < len(left) and 0 < right[node] < len(left):
            pending.append(right[node])
            pending.append(left[node])
        elif left[node] >= 0:
            return 0
    return 0 if pending else count


def levels_going_right(theirs: Any, node: int, n_levels: int) -> Array:
    """Apply a stump made of the node, so that any encoding of its categories is understood."""
    make, arguments, state = theirs.__reduce__()
    nodes = state["nodes"][[node, node, node]]
    nodes["left_child"], nodes["right_child"] = (1, -1, -1), (2, -1, -1)
    nodes["feature"] = 0
    stump = make(*arguments)
    stump.__setstate__(state | {"nodes": nodes, "values": state["values"][:3], "node_count": 3})
    return np.asarray(stump.apply(np.arange(n_levels, dtype=np.float32)[:, None]) == 2)


def set_levels(theirs: Any, order: Array, nodes: Array, schema: Schema) -> Array:
    """Fill in the splits on categories, and return the tree's lists of levels."""
    lists: list[int] = []
    columns = feature_of(nodes)
    for index in np.flatnonzero(np.isin(columns, list(schema.levels))):
        right = levels_going_right(theirs, order[index], len(schema.levels[columns[index]]))
        node = nodes[index]
        if len(right) <= MAX_MASK_LEVELS:
            node["code"] |= BY_MASK
            node["number"] = right @ 2.0 ** np.arange(len(right))
        else:
            listed = np.flatnonzero(right != bool(node["code"] & UNSEEN_RIGHT))
            node["code"] |= BY_LIST
            node["number"] = len(lists)
            lists += [len(listed), *listed]
    return np.array(lists, np.int32)


def impurities_of(theirs: Any) -> Array:
    """Give 0 where scikit-learn has rounded below it, or marks counts of all 0 with infinity."""
    return np.where(np.isfinite(theirs.impurity), np.maximum(theirs.impurity, 0.0), 0.0)


def converted_tree(theirs: Any, schema: Schema, outputs: Outputs, summarised: bool) -> Tree:
    order = np.empty(theirs.node_count, np.intp)
    order = order[
        : list_in_preorder(theirs.children_left.copy(), theirs.children_right.copy(), order)
    ]
    is_split, columns = theirs.children_left[order] >= 0, theirs.feature[order]
    if not len(order) or not ((columns >= 0) & (columns < schema.width))[is_split].all():
        raise ValueError("The estimator's tree_ has a child or a column out of range.")
    numbers = np.zeros(theirs.node_count, np.intp)
    numbers[order] = np.arange(len(order))
    rows = theirs.n_node_samples
    left, right = theirs.children_left[order], theirs.children_right[order]
    thresholds, missing_right = theirs.threshold[order], theirs.missing_go_to_left[order] == 0
    # Only a direction other than the default shows that training met missing values.
    learned = (missing_right != (rows[right] >= rows[left])) | (thresholds == np.inf)
    flags = missing_right * (MISSING_RIGHT | UNSEEN_RIGHT) | learned * MISSING_SEEN
    nodes = np.empty(len(order), NODE)
    nodes["code"] = np.where(is_split, columns << FLAG_BITS | flags, -1)
    nodes["number"], nodes["link"] = float64_thresholds(thresholds), numbers[right] - numbers[order]
    levels = set_levels(theirs, order, nodes, schema)
    values = theirs.value[order]
    parts = [values[:, output, : run.stop - run.start] for output, run in enumerate(outputs.slots)]
    weights = theirs.weighted_n_node_samples[order]
    statistics = Statistics(rows[order], weights, np.hstack(parts), impurities_of(theirs)[order])
    return with_statistics(nodes, levels, statistics, outputs.classes is not None, summarised)


def schema_of(estimator: Any) -> Schema:
    names = getattr(estimator, "feature_names_in_", None)
    kinds = np.zeros(estimator.n_features_in_, np.uint8)
    schema = Schema(kinds, None if names is None else tuple(names))
    if getattr(estimator, "is_categorical_", None) is None:
        return schema
    if estimator._categorical_encoder is None:
        raise ValueError("A tree inside a forest does not know its levels. Convert the forest.")
    columns = np.flatnonzero(estimator.is_categorical_).tolist()
    for column, labels in zip(columns, estimator._categorical_encoder.categories_, strict=True):
        kinds[column] = Kind.CATEGORY
        present = (label for label in labels.tolist() if label == label)
        schema.levels[column] = tuple(plain_number(x) if type(x) is float else x for x in present)
    return schema


def outputs_of(estimator: Any) -> Outputs:
    classes = getattr(estimator, "classes_", None)
    if classes is None:
        return Outputs(estimator.n_outputs_)
    return Outputs(estimator.n_outputs_, tuple(classes) if estimator.n_outputs_ > 1 else (classes,))


def from_sklearn(estimator: Any) -> Any:
    """Convert a fitted scikit-learn tree or forest to the clearwood estimator of the same name.

    Every sample reaches the same leaf as before: thresholds are adjusted for scikit-learn's
    rounding of X to float32. Nodes are numbered depth first.

    Parameters
    ----------
    estimator : estimator
        A fitted scikit-learn decision tree, random forest or extra-trees ensemble.

    Returns
    -------
    estimator

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from clearwood import from_sklearn
    >>> theirs = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    >>> from_sklearn(theirs).predict([[0.9]]).tolist()
    ['yes']
    """
    ours = next((ours for kind, ours in COUNTERPARTS.items() if isinstance(estimator, kind)), None)
    if ours is None:
        raise TypeError(
            "from_sklearn takes scikit-learn's decision trees, random forests and extra trees, "
            f"not {type(estimator).__module__}.{type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    impurity = (CLASS_CRITERIA | NUMBER_CRITERIA).get(estimator.criterion)
    if impurity is None:
        raise ValueError(f"clearwood has no criterion like {estimator.criterion!r}.")
    schema, outputs = schema_of(estimator), outputs_of(estimator)
    summarised = impurity == Impurity.ABSOLUTE_ERROR or estimator.monotonic_cst is not None
    members = getattr(estimator, "estimators_", [estimator])
    joiner = TreesBuilder(len(members))
    for member in members:
        joiner.add(converted_tree(member.tree_, schema, outputs, summarised))
    converted = with_parameters_of(estimator, ours)
    converted._adopt(Model(schema, None, outputs, impurity, joiner.finish()))
    return converted
