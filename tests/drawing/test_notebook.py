import base64
import html
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
from sklearn import config_context

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor


def test_a_fitted_tree_shows_a_picture_and_leaves_no_figure_open(penguin_tree):
    page = penguin_tree._repr_mimebundle_()["text/html"]
    picture = base64.b64decode(re.search(r'base64,([^"]*)', page)[1])
    assert ElementTree.fromstring(picture).tag.endswith("svg")
    assert "flipper_length_mm" in penguin_tree._repr_html_()
    assert not plt.get_fignums()


def test_a_large_tree_shows_only_its_top_and_says_its_size():
    tree = DecisionTreeRegressor().fit(np.arange(2048)[:, None], np.arange(2048))
    page = tree._repr_html_()
    assert "2,048 leaves, depth 11" in page
    assert page.count("&lt;=") == 15


def test_an_unfitted_tree_keeps_scikit_learns_display():
    assert "sk-container" in DecisionTreeClassifier()._repr_mimebundle_()["text/html"]


def test_scikit_learns_text_display_turns_the_picture_off(penguin_tree):
    with config_context(display="text"):
        assert list(penguin_tree._repr_mimebundle_()) == ["text/plain"]


def test_names_cannot_become_markup(awkward):
    name, tree = awkward
    page = tree._repr_html_()
    assert re.findall(r"<(/?\w+)", page) == ["div", "p", "code", "/code", "/p", "img", "/div"]
    assert f"class = {name}" in html.unescape(re.search(r'alt="([^"]*)"', page)[1])
