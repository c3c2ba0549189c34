"""Matplotlib artists that take their size from their axes each time they are drawn.

The axes' data unit is the layout's em. Type is as large as the tighter of the two directions
allows, so resizing a figure can widen the gaps between boxes but never close them.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform

from clearwood.drawing.colours import PALE_GREY
from clearwood.drawing.diagram import Box
from clearwood.drawing.fonts import families_for

POINTS_PER_INCH = 72
# In points: the type of a figure that is made to fit its tree.
USUAL_SIZE = 10.0
# In ems.
LINE_HEIGHT = 1.3
BASELINE = 0.95
PADDING = (0.55, 0.35)
BAR_HEIGHT = 0.5
CORNER_RADIUS = 0.5
BORDER_WIDTH = 0.08
# Splits and predictions are bold, and the statistics are smaller by this factor.
SMALL_PRINT = 0.9
# In points. Smaller type is drawn as outlines, which unlike fonts shrink without limit.
SMALLEST_TYPESET = 6.0


def font_of(text: str, strong: bool) -> FontProperties:
    """The font of a line, when an em is one point."""
    return FontProperties(family=families_for(text), weight="bold" if strong else "normal", size=1)


def line_scale(strong: bool) -> float:
    return 1.0 if strong else SMALL_PRINT


@lru_cache(maxsize=4096)
def text_width(text: str, font: FontProperties) -> float:
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def box_size(box: Box) -> tuple[float, float]:
    """Measure a box's width and height in ems."""
    width = max(
        text_width(text, font_of(text, strong)) * line_scale(strong) for text, strong in box.lines
    )
    height = sum(LINE_HEIGHT * line_scale(line.strong) for line in box.lines)
    return width + 2 * PADDING[0], height + 2 * PADDING[1] + BAR_HEIGHT * bool(box.bar)


def fitting_size(ax: Any, largest: float) -> float:
    """Give the size of an em, in points, that the axes now has room for."""
    origin, corner = ax.transData.transform([(0, 0), (1, 1)])
    return min(largest, float(abs(corner - origin).min()) * POINTS_PER_INCH / ax.figure.dpi)


class BoxArtist(Annotation):
    """A text in a box, in which some lines are bold.

    It hangs from `xy` by the middle of its top, moved by `offset` ems right and down.
    """

    def __init__(
        self,
        box: Box,
        xy: tuple[float, float],
        largest: float,
        rounded: bool = False,
        offset: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        frame = {"facecolor": box.fill, "edgecolor": box.border}
        text = "\n".join(line.text for line in box.lines)
        super().__init__(text, xy, color=box.ink, bbox=frame, parse_math=False, usetex=False)
        self.set_fontfamily(families_for(text))
        self.box, self.extent, self.offset = box, box_size(box), offset
        self.largest, self.radius = largest, CORNER_RADIUS * rounded

    def em(self) -> float:
        """In pixels."""
        ax: Any = self.axes
        return float(fitting_size(ax, self.largest) * ax.figure.dpi / POINTS_PER_INCH)

    def get_window_extent(self, renderer: Any = None) -> Bbox:  # type: ignore[override]
        ax: Any = self.axes
        em, (width, height) = self.em(), self.extent
        x, y = ax.transData.transform(self.xy) + em * np.multiply(self.offset, (1, -1))
        return Bbox.from_bounds(x - em * width / 2, y - em * height, em * width, em * height)

    def update_bbox_position_size(self, renderer: Any) -> None:
        size = fitting_size(self.axes, self.largest)
        self.get_fontproperties().set_size(max(size, 1))
        frame: Any = self.get_bbox_patch()
        frame.set_boxstyle("round", pad=0, rounding_size=self.radius * self.em())
        frame.set_bounds(*self.get_window_extent().bounds)
        frame.set(transform=IdentityTransform(), mutation_scale=1, linewidth=BORDER_WIDTH * size)

    def draw(self, renderer: Any) -> None:
        if not self.get_visible():
            return
        self.update_bbox_position_size(renderer)
        frame: Any = self.get_bbox_patch()
        frame.draw(renderer)
        extent, em = self.get_window_extent(), self.em()
        self.draw_bar(renderer, extent, em)
        strong_lines = {k for k, line in enumerate(self.box.lines) if line.strong}
        top = extent.y1 - PADDING[1] * em
        for number, text in enumerate(self.get_text().split("\n")):
            strong = number in strong_lines
            height = em * line_scale(strong)
            place = (extent.x0 + extent.x1) / 2, top - BASELINE * height
            self.draw_line(renderer, text, font_of(text, strong), place, height)
            top -= LINE_HEIGHT * height
        self.stale = False

    def draw_bar(self, renderer: Any, extent: Bbox, em: float) -> None:
        """Show the class probabilities along the foot of the box."""
        x, y = extent.x0 + PADDING[0] * em, extent.y0 + PADDING[1] * em
        for colour, probability in self.box.bar:
            width = probability * (extent.width - 2 * PADDING[0] * em)
            if width > 0:
                part = Rectangle((x, y), width, (BAR_HEIGHT - BORDER_WIDTH) * em, linewidth=0)
                part.set_facecolor(colour)
                part.draw(renderer)
            x += width

    def draw_line(
        self, renderer: Any, text: str, font: FontProperties, place: tuple[float, float], em: float
    ) -> None:
        """Centre a line on a place on its baseline, with an em of so many pixels.

        On a bitmap, fonts snap to whole pixels and may outgrow the box. Outlines never do.
        """
        figure: Any = self.figure
        points, colour = em * POINTS_PER_INCH / figure.dpi, self.get_color()
        if points >= SMALLEST_TYPESET:
            line = Text(*place, text, fontproperties=font, parse_math=False, usetex=False)
            line.set(figure=figure, fontsize=points, color=colour, horizontalalignment="center")
            if line.get_window_extent(renderer).width <= em * (text_width(text, font) + PADDING[0]):
                line.draw(renderer)
                return
        if text.strip():
            vertices, codes = text_to_path.get_text_path(font, text, ismath=False)
            to_place = Affine2D().scale(em / text_to_path.FONT_SCALE)
            to_place.translate(place[0] - em * text_width(text, font) / 2, place[1])
            outline = PathPatch(Path(vertices, codes), facecolor=colour, linewidth=0, snap=False)
            outline.set_transform(to_place)
            outline.draw(renderer)


class Edges(LineCollection):
    """Lines whose widths keep in step with the type."""

    def __init__(self, routes: list[Any], widths: list[float], largest: float) -> None:
        super().__init__(routes, colors=PALE_GREY, joinstyle="round", capstyle="butt", zorder=1)
        self.widths, self.largest = np.array(widths), largest

    def draw(self, renderer: Any) -> None:
        scale = fitting_size(self.axes, self.largest) / USUAL_SIZE
        self.set_linewidth((self.widths * scale).tolist())
        super().draw(renderer)
