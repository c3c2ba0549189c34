"""Predictions for a whole table, in blocks of samples that threads process in parallel."""

from collections.abc import Callable, Iterator

import numpy as np

from clearwood.data.features import Features, MatrixFeatures
from clearwood.data.fingerprint import Fingerprint
from clearwood.model.bootstrap import Bag
from clearwood.model.model import Model
from clearwood.model.prediction.batch_traversal import NO_LEAVES, NO_SKIPS, NO_SUMS, route_block
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import run_tasks, thread_count

# Fewer traversals (samples times trees) than this finish before another thread wakes up.
TRAVERSALS_PER_THREAD = 4000
# More than this in one task would keep Ctrl-C waiting.
MAX_TRAVERSALS_PER_TASK = 4_000_000

# Bootstrap samples are redrawn for this many trees at a time.
BAGS_AT_ONCE = 32


def for_each_block(
    features: Features, n_trees: int, n_jobs: int | None, visit: Callable[[slice, Array], None]
) -> None:
    n_rows = features.shape[0]
    traversals = n_rows * n_trees
    threads = (
        1
        if traversals < 2 * TRAVERSALS_PER_THREAD
        else min(thread_count(n_jobs), traversals // TRAVERSALS_PER_THREAD)
    )
    tasks = min(n_rows, threads * (1 + traversals // (threads * MAX_TRAVERSALS_PER_TASK)))

    def run_task(task: int, worker: int) -> None:
        for first, block in features.blocks(n_rows * task // tasks, n_rows * (task + 1) // tasks):
            visit(slice(first, first + len(block)), block)

    if tasks == 1:
        run_task(0, 0)
    else:
        run_tasks(run_task, tasks, threads)


def predict_values(model: Model, features: Features, n_jobs: int | None = None) -> Array:
    """Average the leaf values over the trees: one column per output or class."""
    sums = np.zeros((features.shape[0], model.outputs.value_width))

    def add_block(rows: slice, block: Array) -> None:
        route_block(model.routes, block, NO_SKIPS, sums[rows], NO_LEAVES)

    for_each_block(features, len(model.trees), n_jobs, add_block)
    sums /= len(model.trees)
    return sums


def predict_block(model: Model, block: Array, n_jobs: int | None = None) -> Array:
    """Like `predict_values` for a C-ordered block, with less overhead if one thread is enough."""
    routes = model.routes
    if len(block) * len(routes.roots) >= 2 * TRAVERSALS_PER_THREAD:
        return predict_values(model, MatrixFeatures(block), n_jobs)
    sums = np.zeros((len(block), model.outputs.value_width))
    route_block(routes, block, NO_SKIPS, sums, NO_LEAVES)
    sums /= float(len(routes.roots))
    return sums


def find_leaves(model: Model, features: Features, n_jobs: int | None = None) -> Array:
    """Return the index of each sample's leaf in each tree."""
    leaves = np.empty((features.shape[0], len(model.trees)), np.intp)

    def record_block(rows: slice, block: Array) -> None:
        route_block(model.routes, block, NO_SKIPS, NO_SUMS, leaves[rows])

    for_each_block(features, len(model.trees), n_jobs, record_block)
    return leaves


def bags_of(model: Model, n_rows: int) -> tuple[Bag, ...]:
    if model.bags is None or any(bag.n_rows != n_rows or not bag.sampler for bag in model.bags):
        raise ValueError(
            "Out-of-bag estimates need every tree to have been grown here, "
            "with bootstrap=True, on this very table."
        )
    if model.fingerprint is None:
        raise ValueError("The forest's trees were fitted on different tables. Fit it afresh.")
    return model.bags


def check_warm_out_of_bag(earlier: Model, fingerprint: Fingerprint) -> None:
    """Bootstrap samples are positions: on other data, earlier trees would score in-bag samples."""
    if earlier.bags is not None and earlier.fingerprint != fingerprint:
        raise ValueError(
            "Out-of-bag estimates with warm_start need the very table of the earlier trees, but "
            "X or y has other values, or its rows in another order. Set oob_score=False, or fit "
            "from the start."
        )
    bags_of(earlier, fingerprint.n_rows)


def batches_of_bags(model: Model, n_rows: int, n_jobs: int | None) -> Iterator[tuple[int, Array]]:
    """Yield a tree's index, and the in-bag masks of it and the next few trees."""
    bags = bags_of(model, n_rows)
    in_bag = np.empty((min(BAGS_AT_ONCE, len(bags)), n_rows), np.bool_)

    def draw_bag(number: int, worker: int) -> None:
        in_bag[number] = bags[first + number].draw()

    for first in range(0, len(bags), BAGS_AT_ONCE):
        count = min(BAGS_AT_ONCE, len(bags) - first)
        run_tasks(draw_bag, count, thread_count(n_jobs))
        yield first, in_bag[:count]


def add_out_of_bag(
    model: Model, first: int, in_bag: Array, features: Features, n_jobs: int | None, sums: Array
) -> Array:
    """Add some trees' leaf values to their out-of-bag samples; count those trees per sample."""
    routes = model.routes._replace(roots=model.trees.roots[first : first + len(in_bag)])

    def add_block(rows: slice, block: Array) -> None:
        route_block(routes, block, np.ascontiguousarray(in_bag[:, rows]), sums[rows], NO_LEAVES)

    for_each_block(features, len(in_bag), n_jobs, add_block)
    return len(in_bag) - in_bag.sum(axis=0)


def predict_out_of_bag(model: Model, features: Features, n_jobs: int | None = None) -> Array:
    """Predict each training sample from the trees for which it is out-of-bag; NaN if none."""
    n_rows = features.shape[0]
    sums, n_trees = np.zeros((n_rows, model.outputs.value_width)), np.zeros(n_rows)
    for first, in_bag in batches_of_bags(model, n_rows, n_jobs):
        n_trees += add_out_of_bag(model, first, in_bag, features, n_jobs, sums)
    n_trees[n_trees == 0] = np.nan
    return sums / n_trees[:, None]
