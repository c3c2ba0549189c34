"""What findings may hold of a column without pointing at an individual."""

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import MIN_LEAF_SAMPLES

# A label, a leaf or a point on a chart that stands for fewer samples than this is not shown.
MIN_SHOWN_SAMPLES = MIN_LEAF_SAMPLES
# The fraction of the samples in each tail that lies outside the usual range.
TAIL_FRACTION = 0.05


def nameable_labels(problem: Problem, name: str) -> set[object]:
    """Find the labels of a column that are too common to point at an individual."""
    if name in problem.private:
        return set()
    counts = problem.X[name].value_counts()
    return set(counts.index[counts >= MIN_SHOWN_SAMPLES])


def rounded(value: float, spread: float, digits: int = 2) -> float:
    """Round to the first few digits of `spread`, which also blurs any one sample's value."""
    if not 0 < spread < np.inf:
        return float(value)
    return round(float(value), digits - 1 - int(np.floor(np.log10(spread)))) + 0.0


def usual_values(values: Array, count: int) -> Array:
    """Give rounded quantiles that span the usual range, and stay clear of the extreme samples."""
    present = np.sort(values[~np.isnan(values)])
    if len(present) < 2 * MIN_SHOWN_SAMPLES:
        return np.empty(0)
    distinct, counts = np.unique(present, return_counts=True)
    if len(distinct) <= count and (counts >= MIN_SHOWN_SAMPLES).all():
        return distinct if count > 2 else distinct[[0, -1]]
    edge = max(int(TAIL_FRACTION * len(present)), MIN_SHOWN_SAMPLES - 1)
    inner = present[edge : len(present) - edge]
    if inner[0] == inner[-1]:
        inner = present[MIN_SHOWN_SAMPLES - 1 : len(present) - MIN_SHOWN_SAMPLES + 1]
    grid = np.quantile(inner, np.linspace(0, 1, count), method="nearest")
    return np.unique([rounded(value, min(abs(value), inner[-1] - inner[0])) for value in grid])
