"""Which rows a model learns from, and which it is tested on."""

from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.workflow.problem import Problem

QUARTERS = 4
# With fewer independent units than this, or fewer rows of one of two classes, a quarter is
# too little to judge by, and each quarter takes its turn.
MIN_UNITS_FOR_ONE_TEST = 300
MIN_OF_PER_CLASS_FOR_ONE_TEST = 100
# On this many rows four turns take minutes, and only very few groups are worth that.
SLOW_ROWS, MIN_UNITS_IF_SLOW = 100_000, 60


class Split(NamedTuple):
    """Positions in a problem's rows."""

    train: Array
    test: Array


def dealt(problem: Problem, count: int) -> Array:
    """Give each row a fold. Records are dealt out class by class, and groups by size."""
    _, first_rows, sizes = np.unique(problem.units, return_index=True, return_counts=True)
    order = np.random.default_rng(problem.seed).permutation(len(sizes))
    if problem.groups is not None:
        order = order[np.argsort(-sizes[order], kind="stable")]
    if problem.classes is not None:
        strata = problem.truth[first_rows]
        if problem.groups is not None:
            mixed = np.bincount(problem.units, problem.truth != strata[problem.units]) > 0
            strata = np.where(mixed, -1, strata)
        order = order[np.argsort(strata[order], kind="stable")]
    fold_of_unit = np.empty(len(sizes), np.intp)
    fold_of_unit[order] = np.arange(len(sizes)) % count
    return fold_of_unit[problem.units]


def split_of(problem: Problem, allowed: Array, test: Array) -> Split:
    """Train on the allowed rows that share neither a group nor a record with a tested one."""
    related = np.isin(problem.units, problem.units[test])
    related |= np.isin(problem.records, problem.records[test])
    return Split(np.flatnonzero(allowed & ~related), np.flatnonzero(test))


def usable(splits: list[Split]) -> list[Split]:
    return [split for split in splits if len(split.train) and len(split.test)]


def start_of_latest(times: Array, share: float) -> int:
    """Find the time from which about this share of the rows is left. Equal times stay together."""
    ranks, counts = np.unique(times, return_counts=True)
    from_here = counts[::-1].cumsum()[::-1]
    return int(ranks[1:][np.abs(from_here[1:] - share * len(times)).argmin()])


def folds(problem: Problem, count: int) -> list[Split]:
    """Cross-validate. In time, each fold tests a stretch of the later half on what came before."""
    times = problem.times
    if times is None or times.min() == times.max():
        fold = dealt(problem, count)
        return usable([split_of(problem, fold != k, fold == k) for k in range(count)])
    starts = sorted({start_of_latest(times, (k + 1) / (2 * count)) for k in range(count)})
    stretch = np.searchsorted(starts, times, side="right")
    # Were every group tested at once, no group would be left to train on.
    turn = stretch - 1 if problem.groups is None else dealt(problem, len(starts) + 1)
    tests = [(k, (stretch == k + 1) & (turn == k)) for k in reversed(range(len(starts)))]
    return usable([split_of(problem, stretch <= k, test) for k, test in tests])


def is_scarce(problem: Problem) -> bool:
    fewest = MIN_UNITS_FOR_ONE_TEST if len(problem.y) < SLOW_ROWS else MIN_UNITS_IF_SLOW
    if problem.units.max() + 1 < fewest:
        return True
    counts = None if problem.positive is None else np.bincount(problem.truth, minlength=2)
    return counts is not None and bool(counts.min() < MIN_OF_PER_CLASS_FOR_ONE_TEST)


def held_out_splits(problem: Problem) -> list[Split]:
    """Hold out a quarter: the latest, or a random one, or where rows are scarce each in turn.

    With both groups and times, the latest rows of each quarter of the groups are tested on
    the earlier rows of the other groups. No row is tested twice.
    """
    if problem.times is None:
        splits = folds(problem, QUARTERS)[: None if is_scarce(problem) else 1]
    else:
        late = problem.times >= start_of_latest(problem.times, 1 / QUARTERS)
        fold = np.zeros(len(late)) if problem.groups is None else dealt(problem, QUARTERS)
        splits = usable([split_of(problem, ~late, late & (fold == k)) for k in range(QUARTERS)])
    if not splits:
        raise ValueError(
            "Every row that could be trained on is a copy of a held-out one, so no test would "
            "be fair. Add columns that tell rows apart, or drop --group or --time."
        )
    return splits


def sample_rows(n_rows: int, most: int, seed: int) -> Array:
    """Give all positions, or `most` of them at random, ascending."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


def sample_of(problem: Problem, most: int) -> Problem:
    n_rows = len(problem.y)
    return problem if n_rows <= most else problem.take(sample_rows(n_rows, most, problem.seed))
