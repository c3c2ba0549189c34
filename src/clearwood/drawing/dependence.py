"""Partial dependence as lines, bars or a heat map."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from clearwood.drawing.axes import (
    PlainNumbers,
    as_typed,
    axes_or_new,
    evenly_spread,
    name_rows,
    name_ticks,
    note_in_corner,
    output_label,
    shortened,
    tidy,
)
from clearwood.drawing.colours import PALETTE, tinted
from clearwood.drawing.fonts import with_fonts
from clearwood.explain.arguments import checked_count
from clearwood.explain.shap.reasons import class_position
from clearwood.model.conditions import number_text
from clearwood.runtime.arrays import Array

MAX_LEVELS = 30
MAX_MARKED = 15
# Labels of more letters than this in all would collide along the bottom.
MAX_UPRIGHT_LETTERS = 50
MAX_SLANTED = 12
ROW_OPACITY = 0.22
# Matplotlib has no other dates, so the margin beside a 9999-12-31 is cut off.
CALENDAR = np.array(["0001-01-01", "9999-12-31T12"], "M8[s]")
SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class GridScale(NamedTuple):
    """One feature's grid, as it is laid along an axis."""

    title: str
    order: Array
    """The grid points that are drawn."""
    places: Array
    labels: list[str] | None = None
    is_date: bool = False

    def dress(self, axis: Any) -> None:
        axis.set_label_text(as_typed(self.title))
        if self.labels is not None:
            crowded = max(map(len, self.labels)) * len(self.labels) > MAX_UPRIGHT_LETTERS
            angle = 45 if len(self.labels) <= MAX_SLANTED else 90
            slant = {"rotation": angle, "ha": "right", "va": "center", "rotation_mode": "anchor"}
            name_ticks(axis, self.labels, **(slant if crowded and axis.axis_name == "x" else {}))
        elif self.is_date:
            locator = dates.AutoDateLocator(maxticks=9)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))
            view = locator.nonsingular(*axis.get_view_interval())
            within = tuple(np.clip(view, *dates.date2num(CALENDAR)))
            if within != tuple(view):
                axis.axes.set(**{f"{axis.axis_name}lim": within})
        else:
            is_whole = bool((self.places % 1 == 0).all())
            axis.set_major_locator(MaxNLocator(8, integer=is_whole, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(PlainNumbers())


def level_text(level: Any) -> str:
    if level is None or level != level:
        return "missing"
    return number_text(level) if isinstance(level, float) else str(level)


def level_scale(title: str, grid: Array, heights: Array) -> GridScale:
    """Of too many levels, keep those with the highest and the lowest predictions."""
    order = np.arange(len(grid))
    if len(grid) > MAX_LEVELS:
        ranked = np.argsort(-heights, kind="stable")
        order = np.r_[ranked[: MAX_LEVELS // 2], ranked[-MAX_LEVELS // 2 :]]
        title += f" (the {MAX_LEVELS // 2} highest and lowest of {len(grid):,})"
    labels = list(map(level_text, grid[order].tolist()))
    return GridScale(title, order, np.arange(len(order)), labels)


def scale_of(title: str, grid: Array, is_categorical: bool, heights: Array) -> GridScale:
    import pandas as pd

    values = pd.Index(grid.tolist() if grid.dtype == object else grid)
    if is_categorical or values.dtype.kind not in "iufmM" or values.hasnans:
        return level_scale(title, grid, heights)
    order = values.argsort()
    values = values[order]
    if values.dtype.kind == "M":
        return GridScale(title, order, dates.date2num(values), is_date=True)
    if values.dtype.kind == "m":
        counts = {name: values.total_seconds() / unit for name, unit in SECONDS_IN.items()}
        unit = next((name for name in counts if abs(counts[name]).max() >= 3), "seconds")
        title, values = f"{title}, in {unit}", counts[unit]
    return GridScale(title, order, values.to_numpy(float))


def scales_of(dependence: Any, average: Array) -> list[GridScale]:
    scales = []
    for k, name in enumerate(dependence.feature_names):
        grid = np.asarray(dependence.grid_values[k])
        heights = np.moveaxis(average, k, 0).reshape(len(grid), -1).mean(axis=1)
        scales.append(scale_of(name, grid, dependence.is_categorical[k], heights))
    return scales


def draw_lines(ax: Any, scale: GridScale, average: Array, rows: Array, **style: Any) -> None:
    lines = np.stack(np.broadcast_arrays(scale.places, rows), axis=-1)
    ax.add_collection(LineCollection(list(lines), colors=style["color"], alpha=ROW_OPACITY, lw=0.7))
    marker = "o" if len(average) <= MAX_MARKED else None
    ax.plot(scale.places, average, linewidth=2.4, marker=marker, ms=5, zorder=3, **style)


def draw_bars(
    ax: Any, places: Array, height: float, average: Array, rows: Array, color: str, label: str
) -> None:
    ax.barh(places, average, height, color=tinted(color, 0.4 if len(rows) else 0.8), label=label)
    heights = places + height * np.linspace(-0.35, 0.35, len(rows))[:, None]
    ax.scatter(rows, heights, s=7, color=color, alpha=0.6, linewidth=0, zorder=3)


def draw_one_feature(
    ax: Any, scale: GridScale, averages: Array, individual: Array, outputs: list[str]
) -> tuple[Any, Any]:
    """Return the axes, and the axis of the predictions."""
    has_bars, count = scale.labels is not None, len(outputs)
    ax = axes_or_new(ax, len(scale.order) * (count + 1) // 2 if has_bars else None)
    for number, output in enumerate(outputs):
        style = {"color": PALETTE[number % len(PALETTE)], "label": as_typed(shortened(output))}
        average, rows = averages[number, scale.order], individual[number][:, scale.order]
        if has_bars:
            height = 0.72 / count
            places = scale.places + height * (number - (count - 1) / 2)
            draw_bars(ax, places, height, average, rows, **style)
        else:
            draw_lines(ax, scale, average, rows, **style)
    if scale.labels is not None:
        name_rows(ax, scale.labels)
        ax.set_ylabel(as_typed(scale.title))
    else:
        ax.margins(x=0.02)
        scale.dress(ax.xaxis)
        tidy(ax)
    if count > 1:
        handles, looks = (ax.containers if has_bars else ax.lines)[-count:], {"frameon": False}
        legend = ax.legend(handles, [""] * count, loc="upper left", bbox_to_anchor=(1, 1), **looks)
        # Set afterwards, since matplotlib skips a label that starts with an underscore.
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            text.set_text(handle.get_label())
    if individual.shape[1]:
        note = f"{'dots' if has_bars else 'thin lines'}: {individual.shape[1]:,} single rows"
        note_in_corner(ax, note)
    return ax, ax.xaxis if has_bars else ax.yaxis


def cell_edges(places: Array) -> Array:
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    return np.concatenate([places[:1] - halves[0], places[:-1] + halves, places[-1:] + halves[-1]])


def draw_heat_map(ax: Any, across: GridScale, up: GridScale, average: Array) -> tuple[Any, Any]:
    """Return the axes, and the colour bar."""
    ax, cells = axes_or_new(ax), average[np.ix_(across.order, up.order)].T
    edges = cell_edges(across.places), cell_edges(up.places)
    mesh = ax.pcolormesh(*edges, cells, cmap="viridis", rasterized=True)
    across.dress(ax.xaxis)
    up.dress(ax.yaxis)
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(mesh, ax=ax, aspect=25, pad=0.03)
    bar.outline.set_visible(False)
    return ax, bar.ax.yaxis


def predictions_in(dependence: Any, most_rows: int) -> tuple[Array, Array]:
    """Give the averages and some single samples' predictions, each by output first."""
    if "individual" not in dependence:
        return dependence.average, dependence.average[:, None][:, :0]
    rows = dependence.individual
    averages = dependence.average if "average" in dependence else rows.mean(axis=1)
    return averages, rows[:, evenly_spread(rows.shape[1], most_rows)]


def plot_dependence(
    dependence: Any, ax: Any = None, *, towards: Any = None, max_rows: int = 50
) -> Any:
    """Plot the partial dependence on one or two features.

    A numeric or date feature gets a line, a categorical one gets bars, and two features get a
    heat map. With one feature, ICE curves are drawn too if the result has them (``kind="both"``).

    Parameters
    ----------
    dependence : Bunch
        The result of `partial_dependence`.
    ax : matplotlib axes, default=None
        The axes to draw on. If None, a new figure is created.
    towards : class label or output index, default=None
        The class or output to plot. If None, all, or in a heat map the one that varies most.
    max_rows : int, default=50
        Maximum number of ICE curves, taken evenly from all samples.

    Returns
    -------
    matplotlib axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from clearwood import RandomForestRegressor, partial_dependence, plot_dependence
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = RandomForestRegressor(10, random_state=0).fit(X, y)
    >>> plot_dependence(partial_dependence(forest, X, "bmi"), ax=Figure().subplots()).get_xlabel()
    'bmi'
    """
    if not hasattr(dependence, "is_categorical"):
        raise TypeError(
            "Expected the result of clearwood.partial_dependence(model, X, features), "
            f"not {type(dependence).__name__}."
        )
    if len(dependence.grid_values) > 2:
        raise ValueError(f"Only one or two columns can be drawn, not {dependence.feature_names}.")
    names, is_probability = dependence.output_names, dependence.classes is not None
    averages, individual = predictions_in(dependence, checked_count(max_rows, "max_rows"))
    if towards is not None and is_probability and len(dependence.classes) > len(names):
        # Of two classes, the result holds only the second.
        averages, individual = (np.concatenate([1 - one, one]) for one in (averages, individual))
        names = dependence.classes
    indices = list(range(len(averages)))
    if towards is not None:
        indices = [class_position(names, towards)]
    elif averages.ndim == 3:
        indices = [int(averages.std(axis=(1, 2)).argmax())]
    first = averages[indices[0]]
    scales = scales_of(dependence, first)
    if len(scales) == 2:
        ax, axis = draw_heat_map(ax, scales[0], scales[1], first)
    else:
        outputs = [str(names[index] if names else "average") for index in indices]
        ax, axis = draw_one_feature(ax, scales[0], averages[indices], individual[indices], outputs)
    label = output_label(names if len(indices) == 1 else None, indices[0], is_probability)
    axis.set_label_text(f"average {label}")
    axis.set_major_formatter(PlainNumbers("%", 100) if is_probability else PlainNumbers())
    return with_fonts(ax)
