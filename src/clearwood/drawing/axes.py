"""What all charts share: new axes, a quiet frame, and labels that stay as they were typed."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import Formatter

from clearwood.drawing.colours import GREY
from clearwood.model.conditions import PLAIN_RANGE
from clearwood.runtime.arrays import Array
from clearwood.runtime.text import printable

GRID_OPACITY = 0.2
LONGEST_LINE = 40
# A new figure of horizontal bars grows with their number.
ROW_INCHES = 0.32
MARGIN_INCHES = 1.1
BARS_WIDTH_INCHES = 7.2


def axes_or_new(ax: Any, rows: int | None = None, row_inches: float = ROW_INCHES) -> Any:
    """`rows` is the number of labels down the side, if the new figure should fit them."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    size = None if rows is None else (BARS_WIDTH_INCHES, MARGIN_INCHES + row_inches * max(rows, 3))
    return plt.subplots(layout="constrained", figsize=size)[1]


def as_typed(text: Any) -> str:
    """Spell out control codes, and escape what matplotlib would read as mathematics.

    Ticks are made anew when a figure is drawn, so `parse_math` would not last on them.
    """
    return printable(str(text)).replace("$", r"\$")


def shortened(text: str, longest: int = LONGEST_LINE) -> str:
    """Drop the middle of a label that would leave no room for the chart."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def fitted(text: str) -> str:
    """Give a long label two lines."""
    if len(text) <= LONGEST_LINE:
        return text
    first, *rest = textwrap.wrap(text, LONGEST_LINE) or [""]
    return f"{first}\n{shortened(' '.join(rest))}"


def name_ticks(axis: Any, names: Sequence[Any], **style: Any) -> None:
    lines = (fitted(printable(str(name))).split("\n") for name in names)
    axis.set_ticks(range(len(names)), ["\n".join(map(as_typed, own)) for own in lines], **style)
    axis.set_tick_params(length=0)


def name_rows(ax: Any, names: Sequence[Any]) -> None:
    """Label rows from the top down, for a chart that is read across."""
    name_ticks(ax.yaxis, names, linespacing=1.0)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines["left"].set_visible(False)
    tidy(ax, "x")


def tidy(ax: Any, grid: str = "y") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, alpha=GRID_OPACITY)
    ax.set_axisbelow(True)


class PlainNumbers(Formatter):
    """Writes ticks in full, never as an offset in a corner. A year gets no comma."""

    def __init__(self, unit: str = "", factor: float = 1) -> None:
        self.unit, self.factor = unit, factor

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        ticks = np.multiply(values, self.factor)
        size = np.abs(ticks).max(initial=0)
        # A tick that should be zero may be off by a rounding error.
        ticks[np.abs(ticks) <= 1e-12 * size] = 0
        comma = "," if size >= 10_000 else ""
        if size and not PLAIN_RANGE[0] <= size < PLAIN_RANGE[1]:
            return [f"{tick:.12g}{self.unit}" for tick in ticks]
        texts = (np.format_float_positional(tick, 12, fractional=False, trim="-") for tick in ticks)
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        return [f"{tick:{comma}.{decimals}f}{self.unit}" for tick in ticks]


def output_label(names: Sequence[Any] | None, index: int, is_probability: bool) -> str:
    if names is None:
        return "probability" if is_probability else "prediction"
    opening = "probability of" if is_probability else "prediction of output"
    return as_typed(f"{opening} {names[index]}")


def evenly_spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def note_in_corner(ax: Any, text: str) -> None:
    ax.set_title(text, loc="right", size="small", color=GREY)


def note_part(ax: Any, shown: int, total: int) -> None:
    if shown < total:
        note_in_corner(ax, f"the first {shown:,} of {total:,}")
