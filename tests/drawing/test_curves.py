import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from clearwood import (
    DecisionTreeClassifierCV,
    DecisionTreeRegressorCV,
    depth_curve,
    plot_depth_curve,
    plot_pruning,
)


def line(ax, opening):
    (found,) = (one for one in ax.lines if one.get_label().startswith(opening))
    return found.get_xydata()


def test_the_pruning_plot_shows_the_table_the_limit_and_the_choice(penguins):
    tree, ax = DecisionTreeClassifierCV().fit(*penguins), plt.subplots()[1]
    table = tree.cp_table_.assign(leaves=tree.cp_table_.n_splits + 1)
    assert plot_pruning(tree, ax=ax) is ax
    assert np.array_equal(line(ax, "training"), table[["leaves", "rel_error"]])
    assert np.array_equal(line(ax, "cross-validated"), table[["leaves", "xerror"]])
    ((leaves, risk),) = line(ax, "chosen")
    limit = line(ax, "lowest risk")[0, 1]
    assert leaves == tree.get_n_leaves() == table.leaves[table.xerror <= limit].min()
    assert risk <= limit
    bars = np.array(ax.collections[0].get_segments())
    assert np.allclose(np.ptp(bars[:, :, 1], axis=1), 2 * table.xstd)


def test_a_long_table_gets_a_logarithmic_axis_and_no_markers():
    random = np.random.default_rng(0)
    tree = DecisionTreeRegressorCV(cv=3).fit(random.random((900, 2)), random.random(900))
    ax = plot_pruning(tree)
    assert len(tree.cp_table_) > 500
    assert ax.get_xscale() == "log"
    assert ax.lines[0].get_marker() == "None"


def test_the_depth_plot_shows_both_scores_and_marks_the_best(penguins, penguin_tree):
    curve = depth_curve(penguin_tree, *penguins)
    ax = plot_depth_curve(curve)
    assert np.array_equal(line(ax, "training"), curve[["depth", "train"]])
    assert np.array_equal(line(ax, "cross-validated"), curve[["depth", "validation"]])
    assert line(ax, "best")[0, 1] == curve.validation.max()


def test_each_plot_says_what_it_expected(penguin_tree):
    with pytest.raises(TypeError, match="DecisionTreeClassifierCV"):
        plot_pruning(penguin_tree)
    with pytest.raises(NotFittedError):
        plot_pruning(DecisionTreeClassifierCV())
    with pytest.raises(TypeError, match="result of depth_curve"):
        plot_depth_curve(penguin_tree)
    assert not plt.get_fignums()
