import sys

import numpy as np
import pandas as pd
import pytest
from onnx.reference import ReferenceEvaluator
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    to_onnx,
)
from clearwood.export.onnx import graph as onnx_graph


def described(values):
    return [(one.name, one.type, one.shape) for one in values]


def tree_on(**columns):
    X = pd.DataFrame(columns)
    return DecisionTreeRegressor().fit(X, np.arange(len(X)))


@pytest.mark.parametrize("classes", [[1, 2**70], [-(2**70), 0], [-1, 2**63 + 1]])
def test_integer_classes_that_no_tensor_can_hold_come_out_as_text(runtime, classes):
    X = np.array([[0.0], [1.0]])
    tree = DecisionTreeClassifier().fit(X, np.array(classes, object))
    assert runtime.predict(tree, X)[0].tolist() == list(map(str, classes))


def test_numbers_are_one_matrix_read_by_one_ensemble_of_as_many_trees(runtime):
    X = np.random.default_rng(0).random((50, 3))
    forest = RandomForestClassifier(4, random_state=0).fit(X, X[:, 0] > X[:, 1])
    session, first = runtime.session(forest), to_onnx(forest).graph.node[0]
    assert described(session.get_inputs()) == [("X", "tensor(double)", ["rows", 3])]
    assert described(session.get_outputs()) == [
        ("prediction", "tensor(bool)", ["rows"]),
        ("probabilities", "tensor(double)", ["rows", 2]),
    ]
    assert (first.op_type, first.input) == ("TreeEnsemble", ["X"])
    assert [len(one.ints) for one in first.attribute if one.name == "tree_roots"] == [4]


def test_other_columns_are_inputs_by_name_and_an_output_gives_way(runtime):
    session = runtime.session(tree_on(prediction=[1.0, 2.0], town=["a", "b"]))
    assert described(session.get_inputs()) == [
        ("prediction", "tensor(double)", ["rows"]),
        ("town", "tensor(string)", ["rows"]),
    ]
    assert [one.name for one in session.get_outputs()] == ["prediction_"]


def test_onnxs_own_evaluator_agrees_too():
    random = np.random.default_rng(0)
    X = np.where(random.random((60, 2)) < 0.1, np.nan, random.random((60, 2)))
    forest = RandomForestClassifier(3, min_samples_leaf=4, random_state=0)
    forest.fit(X, random.integers(3, size=60))
    probabilities = ReferenceEvaluator(to_onnx(forest)).run(["probabilities"], {"X": X})[0]
    assert np.allclose(probabilities, forest.predict_proba(X), rtol=0, atol=1e-15)


def test_pythons_missing_values_are_missing_and_not_unseen(runtime):
    tree = DecisionTreeRegressor().fit(pd.DataFrame({"town": ["a", "a", None]}), [0, 0, 1])
    towns = np.array([None, np.nan, pd.NA, "", "new"], object)
    assert runtime.session(tree).run(None, {"town": towns})[0].tolist() == [1, 1, 1, 1, 0]


def test_a_label_that_looks_missing_stays_a_label(runtime):
    tree = tree_on(town=["", "None", "a\0b", "a", None])
    towns = np.array(["", "None", "a\0b", "a", "nan"], object)
    assert runtime.session(tree).run(None, {"town": towns})[0].tolist() == [0, 1, 2, 3, 4]


def test_minus_zero_is_the_level_zero(runtime):
    tree = tree_on(code=pd.Categorical([0, 1, 1]))
    assert runtime.session(tree).run(None, {"code": np.array([-0.0])})[0].tolist() == [0]


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"": ["a", "b"]}, "never empty"),
        ({"town": ["", "nan", "None", "<NA>"]}, "no way to spell a missing value"),
        ({"town": ["a", 1]}, 'column "town": its labels are of type int and str'),
        ({"age": pd.cut([1, 9], 2)}, "of type Interval"),
        ({"town": pd.Series(["a", "\udc80"], dtype=object)}, "not valid Unicode"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(columns, reason):
    with pytest.raises(ValueError, match=reason):
        to_onnx(tree_on(**columns))


def test_a_graph_over_the_size_limit_is_refused(monkeypatch):
    X = np.random.default_rng(0).random((400, 2))
    forest = RandomForestRegressor(3, random_state=0).fit(X, X[:, 0])
    size = to_onnx(forest).ByteSize()
    monkeypatch.setattr(onnx_graph, "MAX_BYTES", size)
    assert to_onnx(forest).ByteSize() == size
    monkeypatch.setattr(onnx_graph, "MAX_BYTES", size - 1000)
    with pytest.raises(ValueError, match="Use fewer trees"):
        to_onnx(forest)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        to_onnx(DecisionTreeClassifier())


def test_without_onnx_the_message_has_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, onnx_graph.__name__)
    with pytest.raises(ImportError, match=r'pip install "clearwood\[onnx\]"'):
        __import__(onnx_graph.__name__)


def test_no_root_has_children_of_one_number(runtime, assert_agrees):
    X, y = load_iris(return_X_y=True)
    forests = (RandomForestClassifier(9, max_depth=depth, random_state=0) for depth in (1, 2, None))
    for model in (DecisionTreeClassifier(), DecisionTreeClassifier(max_depth=2), *forests):
        (node,) = (one for one in to_onnx(model.fit(X, y)).graph.node if "Tree" in one.op_type)
        lists = {attribute.name: np.array(attribute.ints) for attribute in node.attribute}
        differ = lists["nodes_truenodeids"] != lists["nodes_falsenodeids"]
        assert differ[lists["tree_roots"]].all()
        assert_agrees(runtime.predict(model, X), model, X)


def test_a_tree_too_deep_for_onnxruntime_is_refused():
    rows = np.arange(2002)
    with pytest.raises(ValueError, match=r"2,001 levels deep.*max_depth=2000"):
        to_onnx(DecisionTreeClassifier().fit(rows[:, None], rows % 2))
