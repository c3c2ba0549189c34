import inspect
import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sklearn.tree
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError

import clearwood
from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, plot_tree
from clearwood.drawing.colours import luminance


@pytest.fixture(scope="module")
def trees(penguins, penguin_tree):
    X, y = penguins
    random = np.random.default_rng(0)
    return {
        "leaf": DecisionTreeClassifier().fit(X, ["all"] * len(X)),
        "penguins": penguin_tree,
        "bushy": DecisionTreeRegressor(max_depth=5).fit(X, random.normal(size=len(X))),
        "many classes": DecisionTreeClassifier(max_depth=3).fit(
            X, random.integers(26, size=len(y))
        ),
        "chain": DecisionTreeRegressor().fit(np.eye(12), np.arange(12.0) ** 3),
    }


def assert_apart_and_within(ax):
    """Check the frames as they were last drawn: nodes, answers and the key."""
    boxes = np.array([text.get_bbox_patch().get_window_extent().extents for text in ax.texts])
    low, high = boxes[:, :2], boxes[:, 2:]
    shared = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    assert np.array_equal((shared > 0).all(axis=2), np.eye(len(boxes), dtype=bool))
    assert (low >= ax.bbox.min).all()
    assert (high <= ax.bbox.max).all()


@pytest.mark.parametrize("name", ["leaf", "penguins", "bushy", "many classes", "chain"])
@pytest.mark.parametrize("size", [None, (2, 1.5), (6.4, 4.8), (24, 3), (3, 12)])
def test_no_boxes_overlap_in_a_figure_of_any_size(trees, name, size):
    plot_tree(trees[name], filled=True, ax=size and plt.subplots(figsize=size)[1])
    plt.gcf().canvas.draw()
    assert_apart_and_within(plt.gca())


def test_no_boxes_overlap_after_resizing_or_at_another_resolution(penguin_tree):
    figure, axes = plt.subplots(1, 2, figsize=(20, 8), layout="constrained")
    root = plot_tree(penguin_tree, ax=axes[0])[0]
    before = root.get_fontsize()
    figure.set(size_inches=(5, 4), dpi=220)
    figure.canvas.draw()
    assert_apart_and_within(axes[0])
    assert root.get_fontsize() < before / 3


