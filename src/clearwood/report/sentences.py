"""All that a report says, made from its numbers. The page and the terminal share it."""

import numpy as np

from clearwood.report import answer
from clearwood.report.phrases import (
    amount,
    class_text,
    counted,
    listed,
    name,
    percent,
    positive_text,
    rule_sentence,
    score_text,
    target_spread,
)
from clearwood.report.plain import Data

# A curve goes one way if it goes back by less than this part of its whole height.
MOST_BACKTRACKING = 0.25
FIRM, SHAKY = 0.75, 0.5
# Stated chances may be this far from observed rates, beyond luck, and still be called fair.
FAIR_CHANCES = 0.05
# The worst of several bands may be this many standard errors off by luck.
LUCKY_ERRORS = 2.5
SAME_SCORE, SETTLED = 0.005, 0.01

SAMPLED = {
    "linear model": "The linear model was fitted",
    "leaf size": "The forest's leaf size was chosen",
    "tree": "The small tree was grown",
    "importance": "Columns were shuffled",
    "dependence": "The curves were averaged",
    "depth curve": "The depth curve was traced",
    "stability": "Stability was measured",
}
ONLY_NOISE = "No model beat guessing, so do not act on what follows: it may all be chance."


def samples(findings: Data, *analyses: str) -> list[str]:
    return [
        f"{SAMPLED[analysis]} on a random sample of {sample['rows']:,} of {sample['of']:,} rows."
        for analysis, sample in findings["samples"].items()
        if analysis in analyses
    ]


def testing(findings: Data) -> list[str]:
    design = findings["design"]
    tested, trained = counted(design["held_out_rows"], "row"), f"{design['training_rows']:,}"
    if design["time"]:
        said = [
            f"The models were tested on the latest {tested} by {name(design['time'])}, and "
            "chosen and fitted on earlier rows only."
        ]
    elif design["folds"] > 1:
        said = [
            f"Each quarter of the {tested} was tested in turn, by models chosen and fitted on "
            "the other three."
        ]
    else:
        said = [
            f"The models were chosen and fitted on {trained} rows, and tested on {tested} that "
            "none had seen."
        ]
    if design["group"]:
        said.append(
            f"No model was tested on a {name(design['group'])} that it had seen, and the ranges "
            f"count {counted(design['held_out_units'], 'group')}, not rows."
        )
    if design["copies"]:
        said.append(
            f"{counted(design['copies'], 'row repeats', 'rows repeat')} another in every "
            "predictor. No row was tested by a model that had seen its copy."
        )
    return said


def rules(findings: Data) -> list[str]:
    tree = findings["tree"]
    if tree["root"]["leaves"] == 1:
        return ["No question clearly helped in cross-validation, so there are no rules."]
    first = name(tree["root"]["column"])
    said = [
        f"The tree sorts every case into one of {tree['root']['leaves']} groups, asking first "
        f"about {first}."
    ]
    if findings["positive"]:
        top, overall = tree["rules"][0], tree["held_out_overall"]
        if "rate" in top["held_out"]:
            said.append(
                f"In its top group, {percent(top['held_out']['rate'])} of held-out cases are "
                f"{positive_text(findings)}, against {percent(overall['rate'])} of all held-out "
                "cases."
            )
    if tree["evens_costs"]:
        said.append(
            f"An ordinary tree would never say {positive_text(findings)}, so this one flags the "
            "groups in which that is more common than overall."
        )
    if findings["classes"] and not findings["positive"]:
        unreached = len(findings["classes"]) - len({rule["prediction"] for rule in tree["rules"]})
        if unreached:
            said.append(f"It never predicts {unreached} of the {len(findings['classes'])} classes.")
    return said


def tree_notes(findings: Data) -> list[str]:
    tree, design = findings["tree"], findings["design"]
    how = "looking ahead to the questions below" if tree["lookahead"] else "one at a time"
    said = [
        f"The tree was fitted on {counted(tree['root']['rows'], 'row')} and checked on "
        f"{tree['held_out_rows']:,} others. Its questions were chosen {how}, and its size by "
        "cross-validation."
    ]
    if design["folds"] > 1:
        said.append("Its score above also counts the trees grown for the other quarters.")
    if tree["not_offered"]:
        columns = listed([name(column) for column in tree["not_offered"]])
        said.append(
            f"Only the other models use {columns}, whose labels are too many or too personal."
        )
    return said + samples(findings, "tree")


