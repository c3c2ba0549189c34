"""`tree_`: a tree as the parallel arrays of scikit-learn's `Tree`."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_matrix

from clearwood.data.containers import conform, open_table
from clearwood.estimators.state import FORMAT, FORMAT_KEY, check_format, refusing_damage
from clearwood.model.conditions import condition_at
from clearwood.model.model import Model
from clearwood.model.nodes import (
    BY_LIST,
    BY_MASK,
    MISSING_RIGHT,
    feature_of,
    is_leaf,
    left_child,
    right_child,
)
from clearwood.model.prediction.predict import find_leaves
from clearwood.model.serialization.state import model_state, restored_model
from clearwood.model.statistics import as_shares, feature_gains, parents_and_depths, statistics_of
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry

TREE_LEAF = -1
TREE_UNDEFINED = -2


@entry
def fill_paths(parents: Array, leaves: Array, ends: Array, path_nodes: Array) -> None:
    """Write each sample's path backwards, from its leaf up to the root."""
    for sample in range(len(leaves)):
        node, position = leaves[sample], ends[sample]
        while node >= 0:
            position -= 1
            path_nodes[position], node = node, parents[node]


def paths_to(nodes: Array, leaves: Array) -> Any:
    """Build the sparse indicator of the nodes from the root to each of `leaves`."""
    parents, depths = parents_and_depths(nodes)
    ends = np.cumsum(depths[leaves] + 1)
    path_nodes = np.empty(ends[-1], np.intp)
    fill_paths(parents, np.ascontiguousarray(leaves), ends, path_nodes)
    csr = np.ones(len(path_nodes), np.intp), path_nodes, np.append(0, ends)
    return csr_matrix(csr, shape=(len(leaves), len(nodes)))


class TreeStructure:
    """A read-only view of one tree, as arrays indexed by node in depth-first order.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features, n_outputs, max_n_classes : int
        Sizes of the tree, its input and its output.
    n_classes : ndarray of shape (n_outputs,)
        Number of classes per output; 1 for regression.
    children_left, children_right : ndarray of shape (node_count,)
        Child indices; -1 at a leaf.
    feature, threshold : ndarray of shape (node_count,)
        Samples with ``X[:, feature] <= threshold`` go left; both are -2 at a leaf. The threshold
        is infinite for a split on missingness, and NaN for a categorical one: see `left_levels`.
    split_kind : ndarray of shape (node_count,)
        0 for a threshold split, 1 for a categorical split, -1 at a leaf.
    missing_go_to_left : ndarray of shape (node_count,)
        1 if missing values go to the left child, else 0.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        Class probabilities, or the predicted value.
    impurity, n_node_samples, weighted_n_node_samples : ndarray of shape (node_count,)
        Impurity, number and total weight of the training samples in the node.
    """

    def __init__(self, model: Model) -> None:
        nodes, statistics = model.trees[0].nodes, statistics_of(model)
        code, indices = nodes["code"], np.arange(len(nodes))
        leaves = is_leaf(nodes)
        sizes = np.array([columns.stop - columns.start for columns in model.outputs.slots])
        value = np.zeros((len(nodes), len(sizes), sizes.max()))
        for output, columns in enumerate(model.outputs.slots):
            value[:, output, : sizes[output]] = statistics.values[:, columns]
        by_levels = code & (BY_MASK | BY_LIST) != 0
        threshold = np.where(by_levels, np.nan, nodes["number"])
        depths = parents_and_depths(nodes)[1]
        arrays = {
            "children_left": np.where(leaves, TREE_LEAF, left_child(indices)),
            "children_right": np.where(leaves, TREE_LEAF, right_child(nodes, indices)),
            "feature": np.where(leaves, TREE_UNDEFINED, feature_of(nodes)).astype(np.intp),
            "threshold": np.where(leaves, TREE_UNDEFINED, threshold),
            "missing_go_to_left": (~leaves & (code & MISSING_RIGHT == 0)).astype(np.uint8),
            "split_kind": np.where(leaves, TREE_LEAF, by_levels).astype(np.int8),
            "value": value,
            "impurity": statistics.impurities,
            "n_node_samples": statistics.rows,
            "weighted_n_node_samples": statistics.weights,
            "n_classes": sizes,
        }
        for array in arrays.values():
            array.flags.writeable = False
        vars(self).update(
            arrays,
            _model=model,
            node_count=len(nodes),
            capacity=len(nodes),
            n_leaves=int(leaves.sum()),
            max_depth=int(depths.max()),
            n_features=model.schema.width,
            n_outputs=len(sizes),
            max_n_classes=int(sizes.max()),
        )

    def __getattr__(self, name: str) -> Any:
        """Tell type checkers that the attributes are not declared."""
        raise AttributeError(f"tree_ has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("tree_ is read-only. clearwood.to_sklearn gives a tree to edit.")

    def __getstate__(self) -> dict[str, Any]:
        return {FORMAT_KEY: FORMAT, "model": model_state(self._model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state[FORMAT_KEY], "The pickled tree_")
        with refusing_damage("The pickled tree_"):
            model = restored_model(state["model"], state[FORMAT_KEY])
            vars(self).update(vars(TreeStructure(model)))

    def left_levels(self, node: int) -> list[Any]:
        """Return the categories that go left at a categorical split."""
        schema = self._model.schema
        if self.feature[node] not in schema.levels:
            raise ValueError(f"Node {node} is not a split on a category.")
        condition = condition_at(self._model.trees[0], schema, node)
        sides = zip(schema.levels[condition.column], condition.right_levels, strict=True)
        return [level for level, right in sides if not right]

    def apply(self, X: Any) -> Array:
        """Return the leaf index of each sample."""
        return find_leaves(self._model, conform(open_table(X), self._model.schema))[:, 0]

    def decision_path(self, X: Any) -> Any:
        """Return the sparse indicator of the nodes that each sample passes through."""
        return paths_to(self._model.trees[0].nodes, self.apply(X))

    def predict(self, X: Any) -> Array:
        """Return the `value` of each sample's leaf."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values  # type: ignore[no-any-return]

    def compute_node_depths(self) -> Array:
        """Return the depth of each node, with the root at depth 1."""
        return parents_and_depths(self._model.trees[0].nodes)[1] + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Sum the decrease in impurity per feature."""
        gains = feature_gains(
            self._model.trees[0].nodes, statistics_of(self._model), self.n_features
        )
        return as_shares(gains) if normalize else gains


structures: WeakKeyDictionary[Model, TreeStructure] = WeakKeyDictionary()


def structure_of(model: Model) -> TreeStructure:
    """Build the view once, and keep it out of the estimator so that pickles stay small."""
    if model not in structures:
        # The view gets a copy of the model, or it would keep its own key alive.
        structures[model] = TreeStructure(replace(model))
    return structures[model]
