"""Colours that colour-blind readers can tell apart, and ink that is readable on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from clearwood.model.model import Model
from clearwood.model.nodes import is_internal
from clearwood.model.statistics import Statistics
from clearwood.runtime.arrays import Array

# Okabe and Ito's seven colours, then three of Paul Tol's muted ones. Further classes repeat them.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PALETTE = (
    *(BLUE, ORANGE, GREEN, "#cc79a7", "#f0e442", VERMILION, "#56b4e9"),
    *("#332288", "#999933", "#882255"),
)
BLACK, GREY, PALE_GREY, WHITE = "#000000", "#555555", "#a0a0a0", "#ffffff"

# How much colour is mixed into white, from the least to the most telling node.
# Internal nodes stay paler than leaves, so that the predictions stand out.
LEAF_TINTS = (0.12, 0.65)
INTERNAL_TINTS = (0.04, 0.3)
# On a fill of this luminance black and white have the same contrast, 4.58 to 1.
EVEN_LUMINANCE = 0.179


def tinted(colour: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def luminance(colour: str) -> float:
    """Relative luminance, as the Web Content Accessibility Guidelines define it."""
    channels = np.array(to_rgb(colour))
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return float(linear @ [0.2126, 0.7152, 0.0722])


def ink_on(fill: str) -> str:
    return BLACK if luminance(fill) > EVEN_LUMINANCE else WHITE


def palette_of(model: Model, fill_colors: Sequence[Any] | None) -> list[str]:
    """Give one colour for each class of the first output, or a single one for a regressor."""
    count = len(model.outputs.classes[0]) if model.outputs.classes else 1
    if fill_colors is None:
        return [PALETTE[k % len(PALETTE)] for k in range(count)]
    if isinstance(fill_colors, str) or len(fill_colors) != count:
        raise ValueError(
            f"fill_colors must be a list of {count} colour(s): one for each class, "
            f"or one for a regressor. Got {fill_colors!r} instead."
        )
    return [to_hex(colour) for colour in fill_colors]


def spread_out(values: Array) -> Array:
    return (values - values.min()) / (np.ptp(values) or 1.0)


def node_fills(model: Model, statistics: Statistics, palette: list[str]) -> list[str]:
    """The hue is a node's class; the shade is its purity, or its predicted number."""
    values, hues = statistics.values, np.zeros(len(statistics.values), np.intp)
    if model.outputs.count > 1:
        strengths = spread_out(-statistics.impurities)
    elif model.outputs.classes:
        hues, even = model.outputs.predicted_classes(values)[0], 1 / max(len(palette), 2)
        strengths = (values[np.arange(len(values)), hues] - even) / (1 - even)
    else:
        strengths = spread_out(values[:, 0])
    # Where the shade stands for a number, one number must look the same in every box.
    is_pale = is_internal(model.trees[0].nodes) & (model.outputs.classes is not None)
    return [
        tinted(
            palette[hue], float(np.interp(strength, (0, 1), INTERNAL_TINTS if pale else LEAF_TINTS))
        )
        for hue, strength, pale in zip(hues, strengths, is_pale, strict=True)
    ]
