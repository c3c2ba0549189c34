"""SHAP values: each column's share in moving a prediction from the average."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from clearwood.data.features import Features, copy_rows
from clearwood.data.schema import Schema
from clearwood.estimators.base import model_of
from clearwood.explain.feature_groups import names_of
from clearwood.explain.shap.kernel import Path, explain_block, make_path, point_count
from clearwood.explain.shap.node_covers import Survey, survey_of
from clearwood.model.model import Model
from clearwood.model.prediction.blocks import NO_SKIPS
from clearwood.model.prediction.predict import batches_of_bags
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance, progress_if_slow
from clearwood.runtime.simd import WIDTH
from clearwood.runtime.threads import run_tasks, thread_count

# Rows are explained together, as many as make this many numbers at one level of a tree.
SHEET = 512
# One call walks about this many nodes, so that Ctrl-C is not kept waiting.
NODES_PER_CALL = 500_000
# Fewer pairs of a row and a node than this are done before another thread wakes up.
VISITS_PER_THREAD = 50_000

surveys: WeakKeyDictionary[Model, Survey] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each row, `base_values` plus the sum of `values` over the columns is the prediction.

    Indexing picks rows. For the plots of the shap package, make its own kind of result:
    ``shap.Explanation(c.values, c.base_values, c.data, feature_names=c.feature_names)``.
    """

    values: Array
    """By row and column, and then by class or output unless the model predicts one number."""
    base_values: Array
    """By row, and then likewise: the average prediction for the training rows."""
    data: Array
    """The rows as numbers. A category is its position among `schema.levels`."""
    feature_names: list[str]
    output_names: list[Any] | None
    """The classes, or the outputs' numbers; None for one number."""
    schema: Schema
    are_shares: bool
    """Whether the outputs are the probabilities of classes."""

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        outputs = "" if self.output_names is None else f", output_names={self.output_names}"
        return f"Contributions(values of shape {self.values.shape}{outputs})"

    def __getitem__(self, rows: Any) -> "Contributions":
        if isinstance(rows, tuple | str):
            raise TypeError(
                "Indexing contributions picks rows only. For a column or a class index their "
                "values, as in .values[:, :, 1], or pass towards= to plot_contributions."
            )
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        values, base_values = self.values[chosen], self.base_values[chosen]
        return replace(self, values=values, base_values=base_values, data=self.data[chosen])


def slot_names(model: Model) -> list[Any] | None:
    """Name the slots by class, by output or by both; None for a single number."""
    classes, count = model.outputs.classes, model.outputs.count
    if classes is None:
        return list(range(count)) if count > 1 else None
    if count == 1:
        return list(classes[0].tolist())
    return [(output, label) for output in range(count) for label in classes[output].tolist()]


def kept_survey(model: Model) -> Survey:
    """Survey a model once, however few rows are explained at a time."""
    if model not in surveys:
        surveys[model] = survey_of(model)
    return surveys[model]


def implied_slots(model: Model, survey: Survey) -> list[int]:
    """Shares add up to 1, so each output's commonest class needs no walk of its own."""
    if model.outputs.classes is None:
        return []
    means = survey.means.sum(axis=0)
    return [run.start + int(means[run].argmax()) for run in model.outputs.slots]


