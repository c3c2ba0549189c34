"""Permutation importance: how much worse a model does when a column is shuffled."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state
from sklearn.utils.random import sample_without_replacement

from clearwood.explain.feature_groups import column_groups
from clearwood.explain.importance.out_of_bag import OutOfBag
from clearwood.explain.importance.permuted_scores import CopyingTrial, DetourTrial
from clearwood.explain.scorer import SCORE_WORDS, needs_only_predictions, score_name
from clearwood.explain.shap.reasons import checked_count
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_if_slow

# One walk of a row serves this many shuffles. Their predictions are held at once.
REPEATS_AT_ONCE = 8


def importances_from(falls: Array, names: list[str], scoring: str) -> Bunch:
    """Summarise the falls in a score, given by group and then by repeat or tree."""
    return Bunch(
        importances_mean=falls.mean(axis=1),
        importances_std=falls.std(axis=1),
        importances=falls,
        feature_names=names,
        scoring=SCORE_WORDS.get(scoring, scoring),
    )


def summarised(baseline: Any, scores: list[list[Any]], names: list[str], scoring: str) -> Any:
    """Several scorers at once give dicts of scores, and get a dict of summaries."""
    if not isinstance(baseline, dict):
        return importances_from(baseline - np.array(scores), names, scoring)
    return {
        key: summarised(plain, [[one[key] for one in group] for group in scores], names, key)
        for key, plain in baseline.items()
    }


def sample_size(max_samples: Any, n_rows: int) -> int:
    if isinstance(max_samples, Integral) and 1 <= int(max_samples) <= n_rows:
        return int(max_samples)
    if isinstance(max_samples, Real) and 1 / n_rows <= float(max_samples) <= 1:
        return max(1, int(float(max_samples) * n_rows))
    raise ValueError(
        f"max_samples must be a count from 1 to {n_rows}, or a share of the rows. "
        f"Got {max_samples!r}."
    )


def shuffles(n_rows: int, size: int, n_repeats: int, seed: int) -> Iterator[tuple[Array, Array]]:
    """Yield the rows to score and, for a few repeats, their donors: scikit-learn's very draws."""
    random, order = np.random.RandomState(seed), np.arange(size)
    rows = order.copy()
    if size < n_rows:
        rows = sample_without_replacement(n_rows, size, random_state=random)
    lenders = rows
    for first in range(0, n_repeats, REPEATS_AT_ONCE):
        donors = np.empty((size, min(REPEATS_AT_ONCE, n_repeats - first)), np.intp)
        for repeat in donors.T:
            random.shuffle(order)
            repeat[:] = lenders = lenders[order]
        yield rows, donors


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    max_samples: float = 1.0,
    feature_groups: Any = None,
    verbose: bool | None = None,
) -> Any:
    """Measure the fall in a score when each column is shuffled. Give it held-out rows.

    The same `random_state` gives scikit-learn's answers. Any estimator or pipeline works;
    clearwood's own trees and forests are walked again only where a row's path changes.

    Parameters
    ----------
    estimator : fitted estimator
    X, y, scoring, n_repeats, random_state, sample_weight, max_samples
        As in scikit-learn, so a classifier is scored by accuracy. With a rare class that
        is noise: pass ``scoring="neg_brier_score"``.
    n_jobs : int, optional
        By default a clearwood model's own.
    feature_groups : dict or list, optional
        Columns to shuffle together, such as ``{"size": ["length", "width"]}``.
    verbose : bool, optional
        Whether to show a progress bar. By default, on a terminal once the work is slow.

    Returns
    -------
    Bunch, or for several scorers a dict of them
        `importances` by column or group and then by repeat, `importances_mean`,
        `importances_std`, `feature_names`, and `scoring` in words.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, permutation_importance
    >>> X, y = [[1, 5], [2, 5], [3, 5], [4, 5]] * 25, [0, 0, 1, 1] * 25
    >>> tree = DecisionTreeClassifier().fit(X, y)
    >>> permutation_importance(tree, X, y, random_state=0).importances_mean.round(1)
    array([0.5, 0. ])
    """
    checked_count(n_repeats, "n_repeats")
    kind = DetourTrial if needs_only_predictions(estimator, scoring) else CopyingTrial
    trial = kind(estimator, X, y, scoring, sample_weight, n_jobs)
    groups, n_rows = column_groups(trial.schema, feature_groups), trial.n_rows
    seed = check_random_state(random_state).randint(np.iinfo(np.int32).max + 1)
    scores: list[list[Any]] = [[] for _ in groups]
    with progress_if_slow("Shuffling columns", len(groups) * n_repeats, verbose) as advance:
        for rows, donors in shuffles(n_rows, sample_size(max_samples, n_rows), n_repeats, seed):
            if trial.weights is not None and not trial.weights[rows].any():
                raise ValueError("The rows drawn all have a sample_weight of 0. Raise max_samples.")
            found = trial.scores(rows, donors, list(groups.values()))
            for earlier, latest in zip(scores, found, strict=True):
                earlier += latest
                advance(len(latest))
    return summarised(trial.baseline, scores, list(groups), score_name(estimator, scoring))


def oob_importance(
    forest: Any,
    X: Any,
    y: Any,
    scoring: Any = None,
    feature_groups: Any = None,
    *,
    random_state: Any = 0,
    verbose: bool | None = None,
) -> Any:
    """Measure how much worse each tree does on its out-of-bag rows when a column is shuffled.

    This is Breiman's importance, as in ranger. It needs no held-out rows. It scores single
    trees, so its figures are larger than those of `permutation_importance`.

    Parameters
    ----------
    forest : forest fitted with ``bootstrap=True``
    X, y : the very table that it was fitted on
    scoring : str or scorer, optional
        By default the rise in Brier score, or for numbers in mean squared error. A tree is
        left out if its rows lack a class that the score needs, as AUC and log loss do.
    feature_groups : dict or list, optional
        Columns to shuffle together, such as ``{"size": ["length", "width"]}``.
    random_state : int, RandomState or None
        For the shuffles.
    verbose : bool, optional
        Whether to show a progress bar. By default, on a terminal once the work is slow.

    Returns
    -------
    Bunch
        The fields of `permutation_importance`, with a tree in the place of a repeat,
        and `importances_error`, the standard error of the mean over trees.

    Examples
    --------
    >>> from clearwood import RandomForestRegressor, oob_importance
    >>> X, y = [[number, 5] for number in range(100)], list(range(100))
    >>> forest = RandomForestRegressor(random_state=0).fit(X, y)
    >>> oob_importance(forest, X, y).importances_mean > 0
    array([ True, False])
    """
    bags = OutOfBag(forest, X, y, scoring)
    groups = column_groups(bags.model.schema, feature_groups)
    usual = "neg_brier_score" if bags.model.outputs.classes else "neg_mean_squared_error"
    scoring, random = usual if scoring is None else scoring, check_random_state(random_state)
    with progress_if_slow("Shuffling columns", len(forest), verbose) as advance:
        if scoring == usual and bags.model.outputs.count == 1:
            falls = bags.rises_in_error(list(groups.values()), random, advance)
        else:
            falls = bags.falls_in_score(scoring, list(groups.values()), random, advance)
    falls = falls[:, ~np.isnan(falls).any(axis=0)]
    if not falls.size:
        raise ValueError(
            "No tree left out enough rows, or classes, to be scored. "
            "Use more rows or trees, or the default scoring."
        )
    found = importances_from(falls, list(groups), score_name(forest, scoring))
    found.importances_error = found.importances_std / np.sqrt(max(falls.shape[1] - 1, 1))
    return found
