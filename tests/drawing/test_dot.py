import io
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from clearwood import DecisionTreeClassifier, export_graphviz

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def drawn_texts(dot):
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    return list(ElementTree.fromstring(svg.stdout).iterfind(".//{*}text"))


def test_nodes_keep_their_numbers_and_edges_say_yes_and_no(rain_tree):
    dot = export_graphviz(rain_tree)
    assert dot.startswith("digraph Tree {")
    assert r'0 [label="clouds <= 0.5\ngini = 0.375\nsamples = 4\nvalue = [3, 1]"' in dot
    assert '0 -> 1 [label=" yes "' in dot
    assert '0 -> 2 [label=" no "' in dot


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rotate": True}, "rankdir=LR"),
        ({"leaves_parallel": True}, "{rank=same; 1; 2}"),
        ({"rounded": True}, 'style="rounded"'),
        ({"filled": True}, "fillcolor"),
        ({"filled": True, "fill_colors": ["red", "blue"]}, "#5959ff"),
        ({"special_characters": True}, "<b>clouds &le; 0.5</b>"),
        ({"fontname": "Times New Roman"}, 'fontname="Times New Roman"'),
        ({"max_depth": 0}, "(...)"),
        ({"feature_names": ["sky", "heat"]}, "sky <= 0.5"),
        ({"class_names": ["dry", "wet"]}, "class = wet"),
        ({"label": "none"}, r"\n0.375"),
        ({"impurity": False}, r"0.5\nsamples"),
        ({"node_ids": True}, "node #1"),
        ({"proportion": True}, "75.0%"),
        ({"precision": 1}, "gini = 0.4"),
    ],
)
def test_each_option_changes_the_graph(rain_tree, options, expected):
    assert expected in export_graphviz(rain_tree, **options)
    assert expected not in export_graphviz(rain_tree)


def test_the_graph_can_go_to_a_path_or_an_open_file(rain_tree, tmp_path):
    path, file, names = tmp_path / "tree.dot", io.StringIO(), ["δ", "t"]
    for target in (path, str(path), file):
        assert export_graphviz(rain_tree, target, feature_names=names) is None
    expected = export_graphviz(rain_tree, feature_names=names)
    assert path.read_text(encoding="utf-8") == file.getvalue() == expected


def test_a_failed_write_leaves_the_earlier_graph_whole(rain_tree, tmp_path):
    path = tmp_path / "tree.dot"
    export_graphviz(rain_tree, path)
    with pytest.raises(UnicodeEncodeError):
        export_graphviz(rain_tree, path, fontname="half a pair \ud83d")
    assert path.read_text(encoding="utf-8") == export_graphviz(rain_tree)


def test_a_tree_1500_levels_deep_needs_no_recursion():
    tree = DecisionTreeClassifier().fit(np.arange(1501)[:, None], np.arange(1501) % 2)
    assert export_graphviz(tree).count("->") == 3000


@needs_graphviz
@pytest.mark.parametrize("special_characters", [False, True])
def test_graphviz_draws_names_as_typed(awkward, special_characters):
    name, tree = awkward
    dot = export_graphviz(tree, special_characters=special_characters, filled=True)
    drawn = [text.text for text in drawn_texts(dot)]
    assert f"class = {name}" in drawn
    assert any(text.startswith(name) for text in drawn)


@needs_graphviz
def test_graphviz_puts_parallel_leaves_in_one_row(penguin_tree):
    drawn = drawn_texts(export_graphviz(penguin_tree, leaves_parallel=True))
    assert len({text.get("y") for text in drawn if text.text.startswith("class =")}) == 1
