"""How well a tree does as it grows: by its number of leaves, and by its depth."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from clearwood.drawing.colours import BLUE, GREY, ORANGE, VERMILION
from clearwood.estimators.base import model_of
from clearwood.runtime.arrays import Array

# With more points than this, markers and error bars merge, so a line and a band are drawn.
MOST_MARKED = 40
# The choice is made among small trees, which a linear axis to more leaves would squeeze.
MOST_LEAVES_LINEAR = 30
BAND_OPACITY = 0.2


def axes_or_new(ax: Any) -> Any:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def draw_curves(
    ax: Any, sizes: Array, train: Array, held_out: Array, spread: Array, spread_name: str
) -> None:
    """Draw what training rows and held-out rows say, at each size of tree."""
    is_marked, label = len(sizes) <= MOST_MARKED, f"cross-validated ± {spread_name}"
    ax.plot(sizes, train, "s--" if is_marked else "--", color=ORANGE, ms=4, label="training")
    ax.plot(sizes, held_out, "o-" if is_marked else "-", color=BLUE, ms=4, label=label)
    if is_marked:
        ax.errorbar(sizes, held_out, spread, fmt="none", color=BLUE, linewidth=1, capsize=2)
    else:
        band = held_out - spread, held_out + spread
        ax.fill_between(sizes, *band, color=BLUE, alpha=BAND_OPACITY, linewidth=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=BAND_OPACITY)


def mark(ax: Any, x: float, y: float, label: str) -> None:
    ax.plot(x, y, "o", ms=13, fillstyle="none", mew=2, color=VERMILION, zorder=3, label=label)


def plot_pruning(tree: Any, ax: Any = None) -> Any:
    """Draw a self-pruning tree's risk by its number of leaves, and mark the size that it chose.

    The one-standard-error rule takes the smallest tree beneath the dotted line.

    Parameters
    ----------
    tree : fitted DecisionTreeClassifierCV or DecisionTreeRegressorCV
    ax : matplotlib axes, optional
        By default a new figure's.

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
    model_of(tree)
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
    size = "1 leaf" if leaves[chosen] == 1 else f"{leaves[chosen]:.0f} leaves"
    mark(ax, leaves[chosen], held_out[chosen], f"chosen: {size}")
    if leaves.max() > MOST_LEAVES_LINEAR:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="leaves", ylabel="risk, as a share of a single leaf's")
    ax.legend(frameon=False)
    return ax


def plot_depth_curve(curve: Any, ax: Any = None) -> Any:
    """Draw training and validation scores by depth, and mark the best depth.

    Parameters
    ----------
    curve : DataFrame
        As `depth_curve` returns it.
    ax : matplotlib axes, optional
        By default a new figure's.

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
