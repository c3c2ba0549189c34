"""`tree_`: a tree as the arrays that scikit-learn's tutorials walk."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_matrix

from clearwood.data.containers import conform, open_table
from clearwood.estimators.state import FORMAT, FORMAT_KEY, check_format, refusing_damage
from clearwood.model.model import Model
from clearwood.model.nodes import BY_LIST, BY_MASK, FLAG_BITS, MISSING_RIGHT
from clearwood.model.prediction.predict import find_leaves
from clearwood.model.serialization.state import model_state, restored_model
from clearwood.model.statistics import as_shares, column_gains, parents_and_depths, statistics_of
from clearwood.model.wording import condition_at
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry

TREE_LEAF = -1
TREE_UNDEFINED = -2


@entry
def fill_paths(parents: Array, leaves: Array, ends: Array, path_nodes: Array) -> None:
    """Write each row's path backwards from its end, climbing from the leaf to the root."""
    for row in range(len(leaves)):
        node, place = leaves[row], ends[row]
        while node >= 0:
            place -= 1
            path_nodes[place], node = node, parents[node]


def paths_to(nodes: Array, leaves: Array) -> Any:
    """Mark for each row the nodes from the root to its leaf."""
    parents, depths = parents_and_depths(nodes)
    ends = np.cumsum(depths[leaves] + 1)
    path_nodes = np.empty(ends[-1], np.intp)
    fill_paths(parents, np.ascontiguousarray(leaves), ends, path_nodes)
    marks = np.ones(len(path_nodes), np.intp), path_nodes, np.append(0, ends)
    return csr_matrix(marks, shape=(len(leaves), len(nodes)))


class TreeStructure:
    """A read-only view of one tree. Arrays are by node, in depth-first order.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features, n_outputs, n_classes, max_n_classes
        Sizes.
    children_left, children_right
        -1 at a leaf.
    feature, threshold
        -2 at a leaf. Values up to the threshold go left. It is infinite where the split
        only asks whether the value is missing, and NaN for a category: see `left_levels`.
    split_kind
        0 for a threshold, 1 for a set of levels, -1 at a leaf.
    missing_go_to_left
        1 or 0.
    value
        Of shape (nodes, outputs, classes): class shares, or the predicted number.
    impurity, n_node_samples, weighted_n_node_samples
        Of the training rows that reached the node.
    """

    def __init__(self, model: Model) -> None:
        nodes, statistics = model.trees[0].nodes, statistics_of(model)
        code, numbers = nodes["code"], np.arange(len(nodes))
        is_leaf = code < 0
        sizes = np.array([run.stop - run.start for run in model.outputs.slots])
        value = np.zeros((len(nodes), len(sizes), sizes.max()))
        for output, run in enumerate(model.outputs.slots):
            value[:, output, : sizes[output]] = statistics.values[:, run]
        by_levels = code & (BY_MASK | BY_LIST) != 0
        threshold = np.where(by_levels, np.nan, nodes["number"])
        depths = parents_and_depths(nodes)[1]
        arrays = {
            "children_left": np.where(is_leaf, TREE_LEAF, numbers + 1),
            "children_right": np.where(is_leaf, TREE_LEAF, numbers + nodes["link"]),
            "feature": np.where(is_leaf, TREE_UNDEFINED, code >> FLAG_BITS).astype(np.intp),
            "threshold": np.where(is_leaf, TREE_UNDEFINED, threshold),
            "missing_go_to_left": (~is_leaf & (code & MISSING_RIGHT == 0)).astype(np.uint8),
            "split_kind": np.where(is_leaf, TREE_LEAF, by_levels).astype(np.int8),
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
            n_leaves=int(is_leaf.sum()),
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
        """List the levels that go left at a split on a category."""
        schema = self._model.schema
        if self.feature[node] not in schema.levels:
            raise ValueError(f"Node {node} is not a split on a category.")
        condition = condition_at(self._model.trees[0], schema, node)
        sides = zip(schema.levels[condition.column], condition.right_levels, strict=True)
        return [level for level, right in sides if not right]

    def apply(self, X: Any) -> Array:
        """Give the number of each row's leaf."""
        return find_leaves(self._model, conform(open_table(X), self._model.schema))[:, 0]

    def decision_path(self, X: Any) -> Any:
        """Mark the nodes that each row passes, in a sparse matrix."""
        return paths_to(self._model.trees[0].nodes, self.apply(X))

    def predict(self, X: Any) -> Array:
        """Give the `value` of each row's leaf."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values  # type: ignore[no-any-return]

    def compute_node_depths(self) -> Array:
        """Give each node's depth, counting the root's as 1."""
        return parents_and_depths(self._model.trees[0].nodes)[1] + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Sum the falls in impurity by column."""
        gains = column_gains(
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
