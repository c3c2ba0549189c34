"""The working behind one split: what each column had to offer."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from clearwood.explain.revisiting import Revisit, question_text
from clearwood.growing.candidates import best_of_each_column, make_candidate
from clearwood.growing.layout import Layout
from clearwood.growing.leaves import with_leaves
from clearwood.growing.planting import Nursery
from clearwood.growing.sample import root_of
from clearwood.model.nodes import FLAG_BITS, MISSING_MET, MISSING_RIGHT, NODE
from clearwood.model.statistics import Statistics, node_statistics
from clearwood.model.wording import Condition, condition_at
from clearwood.runtime.arrays import Array
from clearwood.schema.columns import object_column
from clearwood.schema.reading import as_in_training, blaming
from clearwood.schema.schema import Schema

COLUMNS = [
    "feature",
    "question",
    "left_rows",
    "right_rows",
    "left_impurity",
    "right_impurity",
    "impurity",
    "gain",
]
CATEGORY_COLUMNS = ["level_impurities", "multiway_impurity"]

# Gains that agree to this many decimals of the node's impurity tie.
TIE_DECIMALS = 9


def group_statistics(nursery: Nursery, rows: Array, weights: Array, groups: Array) -> Statistics:
    """Describe all the rows, then each group in order, as the leaves of a comb-shaped tree."""
    order = np.argsort(groups, kind="stable")
    bounds = np.append(np.unique(groups[order], return_index=True)[1], len(rows))
    nodes = np.zeros(2 * len(bounds) - 3, NODE)
    nodes["link"], nodes["code"][1::2], nodes["code"][-1] = 2, -1, -1
    spans = np.empty((len(nodes), 2), np.int32)
    spans[:, 0], spans[::2, 1], spans[1::2, 1] = (
        bounds[np.arange(len(nodes)) // 2],
        len(rows),
        bounds[1:-1],
    )
    sample = nursery.sample(rows[order], weights, 0)
    targets, impurity = nursery.targets, nursery.recipe.impurity
    tree = with_leaves(
        Layout(nodes, spans, spans), np.empty(0, np.int32), sample, targets, impurity
    )
    found = node_statistics(tree, impurity, targets.outputs.n_slots, targets.outputs.count)
    return Statistics(*(field[np.append(0, np.flatnonzero(nodes["code"] < 0))] for field in found))


def mean_impurity(groups: Statistics) -> float:
    return float(groups.weights[1:] @ groups.impurities[1:] / groups.weights[0])


def best_conditions(
    nursery: Nursery, schema: Schema, rows: Array, weights: Array
) -> dict[int, Condition]:
    grower, found = nursery.grower(0), {}
    sample = nursery.sample(rows, weights, 0)
    for candidate in best_of_each_column(grower, sample, root_of(sample)):
        sample = nursery.sample(rows.copy(), weights, 0)
        sample.links[0] = make_candidate(grower, sample, root_of(sample), candidate).number
        found[candidate.split.column] = condition_at(nursery.finish(sample, 1, 0), schema, 0)
    return found


def given_condition(visit: Revisit, rows: Array, key: Any, threshold: Any) -> Condition:
    """Missing values go with the larger side."""
    schema = visit.schema
    names = [schema.name(column) for column in range(schema.width)]
    if key not in names and not (isinstance(key, Integral) and 0 <= int(key) < len(names)):
        raise ValueError(f"thresholds names {key!r}, but the tree's columns are {names}.")
    column = names.index(key) if key in names else int(key)
    with blaming(schema, column):
        if column in schema.levels:
            raise ValueError("a category has no threshold")
        cut = float(as_in_training(object_column([threshold]), schema, column).values[0])
    values = visit.column(column)[rows]
    larger_right = (values > cut).sum() >= (values <= cut).sum()
    flags = MISSING_RIGHT * int(larger_right) | MISSING_MET * int(np.isnan(values).any())
    return Condition(schema, column << FLAG_BITS | flags, cut, visit.tree.levels)


def table_row(
    visit: Revisit, nursery: Nursery, rows: Array, weights: Array, condition: Condition
) -> dict[str, Any]:
    values = visit.column(condition.column)[rows]
    sides = group_statistics(nursery, rows, weights, condition.sends_right(values))
    question = question_text(condition)
    if len(sides.rows) < 3:
        raise ValueError(
            f'"{question}" sends all of the node\'s rows one way. Pick a value among them.'
        )
    figures = *sides.rows[1:], *sides.impurities[1:], mean_impurity(sides)
    gain = sides.impurities[0] - mean_impurity(sides)
    row = dict(
        zip(COLUMNS, (visit.schema.name(condition.column), question, *figures, gain), strict=True)
    )
    if condition.column in visit.schema.levels:
        labels = (*visit.schema.levels[condition.column], None)
        codes = np.where(np.isfinite(values), values, len(labels) - 1).astype(np.intp)
        levels = group_statistics(nursery, rows, weights, codes)
        present = (labels[code] for code in np.unique(codes))
        row["level_impurities"] = dict(zip(present, levels.impurities[1:].tolist(), strict=True))
        row["multiway_impurity"] = mean_impurity(levels)
    return row


def split_table(
    tree: Any,
    X: Any,
    y: Any,
    node: int = 0,
    thresholds: Mapping[Any, Any] | None = None,
    *,
    sample_weight: Any = None,
) -> Any:
    """Show each column's best question at one node, best first.

    Parameters
    ----------
    tree : fitted tree
    X, y, sample_weight
        The training data.
    node : int, default=0
        As numbered in ``tree.tree_``. At a leaf, the table shows what could come next.
    thresholds : dict, optional
        For some columns, by name or position, the threshold to show instead of the best.

    Returns
    -------
    DataFrame
        `feature`, `question`, and for the rows that answer yes (left) and no (right) their
        number and impurity; `impurity`, the weighted mean of the two, and `gain`, the node's
        impurity less that. A category also has each level's impurity in `level_impurities`,
        and their weighted mean in `multiway_impurity`. A column that cannot be split is left out.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, split_table
    >>> X, y = [[1, 5], [2, 7], [3, 6], [4, 8]], [0, 0, 1, 1]
    >>> table = split_table(DecisionTreeClassifier().fit(X, y), X, y)
    >>> table[["question", "gain"]].round(3).values.tolist()
    [['feature_0 <= 2.5', 0.5], ['feature_1 <= 5.5', 0.167]]
    """
    import pandas as pd

    visit = Revisit(tree, X, y, sample_weight)
    if not isinstance(node, Integral) or not 0 <= node < len(visit.tree.nodes):
        raise ValueError(f"node must be from 0 to {len(visit.tree.nodes) - 1}. Got {node!r}.")
    searcher = clone(tree).set_params(splitter="best", ccp_alpha=0.0)
    nursery, weights, _ = searcher._prepare(visit.training)
    rows = visit.rows_in(node).astype(np.uint32)
    rows = rows[weights[rows] > 0]
    if not len(rows):
        raise ValueError(
            f"No row of X reaches node {node}. Pass the table that the tree was fitted on."
        )
    conditions = best_conditions(nursery, visit.schema, rows, weights)
    for key, threshold in (thresholds or {}).items():
        condition = given_condition(visit, rows, key, threshold)
        conditions[condition.column] = condition
    found = {
        column: table_row(visit, nursery, rows, weights, one) for column, one in conditions.items()
    }
    asked = visit.tree.nodes["code"][node] >> FLAG_BITS

    def standing(column: int) -> tuple[float, bool, int]:
        gain, impurity = found[column]["gain"], found[column]["impurity"]
        return -round(gain / (gain + impurity or 1), TIE_DECIMALS), column != asked, column

    columns = COLUMNS + CATEGORY_COLUMNS * bool(visit.schema.levels)
    return pd.DataFrame([found[column] for column in sorted(found, key=standing)], columns=columns)
