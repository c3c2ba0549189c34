from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest

from clearwood import DecisionTreeClassifier, read_table

matplotlib.use("Agg")

AWKWARD_NAMES = [
    *("R&D <5%", "a,b", 'it\'s "x"', "$x$", r"$\frac$", "δ18O [‰]", "</script>"),
    *("C:\\new\\N\\", "&lt;b&gt;", "{a|b}", "a <= b"),
]


@pytest.fixture(autouse=True)
def closed_figures():
    plt.close("all")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def penguins():
    table = read_table(Path(__file__).parents[2] / "examples" / "penguins.csv")
    return table.drop(columns="species"), table["species"]


@pytest.fixture(scope="session")
def penguin_tree(penguins):
    return DecisionTreeClassifier(max_depth=3).fit(*penguins)


@pytest.fixture(scope="session")
def rain_tree():
    X = pd.DataFrame({"clouds": [1, 0, 0, 0], "temp": [10, 25, -5, 10]})
    return DecisionTreeClassifier().fit(X, [1, 0, 0, 0])


@pytest.fixture(params=AWKWARD_NAMES)
def awkward(request):
    """A name, and a tree that has it as its column, as a level and as a class."""
    name = request.param
    return name, DecisionTreeClassifier().fit(pd.DataFrame({name: [name, "~"]}), [name, "~"])
