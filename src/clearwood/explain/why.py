"""One prediction, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clearwood.explain.constraints import Path
from clearwood.explain.rules import RuleWriter
from clearwood.model.predicting import find_leaves
from clearwood.model.wording import value_text
from clearwood.schema.features import Features
from clearwood.schema.schema import UNSEEN, Kind, Schema


def one_row(estimator: Any, schema: Schema, row: Any) -> Features:
    """Read a one-row table, a Series, a mapping from names to values, or a list of values."""
    if hasattr(row, "iloc") and row.ndim == 1:
        row = row.to_dict() if schema.names else row.tolist()
    if isinstance(row, Mapping):
        names = [schema.name(column) for column in range(schema.width)]
        if absent := [name for name in names if name not in row]:
            raise ValueError(f"The row has no value for {absent}. Give None for a missing one.")
        row = [row[name] for name in names]
    is_flat = len(getattr(row, "shape", ())) < 2 and np.asarray(row, object).ndim == 1
    if is_flat:
        row = np.array(list(row), object)[None]
    features: Features = estimator._features(row, check_names=not is_flat)
    if features.shape[0] != 1:
        raise ValueError(f"why explains one row at a time, and was given {features.shape[0]}.")
    return features


def cell_text(value: float, schema: Schema, column: int) -> str:
    if np.isnan(value):
        return "missing"
    if value == UNSEEN:
        return "a label not met in training"
    if column in schema.levels:
        return str(schema.levels[column][int(value)])
    return (
        str(bool(value))
        if schema.kinds[column] == Kind.BOOLEAN
        else value_text(value, schema, column)
    )


def why(
    model: Any,
    row: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
) -> str:
    """Say which of a tree's rules a row meets, with the row's own values.

    Parameters
    ----------
    model : fitted tree
    row : one-row table, Series, dict or list
    feature_names, class_names : sequence of str, optional
        By default the model's own.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, why
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [7], [8]], [1, 3, 8, 8])
    >>> print(why(tree, [6], feature_names=["age"]))
    8, because:
    - age is over 4 (here: 6)
    In training: 2 rows, standard deviation 0, 50% of all rows.
    """
    writer = RuleWriter(model, feature_names, class_names)
    schema = writer.model.schema
    features = one_row(model, schema, row)
    leaf = find_leaves(writer.model, features)[0, 0]
    node = 0
    path: Path = {}
    while not writer.is_end[node]:
        left, right = writer.children(node, path)
        node, path = right if leaf >= right[0] else left
    rule, values = writer.rule(node, path), features.columns(0, schema.width)[:, 0]
    lines = [f"{rule.verdict}, because:" if path else f"{rule.verdict}, as for every row."]
    for column, condition in zip(path, rule.conditions, strict=True):
        cell = cell_text(values[column], schema, column)
        if values[column] == UNSEEN or (cell == "missing" and "missing" not in condition):
            name = writer.names[column]
            lines.append(f"- {name} is {cell}, so the row goes with most others: {condition}")
        else:
            lines.append(
                f"- {condition}" + ("" if condition.endswith(f" is {cell}") else f" (here: {cell})")
            )
    return "\n".join([*lines, f"In training: {rule.evidence}."])
