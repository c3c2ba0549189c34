"""SHAP values as a waterfall plot for one sample, and as a beeswarm plot for many."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy.stats import rankdata

from clearwood.data.schema import Kind, Schema
from clearwood.drawing.axes import (
    PlainNumbers,
    as_typed,
    axes_or_new,
    evenly_spread,
    name_rows,
    note_part,
    output_label,
    shortened,
)
from clearwood.drawing.colours import BLACK, BLUE, GREY, ORANGE, PALE_GREY, VERMILION
from clearwood.drawing.fonts import with_fonts
from clearwood.explain.arguments import checked_count
from clearwood.explain.contributions import Contributions
from clearwood.explain.feature_groups import column_groups
from clearwood.explain.shap.breakdown import Breakdown, breakdown_of
from clearwood.explain.shap.reasons import by_group, cell_text, class_position
from clearwood.runtime.arrays import Array

LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#8e6fb0", ORANGE])
BAR_HEIGHT = 0.62
# More dots than this in a swarm only hide one another.
MAX_DOTS = 1000
SWARM_BINS = 80
SWARM_HALF_HEIGHT = 0.38
WIDEST_DOT_SPACING = 0.09
LONGEST_LEVEL = 20
# Room for the words at either end of the bars or dots, as a fraction of their extent.
SIDE_ROOM = 0.17


def write_beside(ax: Any, text: str, x: float, row: float, side: int, **style: Any) -> None:
    """`side` is 1 for the right of the point and -1 for its left."""
    place = {"textcoords": "offset points", "ha": "left" if side > 0 else "right", "va": "center"}
    ax.annotate(as_typed(text), (x, row), (6 * side, 0), **place, **style)


def draw_waterfall(ax: Any, breakdown: Breakdown) -> Any:
    reasons = breakdown.reasons
    amounts = np.array([reason.amount for reason in reasons])
    levels = breakdown.start + np.cumsum([0, *amounts])
    ax, last = axes_or_new(ax, len(reasons) + 2, row_inches=0.36), len(reasons) + 1
    colours = [VERMILION if amount > 0 else BLUE for amount in amounts]
    ax.barh(np.arange(1, last), amounts, BAR_HEIGHT, levels[:-1], color=colours, zorder=2)
    ax.vlines(levels, np.arange(last), np.arange(last) + 1, color=GREY, linewidth=0.7, zorder=1)
    for row, (amount, colour) in enumerate(zip(amounts, colours, strict=True), 1):
        side = 1 if amount > 0 else -1
        write_beside(ax, breakdown.step_text(amount), levels[row], row, side, color=colour)
    ax.plot(levels[[0, -1]], [0, last], "D", color=BLACK, ms=6)
    for row, level in ((0, levels[0]), (last, levels[-1])):
        write_beside(ax, breakdown.level_text(level), level, row, 1, weight="bold")
    name_rows(ax, ["on average", *(reason.text for reason in reasons), "this row"])
    for label in ax.get_yticklabels()[::last]:
        label.set_fontweight("bold")
    ax.use_sticky_edges = False
    ax.margins(x=SIDE_ROOM)
    ax.locator_params("x", nbins=6)
    if breakdown.is_probability:
        ax.set_xticks([tick for tick in ax.get_xticks()[1:-1] if -1e-9 < tick < 100 + 1e-9])
    ax.xaxis.set_major_formatter(PlainNumbers("%" * breakdown.is_probability))
    return ax


def swarm_offsets(amounts: Array, extent: float) -> Array:
    """Stack the dots of about the same amount alternately above and below their line."""
    bins = np.round(amounts / (extent or 1.0) * SWARM_BINS)
    places = rankdata(bins, "ordinal") - rankdata(bins, "min")
    offsets = np.ceil(places / 2) * (-1) ** places
    return np.asarray(offsets * min(SWARM_HALF_HEIGHT / max(offsets.max(), 1), WIDEST_DOT_SPACING))


def shades_of(cells: Array) -> Array:
    """Rank the values from 0 to 1, so that an outlier does not take the whole scale."""
    distinct, ranks = np.unique(cells, return_inverse=True)
    known = np.isfinite(distinct).sum()
    return np.where(np.isfinite(cells), ranks / (known - 1) if known > 1 else 0.5, np.nan)


def name_extreme_levels(
    ax: Any, row: int, amounts: Array, cells: Array, schema: Schema, column: int
) -> None:
    """Categories have no low and high, so name the levels that push most in all, each way."""
    levels, positions = np.unique(cells, return_inverse=True)
    pushes = np.bincount(positions, amounts)
    for side, end in ((-1, amounts.min()), (1, amounts.max())):
        if (side * pushes).max() > 0:
            text = cell_text(levels[(side * pushes).argmax()], schema, column)
            write_beside(
                ax, shortened(text, LONGEST_LEVEL), end, row, side, size="small", color=GREY
            )


def draw_swarms(
    ax: Any, values: Array, data: Array, schema: Schema, groups: dict[str, list[int]], most: int
) -> Any:
    named, amounts = list(groups.items()), by_group(values, groups)
    shown = np.argsort(-np.abs(amounts).mean(axis=0), kind="stable")[:most]
    rows = evenly_spread(len(amounts), MAX_DOTS)
    amounts, data = amounts[rows][:, shown], data[rows]
    ax, has_shades = axes_or_new(ax, len(shown), row_inches=0.42), False
    colours = LOW_TO_HIGH.with_extremes(bad=PALE_GREY)
    for row, (group, dots) in enumerate(zip(shown, amounts.T, strict=True)):
        column, *others = named[group][1]
        shades = np.full(len(rows), np.nan)
        if not others and schema.kinds[column] == Kind.CATEGORY:
            name_extreme_levels(ax, row, dots, data[:, column], schema, column)
        elif not others:
            shades, has_shades = shades_of(data[:, column]), True
        heights = row + swarm_offsets(dots, np.ptp(amounts))
        ax.scatter(dots, heights, s=11, color=colours(shades), alpha=0.8, linewidth=0, zorder=2)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    name_rows(ax, [named[group][0] for group in shown])
    ax.margins(x=SIDE_ROOM if ax.texts else 0.03)
    ax.xaxis.set_major_formatter(PlainNumbers())
    note_part(ax, len(shown), len(named))
    if has_shades:
        scale = ScalarMappable(Normalize(0, 1), LOW_TO_HIGH)
        bar = ax.figure.colorbar(scale, ax=ax, aspect=30, shrink=0.8, pad=0.02)
        bar.set_ticks([0, 1], labels=["low", "high"])
        bar.set_label("the row's value", labelpad=-18)
        bar.outline.set_visible(False)
    return ax


def default_index(values: Array, bases: Array, is_probability: bool) -> int:
    if not is_probability:
        return 0
    if len(values) == 1:
        return int(np.round(bases[0] + values[0].sum(axis=0), 12).argmax())
    return 1 if values.shape[2] == 2 else int(np.abs(values).sum(axis=(0, 1)).argmax())


def plot_contributions(
    contributions: Contributions,
    ax: Any = None,
    *,
    towards: Any = None,
    feature_groups: Any = None,
    max_columns: int = 10,
) -> Any:
    """Plot SHAP values: a waterfall for one sample, and a beeswarm for several.

    The waterfall leads from the average prediction to the sample's. The beeswarm has a dot for
    each sample and feature, for up to 1,000 samples. Grey dots are missing values, groups and
    categories; for a categorical feature, the category that contributes most each way is named.

    Parameters
    ----------
    contributions : Contributions
        The result of `shap_values`. ``contributions[3]`` selects one sample.
    ax : matplotlib axes, default=None
        The axes to draw on. If None, a new figure is created.
    towards : one of ``contributions.output_names``, default=None
        The class or output to plot. If None: for one sample, its predicted class; for several,
        the second of two classes, or else the class with the largest contributions.
    feature_groups : dict, default=None
        Features that are plotted as one, such as ``{"size": ["height", "weight"]}``.
    max_columns : int, default=10
        Maximum number of features. The waterfall sums the rest, and the beeswarm omits them.

    Returns
    -------
    matplotlib axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import RandomForestClassifier, plot_contributions, shap_values
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> found = shap_values(RandomForestClassifier(random_state=0).fit(X, y), X)
    >>> plot_contributions(found[0], ax=Figure().subplots()).get_xlabel()
    'probability of 0'
    """
    if not isinstance(contributions, Contributions):
        raise TypeError(
            f"Expected the result of shap_values(model, X), not {type(contributions).__name__}."
        )
    schema, names, data = contributions.schema, contributions.output_names, contributions.data
    if not len(data):
        raise ValueError("The contributions have no rows to draw.")
    values = contributions.values.reshape(len(data), schema.width, -1)
    bases = contributions.base_values.reshape(len(data), -1)
    is_probability = contributions.are_shares
    groups = column_groups(schema, feature_groups)
    most = checked_count(max_columns, "max_columns")
    if towards is None:
        index = default_index(values, bases, is_probability)
    else:
        index = class_position(names, towards)
    label = output_label(names, index, is_probability)
    if len(data) == 1:
        amounts = values[0, :, index]
        ax = draw_waterfall(
            ax,
            breakdown_of(bases[0, index], amounts, data[0], schema, groups, is_probability, most),
        )
    else:
        amounts = values[:, :, index] * (100 if is_probability else 1)
        ax = draw_swarms(ax, amounts, data, schema, groups, most)
        label = f"push on the {label}" + ", in points" * is_probability
    ax.set_xlabel(label)
    return with_fonts(ax)
