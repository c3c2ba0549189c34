"""A model as an ONNX graph: features to a matrix, the trees, then their values to predictions."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np

from clearwood.data.schema import Kind, Schema
from clearwood.estimators.base import model_of
from clearwood.export.levels import LabelType, check_text, typed_classes, typed_levels
from clearwood.export.onnx.trees import FIRST_LEVEL_CODE, MISSING_CODE, UNSEEN_CODE, tree_attributes
from clearwood.model.model import Model
from clearwood.model.statistics import parents_and_depths
from clearwood.runtime.arrays import Array

try:
    import onnx
    from onnx import TensorProto, helper, numpy_helper
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'Exporting to ONNX needs the onnx package. Install it: pip install "clearwood[onnx]"',
        name="onnx",
    ) from error

ML = "ai.onnx.ml"
# The oldest versions that have TreeEnsemble.
OPSETS, IR_VERSION = {"": 21, ML: 5}, 10
AVERAGE, SUM = 0, 1
ROWS = "rows"
MAX_BYTES = 2**31 - 1
# onnxruntime loads a tree by recursion, at up to 1 kB of stack a level. A thread may have 2 MB.
MAX_DEPTH = 2000

# A string tensor has no null. onnxruntime turns Python's and pandas' into the last three.
MISSING_TEXTS = ("", "nan", "None", "<NA>")

MEANINGS = {
    Kind.NUMBER: "A number",
    Kind.BOOLEAN: "0 or 1",
    Kind.DATE: "Seconds since 1970, in UTC if the column had a time zone",
    Kind.DURATION: "Seconds",
}


class GraphBuilder:
    """Builds a graph in which no name clashes with a feature's."""

    def __init__(self, input_names: Iterable[str]) -> None:
        self.model = onnx.ModelProto(
            ir_version=IR_VERSION,
            producer_name="clearwood",
            producer_version=version("clearwood"),
            opset_import=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        )
        self.graph = self.model.graph
        self.graph.name = "clearwood"
        self.taken = set(input_names)

    def new_name(self, name: str | None = None) -> str:
        name = name or f"value_{len(self.taken)}"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def input(self, name: str, element: int, shape: list[Any], meaning: str) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, element, shape, meaning))
        return name

    def constant(self, values: Any) -> str:
        name = self.new_name()
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = self.new_name()
        self.graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def output(self, value: str, name: str, element: int, shape: list[Any]) -> None:
        """Publish a value. onnxruntime drops the Identity when it loads the graph."""
        name = self.new_name(name)
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, element, shape))

    def columns(self, matrix: str, run: slice) -> str:
        bounds = (self.constant([bound]) for bound in (run.start, run.stop, 1))
        return self.apply("Slice", matrix, *bounds)


def category_input(graph: GraphBuilder, schema: Schema, column: int) -> str:
    form, levels = typed_levels(schema, column)
    missing: list[Any]
    if form in (LabelType.TEXT, LabelType.LONG_INTEGER):
        levels = [str(level) for level in levels]
        missing = [text for text in MISSING_TEXTS if text not in levels]
        element, keys = TensorProto.STRING, np.array(missing + levels, object)
    else:
        missing = [np.nan]
        element, keys = TensorProto.DOUBLE, np.array(missing + levels, np.float64)
    if not missing:
        raise ValueError(
            f"Cannot export {schema.mention(column)} to ONNX: each of {MISSING_TEXTS} is one of "
            "its labels, which leaves no way to spell a missing value. Rename one and fit again."
        )
    codes = np.append([MISSING_CODE] * len(missing), FIRST_LEVEL_CODE + np.arange(len(levels)))
    meaning = f"A label; {' or '.join(map(repr, missing))} if missing"
    return graph.apply(
        "LabelEncoder",
        graph.input(schema.name(column), element, [ROWS], meaning),
        domain=ML,
        keys_tensor=numpy_helper.from_array(keys),
        values_tensor=numpy_helper.from_array(codes.astype(np.float64)),
        default_tensor=numpy_helper.from_array(np.array([UNSEEN_CODE], np.float64)),
    )


def named_input(graph: GraphBuilder, schema: Schema, column: int) -> str:
    name = check_text(schema.name(column))
    if not name or "\0" in name:
        raise ValueError(
            f"Cannot export column {name!r} to ONNX, where a name is never empty and has no NUL. "
            "Rename it and fit again."
        )
    if column in schema.levels:
        return category_input(graph, schema, column)
    meaning = f"{MEANINGS[Kind(schema.kinds[column])]}; nan if missing"
    return graph.input(name, TensorProto.DOUBLE, [ROWS], meaning)


def add_inputs(graph: GraphBuilder, schema: Schema) -> str:
    """Declare the inputs, and return the matrix that the trees read."""
    if schema.is_all_numbers:
        meaning = "The columns in the order of training; nan if missing"
        return graph.input("X", TensorProto.DOUBLE, [ROWS, schema.width], meaning)
    axis = graph.constant([1])
    columns = [named_input(graph, schema, column) for column in range(schema.width)]
    return graph.apply("Concat", *(graph.apply("Unsqueeze", one, axis) for one in columns), axis=1)


def stored_size(values: Array) -> int:
    """Count an attribute's bytes. An integer takes a tag, and a byte for every seven bits."""
    if values.dtype in (np.float64, np.uint8):
        return values.nbytes
    return 2 * len(values) + sum(int(np.count_nonzero(values >> k)) for k in (7, 14, 21, 28))


