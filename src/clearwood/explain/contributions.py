"""SHAP values: each feature's contribution to the difference from the average prediction."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clearwood.data.features import Features, copy_rows
from clearwood.data.schema import Schema
from clearwood.estimators.base import model_of
from clearwood.explain.feature_groups import names_of
from clearwood.explain.shap.kernel import ShapPath, explain_block, make_path, point_count
from clearwood.explain.shap.node_covers import NodeCovers, covers_of
from clearwood.model.model import Model
from clearwood.model.prediction.batch_traversal import NO_SKIPS
from clearwood.model.prediction.predict import batches_of_bags
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance, progress_if_slow
from clearwood.runtime.simd import WIDTH
from clearwood.runtime.threads import run_tasks, thread_count

# Samples are explained together, as many as make this many numbers at one level of a tree.
PLANE_SIZE = 512
# One call walks about this many nodes, so that Ctrl-C is not kept waiting.
NODES_PER_CALL = 500_000
# Fewer pairs of a sample and a node than this are done before another thread wakes up.
VISITS_PER_THREAD = 50_000


@dataclass(frozen=True, eq=False)
class Contributions:
    """SHAP values, as returned by `shap_values`.

    For each sample, `base_values` plus the sum of `values` over the features is the prediction.
    Indexing selects samples. To use the plots of the shap package, convert the result:
    ``shap.Explanation(c.values, c.base_values, c.data, feature_names=c.feature_names)``.
    """

    values: Array
    """Shape (n_samples, n_features), plus an axis of classes or outputs if there are several."""
    base_values: Array
    """Shape (n_samples,), plus the same axis: the average prediction for the training set."""
    data: Array
    """The samples as numbers. A category is its index in `schema.levels`."""
    feature_names: list[str]
    output_names: list[Any] | None
    """The class labels or the output indices; None for single-output regression."""
    schema: Schema
    are_shares: bool
    """Whether the outputs are class probabilities."""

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


def value_names(model: Model) -> list[Any] | None:
    """Name each predicted value by class, output or both; None for single-output regression."""
    classes, count = model.outputs.classes, model.outputs.count
    if classes is None:
        return list(range(count)) if count > 1 else None
    if count == 1:
        return list(classes[0].tolist())
    return [(output, label) for output in range(count) for label in classes[output].tolist()]


def implied_indices(model: Model, covers: NodeCovers) -> list[int]:
    """Probabilities sum to 1, so each output's most frequent class needs no traversal."""
    if model.outputs.classes is None:
        return []
    means = covers.means.sum(axis=0)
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
    """Add some trees' SHAP values, for all value indices but the implied ones."""
    covers, (n_rows, width) = covers_of(model), data.shape
    indices = sorted(set(range(model.outputs.value_width)) - set(implied_indices(model, covers)))
    # A tree leaves out about a third of the samples, and explains only those.
    max_rows = max(PLANE_SIZE // point_count(covers), 8) * (3 if len(skipped) else 1)
    size = min(max_rows, -(-n_rows * max(len(indices), 1) // threads), n_rows)
    step = max(1, NODES_PER_CALL * len(model.trees) // len(model.routes.nodes))
    paths: dict[int, ShapPath] = {}

    def explain(task: int, worker: int) -> None:
        """Explain one value index for one block of samples."""
        if worker not in paths:
            paths[worker] = make_path(covers, size, width)
        number, index = task // len(indices), indices[task % len(indices)]
        path, rows = paths[worker], slice(number * size, (number + 1) * size)
        block = data[rows]
        path.integrals[:] = 0
        for first in range(0, len(trees), step):
            roots = model.trees.roots[trees.start : trees.stop][first : first + step]
            skips = np.ascontiguousarray(skipped[first : first + step, rows])
            explain_block(model.routes._replace(roots=roots), covers, block, skips, index, path)
        lanes = path.integrals.reshape(width, size, WIDTH)[:, : len(block)].T
        values[rows, :, index] += sum(lanes)
        advance(len(block) * len(trees) / len(indices))

    run_tasks(explain, -(-n_rows // size) * len(indices), threads)


def contributions(
    model: Model,
    features: Features,
    n_jobs: int | None = None,
    out_of_bag: bool = False,
    verbose: bool | None = None,
) -> Contributions:
    """Compute SHAP values.

    With `out_of_bag`, each training sample is explained by the trees that left it out, or is NaN.
    """
    covers, (n_rows, width), n_trees = covers_of(model), features.shape, len(model.trees)
    data = copy_rows(features, np.arange(n_rows), np.empty(features.shape))
    values = np.zeros((n_rows, width, model.outputs.value_width))
    base_values, n_trees_used = np.zeros((n_rows, model.outputs.value_width)), np.zeros(n_rows)
    threads = min(thread_count(n_jobs), 1 + n_rows * len(model.routes.nodes) // VISITS_PER_THREAD)
    batches: Iterable[tuple[int, Array]] = [(0, NO_SKIPS)]
    if out_of_bag:
        batches = batches_of_bags(model, n_rows, n_jobs)
    with progress_if_slow("Explaining rows", n_rows * n_trees, verbose) as advance:
        for first, skipped in batches:
            trees = range(first, first + (len(skipped) or n_trees))
            add_trees(model, trees, skipped, data, values, threads, advance)
            is_used = ~skipped if out_of_bag else np.ones((n_trees, 1), np.bool_)
            base_values += np.einsum("tr,ts->rs", is_used, covers.means[first : trees.stop])
            n_trees_used += is_used.sum(axis=0)
    for index, run in zip(implied_indices(model, covers), model.outputs.slots, strict=False):
        values[:, :, index] -= values[:, :, run].sum(axis=2)
    n_trees_used[n_trees_used == 0] = np.nan
    values /= n_trees_used[:, None, None]
    base_values /= n_trees_used[:, None]
    names, outputs = names_of(model.schema), value_names(model)
    if outputs is None:
        values, base_values = values[:, :, 0], base_values[:, 0]
    return Contributions(
        values, base_values, data, names, outputs, model.schema, bool(model.outputs.classes)
    )


def shap_values(model: Any, X: Any, *, verbose: bool | None = None) -> Contributions:
    """Compute exact SHAP values: the contribution of each feature to each prediction.

    The values are path-dependent: a feature that is not known follows the weights of the
    training samples. The model's `n_jobs` sets the number of threads.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.
    X : array-like or dataframe of shape (n_samples, n_features)
        The samples to explain.
    verbose : bool, default=None
        Whether to show a progress bar. If None, show one on a terminal once the work is slow.

    Returns
    -------
    Contributions
        `values` and `base_values` have the shapes of ``shap.TreeExplainer(model)(X)``.
        For a classifier they are in units of probability.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, shap_values
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 10, 12])
    >>> found = shap_values(tree, [[1, 0]])
    >>> found.base_values.round(9), found.values.round(9)
    (array([6.]), array([[ 5., -1.]]))
    """
    return contributions(model_of(model), model._features(X), model.n_jobs, verbose=verbose)
