"""The out-of-bag score as a function of the number of trees."""

from typing import Any

import numpy as np

from clearwood.data.features import ColumnFeatures, MatrixFeatures, copy_rows
from clearwood.explain.importance.out_of_bag import out_of_bag_set, subset_scorer
from clearwood.explain.scorer import score_name
from clearwood.model.prediction.predict import add_out_of_bag, batches_of_bags
from clearwood.runtime.progress import progress_if_slow


def oob_curve(
    forest: Any, X: Any, y: Any, scoring: Any = None, *, verbose: bool | None = None
) -> Any:
    """Compute the out-of-bag score of the first tree, the first two trees, and so on.

    Parameters
    ----------
    forest : estimator
        A forest fitted with ``bootstrap=True``.
    X, y : array-like
        The data that was passed to `fit`. Any other is refused.
    scoring : str or scorer, default=None
        If None, accuracy or R², so that the curve ends at `oob_score_`.
    verbose : bool, default=None
        Whether to show a progress bar. If None, show one on a terminal once the work is slow.

    Returns
    -------
    DataFrame
        Columns `trees` and `score`. Samples that are not yet out of bag for any tree are not
        scored. A score is NaN while the others lack a class that it needs.
        ``attrs["scoring"]`` is the name of the score.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from clearwood import RandomForestClassifier, oob_curve
    >>> X, y = load_wine(return_X_y=True)
    >>> forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> float(oob_curve(forest, X, y).score.iloc[-1]) == forest.oob_score_
    True
    """
    import pandas as pd

    model, features, _, is_scored, n_jobs = out_of_bag_set(forest, X, y, scoring)
    n_rows = features.shape[0]
    if isinstance(features, ColumnFeatures):
        # Every tree reads the samples again.
        features = MatrixFeatures(copy_rows(features, np.arange(n_rows), np.empty(features.shape)))
    score, scores = subset_scorer(forest, scoring, y, n_rows), np.full(len(forest), np.nan)
    sums, counts = np.zeros((n_rows, model.outputs.value_width)), np.zeros(n_rows)
    with progress_if_slow("Adding trees", len(forest), verbose) as advance:
        for first, batch in batches_of_bags(model, n_rows, n_jobs):
            for number, in_bag in enumerate(batch, first):
                counts += add_out_of_bag(model, number, in_bag[None], features, n_jobs, sums)
                rows = np.flatnonzero((counts > 0) & is_scored)
                if len(rows):
                    scores[number] = score(sums.take(rows, 0) / counts[rows, None], rows)
                advance(1)
    curve = pd.DataFrame({"trees": np.arange(1, len(forest) + 1), "score": scores})
    curve.attrs["scoring"] = score_name(forest, scoring)
    return curve
