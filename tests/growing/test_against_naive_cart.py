"""Every node of a grown tree is what an exhaustive search in pure Python gives."""

import math

import numpy as np
import pandas as pd
import pytest
from naive import Cart, median
from scipy.sparse import csr_array

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor
from clearwood.data.encoding.dense import encode
from clearwood.estimators import trees
from clearwood.growing import grower_factory
from clearwood.growing.grower_factory import GrowerFactory
from clearwood.growing.split import presort
from clearwood.growing.split.integer_gini.splitter import IntegerGiniSplitter
from clearwood.growing.split.sparse import BestSparseSplitter

UNTOUCHED = 54321

TASKS = {
    "two classes": ("gini", 2, 1),
    "five classes": ("gini", 5, 1),
    "entropy": ("entropy", 3, 1),
    "two outputs of classes": ("gini", 3, 2),
    "squared error": ("squared_error", 0, 1),
    "two outputs of numbers": ("squared_error", 0, 2),
    "poisson": ("poisson", 0, 1),
    "absolute error": ("absolute_error", 0, 1),
}


def random_column(random, rows, kind, gaps):
    if kind == "category":
        cells = random.choice(list("abcdef")[: random.integers(2, 7)], rows).tolist()
    elif kind == "few":
        cells = random.integers(-2, random.integers(0, 6), rows).astype(float).tolist()
    elif kind == "zeros":
        cells = (random.normal(size=rows).round(1) * (random.random(rows) < 0.3) + 0.0).tolist()
    else:
        cells = random.normal(size=rows).round(random.integers(1, 5)).tolist()
    share = random.choice([0, 0.05, 0.3]) if gaps else 0
    return [None if place and random.random() < share else cell for place, cell in enumerate(cells)]


def random_problem(seed, task, rows, kinds, gaps=True):
    random = np.random.default_rng(seed)
    _, classes, outputs = task
    table = [random_column(random, rows, kind, gaps) for kind in kinds]
    signal = np.array([cell if isinstance(cell, float) else 0.0 for cell in table[0]])
    noisy = signal[:, None] * random.choice([0, 1, 3]) + random.normal(size=(rows, outputs))
    y = np.floor(noisy) % classes if classes else np.abs(noisy).round(random.integers(0, 3))
    y[0] = np.maximum(y[0], 1)
    weights = [np.ones(rows), random.integers(0, 4, rows), random.integers(1, 64, rows) / 16][
        seed % 3
    ]
    weights[0] = 1
    return table, y, weights.astype(float)


def frame_of(table):
    columns = {f"x{number}": pd.Series(cells) for number, cells in enumerate(table)}
    return pd.DataFrame(columns)


def assert_is_cart(tree, X, cart, max_depth):
    structure, paths = tree.tree_, tree.decision_path(X).tocsc()
    depths = structure.compute_node_depths() - 1

    def rows_in(node):
        return frozenset(paths[:, node].indices.tolist()) & cart.rows

    for node in range(structure.node_count):
        rows = rows_in(node)
        assert structure.n_node_samples[node] == len(rows)
        assert structure.weighted_n_node_samples[node] == pytest.approx(cart.weight(rows))
        assert structure.impurity[node] == pytest.approx(
            cart.risk(rows) / cart.weight(rows), abs=1e-9
        )
        assert_value(tree, structure.value[node], cart, list(rows))
        answers = cart.best(rows) if depths[node] < max_depth else []
        if structure.children_left[node] < 0:
            assert not answers
            continue
        left = rows_in(structure.children_left[node])
        assert structure.feature[node] == answers[0].column
        if answers[0].low is None:
            assert any(answer.left in (left, rows - left) for answer in answers)
        else:
            (answer,) = answers
            assert left == answer.left
            near = (answer.high - answer.low) / 200 if answer.high < math.inf else 0
            assert structure.threshold[node] == pytest.approx(
                (answer.low + answer.high) / 2, abs=near * 1.01
            )


def assert_value(tree, value, cart, rows):
    weights = [cart.weights[row] for row in rows]
    for output, y in enumerate(cart.outputs):
        targets = np.array([y[row] for row in rows])
        if hasattr(tree, "classes_"):
            classes = tree.classes_ if len(cart.outputs) == 1 else tree.classes_[output]
            expected = [np.average(targets == label, weights=weights) for label in classes]
        elif cart.criterion == "absolute_error":
            expected = [median(targets, weights)]
        else:
            expected = [np.average(targets, weights=weights)]
        assert value[output, : len(expected)] == pytest.approx(expected)


def check(task, problem, X, max_depth=99, min_rows=1, min_share=0.0):
    (criterion, classes, _), (table, y, weights) = task, problem
    tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        criterion=criterion,
        max_depth=max_depth,
        min_samples_leaf=min_rows,
        min_weight_fraction_leaf=min_share,
    ).fit(X, y, weights)
    cart = Cart(
        table, y.T.tolist(), weights.tolist(), criterion, min_rows, min_share * weights.sum()
    )
    assert_is_cart(tree, X, cart, max_depth)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.parametrize("seed", range(12))
