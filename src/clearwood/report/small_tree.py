"""The small tree as plain data: its nodes, its rules, and the input fields for a typed case."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from clearwood.data.schema import Kind
from clearwood.estimators.base import model_of
from clearwood.explain.rules.constraints import Constraint, Grid, Path, extended, value_grid_of
from clearwood.explain.rules.extraction import extract_rules
from clearwood.model.conditions import Condition, condition_at
from clearwood.model.nodes import is_internal, is_leaf, left_child, right_child
from clearwood.model.statistics import statistics_of
from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.privacy import nameable_labels
from clearwood.workflow.holdout import features_of

LONG_NUMBER = re.compile(r"(?<![\d.])\d{5,}")


def unnamed(count: int) -> list[str]:
    """Give the one label that stands for so many hidden ones, if there are any."""
    if not count:
        return []
    return [f"one of {count:,} unnamed labels" if count > 1 else "an unnamed label"]


class TreeDescription:
    """Words a tree without naming rare labels."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.problem = experiment, experiment.problem
        self.model = model_of(experiment.tree)
        self.tree, self.schema = self.model.trees[0], self.model.schema
        self.statistics = statistics_of(self.model)
        self.predictions = experiment.tree._labels(self.statistics.values).tolist()
        self.features = experiment.tree._features(
            features_of(experiment.tree, experiment.problem.X)
        )
        self.grid = cache(self.find_grid)

    def named_levels(self, column: int) -> Array:
        """Mark the levels that the page may name."""
        nameable = nameable_labels(self.problem, self.schema.name(column))
        is_private = self.schema.name(column) in self.problem.private
        is_scale = self.schema.kinds[column] == Kind.ORDERED and not is_private
        return np.array([is_scale or level in nameable for level in self.schema.levels[column]])

    def find_grid(self, column: int) -> Grid:
        """The page describes the table's own rows, and a typed case is held to their like."""
        return value_grid_of(
            np.unique(self.features.columns(column, column + 1)), self.model, column
        )

    def words(self, constraint: Constraint) -> str:
        column = constraint.column
        if column not in self.schema.levels:
            words = constraint.words(self.model, self.grid(column))
            is_number = self.schema.kinds[column] == Kind.NUMBER
            return LONG_NUMBER.sub(lambda n: f"{int(n[0]):,}", words) if is_number else words
        named = self.named_levels(column)
        if named.all():
            return constraint.words(self.model)
        allowed = constraint.holds(np.arange(len(named)))
        inside, outside = (unnamed(int((side & ~named).sum())) for side in (allowed, ~allowed))
        labels = [self.schema.levels[column][level] for level in np.flatnonzero(named)]
        schema = replace(self.schema, levels={column: (*labels, *inside, *outside)})
        levels = np.array([*allowed[named], *[True] * len(inside), *[False] * len(outside)])
        listed = frozenset(np.flatnonzero(levels != constraint.unseen).tolist())
        hiding = replace(constraint, listed=listed, is_category=True)
        return hiding.words(replace(self.model, schema=schema))

    def node_summary(self, node: int) -> Data:
        """Give a node's prediction, and the statistics of its training samples."""
        rows, values = int(self.statistics.rows[node]), self.statistics.values[node]
        found: Data = {"node": int(node), "rows": rows, "share": rows / self.statistics.rows[0]}
        if self.problem.classes is None:
            return found | {"prediction": values[0]}
        proba = dict(zip(self.experiment.tree.classes_.tolist(), values.tolist(), strict=True))
        predicted, positive = self.predictions[node], self.problem.positive
        return found | {
            "prediction": str(predicted),
            "rate": proba.get(predicted if positive is None else positive, 0.0),
            "class_shares": [proba.get(label, 0.0) for label in self.problem.classes.tolist()],
        }

    def routing(self, condition: Condition) -> Data:
        route: Data = {"missing_right": condition.missing_right}
        if condition.column not in self.schema.levels:
            return route | {"threshold": min(condition.number, np.finfo(float).max)}
        sides = condition.right_levels[self.named_levels(condition.column)].tolist()
        return route | {"right_labels": sides, "unseen_right": condition.unseen_right}

    def subtree(self, node: int, path: Path, answer: str | None) -> Data:
        found = self.node_summary(node) | {"answer": answer}
        if is_leaf(self.tree.nodes[node]):
            return found | {"leaves": 1}
        condition, children = condition_at(self.tree, self.schema, node), []
        has_labels = condition.column in self.schema.levels
        for right, child in enumerate([left_child(node), int(right_child(self.tree.nodes, node))]):
            # Labels that an earlier split ruled out are not listed again.
            said = extended(path if has_labels else {}, condition, bool(right))
            words = self.words(said[condition.column]).removeprefix("is ")
            children.append(self.subtree(child, extended(path, condition, bool(right)), words))
        return found | {
            "leaves": sum(child["leaves"] for child in children),
            "column": self.schema.name(condition.column),
            "route": self.routing(condition),
            "children": children,
        }

    def rules(self, held_out: list[Data]) -> list[Data]:
        rules = [
            self.node_summary(rule.node)
            | {
                "conditions": [
                    {"column": self.schema.name(column), "holds": self.words(constraint)}
                    for column, constraint in rule.path.items()
                ],
                "held_out": held_out[rule.node],
            }
            for rule in extract_rules(self.experiment.tree)
        ]
        if self.problem.classes is None:
            return sorted(rules, key=lambda rule: -rule["prediction"])
        key = "rows" if self.problem.positive is None else "rate"
        return sorted(rules, key=lambda rule: -rule[key])

    def input_field(self, column: int) -> Data:
        assert self.model.ranges is not None
        found: Data = {
            "column": self.schema.name(column),
            "kind": Kind(self.schema.kinds[column]).name.lower(),
            "has_missing": bool(self.model.ranges.has_missing[column]),
        }
        if column in self.schema.levels:
            levels = self.schema.levels[column]
            found["labels"] = [str(levels[k]) for k in np.flatnonzero(self.named_levels(column))]
            return found
        step, is_flag, _ = self.grid(column)
        return found | {"step": step, "is_flag": is_flag}

    def input_fields(self) -> list[Data]:
        internal = np.flatnonzero(is_internal(self.tree.nodes)).tolist()
        columns = [condition_at(self.tree, self.schema, node).column for node in internal]
        return [self.input_field(column) for column in dict.fromkeys(columns)]


def describe_tree(experiment: Experiment, held_out: list[Data]) -> Data:
    """`held_out` has each node's validation figures."""
    description = TreeDescription(experiment)
    used = set(experiment.tree.feature_names_in_)
    return {
        "root": description.subtree(0, {}, None),
        "rules": description.rules(held_out),
        "questions": description.input_fields(),
        "held_out_rows": held_out[0]["rows"],
        "held_out_overall": held_out[0],
        "lookahead": experiment.tree.lookahead,
        "evens_costs": getattr(experiment.tree, "costs", None) is not None,
        "not_offered": [name for name in experiment.problem.X if name not in used],
    }