def add_trees(
    model: Model,
    trees: range,
    skipped: Array,
    data: Array,
    values: Array,
    threads: int,
    advance: Advance,
) -> None:
    """Add some trees' values for all slots but the implied ones."""
    survey, (n_rows, width) = kept_survey(model), data.shape
    slots = sorted(set(range(model.outputs.value_width)) - set(implied_slots(model, survey)))
    # A tree leaves out about a third of the rows, and explains only those.
    most_rows = max(SHEET // point_count(survey), 8) * (3 if len(skipped) else 1)
    size = min(most_rows, -(-n_rows * max(len(slots), 1) // threads), n_rows)
    step = max(1, NODES_PER_CALL * len(model.trees) // len(model.routes.nodes))
    paths: dict[int, Path] = {}

    def explain(task: int, worker: int) -> None:
        """Explain one slot for one block of rows."""
        if worker not in paths:
            paths[worker] = make_path(survey, size, width)
        number, slot = task // len(slots), slots[task % len(slots)]
        path, rows = paths[worker], slice(number * size, (number + 1) * size)
        block = data[rows]
        path.slopes[:] = 0
        for first in range(0, len(trees), step):
            roots = model.trees.roots[trees.start : trees.stop][first : first + step]
            skips = np.ascontiguousarray(skipped[first : first + step, rows])
            explain_block(model.routes._replace(roots=roots), survey, block, skips, slot, path)
        lanes = path.slopes.reshape(width, size, WIDTH)[:, : len(block)].T
        values[rows, :, slot] += sum(lanes)
        advance(len(block) * len(trees) / len(slots))

    run_tasks(explain, -(-n_rows // size) * len(slots), threads)


def contributions(
    model: Model,
    features: Features,
    n_jobs: int | None = None,
    out_of_bag: bool = False,
    verbose: bool | None = None,
) -> Contributions:
    """Explain each row; `out_of_bag`, each training row by the trees that left it out, or NaN."""
    survey, (n_rows, width), n_trees = kept_survey(model), features.shape, len(model.trees)
    data = copy_rows(features, np.arange(n_rows), np.empty(features.shape))
    values = np.zeros((n_rows, width, model.outputs.value_width))
    bases, votes = np.zeros((n_rows, model.outputs.value_width)), np.zeros(n_rows)
    threads = min(thread_count(n_jobs), 1 + n_rows * len(model.routes.nodes) // VISITS_PER_THREAD)
    batches: Iterable[tuple[int, Array]] = [(0, NO_SKIPS)]
    if out_of_bag:
        batches = batches_of_bags(model, n_rows, n_jobs)
    with progress_if_slow("Explaining rows", n_rows * n_trees, verbose) as advance:
        for first, skipped in batches:
            trees = range(first, first + (len(skipped) or n_trees))
            add_trees(model, trees, skipped, data, values, threads, advance)
            voting = ~skipped if out_of_bag else np.ones((n_trees, 1), np.bool_)
            bases += np.einsum("tr,ts->rs", voting, survey.means[first : trees.stop])
            votes += voting.sum(axis=0)
    for slot, run in zip(implied_slots(model, survey), model.outputs.slots, strict=False):
        values[:, :, slot] -= values[:, :, run].sum(axis=2)
    votes[votes == 0] = np.nan
    values /= votes[:, None, None]
    bases /= votes[:, None]
    names, outputs = names_of(model.schema), slot_names(model)
    if outputs is None:
        values, bases = values[:, :, 0], bases[:, 0]
    return Contributions(
        values, bases, data, names, outputs, model.schema, bool(model.outputs.classes)
    )


def shap_values(model: Any, X: Any, *, verbose: bool | None = None) -> Contributions:
    """Share out each row's prediction among its columns, exactly.

    These are path-dependent SHAP values: a column that is not known follows the weights
    of the training rows. The model's `n_jobs` sets the number of threads.

    Parameters
    ----------
    model : fitted tree or forest
    X : the rows to explain
    verbose : bool, optional
        Whether to show a progress bar. By default, on a terminal once the work is slow.

    Returns
    -------
    Contributions
        `values` and `base_values` are shaped as ``shap.TreeExplainer(model)(X)`` shapes them.
        For a classifier they are in probabilities.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, shap_values
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 10, 12])
    >>> found = shap_values(tree, [[1, 0]])
    >>> found.base_values.round(9), found.values.round(9)
    (array([6.]), array([[ 5., -1.]]))
    """
    return contributions(model_of(model), model._features(X), model.n_jobs, verbose=verbose)