@pytest.mark.parametrize(
    ("size", "dpi"), [*(((9, 5), dpi) for dpi in range(60, 150, 10)), ((3, 2), 600)]
)
def test_the_ink_of_every_text_stays_inside_its_box(penguin_tree, size, dpi):
    figure, ax = plt.subplots(figsize=size, dpi=dpi)
    renderer = RendererAgg(*figure.canvas.get_width_height(), dpi)
    for box in plot_tree(penguin_tree, ax=ax):
        renderer.clear()
        box.get_bbox_patch().set_visible(False)
        box.draw(renderer)
        rows, columns = np.nonzero(np.asarray(renderer.buffer_rgba())[::-1, :, 3])
        assert box.get_window_extent().contains(columns.min(), rows.min())
        assert box.get_window_extent().contains(columns.max(), rows.max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_picture_can_be_cropped_and_saved(penguin_tree, kind):
    plot_tree(penguin_tree, filled=True, ax=plt.subplots(figsize=(4, 3))[1])
    plt.tight_layout()
    file = io.BytesIO()
    plt.savefig(file, format=kind, bbox_inches="tight")
    assert kind.encode() in file.getvalue()[:200].lower()


def test_a_new_figure_is_large_enough_for_legible_type(trees):
    assert plot_tree(trees["bushy"])[0].get_fontsize() >= 10


def test_an_open_figure_is_used_as_it_is_and_cleared(rain_tree):
    figure = plt.figure(figsize=(5, 4))
    plt.plot([1, 2])
    assert plot_tree(rain_tree)[0].figure is figure
    assert figure.get_size_inches().tolist() == [5, 4]
    assert not plt.gca().lines


def test_a_font_size_is_kept_if_it_fits_and_else_reduced_with_a_warning(penguin_tree):
    assert {box.get_fontsize() for box in plot_tree(penguin_tree, fontsize=17)} == {17}
    figure, ax = plt.subplots(figsize=(4, 3))
    with pytest.warns(UserWarning, match="would overlap"):
        plot_tree(penguin_tree, fontsize=17, ax=ax)
    figure.canvas.draw()
    assert_apart_and_within(ax)


def test_a_tree_1500_levels_deep_needs_no_recursion():
    tree = DecisionTreeClassifier().fit(np.arange(1501)[:, None], np.arange(1501) % 2)
    # Rounded probabilities repeat, which leaves few texts to measure.
    boxes = plot_tree(tree, proportion=True, precision=0)
    assert tree.get_depth() == 1500
    assert len(boxes) == 3001


def test_yes_lies_towards_the_samples_that_meet_the_split(rain_tree):
    root, dry, wet = (box.get_window_extent() for box in plot_tree(rain_tree))
    found = {text.get_text(): text.get_window_extent() for text in plt.gca().texts}
    assert dry.x0 < found["yes"].x0 < found["no"].x0 < wet.x1
    assert dry.y1 < found["yes"].y0 < found["yes"].y1 < root.y0


def test_the_artists_are_texts_that_can_be_rounded(rain_tree):
    def has_corner(rounded):
        box = plot_tree(rain_tree, rounded=rounded)[0]
        assert isinstance(box, Text)
        return box.get_bbox_patch().get_path().contains_point(box.get_window_extent().min + 0.5)

    assert has_corner(rounded=False)
    assert not has_corner(rounded=True)


def test_leaves_take_the_colours_of_their_classes_only_when_filled(rain_tree):
    def fills(**options):
        boxes = plot_tree(rain_tree, fill_colors=["red", (0, 0, 1)], **options)
        return [to_hex(box.get_bbox_patch().get_facecolor()) for box in boxes[1:]]

    assert fills(filled=True) == ["#ff5959", "#5959ff"]
    assert fills() == ["#ffffff", "#ffffff"]


@pytest.mark.parametrize("fill_colors", [None, ["black", "navy", "yellow"]])
def test_text_is_readable_on_every_fill(penguin_tree, fill_colors):
    for box in plot_tree(penguin_tree, filled=True, fill_colors=fill_colors):
        colours = box.get_color(), to_hex(box.get_bbox_patch().get_facecolor())
        dark, light = sorted(map(luminance, colours))
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_larger_predictions_are_darker():
    tree = DecisionTreeRegressor().fit([[0], [1]], [1, 9])
    boxes = plot_tree(tree, filled=True)
    middle, low, high = (luminance(to_hex(b.get_bbox_patch().get_facecolor())) for b in boxes)
    assert low > middle > high


def test_names_are_drawn_as_typed(awkward):
    name, tree = awkward
    plot_tree(tree)
    file = io.BytesIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        plt.savefig(file, format="svg")
    drawn = [text.text for text in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")]
    assert f"class = {name}" in drawn
    assert drawn[0].startswith(name)


@pytest.mark.parametrize("name", ["plot_tree", "export_graphviz"])
def test_every_parameter_of_scikit_learns_is_taken_with_its_default(name):
    ours = inspect.signature(getattr(clearwood, name)).parameters
    for key, theirs in inspect.signature(getattr(sklearn.tree, name)).parameters.items():
        assert ours[key].kind == theirs.kind
        assert ours[key].default == (None if key == "precision" else theirs.default)


@pytest.mark.parametrize("draw", [plot_tree, clearwood.export_graphviz])
def test_a_forest_or_an_unfitted_tree_is_refused_before_a_figure_opens(penguins, draw):
    with pytest.raises(TypeError, match="Expected a single tree"):
        draw(clearwood.RandomForestClassifier(n_estimators=2).fit(*penguins))
    with pytest.raises(NotFittedError):
        draw(DecisionTreeClassifier())
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("max_depth", -1),
        ("precision", 1.5),
        ("label", "some"),
        ("fontsize", 0),
        ("feature_names", ["one"]),
        ("class_names", ["one"]),
        ("fill_colors", ["red"]),
    ],
)
def test_a_wrong_option_is_named(rain_tree, option, value):
    with pytest.raises(ValueError, match=option):
        plot_tree(rain_tree, filled=True, **{option: value})
