import io
import re
from html import unescape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import num2date

import clearwood as cw


@pytest.fixture(scope="module")
def forest(penguins):
    return cw.RandomForestClassifier(20, random_state=0).fit(*penguins)


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def drawn_texts(ax):
    """Mathematics would be split into one element a glyph."""
    page = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(page, format="svg")
    return [unescape(text) for text in re.findall(r">([^<]*)</text>", page.getvalue())]


def test_importance_bars_are_sorted_and_have_two_standard_errors(penguins, forest):
    found, ax = cw.oob_importance(forest, *penguins), plt.subplots()[1]
    falls = pd.DataFrame(found.importances.T, columns=found.feature_names)
    largest = falls.mean().nlargest(4)
    assert cw.plot_importance(found, ax=ax, max_columns=4) is ax
    assert row_names(ax) == largest.index.tolist()
    assert np.allclose([bar.get_width() for bar in ax.patches], largest)
    whiskers = np.ptp(np.array(ax.collections[0].get_segments())[:, :, 0], axis=1)
    assert np.allclose(whiskers, 4 * falls.sem()[largest.index])
    assert "the first 4 of 7" in drawn_texts(ax)


@pytest.mark.parametrize(("towards", "index"), [(None, 2), ("Adelie", 0)])
def test_a_waterfall_leads_from_the_average_to_the_prediction(penguins, forest, towards, index):
    row = penguins[0][160:161]
    found = cw.shap_values(forest, row)
    ax = cw.plot_contributions(found, towards=towards, max_columns=3)
    starts, widths = np.array([(bar.get_x(), bar.get_width()) for bar in ax.patches]).T
    ends = 100 * np.array([found.base_values[0, index], forest.predict_proba(row)[0, index]])
    assert np.allclose([starts[0], starts[-1] + widths[-1]], ends, atol=0.051)
    assert np.allclose(starts[1:], (starts + widths)[:-1])
    assert row_names(ax)[1].startswith(row.columns[abs(found.values[0, :, index]).argmax()])
    assert ax.get_xlabel() == f"probability of {forest.classes_[index]}"


def test_a_summary_has_a_dot_for_each_row_and_group(penguins, forest):
    found = cw.shap_values(forest, penguins[0][::4])
    ax = cw.plot_contributions(found, towards="Gentoo", feature_groups={"bill": [1, 2]})
    points = pd.DataFrame(100 * found.values[:, :, 2], columns=found.feature_names)
    points["bill"] = points.pop("bill_length_mm") + points.pop("bill_depth_mm")
    assert row_names(ax) == points.abs().mean().sort_values(ascending=False).index.tolist()
    for row, (name, dots) in enumerate(zip(row_names(ax), ax.collections, strict=True)):
        assert np.allclose(dots.get_offsets()[:, 0], points[name])
        assert np.abs(dots.get_offsets()[:, 1] - row).max() < 0.5
    assert "Biscoe" in [text.get_text() for text in ax.texts if text.xy[0] > 0]


def test_a_number_gets_a_line_for_each_class_and_some_rows(penguins, forest):
    found = cw.partial_dependence(forest, penguins[0], "bill_length_mm", kind="both")
    assert np.allclose(
        [line.get_ydata() for line in cw.plot_dependence(found).lines], found.average
    )
    ax = cw.plot_dependence(found, towards="Gentoo", max_rows=2)
    assert np.allclose(ax.lines[0].get_xydata().T, [found.grid_values[0], found.average[2]])
    rows = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert np.allclose(rows, found.individual[2, [0, -1]])


def test_a_category_gets_bars_and_of_many_levels_the_extremes():
    X = pd.DataFrame({"town": [f"t{number:02}" for number in range(40)]})
    ax = cw.plot_dependence(cw.partial_dependence(cw.DecisionTreeRegressor().fit(X, X.index), X, 0))
    shown = [*range(39, 24, -1), *range(14, -1, -1)]
    assert row_names(ax) == X.town[shown].tolist()
    assert np.allclose([bar.get_width() for bar in ax.patches], shown)


def test_two_columns_get_a_heat_map(penguins, forest):
    found = cw.partial_dependence(forest, penguins[0], ["body_mass_g", "island"], grid_resolution=5)
    ax = cw.plot_dependence(found, towards="Chinstrap")
    assert np.allclose(ax.collections[0].get_array(), found.average[1].T)
    assert (ax.get_xlabel(), row_names(ax)) == ("body_mass_g", ["Biscoe", "Dream", "Torgersen"])


