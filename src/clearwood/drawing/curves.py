"""How well a model does as it grows: by its leaves, its depth, and its number of trees."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from clearwood.drawing.axes import PlainNumbers, as_typed, axes_or_new, tidy
from clearwood.drawing.colours import BLUE, GREY, ORANGE, VERMILION
from clearwood.drawing.labels import leaves_text
from clearwood.estimators.base import model_of
from clearwood.explain.rules.extraction import quantity
from clearwood.explain.scorer import SCORE_WORDS
from clearwood.runtime.arrays import Array

# With more points than this, markers and error bars merge, so a line and a band are drawn.
MAX_MARKED = 40
# The choice is made among small trees, which a linear axis to more leaves would squeeze.
MAX_LEAVES_LINEAR = 30
BAND_OPACITY = 0.2


def draw_curves(
    ax: Any, sizes: Array, train: Array, held_out: Array, spread: Array, spread_name: str
) -> None:
    """Draw the training and validation curves against the size of the tree."""
    is_marked, label = len(sizes) <= MAX_MARKED, f"cross-validated ± {spread_name}"
    ax.plot(sizes, train, "s--" if is_marked else "--", color=ORANGE, ms=4, label="training")
    ax.plot(sizes, held_out, "o-" if is_marked else "-", color=BLUE, ms=4, label=label)
    if is_marked:
        ax.errorbar(sizes, held_out, spread, fmt="none", color=BLUE, linewidth=1, capsize=2)
    else:
        band = held_out - spread, held_out + spread
        ax.fill_between(sizes, *band, color=BLUE, alpha=BAND_OPACITY, linewidth=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    tidy(ax)


def mark(ax: Any, x: float, y: float, label: str) -> None:
    ax.plot(x, y, "o", ms=13, fillstyle="none", mew=2, color=VERMILION, zorder=3, label=label)


def plot_pruning(tree: Any, ax: Any = None) -> Any:
    """Plot a self-pruning tree's risk by its number of leaves, and mark the size that it chose.

    The one-standard-error rule takes the smallest tree beneath the dotted line.

    Parameters
    ----------
    tree : estimator
        A fitted `DecisionTreeClassifierCV` or `DecisionTreeRegressorCV`.
    ax : matplotlib axes, default=None
        The axes to draw on. If None, a new figure is created.

    Returns
    -------
    matplotlib axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import DecisionTreeClassifierCV, plot_pruning
    >>> tree = DecisionTreeClassifierCV().fit(*load_iris(return_X_y=True))
    >>> plot_pruning(tree, ax=Figure().subplots()).get_xlabel()
    'leaves'
    """
    model_of(tree)  # Refuses an unfitted tree.
    if not hasattr(tree, "cp_table_"):
        raise TypeError(
            "Expected a fitted DecisionTreeClassifierCV or DecisionTreeRegressorCV, "
            f"with its cp_table_, not a {type(tree).__name__} without one."
        )
    columns = tree.cp_table_[["n_splits", "rel_error", "xerror", "xstd"]].to_numpy(float)
    splits, train, held_out, errors = columns.T
    ax, leaves, chosen, least = axes_or_new(ax), splits + 1, tree.best_index_, held_out.argmin()
    draw_curves(ax, leaves, train, held_out, errors, "standard error")
    limit = held_out[least] + errors[least]
    ax.axhline(limit, color=GREY, linestyle=":", label="lowest risk + one standard error")
    mark(ax, leaves[chosen], held_out[chosen], f"chosen: {leaves_text(int(leaves[chosen]))}")
    if leaves.max() > MAX_LEAVES_LINEAR:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="leaves", ylabel="risk, as a share of a single leaf's")
    ax.legend(frameon=False)
    return ax


def plot_depth_curve(curve: Any, ax: Any = None) -> Any:
    """Plot training and validation scores by depth, and mark the best depth.

    Parameters
    ----------
    curve : DataFrame
        The result of `depth_curve`.
    ax : matplotlib axes, default=None
        The axes to draw on. If None, a new figure is created.

    Returns
    -------
    matplotlib axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import DecisionTreeClassifier, depth_curve, plot_depth_curve
    >>> curve = depth_curve(DecisionTreeClassifier(), *load_iris(return_X_y=True))
    >>> plot_depth_curve(curve, ax=Figure().subplots()).get_xlabel()
    'depth'
    """
    names = ["depth", "train", "validation", "validation_std"]
    if not set(names) <= set(getattr(curve, "columns", ())):
        raise TypeError(
            f"Expected the result of depth_curve(tree, X, y), a DataFrame with the columns {names}."
        )
    depths, train, held_out, deviations = (np.asarray(curve[name], float) for name in names)
    ax = axes_or_new(ax)
    draw_curves(ax, depths, train, held_out, deviations, "standard deviation")
    if not np.isnan(held_out).all():
        best = np.nanargmax(held_out)
        mark(ax, depths[best], held_out[best], f"best: depth {depths[best]:.0f}")
    ax.set(xlabel="depth", ylabel="score")
    ax.legend(frameon=False)
    return ax


def plot_oob_curve(curve: Any, ax: Any = None) -> Any:
    """Plot the out-of-bag score by the number of trees. If it ends level, there were enough.

    A score that is a negated loss, such as ``"neg_brier_score"``, is drawn as that loss.

    Parameters
    ----------
    curve : DataFrame
        The result of `oob_curve`.
    ax : matplotlib axes, default=None
        The axes to draw on. If None, a new figure is created.

    Returns
    -------
    matplotlib axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import RandomForestClassifier, oob_curve, plot_oob_curve
    >>> X, y = load_iris(return_X_y=True)
    >>> curve = oob_curve(RandomForestClassifier(random_state=0).fit(X, y), X, y)
    >>> plot_oob_curve(curve, ax=Figure().subplots()).get_ylabel()
    'out-of-bag accuracy'
    """
    if not {"trees", "score"} <= set(getattr(curve, "columns", ())):
        raise TypeError(
            "Expected the result of oob_curve(forest, X, y), "
            "a DataFrame with the columns ['trees', 'score']."
        )
    trees, scores = curve["trees"].to_numpy(), curve["score"].to_numpy(float)
    scoring = curve.attrs.get("scoring", "score")
    words = SCORE_WORDS.get(scoring, scoring.removeprefix("neg_").replace("_", " "))
    is_loss = scoring.startswith("neg_")
    scores = -scores if is_loss else scores
    ax = axes_or_new(ax)
    ax.plot(trees, scores, "o-" if len(trees) <= MAX_MARKED else "-", color=BLUE, ms=4, lw=2)
    if np.isfinite(scores[-1]):
        label = f"with all {trees[-1]:,}: {quantity(scores[-1])}"
        ax.axhline(scores[-1], color=GREY, linestyle=":", label=label)
        ax.legend(frameon=False, loc="upper right" if is_loss else "lower right")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PlainNumbers())
    ax.set(xlabel="trees", ylabel=as_typed(f"out-of-bag {words}"))
    tidy(ax)
    return ax