def same_story(findings: Data) -> str:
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


def direction(findings: Data, plot: Data) -> str:
    """Say which way the line that moves most goes."""
    series = max(plot["series"], key=lambda one: np.ptp(one["values"]))
    heights, places = np.array(series["values"]), plot["values"]
    if series["class"] is None:
        subject, texts = (
            "The prediction",
            [amount(one, min(np.ptp(heights), target_spread(findings))) for one in heights],
        )
    else:
        subject = f"The chance of {name(class_text(findings, series['class']))}"
        texts = [percent(height) for height in heights]
    low, high, net = heights.argmin(), heights.argmax(), heights[-1] - heights[0]
    if texts[low] == texts[high]:
        return f"{subject} stays near {texts[low]}."
    backtracking = (np.abs(np.diff(heights)).sum() - abs(net)) / 2
    if plot["places"] and backtracking < MOST_BACKTRACKING * np.ptp(heights):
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


def class_mistakes(findings: Data) -> list[str]:
    lines = findings["mistakes"]["confusion"]
    counts, labels = (
        np.array([line["predicted_as"] for line in lines]),
        [one["class"] for one in lines],
    )
    wrong = counts - np.diag(counts.diagonal())
    if not wrong.any():
        return [f"The forest made no mistake in {counted(counts.sum(), 'held-out row')}."]
    if not findings["positive"]:
        true, called = np.unravel_index(wrong.argmax(), wrong.shape)
        true_name, called_name = (name(class_text(findings, labels[k])) for k in (true, called))
        return [
            f"The forest got {wrong.sum():,} of {counted(counts.sum(), 'held-out row')} wrong.",
            f"Its commonest mistake is to take {true_name} for {called_name} "
            f"({counted(wrong.max(), 'row')}).",
        ]
    slot = labels.index(findings["positive"])
    said = [
        f"The forest finds {counts[slot, slot]:,} of the {counted(counts[slot].sum(), 'case')} of "
        f"{positive_text(findings)}, and raises {counted(wrong[:, slot].sum(), 'false alarm')}."
    ]
    if (lines[slot]["recall"] or 0) < 0.5 and answer.gains_sentence(findings):
        said.append(
            "It calls a case so only when the chance is over half. To reach more of them, act "
            "further down its ranking."
        )
    return said


def chances(findings: Data) -> str | None:
    bands = findings["mistakes"].get("calibration")
    if not bands or len(bands) < 2:
        return None
    gaps = np.array([band["observed"] - band["predicted"] for band in bands])
    rows = np.array([band["rows"] for band in bands])
    stated = np.array([band["predicted"] for band in bands])
    # A gap that luck could explain counts for nothing.
    beyond_luck = np.abs(gaps) - LUCKY_ERRORS * np.sqrt(stated * (1 - stated) / rows)
    if beyond_luck.max() <= FAIR_CHANCES:
        if np.average(np.abs(gaps), weights=rows) <= FAIR_CHANCES:
            return "Its stated chances are close to the observed rates, allowing for luck."
        return "Its stated chances stray from the observed rates, but that may be luck."
    worst = bands[int(beyond_luck.argmax())]
    return (
        f"Do not take its chances at face value: where it says about "
        f"{percent(worst['predicted'])}, the observed rate is {percent(worst['observed'])}."
    )


def number_mistakes(findings: Data) -> list[str]:
    found, spread = findings["mistakes"]["residuals"], target_spread(findings)
    said = [
        f"Half of the forest's predictions are within about {amount(found['half_within'])} of the "
        f"truth, and nine in ten within {amount(found['nine_tenths_within'])}."
    ]
    if len(found["bands"]) > 2:
        worst = max(found["bands"], key=lambda band: band["mean_absolute_error"])
        said.append(
            f"It errs most where it predicts about {amount(worst['predicted'], spread)}: by "
            f"{amount(worst['mean_absolute_error'])} on average."
        )
    return said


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
    if gain <= SETTLED:
        said = f"{design['trees']} trees are enough: the second half gained little or nothing."
    else:
        said = f"The second half of the trees cut the error by {percent(gain)}. "
        said += "Doubling them again might gain about half as much."
    related = design["group"] or design["time"] or findings["trust"]["unseen_entities"]
    if related or design["copies"] > SETTLED * design["rows"]:
        said += " Read only the curve's shape: related rows flatter its level."
    return said


