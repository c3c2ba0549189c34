"""One prediction, in words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from clearwood.data.features import Features
from clearwood.data.schema import UNSEEN, Kind, Schema
from clearwood.estimators.base import model_of
from clearwood.estimators.trees import DecisionTree
from clearwood.explain.arguments import class_labels, feature_labels
from clearwood.explain.contributions import contributions
from clearwood.explain.diagnostics.out_of_range import are_outside
from clearwood.explain.feature_groups import column_groups, names_of
from clearwood.explain.rules.constraints import Constraint, Path, value_grid_of
from clearwood.explain.rules.extraction import RuleWriter, percent
from clearwood.explain.shap.breakdown import Breakdown, breakdown_of
from clearwood.explain.shap.reasons import as_written, cell_text, explained_indices
from clearwood.model.conditions import levels_text, value_text
from clearwood.model.model import Model
from clearwood.model.prediction.predict import find_leaves, predict_values
from clearwood.model.thresholds import printed
from clearwood.runtime.arrays import Array
from clearwood.runtime.text import printable

MAX_NAMES_LISTED = 5


def as_table(row: Any, schema: Schema, shown_names: Sequence[str]) -> tuple[Any, bool]:
    """Make a table of one sample, and tell whether its feature names remain to be checked.

    `row` is a table, a Series, a list, or a mapping. A mapping's keys are the model's feature
    names, or else those that the explanation is to show.
    """
    if hasattr(row, "iloc") and row.ndim == 1:
        row = row.to_dict() if schema.names else row.tolist()
    if isinstance(row, Mapping):
        choices = names_of(schema), shown_names
        names = max(choices, key=lambda choice: sum(name in row for name in choice))
        if absent := [name for name in names if name not in row]:
            raise ValueError(f"The row has no value for {absent}. Give None for a missing one.")
        row = [row[name] for name in names]
    if len(getattr(row, "shape", ())) < 2 and np.asarray(row, object).ndim == 1:
        return np.array(list(row), object)[None], False
    return row, True


def condition_text(constraint: Constraint, value: float, model: Model, schema: Schema) -> str:
    """Word a condition so that it is true of the sample, and add the sample's value."""
    column = constraint.column
    cell, grid = cell_text(value, schema, column), value_grid_of(np.array([value]), model, column)
    is_number = schema.kinds[column] == Kind.NUMBER and np.isfinite(value)
    if is_number and not printed(constraint.low) < as_written(value) <= printed(constraint.high):
        cell, grid = value_text(value, schema, column), grid._replace(is_fine=True)
    is_truth = schema.kinds[column] == Kind.BOOLEAN and (value in (0, 1) or np.isnan(value))
    condition = f"{schema.name(column)} {constraint.words(model, None if is_truth else grid)}"
    if value == UNSEEN or (np.isnan(value) and not condition.endswith(("missing", "missing)"))):
        return f"{schema.name(column)} is {cell}, so the row goes with most others: {condition}"
    return condition if condition.endswith(f" is {cell}") else f"{condition} (here: {cell})"


def path_lines(
    writer: RuleWriter,
    features: Features,
    schema: Schema,
    groups: dict[str, list[int]],
    towards: Any,
) -> list[str]:
    """Word the rule that a sample meets, with a line for each group of features on its path."""
    leaf = find_leaves(writer.model, features)[0, 0]
    node = 0
    path: Path = {}
    while not writer.is_end[node]:
        left, right = writer.children(node, path)
        node, path = right if leaf >= right[0] else left
    rule, values = writer.rule(node, path), features.columns(0, schema.width)[:, 0]
    group_of = {column: group for group, columns in groups.items() for column in columns}
    # By group: the opening of its line, and then its conditions.
    met: dict[str, list[str]] = {}
    for column, constraint in path.items():
        opening = "" if group_of[column] == schema.name(column) else f"{group_of[column]}: "
        text = condition_text(constraint, values[column], writer.model, schema)
        met.setdefault(opening or group_of[column], [opening]).append(text)
    lines = [rule.prediction_text + (", because:" if path else ", as for every row.")]
    lines += [f"- {opening}{' and '.join(texts)}" for opening, *texts in met.values()]
    lines.append(f"In training: {rule.evidence}.")
    if towards is not None:
        proba, labels = predict_values(writer.model, features), list(chain(*writer.classes))
        for (index,) in explained_indices(writer.model.outputs, proba, towards):
            lines.append(f"The probability of {labels[index]} is {percent(proba[0, index])}.")
    return lines


