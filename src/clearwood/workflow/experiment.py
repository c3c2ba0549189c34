"""Two baselines, a small tree and a forest, fitted and tested once for all the analyses."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from clearwood.evaluation.intervals import CONFIDENCE, BootstrapScores
from clearwood.evaluation.metrics import LOSS
from clearwood.workflow.baselines import choose_linear, constant_predictions
from clearwood.workflow.findings import Data
from clearwood.workflow.holdout import (
    bootstrap_scores,
    cross_predict,
    held_out_folds,
    metrics_for,
    tested_samples,
)
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import FOREST, TREE, choose_forest, choose_tree

Announce = Callable[[str], None]

GUESS, LINEAR = "guess", "linear"
# Three models have two chances each to beat the constant baseline, hence a stricter level.
CONFIDENCE_OF_FINDING = 0.995


class Experiment:
    """`tree` and `forest` are those of the first fold, fitted on `training` alone."""

    def __init__(self, problem: Problem, announce: Announce) -> None:
        self.problem, self.folds = problem, held_out_folds(problem)
        self.training = problem.take(self.folds[0].train)
        self.tested = tested_samples(problem, self.folds)
        if not np.ptp(self.tested.y_encoded):
            raise ValueError(
                f'"{problem.target}" is the same in all {len(self.tested.y):,} held-out rows, so '
                "no model can be judged on them. Drop --time or --group, or add rows."
            )
        self.metrics = metrics_for(problem)
        self.samples: dict[str, dict[str, int]] = {}
        self.predictions = {GUESS: constant_predictions(problem, self.folds)}
        self.models: dict[str, list[Any]] = {}
        for name, recipe, step in [
            (LINEAR, choose_linear, "Fitting a linear model"),
            (TREE, choose_tree, "Choosing a small tree"),
            (FOREST, choose_forest, "Growing the forest"),
        ]:
            announce(step)
            self.models[name], self.predictions[name] = cross_predict(recipe, problem, self.folds)
        self.tree, self.forest = self.models[TREE][0], self.models[FOREST][0]
        self.scores = bootstrap_scores(self.tested, self.predictions, [*self.metrics, LOSS])

    @property
    def primary(self) -> str:
        return self.metrics[0]

    def estimates(self, name: str, scores: BootstrapScores | None = None) -> Data:
        return {one: asdict((scores or self.scores).estimate(name, one)) for one in self.metrics}

    def beats_baseline(self, name: str, confidence: float) -> bool:
        scores = self.scores
        if scores.value(name, LOSS) >= scores.value(GUESS, LOSS):
            return False
        return scores.exceeds(GUESS, name, LOSS, confidence) or scores.exceeds(
            name, GUESS, self.primary, confidence
        )

    @cached_property
    def winners(self) -> list[str]:
        """The models that beat the constant baseline, best first; the forest on a tie."""
        names = [name for name in (FOREST, TREE, LINEAR) if self.beats_baseline(name, CONFIDENCE)]
        if not any(self.beats_baseline(name, CONFIDENCE_OF_FINDING) for name in names):
            return []
        return sorted(names, key=lambda name: -np.nan_to_num(self.scores.value(name, self.primary)))

    def record_subsample(self, analysis: str, used: int, available: int) -> None:
        if used < available:
            self.samples[analysis] = {"rows": int(used), "of": int(available)}

    def subsample(self, analysis: str, problem: Problem, most: int) -> Problem:
        """Subsample for one analysis, and record that for the report."""
        self.record_subsample(analysis, most, len(problem.y))
        return problem.subsample(most)