def test_full_trees_on_ties_weights_gaps_and_categories_are_cart(task, seed):
    problem = random_problem(seed, task, 45, ["many", "category", "few", "zeros", "category"])
    limits = [{}, {}, {"min_rows": 3}, {"min_share": 0.06}][seed % 4]
    check(task, problem, frame_of(problem[0]), **limits)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.parametrize("seed", range(6))
def test_nodes_large_enough_for_coarse_histograms_are_cart(task, seed):
    problem = random_problem(seed, task, 330, ["many", "many", "few"])
    check(task, problem, frame_of(problem[0]), max_depth=2, min_rows=[1, 40][seed % 2])


@pytest.mark.parametrize("name", ["two classes", "five classes"])
@pytest.mark.parametrize("seed", range(9))
@pytest.mark.usefixtures("kept_sparse")
def test_sparse_tables_give_cart(name, seed, growers):
    problem = random_problem(seed, TASKS[name], 70, ["zeros", "few", "many", "zeros"], gaps=False)
    check(TASKS[name], problem, csr_array(np.array(problem[0]).T), min_rows=[1, 3][seed % 2])
    assert isinstance(growers[0].splitter, BestSparseSplitter)


@pytest.mark.parametrize("seed", range(9))
def test_gain_ratio_chooses_as_c45_does(seed):
    task = ("gain_ratio", 3, 1)
    problem = random_problem(seed, task, 50, ["many", "few", "zeros", "many", "few"])
    check(task, problem, frame_of(problem[0]))


@pytest.fixture
def growers(monkeypatch):
    """Collect the growers, with their working arrays marked so that writes to them show."""
    made, make = [], GrowerFactory.grower

    def marked(factory, worker):
        is_new, grower = worker not in factory.growers, make(factory, worker)
        if is_new:
            grower.work.gains[:] = grower.work.occupied[:] = grower.work.items[:] = UNTOUCHED
            made.append(grower)
        return grower

    monkeypatch.setattr(GrowerFactory, "grower", marked)
    return made


def search_that_ran(grower, n_values):
    """Name the search of a stump's one feature, from the working arrays that it wrote."""
    work = grower.work
    gains, bins, items = (np.sum(a != UNTOUCHED) for a in (work.gains, work.occupied, work.items))
    if isinstance(grower.splitter, IntegerGiniSplitter):
        if grower.splitter.small_node.tops.any():
            return "integer small-node batch"
        if not grower.splitter.histogram.left.any():
            return "integer sort"
        return "integer coarse histogram" if items else "integer exact histogram"
    if not bins:
        return "pairwise" if gains else "sort" if items else "binary feature"
    if bins == n_values:
        return "exact histogram"
    return "replicated histogram" if bins > n_values else "coarse histogram"


@pytest.mark.parametrize(
    ("search", "name", "n_rows", "n_values"),
    [
        ("pairwise", "squared error", 25, 25),
        ("binary feature", "entropy", 80, 2),
        ("sort", "poisson", 200, 200),
        ("exact histogram", "squared error", 100, 10),
        ("exact histogram", "absolute error", 100, 10),
        ("replicated histogram", "squared error", 300, 4),
        ("replicated histogram", "entropy", 400, 4),
        ("coarse histogram", "two outputs of numbers", 300, 300),
        ("coarse histogram", "squared error", 300, 300),
        ("integer small-node batch", "five classes", 20, 20),
        ("integer exact histogram", "five classes", 300, 30),
        ("integer exact histogram", "two classes", 400, 3),
        ("integer sort", "five classes", 40, 40),
        ("integer coarse histogram", "five classes", 300, 300),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_each_split_search_runs_and_finds_the_split_of_cart(
    search, name, n_rows, n_values, seed, growers, monkeypatch
):
    random, task = np.random.default_rng(seed), TASKS[name]
    x = random.permutation(np.arange(n_rows) % n_values) / n_values
    weights = random.integers(1, 4, n_rows).astype(float)
    if n_values == n_rows:
        # Samples without weight spread the ranks out, as in a node deep in a tree.
        monkeypatch.setattr(
            trees, "encode", lambda X, schema, _, *rest: encode(X, schema, None, *rest)
        )
        x, weights = np.append(x, random.random(2000)), np.append(weights, np.zeros(2000))
    y = 2 * x[:, None] + np.abs(random.normal(size=(len(x), task[2])))
    y = np.floor(2 * y) % task[1] if task[1] else y
    check(task, ([x.tolist()], y, weights), x[:, None], max_depth=1)
    assert [search_that_ran(grower, n_values) for grower in growers] == [search]


@pytest.mark.parametrize("name", ["two classes", "squared error"])
@pytest.mark.parametrize("seed", range(9))
def test_presorted_subtrees_are_cart(name, seed, monkeypatch, growers):
    monkeypatch.setattr(presort, "MAX_ROWS", [20, 100][seed % 2])
    monkeypatch.setattr(grower_factory, "MAX_CLASSES", 0)
    kinds = ["many", "few", "zeros", "category", "many", "few", "many"]
    table, y, weights = random_problem(seed, TASKS[name], 70, kinds, gaps=False)
    table[-1][5::9] = [None] * 8
    check(TASKS[name], (table, y, weights), frame_of(table), min_rows=[1, 1, 1, 3][seed % 4])
    assert growers[0].splitter.presorted.span.any()
