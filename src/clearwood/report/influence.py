"""What matters, and which way."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from clearwood.estimators.base import model_of
from clearwood.explain.dependence import partial_dependence
from clearwood.explain.importance import permutation_importance
from clearwood.model.wording import value_text
from clearwood.report.models import predictions_of
from clearwood.report.plain import Data
from clearwood.report.problem import Problem
from clearwood.report.scores import CONFIDENCE, LOSS, RARE_SHARE, losses
from clearwood.report.small_tree import nameable_labels
from clearwood.report.splits import sample_of
from clearwood.report.study import FEWEST_SHOWN_ROWS, FOREST, GUESS, Study, rounded
from clearwood.runtime.arrays import Array
from clearwood.schema.schema import TIMES, Kind

MOST_SHUFFLED_ROWS, SHUFFLES = 10_000, 3
# A sample for shuffling grows until it may be expected to hold this many of a rare class.
ENOUGH_POSITIVES = 300
LEADING_COLUMNS = 10
# A column is worth a plot if it has at least this part of the first column's importance.
LEAST_PLOTTED_PART = 0.02

PLOTTED_COLUMNS, PLOTTED_CLASSES, PLOTTED_LABELS = 6, 4, 12
MOST_DEPENDENCE_ROWS, GRID_POINTS = 2000, 15
USUAL_RANGE = (0.05, 0.95)


def shuffled_parts(study: Study) -> list[Problem]:
    """Take each split's held-out rows, or a sample of them."""
    tested, most = study.tested, MOST_SHUFFLED_ROWS
    if tested.positive is not None:
        positives = int(np.sum(tested.truth == tested.positive_slot)) or 1
        most = max(most, ENOUGH_POSITIVES * len(tested.y) // positives)
    parts = [
        sample_of(study.problem.take(split.test), most // len(study.splits))
        for split in study.splits
    ]
    study.note_sample("importance", sum(len(part.y) for part in parts), len(tested.y))
    return parts


def rises_in_loss(forest: Any, part: Problem) -> Array:
    """Give for each column the rise in the rows' total loss when it is shuffled."""
    if part.classes is not None:
        # A class that training never met is missed whatever is shuffled.
        part = part.take(np.flatnonzero(pd.Index(forest.classes_).get_indexer(part.y) >= 0))
    if not len(part.y):
        return np.zeros(part.X.shape[1])
    found = permutation_importance(
        forest,
        part.X,
        part.y,
        scoring="neg_mean_squared_error" if part.classes is None else "neg_brier_score",
        n_repeats=SHUFFLES,
        random_state=part.seed,
        verbose=False,
    )
    # The scorer counts one class of two, where the report's loss counts both.
    counted = 2 if len(getattr(forest, "classes_", ())) == 2 else 1
    return found.importances_mean * counted * len(part.y)


def margins(study: Study, parts: list[Problem], names: list[str]) -> Array:
    """Give half the width of each column's interval, from how much its rise varies among units."""
    random, rises = np.random.default_rng(study.problem.seed), []
    for forest, part in zip(study.models[FOREST], parts, strict=True):
        plain, order = losses(part, predictions_of(forest, part)), random.permutation(len(part.y))
        shuffled = (part.with_column(name, part.X[name].array.take(order)) for name in names)
        rises.append([losses(part, predictions_of(forest, one)) - plain for one in shuffled])
    labels = [part.records if part.groups is None else part.groups for part in parts]
    units, distinct = pd.factorize(np.concatenate(labels))
    freedom = max(len(distinct) - 1, 1)
    totals = np.array([np.bincount(units, rise - rise.mean()) for rise in np.hstack(rises)])
    errors = np.sqrt((totals**2).sum(axis=1) * len(distinct) / freedom) / len(units)
    return stdtrit(freedom, (1 + CONFIDENCE) / 2) * errors


def importance(study: Study) -> list[Data]:
    """Rank the columns by the rise in held-out loss, as a share of the loss of guessing."""
    parts, forests = shuffled_parts(study), study.models[FOREST]
    rises = np.sum(list(map(rises_in_loss, forests, parts)), axis=0)
    rises /= sum(len(part.y) for part in parts)
    scale = study.scores.draws[GUESS, LOSS][0] or 1.0
    impurity = np.mean([forest.feature_importances_ for forest in forests], axis=0)
    names, order = study.problem.X.columns, np.lexsort((-impurity, -rises))
    found = [
        {"column": names[k], "permutation": rises[k] / scale, "impurity": impurity[k]}
        for k in order
    ]
    leading = names[order[:LEADING_COLUMNS]].tolist()
    for column, margin in zip(found, margins(study, parts, leading) / scale, strict=False):
        column |= {"low": column["permutation"] - margin, "high": column["permutation"] + margin}
    return found


def usual_values(values: Array, count: int) -> Array:
    """Give rounded quantiles that span the usual range, and stay clear of the extreme rows."""
    present = np.sort(values[~np.isnan(values)])
    if len(present) < 2 * FEWEST_SHOWN_ROWS:
        return np.empty(0)
    distinct, counts = np.unique(present, return_counts=True)
    if len(distinct) <= count and (counts >= FEWEST_SHOWN_ROWS).all():
        return distinct if count > 2 else distinct[[0, -1]]
    edge = max(int(USUAL_RANGE[0] * len(present)), FEWEST_SHOWN_ROWS - 1)
    inner = present[edge : len(present) - edge]
    if inner[0] == inner[-1]:
        inner = present[FEWEST_SHOWN_ROWS - 1 : len(present) - FEWEST_SHOWN_ROWS + 1]
    grid = np.quantile(inner, np.linspace(0, 1, count), method="nearest")
    return np.unique([rounded(value, min(abs(value), inner[-1] - inner[0])) for value in grid])


class Columns:
    """The training rows' columns as the forest reads them."""

    def __init__(self, study: Study) -> None:
        self.training, self.schema = study.training, model_of(study.forest).schema
        self.features = study.forest._features(study.training.X)

    def position(self, name: str) -> int:
        return int(self.training.X.columns.get_loc(name))

    def kind(self, name: str) -> Kind:
        return Kind(self.schema.kinds[self.position(name)])

    def usual(self, name: str, count: int, rows: Array | slice = slice(None)) -> Array:
        column = self.position(name)
        return usual_values(self.features.columns(column, column + 1)[0][rows], count)

    def places(self, name: str) -> Array:
        """A rare class may lie wholly outside the usual range, so its own range is added."""
        usual, training = self.usual(name, GRID_POINTS), self.training
        if training.positive is None or not len(usual):
            return usual
        is_positive = training.truth == training.positive_slot
        if is_positive.mean() >= RARE_SHARE:
            return usual
        return np.union1d(usual, self.usual(name, GRID_POINTS, is_positive))

    def text(self, name: str, value: float) -> str:
        kind, column = self.kind(name), self.position(name)
        if kind == Kind.NUMBER and 10_000 <= abs(value) < 1e15:
            return f"{value:,.15g}"
        words = value_text(value, self.schema, column)
        return words[:10] if kind == Kind.DATE and self.spans_weeks(name) else words

    def spans_weeks(self, name: str) -> bool:
        values = self.training.X[name]
        return bool(values.max() - values.min() > pd.Timedelta(weeks=2))

    def grid(self, name: str) -> tuple[list[object], list[str], list[float] | None]:
        """Give the values to try, their names, and for a scale their places on it."""
        kind, values = self.kind(name), self.training.X[name]
        if kind == Kind.NUMBER or kind in TIMES:
            places = self.places(name).tolist()
            texts = [self.text(name, place) for place in places]
            return as_values(places, kind, values), texts, places if len(places) > 2 else None
        nameable = nameable_labels(self.training, name)
        labels = [label for label in values.value_counts().index if label in nameable]
        labels = labels[:PLOTTED_LABELS]
        if kind == Kind.ORDERED:
            labels.sort(key=self.schema.levels[self.position(name)].index)
        return labels, list(map(str, labels)), None


def as_values(seconds: list[float], kind: Kind, column: pd.Series) -> list[object]:
    if kind == Kind.DATE:
        zone = getattr(column.dtype, "tz", None)
        return [pd.Timestamp(one, unit="s", tz=zone) for one in seconds]
    return [pd.Timedelta(seconds=one) if kind == Kind.DURATION else one for one in seconds]


def named_series(study: Study, averages: Array) -> list[Data]:
    """Keep the line of the number, of the positive class, or of the classes that move most."""
    problem = study.problem
    if problem.classes is None:
        return [{"class": None, "values": averages[0]}]
    classes = study.forest.classes_.tolist()
    if len(averages) == 1 and len(classes) == 2:
        averages = np.vstack([1 - averages, averages])
    if problem.positive in classes:
        chosen = [classes.index(problem.positive)]
    else:
        chosen = sorted(np.argsort(-np.ptp(averages, axis=1), kind="stable")[:PLOTTED_CLASSES])
    return [{"class": str(classes[slot]), "values": averages[slot]} for slot in chosen]


def dependence(study: Study, ranked: list[Data], columns: Columns) -> list[Data]:
    """Trace the forest's mean prediction as each leading column is varied."""
    least, plots = max(LEAST_PLOTTED_PART * ranked[0]["permutation"], 0), list[Data]()
    for name in [one["column"] for one in ranked[:LEADING_COLUMNS] if one["permutation"] > least]:
        if name in study.problem.private or len(plots) == PLOTTED_COLUMNS:
            continue
        values, texts, places = columns.grid(name)
        if len(values) < 2:
            continue
        X = study.sample("dependence", study.training, MOST_DEPENDENCE_ROWS).X
        found = partial_dependence(
            study.forest, X, [name], custom_values={name: values}, verbose=False
        )
        averages = np.asarray(found.average)
        if columns.kind(name) == Kind.CATEGORY:
            order = np.argsort(-named_series(study, averages)[0]["values"], kind="stable")
            averages, texts = averages[:, order], [texts[k] for k in order]
        plots.append(
            {
                "column": name,
                "kind": columns.kind(name).name.lower(),
                "values": texts,
                "places": places,
                "is_partial": not places and len(values) < study.training.X[name].nunique(),
                "series": named_series(study, averages),
            }
        )
    return plots


def agreement(study: Study) -> float | None:
    """Compare tree and forest on the held-out rows: equal verdicts, or the correlation."""
    tree, forest = (study.predictions[name].verdicts for name in ("tree", FOREST))
    if study.problem.classes is not None:
        return float(np.mean(tree == forest))
    return float(np.corrcoef(tree, forest)[0, 1]) if tree.std() and forest.std() else None