def breakdown_lines(breakdown: Breakdown, label: str | None) -> list[str]:
    """Set out a sum under headings, with its numbers aligned. `label` is None for a number."""
    headings = ("Pushed up by:", "Pushed down by:")
    if label is not None:
        headings = (f"Towards {label}, in points:", f"Away from {label}, in points:")
    start, end = breakdown.level_text(breakdown.start), breakdown.level_text(breakdown.end)
    cells = [("", "Start:"), (start, "before anything is known about the row")]
    for heading, sign in zip(headings, (1, -1), strict=True):
        reasons = [reason for reason in breakdown.reasons if sign * reason.amount > 0]
        cells += [("", heading)] if reasons else []
        cells += [
            (breakdown.step_text(amount) + " " * breakdown.is_probability, t)
            for t, amount in reasons
        ]
    result = "predicted" if label is None else f"probability of {label}"
    cells += [("", "Result:"), (end, f"{result} for this row")]
    width = max(len(number) for number, _ in cells)
    return [f"  {number:>{width}}  {text}" if number else text for number, text in cells]


def caution_lines(model: Model, row: Array, schema: Schema) -> list[str]:
    outside = np.flatnonzero(are_outside(row, model.ranges)).tolist() if model.ranges else []
    if not outside:
        return []
    braced = levels_text([schema.name(column) for column in outside], MAX_NAMES_LISTED)
    return [f"Caution: training saw no value like this row's in {braced[1:-1]}."]


def contribution_lines(
    model: Model,
    features: Features,
    n_jobs: int | None,
    schema: Schema,
    groups: dict[str, list[int]],
    labels: list[str],
    towards: Any,
    max_reasons: int,
) -> list[str]:
    """Word each output's prediction as the sum of its largest contributions."""
    outputs, predictions = model.outputs, predict_values(model, features)
    predicted, explained = (explained_indices(outputs, predictions, one) for one in (None, towards))
    found = contributions(model, features, n_jobs)
    row = found.data[0]
    values, bases = found.values.reshape(schema.width, -1), np.ravel(found.base_values)
    lines = []
    for output, ((best,), (index,)) in enumerate(zip(predicted, explained, strict=True)):
        breakdown = breakdown_of(
            bases[index], values[:, index], row, schema, groups, bool(labels), max_reasons
        )
        opening = f"Predicted for output {output}: " if outputs.count > 1 else "Predicted: "
        if labels:
            chance = percent(predictions[0, best])
            lines.append(f"{opening}{labels[best]}, with a probability of {chance}.")
        else:
            lines.append(f"{opening}{breakdown.level_text(breakdown.end)}.")
        lines += breakdown_lines(breakdown, labels[index] if labels else None)
    return lines + caution_lines(model, row, schema)


def why(
    model: Any,
    row: Any,
    feature_groups: Any = None,
    *,
    towards: Any = None,
    max_reasons: int = 6,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
) -> str:
    """Explain one prediction in words, with the sample's own values.

    For a tree this is the rule that the sample meets. For a forest it is the largest
    `shap_values`, set out as a sum that leads from the average to the prediction.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.
    row : one-row table, Series, dict or list
        The sample to explain.
    feature_groups : dict, default=None
        Features that count as one reason, such as ``{"size": ["height", "weight"]}``.
    towards : class label, default=None
        The class whose probability is explained. If None, the predicted class.
    max_reasons : int, default=6
        For a forest, the smaller reasons beyond this number are summed. A tree's rule is
        always given in full.
    feature_names, class_names : sequence of str, default=None
        If None, the names and labels seen in `fit` are used.

    Returns
    -------
    str

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, RandomForestClassifier, why
    >>> X = [[1], [2], [7], [8]]
    >>> tree = DecisionTreeRegressor(max_depth=1).fit(X, [1, 3, 8, 8])
    >>> print(why(tree, [6], feature_names=["age"]))
    8, because:
    - age is over 4 (here: 6)
    In training: 2 rows, standard deviation 0, 50% of all rows.
    >>> forest = RandomForestClassifier(bootstrap=False).fit(X, ["no", "no", "no", "yes"])
    >>> print(why(forest, [8], feature_names=["age"]))
    Predicted: yes, with a probability of 100%.
    Start:
       25.0%  before anything is known about the row
    Towards yes, in points:
      +75.0   age is 8
    Result:
      100.0%  probability of yes for this row
    """
    fitted = model_of(model)
    names = tuple(feature_labels(fitted, feature_names))
    if len(set(names)) < len(names):
        raise ValueError("feature_names repeats a name. Give each column its own.")
    table, check_names = as_table(row, fitted.schema, names)
    features = model._features(table, check_names)
    if features.shape[0] != 1:
        raise ValueError(f"why explains one row at a time, and was given {features.shape[0]}.")
    schema = replace(fitted.schema, names=names)
    groups = column_groups(schema, feature_groups)
    if isinstance(model, DecisionTree):
        writer = RuleWriter(fitted, model._features, feature_names, class_names)
        lines = path_lines(writer, features, schema, groups, towards)
    else:
        labels = list(chain(*class_labels(fitted, class_names)))
        lines = contribution_lines(
            fitted, features, model.n_jobs, schema, groups, labels, towards, max_reasons
        )
    return "\n".join(map(printable, lines))
