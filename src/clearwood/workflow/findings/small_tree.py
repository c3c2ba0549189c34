"""How each node of the small tree does on the held-out samples."""

from clearwood.estimators.base import model_of
from clearwood.evaluation.intervals import effective_sample_size, wilson_interval
from clearwood.evaluation.metrics import mean_absolute_error
from clearwood.model.statistics import statistics_of, subtree_ends
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.privacy import MIN_SHOWN_SAMPLES
from clearwood.workflow.validation import features_of


def validate_nodes(experiment: Experiment) -> list[Data]:
    """For each node, give the held-out mean, or the rate of the positive or predicted class."""
    tree, model = experiment.tree, model_of(experiment.tree)
    held_out = experiment.problem.take(experiment.folds[0].test)
    leaves, statistics = tree.apply(features_of(tree, held_out.X)), statistics_of(model)
    predictions, ends = tree._labels(statistics.values).tolist(), subtree_ends(model.trees[0].nodes)
    experiment.record_subsample("tree", statistics.rows[0], len(experiment.training.y))

    def validate(node: int) -> Data:
        inside = (node <= leaves) & (leaves < ends[node])
        y, positive = held_out.y[inside], held_out.positive
        if len(y) < MIN_SHOWN_SAMPLES:
            return {"rows": len(y)}
        if held_out.classes is None:
            error = mean_absolute_error(y, predictions[node])
            return {"rows": len(y), "mean": y.mean(), "mean_absolute_error": error}
        hits = y == (predictions[node] if positive is None else positive)
        low, high = wilson_interval(
            hits.mean(), effective_sample_size(held_out.units[inside], hits)
        )
        return {"rows": len(y), "rate": hits.mean(), "low": low, "high": high}

    return [validate(node) for node in range(len(ends))]
