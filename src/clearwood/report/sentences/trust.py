"""Sentences on tree depth, forest size and split stability."""

import numpy as np

from clearwood.report.phrases import counted, percent, score_text
from clearwood.report.sentences import answer
from clearwood.workflow.findings import Data

# A depth this close to the best score is deep enough.
SAME_SCORE = 0.005
# A forest has converged if the second half of its trees removes no more of the error than this.
CONVERGED = 0.01
# More duplicates than this fraction of the samples bias the out-of-bag error downwards.
HARMLESS_DUPLICATES = 0.01
# The fractions of resamples in which a firm split recurs, and a shaky one does not.
FIRM, SHAKY = 0.75, 0.5


def depth(findings: Data) -> str | None:
    curve = findings["trust"]["depth_curve"]
    if not curve or None in curve["validation"]:
        return None
    if answer.best_model(findings) is None:
        return "Deeper trees fit their own rows ever better. Only the line for new rows counts."
    scores = np.array(curve["validation"])
    best = int(np.argmax(scores >= scores.max() - SAME_SCORE))
    peak = f"{curve['measure']} {score_text(curve['measure'], scores[best])}"
    if 0 < best == len(scores) - 1:
        return (
            f"A single tree keeps improving down to {curve['depth'][best]} questions deep ({peak})."
        )
    return (
        f"A single tree needs to be {counted(curve['depth'][best], 'question')} deep ({peak}). "
        "The deeper ones tried do little or no better on new rows."
    )


def forest_size(findings: Data) -> str | None:
    curve, design = findings["trust"]["oob_curve"], findings["design"]
    if not curve:
        return None
    halfway = np.interp(design["trees"] / 2, curve["trees"], curve["error"])
    gain = 1 - curve["error"][-1] / halfway if halfway else 0.0
    if gain <= CONVERGED:
        said = f"{design['trees']} trees are enough: the second half gained little or nothing."
    else:
        said = f"The second half of the trees cut the error by {percent(gain)}. "
        said += "Doubling them again might gain about half as much."
    related = design["group"] or design["time"] or findings["trust"]["unseen_entities"]
    if related or design["copies"] > HARMLESS_DUPLICATES * design["rows"]:
        said += " Read only the curve's shape: related rows flatter its level."
    return said


def stability(findings: Data) -> str | None:
    found = findings["trust"]["stability"]
    if not found:
        return None
    first = found["questions"][0]
    fraction = first["same_question"]
    rating = "firm" if fraction >= FIRM else "fairly firm" if fraction >= SHAKY else "shaky"
    said = (
        f"The tree's first question is {rating}: it came back in {percent(fraction)} of "
        f"{found['resamples']} trees grown on resampled rows"
    )
    if fraction < FIRM <= first["same_column"]:
        said += f", though {percent(first['same_column'])} asked something about that column"
    if min(one["same_question"] for one in found["questions"]) < SHAKY:
        said += ". A question that seldom comes back may be chance, or one of several as good"
    return f"{said}."
