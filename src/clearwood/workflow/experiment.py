"""The four contenders, fitted and tested once for every part of the report to draw on."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from clearwood.workflow.baselines import choose_linear, constant_guess
from clearwood.workflow.plain import Data
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import choose_forest, choose_tree, tested_rows, try_recipe
from clearwood.workflow.scores import CONFIDENCE, LOSS, Resampled, measures_for
from clearwood.workflow.splits import held_out_splits, sample_of

Announce = Callable[[str], None]

GUESS, LINEAR, TREE, FOREST = "guess", "linear", "tree", "forest"
# Three models have two chances each to beat guessing, so one must do so beyond this.
CONFIDENCE_OF_PER_FINDING = 0.995


class Experiment:
    """`tree` and `forest` are those of the first split, fitted on `training` alone."""

    def __init__(self, problem: Problem, announce: Announce) -> None:
        self.problem, self.splits = problem, held_out_splits(problem)
        self.training = problem.take(self.splits[0].train)
        self.tested = tested_rows(problem, self.splits)
        if not np.ptp(self.tested.truth):
            raise ValueError(
                f'"{problem.target}" is the same in all {len(self.tested.y):,} held-out rows, so '
                "no model can be judged on them. Drop --time or --group, or add rows."
            )
        self.measures = measures_for(problem)
        self.samples: dict[str, dict[str, int]] = {}
        self.predictions = {GUESS: constant_guess(problem, self.splits)}
        self.models: dict[str, list[Any]] = {}
        for name, recipe, step in [
            (LINEAR, choose_linear, "Fitting a linear model"),
            (TREE, choose_tree, "Choosing a small tree"),
            (FOREST, choose_forest, "Growing the forest"),
        ]:
            announce(step)
            trial = try_recipe(recipe, problem, self.splits)
            self.models[name], self.predictions[name] = trial.models, trial.predictions
        self.tree, self.forest = self.models[TREE][0], self.models[FOREST][0]
        self.scores = Resampled(self.tested, self.predictions, [*self.measures, LOSS])

    @property
    def lead(self) -> str:
        return self.measures[0]

    def estimates(self, name: str, scores: Resampled | None = None) -> Data:
        return {one: asdict((scores or self.scores).score(name, one)) for one in self.measures}

    def beats_guessing(self, name: str, confidence: float) -> bool:
        scores = self.scores
        if scores.draws[name, LOSS][0] >= scores.draws[GUESS, LOSS][0]:
            return False
        return scores.exceeds(GUESS, name, LOSS, confidence) or scores.exceeds(
            name, GUESS, self.lead, confidence
        )

    @cached_property
    def winners(self) -> list[str]:
        """The models that beat guessing, best first; the forest on a tie."""
        names = [name for name in (FOREST, TREE, LINEAR) if self.beats_guessing(name, CONFIDENCE)]
        if not any(self.beats_guessing(name, CONFIDENCE_OF_PER_FINDING) for name in names):
            return []
        return sorted(names, key=lambda name: -np.nan_to_num(self.scores.draws[name, self.lead][0]))

    def note_sample(self, analysis: str, used: int, available: int) -> None:
        if used < available:
            self.samples[analysis] = {"rows": int(used), "of": int(available)}

    def sample(self, analysis: str, problem: Problem, most: int) -> Problem:
        """Take a sample for one analysis, and remember to say so."""
        self.note_sample(analysis, most, len(problem.y))
        return sample_of(problem, most)
