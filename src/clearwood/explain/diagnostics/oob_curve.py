"""The out-of-bag score as trees are added: were there enough?"""

from typing import Any

import numpy as np

from clearwood.data.features import ColumnFeatures, MatrixFeatures, copy_rows
from clearwood.explain.importance.out_of_bag import OutOfBag
from clearwood.explain.scorer import score_name
from clearwood.model.prediction.predict import add_out_of_bag, batches_of_bags
from clearwood.runtime.progress import progress_if_slow


def oob_curve(
    forest: Any, X: Any, y: Any, scoring: Any = None, *, verbose: bool | None = None
) -> Any:
    """Score the first tree, the first two, and so on, each row by the trees that left it out.

    Parameters
    ----------
    forest : forest fitted with ``bootstrap=True``
    X, y : the very table that it was fitted on
    scoring : str or scorer, optional
        By default accuracy or R², so that the curve ends at `oob_score_`.
    verbose : bool, optional
        Whether to show a progress bar. By default, on a terminal once the work is slow.

    Returns
    -------
    DataFrame
        `trees` and `score`. Rows that no tree so far has left out are not scored.
        A score is NaN while the others lack a class that it needs.
        ``attrs["scoring"]`` names the score.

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

    bags = OutOfBag(forest, X, y, scoring)
    model, features, n_rows, n_jobs = bags.model, bags.features, bags.n_rows, forest.n_jobs
    if isinstance(features, ColumnFeatures):
        # Every tree reads the rows anew.
        features = MatrixFeatures(copy_rows(features, np.arange(n_rows), np.empty(features.shape)))
    score, scores = bags.scorer(scoring), np.full(len(forest), np.nan)
    sums, votes = np.zeros((n_rows, model.outputs.value_width)), np.zeros(n_rows)
    with progress_if_slow("Adding trees", len(forest), verbose) as advance:
        for first, batch in batches_of_bags(model, n_rows, n_jobs):
            for number, in_bag in enumerate(batch, first):
                votes += add_out_of_bag(model, number, in_bag[None], features, n_jobs, sums)
                rows = np.flatnonzero((votes > 0) & bags.counted)
                if len(rows):
                    scores[number] = score(sums.take(rows, 0) / votes[rows, None], rows)
                advance(1)
    curve = pd.DataFrame({"trees": np.arange(1, len(forest) + 1), "score": scores})
    curve.attrs["scoring"] = score_name(forest, scoring)
    return curve