def test_dates_are_drawn_as_dates_and_durations_in_a_fitting_unit():
    days = pd.date_range("2021-03-01", periods=40)
    X = pd.DataFrame({"day": days, "wait": pd.to_timedelta(range(40), "h")})
    tree = cw.DecisionTreeRegressor().fit(X, X.index)
    ax = cw.plot_dependence(cw.partial_dependence(tree, X, "day"))
    assert num2date(ax.lines[0].get_xdata()[0]).date() == days[0].date()
    assert "Mar" in drawn_texts(ax)
    ax = cw.plot_dependence(cw.partial_dependence(tree, X, "wait", kind="individual"))
    assert (ax.get_xlabel(), ax.lines[0].get_xdata()[-1]) == ("wait, in hours", 39)


@pytest.mark.parametrize(
    ("scoring", "sign", "words"), [(None, 1, "accuracy"), ("neg_log_loss", -1, "log loss")]
)
def test_the_out_of_bag_plot_shows_a_score_or_a_loss(penguins, forest, scoring, sign, words):
    curve = cw.oob_curve(forest, *penguins, scoring)
    ax = cw.plot_oob_curve(curve)
    assert np.array_equal(ax.lines[0].get_xydata(), curve.to_numpy() * [1, sign])
    assert ax.get_ylabel() == f"out-of-bag {words}"


@pytest.mark.parametrize("name", ["$x$", r"$\frac$", r"a\$b", "_R&D <5%"])
def test_names_levels_and_classes_are_drawn_as_typed(name):
    X = pd.DataFrame({name: [name, "~", "~~"] * 4, "other": range(12)})
    forest = cw.RandomForestClassifier(5, random_state=0).fit(X, X[name])
    found = cw.shap_values(forest, X)
    for ax, expected in [
        (cw.plot_contributions(found[0]), [f"{name} is {name}", f"probability of {name}"]),
        (cw.plot_contributions(found, towards=name), [name, name]),
        (cw.plot_importance(cw.oob_importance(forest, X, X[name])), [name]),
        (cw.plot_dependence(cw.partial_dependence(forest, X, name)), [name] * 3),
        (cw.plot_dependence(cw.partial_dependence(forest, X, [0, 1])), [name] * 2),
    ]:
        assert sorted(text for text in drawn_texts(ax) if text in expected) == sorted(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [cw.RandomForestClassifier, cw.RandomForestRegressor])
def test_a_forest_of_single_leaves_can_be_drawn(kind):
    X, y = np.ones((20, 2)), np.ones(20)
    forest = kind(3, random_state=0).fit(X, y)
    found = cw.shap_values(forest, X)
    for ax in (
        cw.plot_contributions(found[0]),
        cw.plot_contributions(found),
        cw.plot_importance(cw.oob_importance(forest, X, y)),
        cw.plot_dependence(cw.partial_dependence(forest, X, 0)),
        cw.plot_dependence(cw.partial_dependence(forest, X, [0, 1])),
        cw.plot_oob_curve(cw.oob_curve(forest, X, y)),
    ):
        assert ax.get_xlabel() in drawn_texts(ax)


def test_each_plot_says_what_it_expected(penguins, forest):
    for plot in (cw.plot_importance, cw.plot_dependence, cw.plot_contributions, cw.plot_oob_curve):
        with pytest.raises(TypeError, match="Expected the result of"):
            plot(forest)
    with pytest.raises(ValueError, match=r"towards must be one of .*Adelie"):
        cw.plot_contributions(cw.shap_values(forest, penguins[0][:1]), towards="Emperor")
    with pytest.raises(ValueError, match="one or two columns"):
        cw.plot_dependence(cw.partial_dependence(forest, penguins[0], [0, 5, 6]))
    assert not plt.get_fignums()


def test_either_of_two_classes_can_be_drawn():
    X = np.arange(6.0)[:, None]
    found = cw.partial_dependence(cw.DecisionTreeClassifier().fit(X, list("aaabbb")), X, 0)
    (line,) = cw.plot_dependence(found, towards="a").lines
    assert np.allclose(line.get_ydata(), [1, 1, 1, 0, 0, 0])
