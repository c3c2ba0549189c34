"""The small tree as plain data: its nodes, its rules, and the questions for a typed case."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from clearwood.data.schema import Kind
from clearwood.estimators.base import model_of
from clearwood.explain.rules.constraints import Constraint, Grid, Path, extended, grid_of
from clearwood.explain.rules.extraction import extract_rules
from clearwood.model.statistics import statistics_of, subtree_ends
from clearwood.model.wording import Condition, condition_at
from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.plain import Data
from clearwood.workflow.privacy import MIN_SHOWN_ROWS, nameable_labels
from clearwood.workflow.recipes import columns_of
from clearwood.workflow.scores import effective_rows, wilson

LONG_NUMBER = re.compile(r"(?<![\d.])\d{5,}")


def unnamed(count: int) -> list[str]:
    """Give the one label that stands for so many hidden ones, if there are any."""
    if not count:
        return []
    return [f"one of {count:,} unnamed labels" if count > 1 else "an unnamed label"]


class TreeAccount:
    """Words a tree without naming rare labels, and checks it on the held-out rows."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.problem, self.model = (
            experiment,
            experiment.problem,
            model_of(experiment.tree),
        )
        self.tree, self.schema = self.model.trees[0], self.model.schema
        self.statistics, self.ends = statistics_of(self.model), subtree_ends(self.tree.nodes)
        self.predictions = experiment.tree._labels(self.statistics.values).tolist()
        self.features = experiment.tree._features(columns_of(experiment.tree, experiment.problem.X))
        self.grid = cache(self.find_grid)
        self.held_out = experiment.problem.take(experiment.splits[0].test)
        self.leaves = experiment.tree.apply(columns_of(experiment.tree, self.held_out.X))

    def named_levels(self, column: int) -> Array:
        """Mark the levels that the page may name."""
        nameable = nameable_labels(self.problem, self.schema.name(column))
        is_private = self.schema.name(column) in self.problem.private
        is_scale = self.schema.kinds[column] == Kind.ORDERED and not is_private
        return np.array([is_scale or level in nameable for level in self.schema.levels[column]])

    def find_grid(self, column: int) -> Grid:
        """The page describes the table's own rows, and a typed case is held to their like."""
        return grid_of(np.unique(self.features.columns(column, column + 1)), self.model, column)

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

    def fitted(self, node: int) -> Data:
        """Tell what a node says, and what its training rows were like."""
        rows, values = int(self.statistics.rows[node]), self.statistics.values[node]
        found: Data = {"node": int(node), "rows": rows, "share": rows / self.statistics.rows[0]}
        if self.problem.classes is None:
            return found | {"prediction": values[0]}
        shares = dict(zip(self.experiment.tree.classes_.tolist(), values.tolist(), strict=True))
        verdict, positive = self.predictions[node], self.problem.positive
        return found | {
            "prediction": str(verdict),
            "rate": shares.get(verdict if positive is None else positive, 0.0),
            "class_shares": [shares.get(label, 0.0) for label in self.problem.classes.tolist()],
        }

    def checked(self, node: int) -> Data:
        """Give the same figure as `fitted`, but from the held-out rows."""
        inside = (node <= self.leaves) & (self.leaves < self.ends[node])
        y, positive = self.held_out.y[inside], self.problem.positive
        if len(y) < MIN_SHOWN_ROWS:
            return {"rows": len(y)}
        if self.problem.classes is None:
            error = np.abs(y - self.predictions[node]).mean()
            return {"rows": len(y), "mean": y.mean(), "mean_absolute_error": error}
        hits = y == (self.predictions[node] if positive is None else positive)
        low, high = wilson(hits.mean(), effective_rows(self.held_out.units[inside], hits))
        return {"rows": len(y), "rate": hits.mean(), "low": low, "high": high}

    def routing(self, condition: Condition) -> Data:
        route: Data = {"missing_right": condition.missing_right}
        if condition.column not in self.schema.levels:
            return route | {"threshold": min(condition.number, np.finfo(float).max)}
        sides = condition.right_levels[self.named_levels(condition.column)].tolist()
        return route | {"right_labels": sides, "unseen_right": condition.unseen_right}

    def subtree(self, node: int, path: Path, answer: str | None) -> Data:
        found = self.fitted(node) | {"answer": answer}
        if self.tree.nodes["code"][node] < 0:
            return found | {"leaves": 1}
        condition, children = condition_at(self.tree, self.schema, node), []
        has_labels = condition.column in self.schema.levels
        for right, child in enumerate([node + 1, node + int(self.tree.nodes["link"][node])]):
            # Labels that an earlier question ruled out are not listed again.
            said = extended(path if has_labels else {}, condition, bool(right))
            words = self.words(said[condition.column]).removeprefix("is ")
            children.append(self.subtree(child, extended(path, condition, bool(right)), words))
        return found | {
            "leaves": sum(child["leaves"] for child in children),
            "column": self.schema.name(condition.column),
            "route": self.routing(condition),
            "children": children,
        }

    def rules(self) -> list[Data]:
        rules = [
            self.fitted(rule.node)
            | {
                "conditions": [
                    {"column": self.schema.name(column), "holds": self.words(constraint)}
                    for column, constraint in rule.path.items()
                ],
                "held_out": self.checked(rule.node),
            }
            for rule in extract_rules(self.experiment.tree)
        ]
        if self.problem.classes is None:
            return sorted(rules, key=lambda rule: -rule["prediction"])
        key = "rows" if self.problem.positive is None else "rate"
        return sorted(rules, key=lambda rule: -rule[key])

    def question(self, column: int) -> Data:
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

    def questions(self) -> list[Data]:
        branches = np.flatnonzero(self.tree.nodes["code"] >= 0).tolist()
        columns = [condition_at(self.tree, self.schema, node).column for node in branches]
        return [self.question(column) for column in dict.fromkeys(columns)]


def small_tree(experiment: Experiment) -> Data:
    account = TreeAccount(experiment)
    experiment.note_sample("tree", account.statistics.rows[0], len(experiment.training.y))
    used = set(experiment.tree.feature_names_in_)
    return {
        "root": account.subtree(0, {}, None),
        "rules": account.rules(),
        "questions": account.questions(),
        "held_out_rows": len(account.leaves),
        "held_out_overall": account.checked(0),
        "lookahead": experiment.tree.lookahead,
        "evens_costs": getattr(experiment.tree, "costs", None) is not None,
        "not_offered": [name for name in experiment.problem.X if name not in used],
    }
