"""What the boxes of a tree's picture say, for matplotlib and Graphviz alike."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clearwood.explain.arguments import check_limit, class_labels, class_text, feature_labels
from clearwood.model.conditions import answers, condition_at, number_text
from clearwood.model.model import Model
from clearwood.model.nodes import is_leaf
from clearwood.model.statistics import statistics_of, subtree_ends
from clearwood.runtime.arrays import Array
from clearwood.runtime.text import printable

USUAL_DECIMALS = 3
# Unless a precision is given, a large number drops the decimals beyond this many digits.
MAX_DIGITS = 7
MAX_LEVELS = 5
# In characters. Narrow boxes leave room for large type, so lists break early.
LIST_WIDTH = 24
LINE_WIDTH = 40


class Line(NamedTuple):
    text: str
    strong: bool = False
    """Splits and predictions are bold, to stand out from the statistics."""


@dataclass(frozen=True)
class LabelOptions:
    """The options that `plot_tree` and `export_graphviz` share."""

    feature_names: Sequence[str] | None = None
    class_names: Any = None
    label: str = "all"
    impurity: bool = True
    node_ids: bool = False
    proportion: bool = False
    precision: int | None = None
    at_most: str = "<="

    def __post_init__(self) -> None:
        check_limit(self.precision, "precision")
        if self.label not in ("all", "root", "none"):
            raise ValueError(f"label must be 'all', 'root' or 'none'. Got {self.label!r} instead.")


def leaves_text(count: int) -> str:
    return "1 leaf" if count == 1 else f"{count:,} leaves"


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), LINE_WIDTH, break_on_hyphens=False) or [""]


def wrapped_list(opening: str, text: str) -> list[str]:
    """Break a list after its opening words and at its commas, rather than inside an item."""
    *items, last = text.split(", ")
    lines = [opening]
    for item in [*(f"{item}," for item in items), last]:
        if not lines[-1] or len(lines[-1]) + len(item) < LIST_WIDTH:
            lines[-1] = f"{lines[-1]} {item}" if lines[-1] else item
        else:
            lines.append(item)
    return [part for line in lines for part in wrapped(line)]


class Labeller:
    """Writes the lines of each node of one tree."""

    def __init__(self, model: Model, options: LabelOptions) -> None:
        self.model = model
        self.options, self.tree, self.statistics = options, model.trees[0], statistics_of(model)
        self.names = feature_labels(model, options.feature_names)
        given = options.class_names
        self.classes = class_labels(model, None if isinstance(given, bool) else given)
        if given is True:
            self.classes = [[f"y[{k}]" for k in range(len(labels))] for labels in self.classes]
        self.class_in_all_nodes = bool(self.classes) and given is not None and given is not False
        self.predicted = (
            model.outputs.predicted_classes(self.statistics.values) if self.classes else []
        )
        self.is_weighted = not np.allclose(self.statistics.weights, self.statistics.rows)
        self.ends = subtree_ends(self.tree.nodes)

    def number(self, number: float, least_decimals: int = 1) -> str:
        decimals = self.options.precision
        if decimals is None:
            digits = int(np.floor(np.log10(abs(number)))) + 1 if number else 0
            if digits < 0 and not self.classes:
                # A target in small units must not be shown as 0.
                decimals = USUAL_DECIMALS - digits
            else:
                decimals = int(np.clip(MAX_DIGITS - digits, 0, USUAL_DECIMALS))
        return number_text(round(float(number), decimals) + 0.0, min(least_decimals, decimals))

    def split_lines(self, node: int) -> list[str]:
        condition = condition_at(self.tree, self.model.schema, node)
        show = None if self.options.precision is None else self.number
        name, yes = self.names[condition.column], answers(condition, 1, MAX_LEVELS, show)[0]
        if not yes.startswith("<= "):
            return wrapped_list(name, yes)
        yes = self.options.at_most + yes.removeprefix("<=")
        if len(name) + len(yes) < LINE_WIDTH:
            return wrapped(f"{name} {yes}")
        return wrapped(name) + wrapped(yes)

    def value(self, node: int) -> str:
        """Write the predicted numbers, or each class's weight or probability."""
        values, as_counts = self.statistics.values[node], not self.options.proportion

        def listed(numbers: Array, least_decimals: int) -> str:
            return "[" + ", ".join(self.number(one, least_decimals) for one in numbers) + "]"

        if not self.classes:
            return self.number(values[0]) if len(values) == 1 else listed(values, 1)
        values = values * self.statistics.weights[node] if as_counts else values
        return ", ".join(
            listed(values[run], int(not as_counts)) for run in self.model.outputs.slots
        )

    def facts(self, node: int) -> dict[str, str]:
        """Write a node's statistics, by their labels."""
        rows, weights, _, impurities = self.statistics
        facts = {}
        if self.options.impurity:
            facts[str(self.model.impurity)] = self.number(impurities[node])
        if self.options.proportion:
            facts["samples"] = f"{rows[node] / rows[0]:.1%}"
        else:
            facts["samples"] = str(rows[node])
            if self.is_weighted:
                # The classes' values add up to this, and not to the samples.
                facts["weight"] = self.number(weights[node], 0)
        facts["value"] = self.value(node)
        if self.classes:
            facts["class"] = class_text(self.classes, self.predicted, node)
        return facts

    def lines(self, node: int) -> list[Line]:
        """An internal node opens with its split, and a leaf with its prediction."""
        labelled = self.options.label == "all" or (self.options.label == "root" and node == 0)

        def stated(label: str, fact: str) -> list[str]:
            if label == "value" and ", " in fact:
                return wrapped_list("value =" * labelled, fact)
            return wrapped(f"{label} = {fact}" if labelled else fact)

        facts = self.facts(node)
        if is_leaf(self.tree.nodes[node]):
            label = "class" if self.classes else "value"
            heading = stated(label, facts.pop(label))
        else:
            heading = self.split_lines(node)
            if not self.class_in_all_nodes:
                facts.pop("class", None)
        return [
            *([Line(f"{'node ' * labelled}#{node}")] if self.options.node_ids else []),
            *(Line(text, strong=True) for text in heading),
            *(Line(text) for label, fact in facts.items() for text in stated(label, fact)),
        ]

    def truncated_lines(self, node: int) -> list[Line]:
        """Stand in for a subtree that is too deep to be shown."""
        leaves = (self.ends[node] - node + 1) // 2
        return [Line("(...)"), Line(leaves_text(leaves))]