def steadiness(findings: Data) -> str | None:
    found = findings["trust"]["stability"]
    if not found:
        return None
    first = found["questions"][0]
    share = first["same_question"]
    verdict = "firm" if share >= FIRM else "fairly firm" if share >= SHAKY else "shaky"
    said = (
        f"The tree's first question is {verdict}: it came back in {percent(share)} of "
        f"{found['resamples']} trees grown on resampled rows"
    )
    if share < FIRM <= first["same_column"]:
        said += f", though {percent(first['same_column'])} asked something about that column"
    if min(one["same_question"] for one in found["questions"]) < SHAKY:
        said += ". A question that seldom comes back may be chance, or one of several as good"
    return f"{said}."


def reading(findings: Data) -> list[str]:
    design, columns = findings["design"], findings["reading"]["columns"]
    reasons: dict[str, list[str]] = {}
    for column in columns:
        if column["left_out"]:
            reasons.setdefault(column["left_out"], []).append(name(column["column"]))
    used = len(columns) - 1 - sum(map(len, reasons.values()))
    said = [f"The models use {counted(design['rows'], 'row')} and {counted(used, 'predictor')}."]
    for key, lacking in [("rows_without_target", "target"), ("rows_without_time", "time")]:
        if design[key]:
            said.append(f"Left out {counted(design[key], 'row')} with no {lacking}.")
    return said + [f"Left out {listed(names)}: {reason}." for reason, names in reasons.items()]


def sentences(findings: Data) -> Data:
    found, design = answer.best_model(findings) is not None, findings["design"]
    checks, ranked = findings["trust"], findings["importance"]
    by_impurity = max(ranked, key=lambda one: one["impurity"])["column"]
    matters = [answer.what_matters(findings), same_story(findings)] if found else []
    if found and by_impurity != ranked[0]["column"]:
        matters.append(
            f"Impurity puts {name(by_impurity)} first, but that measure is taken on the fitted "
            "rows and favours columns with many values."
        )
    return {
        "title": answer.title(findings),
        "task": answer.task(findings),
        "headline": answer.headline(findings),
        "summary": answer.summary(findings),
        "cautions": answer.cautions(findings),
        "only_noise": None if found else ONLY_NOISE,
        "testing": testing(findings),
        "score_notes": samples(findings, "linear model", "leaf size"),
        "gains": answer.gains_sentence(findings),
        "tree": rules(findings),
        "rules": [rule_sentence(findings, rule) for rule in findings["tree"]["rules"]],
        "tree_notes": tree_notes(findings),
        "importance": matters,
        "cause": "Importance is not cause: it shows what the forest relies on, not what would "
        "happen if a column were changed. Columns that say the same thing share the credit.",
        "importance_notes": samples(findings, "importance", "dependence"),
        "directions": [direction(findings, plot) for plot in findings["dependence"]],
        "mistakes": (class_mistakes if findings["classes"] else number_mistakes)(findings),
        "chances": chances(findings),
        "without_top_column": answer.without_top_column(findings) if found else None,
        "unseen_entities": [answer.on_unseen(findings, one) for one in checks["unseen_entities"]],
        "depth": depth(findings),
        "forest_size": forest_size(findings),
        "stability": steadiness(findings),
        "range": "The findings hold for cases like those in the table. Beyond the values that it "
        "has seen, a tree repeats its nearest answer and follows no trend.",
        "trust_notes": [
            f"The forest's smallest leaf size, {design['leaf_size']}, was chosen within the "
            "training rows.",
            *samples(findings, "depth curve", "stability"),
        ],
        "reading": reading(findings),
    }
