"""The working behind one split: what each column had to offer."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from clearwood.data.columns import object_column
from clearwood.data.containers import as_in_training, blaming
from clearwood.data.schema import Kind, Schema
from clearwood.explain.feature_groups import position_of
from clearwood.explain.training_view import TrainingView, question_text
from clearwood.growing.builder import TreeBuilder
from clearwood.growing.finalize.leaves import with_leaves
from clearwood.growing.finalize.preorder import make_layout
from clearwood.growing.lookahead.candidates import best_of_each_column, make_candidate
from clearwood.growing.tree_state import as_batch, root_of
from clearwood.model.nodes import FLAG_BITS, MISSING_MET, MISSING_RIGHT
from clearwood.model.statistics import Statistics, node_statistics
from clearwood.model.thresholds import is_in_range, printed, widened
from clearwood.model.trees import NODES
from clearwood.model.wording import Condition, condition_at
from clearwood.runtime.arrays import Array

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


def group_statistics(
    builder: TreeBuilder, rows: Array, weights: Array, groups: Array
) -> Statistics:
    """Describe all the rows, then each group in order, by the tree's own criterion.

    The groups are made the leaves of a comb: branch 2k parts group k from the later ones.
    """
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    comb = make_layout(1, len(starts) - 1)
    nodes, spans, comb.starts[1, NODES] = comb.nodes, comb.spans, len(comb.nodes)
    nodes[:] = 0.0, 0, 2
    nodes["code"][1::2] = nodes["code"][-1] = -1
    spans[:, 0] = np.repeat(starts, 2)[:-1]
    spans[::2, 1], spans[1::2, 1] = len(rows), starts[1:]
    samples = as_batch(builder.sample(weights, rows[order]))
    targets, impurity = builder.targets, builder.params.impurity
    tree = with_leaves(comb, np.empty(0, np.int32), samples, targets, impurity).joined
    found = node_statistics(tree, impurity, targets.outputs.value_width, targets.outputs.count)
    return Statistics(*(field[np.append(0, np.flatnonzero(nodes["code"] < 0))] for field in found))


def mean_impurity(groups: Statistics) -> float:
    """Weigh the groups' impurities. Entry 0 describes all the rows."""
    return float(groups.weights[1:] @ groups.impurities[1:] / groups.weights[0])


def best_conditions(
    builder: TreeBuilder, schema: Schema, rows: Array, weights: Array
) -> dict[int, Condition]:
    """Make each column's best split as a stump, to read its question off the finished node."""
    grower, found = builder.grower(0), {}
    sample = builder.sample(weights, rows)
    for candidate in best_of_each_column(grower, sample, root_of(sample)):
        sample = builder.sample(weights, rows)
        sample.links[0] = make_candidate(grower, sample, root_of(sample), candidate).number
        found[candidate.split.feature] = condition_at(builder.finish(sample, 1, 0), schema, 0)
    return found


def given_condition(visit: TrainingView, rows: Array, key: Any, threshold: Any) -> Condition:
    """Make a question of a user's threshold. Missing values go with the larger side."""
    schema, column = visit.schema, position_of(visit.schema, key)
    with blaming(schema, column):
        if column in schema.levels:
            raise ValueError("a category has no threshold")
        cut = float(as_in_training(object_column([threshold]), schema, column).values[0])
        if np.isnan(cut):
            raise ValueError("a threshold cannot be missing")
    values = visit.column(column)[rows]
    if (
        schema.kinds[column] == Kind.NUMBER
        and is_in_range(cut)
        and cut % 1
        and printed(widened(cut)) == cut
    ):
        cut = float(widened(cut))
    larger_right = (values > cut).sum() >= (values <= cut).sum()
    flags = MISSING_RIGHT * int(larger_right) | MISSING_MET * int(np.isnan(values).any())
    return Condition(schema, column << FLAG_BITS | flags, cut, visit.tree.levels)


def table_row(
    visit: TrainingView, builder: TreeBuilder, rows: Array, weights: Array, condition: Condition
) -> dict[str, Any]:
    values = visit.column(condition.column)[rows]
    sides = group_statistics(builder, rows, weights, condition.sends_right(values))
    question = question_text(condition)
    if len(sides.rows) < 3:
        raise ValueError(
            f'"{question}" sends all of the node\'s rows one way. Pick a value among them.'
        )
    figures = *sides.rows[1:], *sides.impurities[1:], mean_impurity(sides)
    gain = sides.impurities[0] - mean_impurity(sides)
    name = visit.schema.name(condition.column)
    row = dict(zip(COLUMNS, (name, question, *figures, gain), strict=True))
    if condition.column in visit.schema.levels:
        labels = (*visit.schema.levels[condition.column], None)
        codes = np.where(np.isfinite(values), values, len(labels) - 1).astype(np.intp)
        levels = group_statistics(builder, rows, weights, codes)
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
        `feature` and `question`; `left_rows` and `left_impurity` for the rows that answer yes,
        `right_rows` and `right_impurity` for the others; `impurity`, the weighted mean of the
        two, and `gain`, the node's impurity less that. A category also has each level's impurity
        in `level_impurities`, and their weighted mean in `multiway_impurity`. A column that
        cannot be split is left out.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, split_table
    >>> X, y = [[1, 5], [2, 7], [3, 6], [4, 8]], [0, 0, 1, 1]
    >>> table = split_table(DecisionTreeClassifier().fit(X, y), X, y)
    >>> table[["question", "gain"]].round(3).values.tolist()
    [['feature_0 <= 2.5', 0.5], ['feature_1 <= 5.5', 0.167]]
    """
    import pandas as pd

    visit = TrainingView(tree, X, y, sample_weight)
    if not isinstance(node, Integral) or not 0 <= node < len(visit.tree.nodes):
        raise ValueError(f"node must be from 0 to {len(visit.tree.nodes) - 1}. Got {node!r}.")
    searcher = clone(tree).set_params(splitter="best", ccp_alpha=0.0)
    builder, weights, _ = searcher._prepare(visit.training)
    rows = visit.rows_in(node).astype(np.uint32)
    rows = rows[weights[rows] > 0]
    if not len(rows):
        raise ValueError(
            f"No row of X reaches node {node}. Pass the table that the tree was fitted on."
        )
    conditions = best_conditions(builder, visit.schema, rows, weights)
    for key, threshold in (thresholds or {}).items():
        condition = given_condition(visit, rows, key, threshold)
        conditions[condition.column] = condition
    found = {
        column: table_row(visit, builder, rows, weights, one) for column, one in conditions.items()
    }
    asked = visit.tree.nodes["code"][node] >> FLAG_BITS

    def standing(column: int) -> tuple[float, bool, int]:
        """Rank by gain. On a tie the column that the tree asked comes first."""
        gain, impurity = found[column]["gain"], found[column]["impurity"]
        return -round(gain / (gain + impurity or 1), TIE_DECIMALS), column != asked, column

    columns = COLUMNS + CATEGORY_COLUMNS * bool(visit.schema.levels)
    return pd.DataFrame([found[column] for column in sorted(found, key=standing)], columns=columns)
