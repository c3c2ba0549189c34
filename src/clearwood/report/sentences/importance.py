"""Sentences on feature importance and partial dependence."""

import numpy as np

from clearwood.report.phrases import amount, class_text, listed, name, percent, target_spread
from clearwood.report.sentences import answer
from clearwood.workflow.findings import Data

# A curve counts as monotonic if it reverses by less than this fraction of its range.
MAX_BACKTRACKING = 0.25


def agreement_sentence(findings: Data) -> str:
    tree, ranked, agreement = findings["tree"], findings["importance"], findings["agreement"]
    asked = [one["column"] for one in tree["questions"]]
    if not asked:
        return "The small tree asks nothing, so there is no story to compare."
    leading = [one["column"] for one in ranked if one["column"] not in tree["not_offered"]]
    unasked = [name(column) for column in answer.leading_columns(findings) if column not in asked]
    if not answer.leading_columns(findings):
        said = "So tree and forest may use different columns to the same end."
    elif leading[0] in asked and asked[0] in leading[:5]:
        said = "Tree and forest tell much the same story"
        said += f", though the tree never asks about {listed(unasked)}." if unasked else "."
    elif leading[0] in asked:
        said = f"Tree and forest differ: {name(asked[0])} is not among the forest's top five."
    else:
        said = f"Tree and forest differ: the tree never asks about {name(leading[0])}."
    if findings["classes"]:
        return f"{said} They give the same answer in {percent(agreement)} of held-out cases."
    return said if agreement is None else f"{said} Their predictions correlate at {agreement:.2f}."


def overview(findings: Data) -> list[str]:
    ranked, said = (
        findings["importance"],
        [answer.what_matters(findings), agreement_sentence(findings)],
    )
    by_impurity = max(ranked, key=lambda one: one["impurity"])["column"]
    if by_impurity != ranked[0]["column"]:
        said.append(
            f"Impurity puts {name(by_impurity)} first, but that measure is taken on the fitted "
            "rows and favours columns with many values."
        )
    return said


def direction(findings: Data, plot: Data) -> str:
    """Say which way the line that moves most goes."""
    series = max(plot["series"], key=lambda one: np.ptp(one["values"]))
    heights, places = np.array(series["values"]), plot["values"]
    if series["class"] is None:
        subject, spread = "The prediction", min(np.ptp(heights), target_spread(findings))
        texts = [amount(height, spread) for height in heights]
    else:
        subject = f"The chance of {name(class_text(findings, series['class']))}"
        texts = [percent(height) for height in heights]
    low, high, net = heights.argmin(), heights.argmax(), heights[-1] - heights[0]
    if texts[low] == texts[high]:
        return f"{subject} stays near {texts[low]}."
    backtracking = (np.abs(np.diff(heights)).sum() - abs(net)) / 2
    if plot["places"] and backtracking < MAX_BACKTRACKING * np.ptp(heights):
        steps = np.diff(heights) / net
        at = steps.argmax()
        is_sudden = len(steps) > 2 and steps[at] > 0.5
        where = f", mostly between {places[at]} and {places[at + 1]}" if is_sudden else ""
        return (
            f"{subject} {'rises' if net > 0 else 'falls'} from {texts[0]} to {texts[-1]} as this "
            f"goes from {places[0]} to {places[-1]}{where}."
        )
    highest, lowest = (
        f"near {places[end]}" if plot["places"] else f"for {name(places[end])}"
        for end in (high, low)
    )
    said = f"{subject} is highest {highest} ({texts[high]}) and lowest {lowest} ({texts[low]})"
    return f"{said}, among the commonest values." if plot["is_partial"] else f"{said}."
