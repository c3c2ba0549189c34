"""Partial dependence on the top features, over their usual values."""

import numpy as np
import pandas as pd

from clearwood.data.schema import TIMES, Kind
from clearwood.estimators.base import model_of
from clearwood.explain.dependence.partial_dependence import partial_dependence
from clearwood.model.conditions import value_text
from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.importance import TOP_FEATURES
from clearwood.workflow.findings.privacy import nameable_labels, usual_values
from clearwood.workflow.holdout import RARE_FRACTION

# A feature is plotted if it has at least this fraction of the top feature's importance.
MIN_RELATIVE_IMPORTANCE = 0.02

PLOTTED_FEATURES, PLOTTED_CLASSES, PLOTTED_LABELS = 6, 4, 12
MAX_DEPENDENCE_SAMPLES, GRID_POINTS = 2000, 15


class FeatureGrids:
    """Grids and value labels for the training features, as the forest reads them."""

    def __init__(self, experiment: Experiment) -> None:
        self.training, self.schema = experiment.training, model_of(experiment.forest).schema
        self.features = experiment.forest._features(experiment.training.X)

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
        is_positive = training.y_encoded == training.positive_index
        if is_positive.mean() >= RARE_FRACTION:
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
        """Give the grid values, their labels, and for a numeric axis their positions on it."""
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
        moments = (pd.Timestamp(np.datetime64(round(one * 1e6), "us")) for one in seconds)
        return [one.tz_localize("UTC").tz_convert(zone) if zone else one for one in moments]
    return [pd.Timedelta(seconds=one) if kind == Kind.DURATION else one for one in seconds]


def named_series(experiment: Experiment, averages: Array) -> list[Data]:
    """Keep the curve of the regression, the positive class, or the classes that vary most."""
    problem = experiment.problem
    if problem.classes is None:
        return [{"class": None, "values": averages[0]}]
    classes = experiment.forest.classes_.tolist()
    if len(averages) == 1 and len(classes) == 2:
        averages = np.vstack([1 - averages, averages])
    if problem.positive in classes:
        chosen = [classes.index(problem.positive)]
    else:
        chosen = sorted(np.argsort(-np.ptp(averages, axis=1), kind="stable")[:PLOTTED_CLASSES])
    return [{"class": str(classes[index]), "values": averages[index]} for index in chosen]


def dependence(experiment: Experiment, ranked: list[Data], grids: FeatureGrids) -> list[Data]:
    """Trace the forest's mean prediction as each top feature is varied."""
    least, plots = max(MIN_RELATIVE_IMPORTANCE * ranked[0]["permutation"], 0), list[Data]()
    for name in [one["column"] for one in ranked[:TOP_FEATURES] if one["permutation"] > least]:
        if name in experiment.problem.private or len(plots) == PLOTTED_FEATURES:
            continue
        values, texts, places = grids.grid(name)
        if len(values) < 2:
            continue
        X = experiment.subsample("dependence", experiment.training, MAX_DEPENDENCE_SAMPLES).X
        found = partial_dependence(
            experiment.forest, X, [name], custom_values={name: values}, verbose=False
        )
        averages = np.asarray(found.average)
        if grids.kind(name) == Kind.CATEGORY:
            order = np.argsort(-named_series(experiment, averages)[0]["values"], kind="stable")
            averages, texts = averages[:, order], [texts[k] for k in order]
        plots.append(
            {
                "column": name,
                "kind": grids.kind(name).name.lower(),
                "values": texts,
                "places": places,
                "is_partial": not places and len(values) < experiment.training.X[name].nunique(),
                "series": named_series(experiment, averages),
            }
        )
    return plots
