"""Installed fonts for the characters that matplotlib's own lack, such as Japanese ones."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontProperties, fontManager, weight_dict
from matplotlib.text import Text


@cache
def characters_of(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def installed_fonts() -> list[Any]:
    """List the upright fonts, plain ones first. Matplotlib's cache lacks any newer than itself."""
    for path in set(font_manager.findSystemFonts()) - {one.fname for one in fontManager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    # The last resort has a box for every character.
    upright = (
        one for one in fontManager.ttflist if one.style == "normal" and "Last" not in one.name
    )
    return sorted(upright, key=lambda one: (one.weight != 400, "Serif" in one.name, one.name))


def fallbacks(lacking: set[int]) -> Iterator[str]:
    for font in installed_fonts():
        if not lacking:
            return
        if not lacking.isdisjoint(characters_of(font.fname)):
            lacking = lacking - characters_of(font.fname)
            yield font.name


@cache
def with_both_weights(family: str) -> str:
    """Register a family's nearest face as regular or bold, if it lacks that weight.

    Matplotlib would pick that face anyway, but with a warning for every font size.
    """
    upright = (one for one in fontManager.ttflist if one.name == family and one.style == "normal")
    faces = {int(weight_dict.get(str(one.weight), one.weight)): one for one in upright}
    for weight in {400, 700} - faces.keys() if faces else ():
        _, nearest = min((abs(own - weight), own) for own in faces)
        fontManager.ttflist.append(replace(faces[nearest], weight=weight))
    return family


def families_for(text: str) -> list[str]:
    """Return the configured font families, then any others that the text's characters need."""
    families = list(map(with_both_weights, rcParams["font.family"]))
    if text.isascii():
        return families
    lacking = {ord(character) for character in text if not character.isascii()}
    for family in families:
        lacking -= characters_of(font_manager.findfont(FontProperties(family=[family])))
    return [*families, *map(with_both_weights, fallbacks(lacking))] if lacking else families


def with_fonts(ax: Any) -> Any:
    """Give each text of some axes, and of a colour bar beside them, the fonts that it needs."""
    bars = [one.colorbar.ax for one in ax.collections if one.colorbar]
    for text in (text for axes in (ax, *bars) for text in axes.findobj(Text)):
        if not text.get_text().isascii():
            text.set_fontfamily(families_for(text.get_text()))
    return ax
