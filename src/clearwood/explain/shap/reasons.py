"""SHAP values worded as reasons: a feature, the sample's value, and its contribution."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clearwood.data.schema import UNSEEN, Kind, Schema
from clearwood.data.targets import Outputs
from clearwood.estimators.base import model_of
from clearwood.explain.arguments import checked_count
from clearwood.explain.contributions import Contributions
from clearwood.explain.feature_groups import column_groups
from clearwood.model.conditions import value_text
from clearwood.model.thresholds import is_float32, is_in_range
from clearwood.runtime.arrays import Array

VALUE_DIGITS = 6
AMOUNT_DIGITS = 2
MAX_MEMBERS_NAMED = 4
# Sums of contributions are exact to about this fraction of their size; less is rounding.
NOISE = 1e-12


def decimals_for(size: float, digits: int) -> int:
    """Count the decimals that give a number of this size so many significant digits."""
    return max(digits - 1 - math.floor(math.log10(abs(size))), 0) if size else 0


def as_written(value: float) -> float:
    """A value that came as a float32 has digits that nobody typed: 0.2 is 0.20000000298."""
    is_single = is_in_range(value) and value != round(value) and is_float32(value)
    return float(str(np.float32(value))) if is_single else value


def cell_text(value: float, schema: Schema, column: int) -> str:
    if np.isnan(value):
        return "missing"
    if value == UNSEEN:
        return "a label not met in training"
    if column in schema.levels:
        return str(schema.levels[column][int(value)])
    if schema.kinds[column] == Kind.BOOLEAN and value in (0, 1):
        return str(bool(value))
    is_number = schema.kinds[column] == Kind.NUMBER
    return value_text(as_written(value) if is_number else value, schema, column)


def short_cell_text(value: float, schema: Schema, column: int) -> str:
    """Away from any threshold, a number needs only its first digits."""
    if schema.kinds[column] == Kind.NUMBER and math.isfinite(value):
        value = round(value, decimals_for(value, VALUE_DIGITS))
    return cell_text(value, schema, column)


def amount_text(amount: float, is_probability: bool) -> str:
    amount *= 100 if is_probability else 1
    return f"{amount:+,.{decimals_for(amount, AMOUNT_DIGITS)}f}" + " points" * is_probability


def fact_texts(named: tuple[str, list[int]], rows: Array, schema: Schema) -> Array:
    """Describe each sample's values in a group of features, wording each distinct value once."""
    group, columns = named
    texts = np.full(len(rows), "", object)
    for place, column in enumerate(columns[:MAX_MEMBERS_NAMED]):
        values, positions = np.unique(rows[:, column], return_inverse=True)
        opening = f"{', ' * (place > 0)}{schema.name(column)} is "
        worded = [opening + short_cell_text(value, schema, column) for value in values.tolist()]
        texts += np.array(worded, object)[positions]
    if len(columns) > MAX_MEMBERS_NAMED:
        texts += f" and {len(columns) - MAX_MEMBERS_NAMED} more"
    is_lone_column = len(columns) == 1 and group == schema.name(columns[0])
    return texts if is_lone_column else f"{group}: " + texts


def by_group(amounts: Array, groups: dict[str, list[int]]) -> Array:
    """Sum contributions of shape (n_samples, n_features) over each group's features."""
    starts = np.cumsum([0, *map(len, groups.values())])[:-1]
    return np.add.reduceat(amounts[:, np.concatenate(list(groups.values()))], starts, axis=1)


def class_position(labels: Sequence[Any] | None, towards: Any) -> int:
    """Find a class by its label, or by that label written as text."""
    if labels is None:
        raise ValueError("towards names a class, but the model predicts a number. Leave it out.")
    for known, wanted in [(list(labels), towards), (list(map(str, labels)), str(towards))]:
        if wanted in known:
            return known.index(wanted)
    raise ValueError(f"towards must be one of {list(labels)}, not {towards!r}.")


def explained_indices(outputs: Outputs, predictions: Array, towards: Any) -> list[Array]:
    """Return, by output and sample, the value index of `towards`, or of the predicted class."""
    if towards is None:
        positions = outputs.predicted_classes(predictions)
    else:
        classes = [labels.tolist() for labels in outputs.classes or ()] or [None]
        positions = [np.full(len(predictions), class_position(each, towards)) for each in classes]
    return [run.start + place for run, place in zip(outputs.slots, positions, strict=True)]


def top_reasons(
    model: Any,
    contributions: Contributions,
    count: int = 3,
    *,
    towards: Any = None,
    feature_groups: Any = None,
) -> Array:
    """Describe each sample's largest contributions, in decreasing order of absolute value.

    A sample's texts do not depend on the other samples, so a table may be processed in chunks.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest with a single output.
    contributions : Contributions
        The result of ``shap_values(model, X)``.
    count : int, default=3
        Number of reasons for each sample.
    towards : class label, default=None
        The class whose probability is explained. If None, each sample's predicted class.
    feature_groups : dict, default=None
        Features that count as one reason, by the name of the group.

    Returns
    -------
    ndarray of shape (n_samples, count), dtype=object
        Texts, which are empty where fewer features moved the prediction, or where it is NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from clearwood import DecisionTreeClassifier, shap_values
    >>> X = pd.DataFrame({"age": [20, 30, 60, 70], "town": ["Ayr"] * 4})
    >>> tree = DecisionTreeClassifier().fit(X, ["no", "no", "no", "yes"])
    >>> top_reasons(tree, shap_values(tree, X[2:]), 2, towards="yes").tolist()
    [['age is 60 (-25 points)', ''], ['age is 70 (+75 points)', '']]
    """
    fitted = model_of(model)
    schema, outputs, rows = fitted.schema, fitted.outputs, contributions.data
    if outputs.count > 1:
        raise ValueError(f"Reasons need a model of one output, and this has {outputs.count}.")
    values = contributions.values.reshape(len(rows), schema.width, outputs.value_width)
    predictions = values.sum(axis=1) + np.reshape(
        contributions.base_values, (-1, outputs.value_width)
    )
    # Rounded, so that a tie between classes is broken as `predict` breaks it.
    (indices,) = explained_indices(outputs, np.round(predictions / NOISE), towards)
    groups = column_groups(schema, feature_groups)
    amounts = by_group(values[np.arange(len(rows)), :, indices], groups)
    chosen = np.argsort(-np.abs(amounts), axis=1, kind="stable")[:, : checked_count(count, "count")]
    amounts = np.take_along_axis(amounts, chosen, axis=1)
    chosen[~(np.abs(amounts) > NOISE * np.abs(predictions).max(axis=1, keepdims=True))] = -1

    reasons = np.full((len(rows), count), "", object)
    named, is_probability = list(groups.items()), outputs.classes is not None
    for group in np.unique(chosen[chosen >= 0]):
        cells = np.nonzero(chosen == group)
        endings = [f" ({amount_text(one, is_probability)})" for one in amounts[cells].tolist()]
        facts = fact_texts(named[group], rows[cells[0]], schema)
        reasons[cells] = facts + np.array(endings, object)
    return reasons