def add_trees(graph: GraphBuilder, model: Model, matrix: str) -> str:
    """Return the mean of the trees' leaves."""
    trees = (tree for tree in model.trees if len(tree.nodes) > 2 * MAX_DEPTH)
    depth = max((parents_and_depths(tree.nodes)[1].max() for tree in trees), default=0)
    if depth > MAX_DEPTH:
        raise ValueError(
            f"A tree is {depth:,} levels deep, and onnxruntime may crash on more than "
            f"{MAX_DEPTH:,}. Fit with max_depth={MAX_DEPTH} or less."
        )
    attributes = tree_attributes(model)
    if (size := sum(map(stored_size, attributes.values()))) > MAX_BYTES:
        raise ValueError(
            f"The trees would take {size / 2**30:.1f} GiB, and an ONNX graph holds 2. "
            "Use fewer trees or a larger min_samples_leaf."
        )
    one_copy_each = len(attributes["tree_roots"]) == len(model.trees)
    totals = graph.apply(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=model.outputs.value_width + (model.outputs.costs is not None),
        aggregate_function=AVERAGE if one_copy_each else SUM,
    )
    for name, values in attributes.items():
        # Filled in place: onnx's helpers would check every element, and copy the whole twice.
        attribute = graph.graph.node[-1].attribute.add(name=name)
        if values.dtype in (np.float64, np.uint8):
            attribute.type = attribute.TENSOR
            attribute.t.CopyFrom(numpy_helper.from_array(values))
        else:
            attribute.type = attribute.INTS
            attribute.ints.extend(values.astype(np.int64).tolist())
    if one_copy_each:
        return totals
    return graph.apply("Div", totals, graph.constant(float(len(model.trees))))


def class_tensor(classes: tuple[Array, ...]) -> Array:
    """Join the outputs' labels, so that a value index finds its label."""
    joined = np.concatenate(classes)
    form, labels = typed_classes(joined)
    if form != LabelType.TEXT:
        numbers = np.array(labels) if joined.dtype == object else joined
        # No numeric tensor holds Python integers beyond 64 bits, so those become text too.
        if numbers.dtype != object and numbers.tolist() == labels:
            return numbers
    return np.array([str(label) for label in labels], object)


def add_classes(graph: GraphBuilder, model: Model, means: str, classes: tuple[Array, ...]) -> None:
    outputs, labels = model.outputs, class_tensor(classes)
    several, has_costs = outputs.count > 1, outputs.costs is not None
    probas = [graph.columns(means, run) if several or has_costs else means for run in outputs.slots]
    if has_costs:
        index = graph.apply("Gather", means, graph.constant(outputs.value_width), axis=1)
        indices = [graph.apply("Cast", index, to=TensorProto.INT64)]
    else:
        indices = [graph.apply("ArgMax", one, axis=1, keepdims=int(several)) for one in probas]
    chosen = [
        graph.apply("Gather", graph.constant(labels[run]), index)
        for run, index in zip(outputs.slots, indices, strict=True)
    ]
    element = helper.np_dtype_to_tensor_dtype(labels.dtype)
    if several:
        joined = graph.apply("Concat", *chosen, axis=1)
        graph.output(joined, "prediction", element, [ROWS, outputs.count])
    else:
        graph.output(chosen[0], "prediction", element, [ROWS])
    for output, value in enumerate(probas):
        name = f"probabilities_{output}" if several else "probabilities"
        graph.output(value, name, TensorProto.DOUBLE, [ROWS, len(classes[output])])


def add_outputs(graph: GraphBuilder, model: Model, means: str) -> None:
    outputs = model.outputs
    if outputs.classes is not None:
        add_classes(graph, model, means, outputs.classes)
    elif outputs.count > 1:
        graph.output(means, "prediction", TensorProto.DOUBLE, [ROWS, outputs.count])
    else:
        column = graph.apply("Squeeze", means, graph.constant([1]))
        graph.output(column, "prediction", TensorProto.DOUBLE, [ROWS])


def to_onnx(model: Any) -> onnx.ModelProto:
    """Convert a fitted tree or forest to an ONNX graph that predicts as it does, in float64.

    If all features are numbers or booleans, the one input ``X`` is a matrix of doubles.
    Otherwise each feature is a one-dimensional input under its own name: strings for text
    labels, with ``""`` for missing, and doubles for the rest, with NaN for missing. Dates
    are seconds since 1970 in UTC, and durations are seconds.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.

    Returns
    -------
    onnx.ModelProto
        Its outputs are ``prediction`` and, for a classifier, ``probas``, shaped as
        `predict` and `predict_proba` shape them. An output whose name a feature has
        gains an underscore.

    Raises
    ------
    ValueError
        If ONNX cannot hold the model: it is over 2 GiB, a tree is over 2,000 levels deep, a
        feature has no name, or its labels are not all text, all numbers or all booleans.

    Examples
    --------
    >>> import numpy as np, onnxruntime
    >>> from clearwood import DecisionTreeClassifier, to_onnx
    >>> graph = to_onnx(DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"]))
    >>> session = onnxruntime.InferenceSession(graph.SerializeToString())
    >>> session.run(["prediction"], {"X": np.array([[0.9]])})[0].tolist()
    ['yes']
    """
    fitted = model_of(model)
    schema = fitted.schema
    graph = GraphBuilder(["X"] if schema.is_all_numbers else map(schema.name, range(schema.width)))
    add_outputs(graph, fitted, add_trees(graph, fitted, add_inputs(graph, schema)))
    return graph.model
