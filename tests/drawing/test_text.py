"""Users' labels and dates in every kind of picture."""

import io
import warnings
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.font_manager import findSystemFonts, get_font

import clearwood as cw


def figures_with(text):
    X = pd.DataFrame({f"{text}1": [text, "b"] * 15, f"{text}2": np.arange(30.0) % 7})
    y = np.array([f"{text}3", "n", "m"])[np.arange(30) % 2 + (np.arange(30) % 7 > 4)]
    forest = cw.RandomForestClassifier(20, random_state=0).fit(X, y)
    found = cw.shap_values(forest, X)
    for draw in (
        lambda: cw.plot_tree(cw.DecisionTreeClassifier().fit(X, y)),
        lambda: cw.plot_contributions(found),
        lambda: cw.plot_contributions(found[0]),
        lambda: cw.plot_importance(cw.oob_importance(forest, X, y)),
        lambda: cw.plot_dependence(cw.partial_dependence(forest, X, 0)),
        lambda: cw.plot_dependence(cw.partial_dependence(forest, X, [0, 1]), towards=f"{text}3"),
    ):
        plt.close("all")
        draw()
        yield plt.gcf()


@pytest.mark.parametrize("fonttype", ["path", "none"])
def test_control_codes_leave_an_svg_well_formed(fonttype):
    for figure in figures_with("a\x1b[2J\uffff"):
        file = io.BytesIO()
        with plt.rc_context({"svg.fonttype": fonttype}):
            figure.savefig(file, format="svg")
        assert ElementTree.fromstring(file.getvalue()).tag.endswith("svg")
        assert rb"a\x1b[2J" in file.getvalue()


def has_japanese(path):
    try:
        return ord("東") in get_font(path).get_charmap()
    except (OSError, RuntimeError):
        return False


def test_japanese_is_drawn_quietly_in_an_installed_font(caplog):
    if not any(map(has_japanese, findSystemFonts())):
        pytest.skip("needs a Japanese font, such as Debian's fonts-ipafont-gothic")
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for figure in figures_with("東京のペンギン"):
            figure.savefig(io.BytesIO(), format="png")
    assert not [str(one.message) for one in warned if "Glyph" in str(one.message)]
    assert not [message for message in caplog.messages if "findfont" in message]


@pytest.mark.parametrize(
    "ends",
    [
        ("2020-01-01", "9999-12-31"),
        ("0001-01-01", "2020-01-01"),
        ("0001-01-01", "9999-12-31"),
        ("9999-12-20", "9999-12-31"),
        ("9999-12-31", "9999-12-31"),
    ],
)
@pytest.mark.parametrize("columns", [["until"], ["until", "x"]])
def test_dependence_is_drawn_to_the_ends_of_the_calendar(ends, columns):
    X = pd.DataFrame({"until": np.array(ends * 5, "M8[s]"), "x": np.arange(10.0)})
    tree = cw.DecisionTreeRegressor().fit(X, [0, 1] * 5)
    ax = cw.plot_dependence(cw.partial_dependence(tree, X, columns))
    ax.figure.savefig(io.BytesIO(), format="png")
    assert len(ax.get_xticks())
    assert ax.format_coord(ax.get_xlim()[1], 0)
