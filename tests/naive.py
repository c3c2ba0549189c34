"""CART written the slow and obvious way, in pure Python: the oracle of the tests.

A table is a list of columns, each a list of numbers or of strings, with None for missing.
"""

import itertools
import math
from typing import NamedTuple

TIE = 1e-9


class Question(NamedTuple):
    gain: float
    column: int
    left: frozenset
    gap: int
    missing_left: bool
    low: object
    """The last value on the left and the first on the right; None for a category."""
    high: object


def median(values, weights):
    pairs = sorted(zip(values, weights, strict=True))
    below = 0
    for place, (value, weight) in enumerate(pairs):
        below += weight
        if 2 * below == sum(weights):
            return (value + pairs[place + 1][0]) / 2
        if 2 * below > sum(weights):
            return value
    raise AssertionError


def output_risk(criterion, values, weights):
    """Weight times impurity."""
    total = sum(weights)
    pairs = list(zip(values, weights, strict=True))
    if criterion in ("gini", "entropy", "gain_ratio"):
        sums = dict.fromkeys(values, 0)
        for label, weight in pairs:
            sums[label] += weight
        if criterion == "gini":
            return total - sum(part * part for part in sums.values()) / total
        return -sum(part * math.log2(part / total) for part in sums.values())
    if len(set(values)) == 1:
        return 0.0
    if criterion == "absolute_error":
        middle = median(values, weights)
        return sum(weight * abs(value - middle) for value, weight in pairs)
    mean = sum(value * weight for value, weight in pairs) / total
    if criterion == "poisson":
        return sum(weight * value * math.log(value / mean) for value, weight in pairs if value)
    return sum(weight * (value - mean) ** 2 for value, weight in pairs)


class Cart:
    def __init__(self, table, outputs, weights, criterion, min_rows=1, min_weight=0.0):
        self.table, self.outputs, self.weights = table, outputs, weights
        self.criterion, self.min_rows, self.min_weight = criterion, min_rows, min_weight
        self.rows = frozenset(row for row, weight in enumerate(weights) if weight > 0)

    def weight(self, rows):
        return sum(self.weights[row] for row in rows)

    def risk(self, rows):
        weights = [self.weights[row] for row in rows]
        risks = [
            output_risk(self.criterion, [y[row] for row in rows], weights) for y in self.outputs
        ]
        return sum(risks) / len(risks)

    def is_pure(self, rows):
        return all(len({y[row] for row in rows}) == 1 for y in self.outputs)

    def allows(self, side):
        if len(side) < self.min_rows or self.weight(side) < self.min_weight:
            return False
        return self.criterion != "poisson" or all(any(y[row] for row in side) for y in self.outputs)

    def partitions(self, rows, column):
        cells = self.table[column]
        if any(isinstance(cell, str) for cell in cells):
            levels = sorted({cells[row] for row in rows}, key=str)
            for size in range(1, len(levels)):
                for chosen in itertools.combinations(levels[1:], size):
                    yield {row for row in rows if cells[row] in chosen}, 1, False, None, None
            return
        ranks = sorted({cells[row] for row in self.rows} - {None})
        values = sorted({cells[row] for row in rows} - {None})
        missing = {row for row in rows if cells[row] is None}
        for low, high in itertools.pairwise(values):
            left = {row for row in rows - missing if cells[row] <= low}
            gap = ranks.index(high) - ranks.index(low)
            yield left, gap, False, low, high
            if missing:
                yield left | missing, gap, True, low, high
        if missing and values:
            yield rows - missing, 1, False, values[-1], math.inf

    def questions(self, rows):
        whole = self.risk(rows)
        for column in range(len(self.table)):
            for left, *rest in self.partitions(rows, column):
                if self.allows(left) and self.allows(rows - left):
                    gain = whole - self.risk(left) - self.risk(rows - left)
                    yield Question(gain, column, frozenset(left), *rest)

    def first_among_equals(self, questions, tie):
        """Ties go to the widest gap, the first column, missing values right, the lowest cut."""
        top = max(question.gain for question in questions)
        tied = [question for question in questions if question.gain >= top - tie]

        def precedence(question):
            return -question.gap, question.column, question.missing_left, question.low or 0

        return [question for question in tied if precedence(question) == min(map(precedence, tied))]

    def best(self, rows):
        """List the right answers: several only where sets of one category's levels tie."""
        questions = [] if self.is_pure(rows) else list(self.questions(rows))
        if not questions:
            return []
        tie = TIE * self.risk(rows)
        if self.criterion != "gain_ratio":
            return self.first_among_equals(questions, tie)
        by_column = itertools.groupby(questions, lambda question: question.column)
        firsts = [self.first_among_equals(list(group), tie)[0] for _, group in by_column]
        average = sum(question.gain for question in firsts) / len(firsts)

        def ratio(question):
            sides = [self.weight(question.left), self.weight(rows - question.left)]
            return question.gain * sum(sides) / output_risk("entropy", [0, 1], sides)

        eligible = [question for question in firsts if question.gain >= average - tie]
        return [q for q in eligible if ratio(q) >= max(map(ratio, eligible)) - tie][:1]
