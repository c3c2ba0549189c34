"""Feature importances as bars with their uncertainty."""

from typing import Any

import numpy as np

from clearwood.drawing.axes import PlainNumbers, as_typed, axes_or_new, name_rows, note_part
from clearwood.drawing.colours import BLACK, BLUE, GREY, PALE_GREY, tinted
from clearwood.drawing.fonts import with_fonts
from clearwood.explain.arguments import checked_count

BAR_TINT = 0.75
STANDARD_ERRORS = 2


def plot_importance(importance: Any, ax: Any = None, *, max_columns: int = 20) -> Any:
    """Plot the most important features, with error bars of two standard errors.

    The error bars show how much the mean depends on the permutations or the trees, not on the
    data sample. A bar is grey if they reach zero.

    Parameters
    ----------
    importance : Bunch
        The result of `permutation_importance` or `oob_importance`, for one score.
    ax : matplotlib axes, default=None
        The axes to draw on. If None, a new figure is created.
    max_columns : int, default=20
        Maximum number of features to show.

    Returns
    -------
    matplotlib axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import RandomForestClassifier, oob_importance, plot_importance
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X, y)
    >>> ax = plot_importance(oob_importance(forest, X, y), ax=Figure().subplots())
    >>> ax.get_yticklabels()[-1].get_text()
    'sepal width (cm)'
    """
    if not hasattr(importance, "importances_mean"):
        raise TypeError(
            "Expected the result of permutation_importance or oob_importance, not "
            f'{type(importance).__name__}. With several scores, pass one, such as result["r2"].'
        )
    means, repeats = importance.importances_mean, importance.importances.shape[1]
    spreads = STANDARD_ERRORS * importance.importances_std / np.sqrt(max(repeats - 1, 1))
    names = importance.get("feature_names", [f"feature_{column}" for column in range(len(means))])
    shown = np.argsort(-means, kind="stable")[: checked_count(max_columns, "max_columns")]
    means, spreads, rows = means[shown], spreads[shown], np.arange(len(shown))
    ax = axes_or_new(ax, len(shown))
    fills = np.where(means > spreads, tinted(BLUE, BAR_TINT), tinted(PALE_GREY, BAR_TINT))
    ax.barh(rows, means, height=0.65, color=fills)
    ax.errorbar(means, rows, xerr=spreads, fmt="none", color=BLACK, linewidth=1, capsize=2.5)
    ax.axvline(0, color=GREY, linewidth=0.8)
    name_rows(ax, [names[column] for column in shown])
    ax.xaxis.set_major_formatter(PlainNumbers())
    scoring = importance.get("scoring", "score")
    ax.set_xlabel(as_typed(f"worsening of {scoring} when shuffled"))
    note_part(ax, len(shown), len(names))
    return with_fonts(ax)
