"""The sentences that open a report: the answer, and what could make it wrong."""

from itertools import takewhile

from clearwood.model.conditions import number_text
from clearwood.report.phrases import (
    capital,
    class_text,
    counted,
    interval_text,
    listed,
    model_name,
    name,
    percent,
    positive_text,
    primary_metric,
    score_text,
)
from clearwood.workflow.findings import Data

# With fewer held-out rows or groups than these, the intervals are themselves rough.
FEW_ROWS, FEW_GROUPS, FEW_POSITIVES = 60, 20, 20
# A score this high suggests a leak, though an honest model may get this many classes all right.
TOO_GOOD, ROWS_PERFECT_BY_LUCK = 0.995, 200
# The forest depends on a feature if removing it loses the first fraction of its gain over the
# constant baseline. Other features substitute for it if less than the second is lost.
DEPENDENT_FRACTION, SUBSTITUTED_FRACTION = 0.25, 0.02


def value(findings: Data, model: str, metric: str | None = None) -> float | None:
    scores = findings["scores"]
    return scores["models"][model][metric or scores["measures"][0]]["value"]


def score(findings: Data, model: str, metric: str | None = None) -> str:
    metric = metric or primary_metric(findings)
    return score_text(metric, value(findings, model, metric))


def best_model(findings: Data) -> str | None:
    """Name the model to speak of: the forest, unless another is clearly better."""
    scores = findings["scores"]
    winners = scores["beat_guessing"]
    better = [model for model in winners if "forest" in scores["clearly_better"][model]]
    if better:
        return better[0]
    return "forest" if "forest" in winners else next(iter(winners), None)


def title(findings: Data) -> str:
    target = findings["target"].strip()
    if findings["threshold"] is not None:
        return f"Predicting whether {target} is {findings['positive']}"
    return f"Predicting {target}"


def task(findings: Data) -> str:
    if not findings["classes"]:
        return "Regression: the target is a number."
    if findings["positive"] is None:
        return f"Classification into {len(findings['classes'])} classes."
    rows = {one["class"]: one["rows"] for one in findings["classes"]}
    fraction = percent(rows[findings["positive"]] / findings["design"]["rows"])
    said = f"Classification, looking for {positive_text(findings)} ({fraction} of rows)."
    if findings["threshold"] is None:
        return said
    return f"{said} A value of exactly {number_text(findings['threshold'])} counts as not above."


def gains_sentence(findings: Data) -> str | None:
    """Quote the first line of the gains table that reaches half of the positives."""
    gains = findings["gains"]
    if not gains or "forest" not in findings["scores"]["beat_guessing"]:
        return None
    enough = [line for line in gains["lines"] if 2 * line["reached"] >= gains["positives"]]
    line = (enough or gains["lines"][-1:])[0]
    return (
        f"Acting on the forest's top {percent(line['rows'] / gains['rows'])} of cases reaches "
        f"{percent(line['reached'] / gains['positives'])} of those that are "
        f"{positive_text(findings)}."
    )


def headline(findings: Data) -> str:
    best, primary = best_model(findings), primary_metric(findings)
    if best is None:
        return "Nothing was found: no model predicts clearly better than guessing."
    model, ours, guess = model_name(findings, best), score(findings, best), score(findings, "guess")
    if primary == "R²" and (value(findings, best) or 0) <= 0:
        return (
            f"The {model} beats the mean of the rows it was fitted on, but accounts for none of "
            f"the variation among the held-out ones (R² {ours})."
        )
    if (value(findings, best) or 0) <= (value(findings, "guess") or 0):
        return (
            f"The {model} states chances better than guessing does, but gains nothing in {primary} "
            f"({ours} against {guess})."
        )
    if primary == "accuracy":
        return f"The {model} is right in {ours} of unseen cases, against {guess} by guessing."
    if primary == "balanced accuracy":
        return (
            f"Counting all classes alike, the {model} is right in {ours} of unseen cases, "
            f"against {guess} by guessing."
        )
    if primary == "R²":
        error, guess_error = (
            score(findings, one, "mean absolute error") for one in (best, "guess")
        )
        return (
            f"The {model} accounts for {percent(value(findings, best))} of the variation. "
            f"It is off by {error} on average, against {guess_error} by guessing."
        )
    gains = gains_sentence(findings) if best == "forest" else None
    return (
        gains or f"The {model} ranks cases with an {primary} of {ours}, against {guess} by chance."
    )


def comparison(findings: Data) -> list[str]:
    """Say how the simpler models compare with the forest."""
    scores, said = findings["scores"], []
    primary, forest = scores["measures"][0], score(findings, "forest")
    for model in ("tree", "linear"):
        subject = f"The {model_name(findings, model)}"
        figures = f"({primary} {score(findings, model)} against {forest})"
        if model not in scores["beat_guessing"]:
            said.append(f"{subject} does not clearly beat guessing.")
        elif "forest" in scores["clearly_better"][model]:
            said.append(f"{subject} wins: it beats the forest {figures}.")
        elif model in scores["clearly_better"]["forest"]:
            said.append(f"{subject} beats guessing, but trails the forest {figures}.")
        elif score(findings, model) == forest:
            said.append(f"{subject} does as well as the forest ({primary} {forest}).")
        elif (value(findings, model) or 0) > (value(findings, "forest") or 0):
            said.append(f"{subject} is ahead of the forest, though not clearly {figures}.")
        else:
            said.append(f"{subject} is not clearly behind the forest {figures}.")
    if "forest" not in scores["beat_guessing"]:
        said.append("The forest does not clearly beat guessing.")
    return said


def leading_columns(findings: Data) -> list[str]:
    """Name up to three features whose importance is significant, and not far below the first."""
    ranked = findings["importance"]
    least = ranked[0]["permutation"] / 10
    clear = takewhile(lambda one: (one["low"] or 0) > 0 and one["permutation"] > least, ranked[:3])
    return [one["column"] for one in clear]


def what_matters(findings: Data) -> str:
    leading = [name(column) for column in leading_columns(findings)]
    if not leading:
        return "No single column clearly matters most."
    rest = f", then {listed(leading[1:])}" if leading[1:] else ""
    return f"The forest relies most on {leading[0]}{rest}."


def change(findings: Data, scores: Data) -> str:
    """Word the move from the forest's score to another."""
    primary = primary_metric(findings)
    before, after = score(findings, "forest"), score_text(primary, scores[primary]["value"])
    if before == after:
        return f"{primary} stays at {before}"
    falls = (scores[primary]["value"] or 0) < (value(findings, "forest") or 0)
    return f"{primary} {'falls' if falls else 'goes'} from {before} to {after}"


def fraction_lost(findings: Data, scores: Data) -> float:
    primary = primary_metric(findings)
    forest, guess = (value(findings, model) or 0 for model in ("forest", "guess"))
    return (forest - (scores[primary]["value"] or 0)) / (forest - guess) if forest > guess else 0.0


def without_top_column(findings: Data) -> str:
    check = findings["trust"]["without_top_column"]
    column = name(check["column"])
    matters = leading_columns(findings) and "forest" in findings["scores"]["beat_guessing"]
    is_replaced = matters and fraction_lost(findings, check["scores"]) < SUBSTITUTED_FRACTION
    why = ", as other columns stand in for it" if is_replaced else ""
    return (
        f"Without {column}, the forest's {change(findings, check['scores'])}{why}. "
        f"Is {column} known when the decision is made? "
        "If not, go by the score without it."
    )


def on_unseen(findings: Data, check: Data) -> str:
    column, primary = name(check["column"]), primary_metric(findings)
    span = interval_text(primary, check["scores"][primary])
    return (
        f"The same {column} appears in many rows. For a {column} that the forest has never seen, "
        f"its {change(findings, check['scores'])}{f' (likely {span})' if span else ''}. "
        f"To judge the whole report that way, run it with {column} as --group."
    )


def small_test_set(findings: Data) -> list[str]:
    design, gains = findings["design"], findings["gains"]
    if design["held_out_rows"] < FEW_ROWS:
        few = counted(design["held_out_rows"], "row")
    elif design["held_out_units"] < (FEW_GROUPS if design["group"] else FEW_ROWS):
        few = counted(design["held_out_units"], "group" if design["group"] else "distinct row")
    elif gains and gains["positives"] < FEW_POSITIVES:
        few = f"{counted(gains['positives'], 'case')} of {positive_text(findings)}"
    else:
        return []
    said = f"Only {few} could be tested. Every figure is rough, and a real pattern may not show."
    best, primary = best_model(findings), primary_metric(findings)
    span = best and interval_text(primary, findings["scores"]["models"][best][primary])
    return [f"{said} The {primary} could be anywhere from {span}." if span else said]


def untested_classes(findings: Data) -> list[str]:
    lines = findings["mistakes"].get("confusion", [])
    untested = [line["class"] for line in lines if not any(line["predicted_as"])]
    names = [name(class_text(findings, label)) for label in untested]
    return [f"The scores leave out {listed(names)}, with no row held out."] if names else []


def cautions(findings: Data) -> list[str]:
    """List what a reader must know before repeating the headline."""
    said, trust = small_test_set(findings) + untested_classes(findings), findings["trust"]
    if best_model(findings) is None:
        return said
    primary = primary_metric(findings)
    top = max(value(findings, model) or 0 for model in findings["scores"]["beat_guessing"])
    could_be_luck = primary != "R²" and findings["design"]["held_out_rows"] < ROWS_PERFECT_BY_LUCK
    if top >= TOO_GOOD and not could_be_luck:
        said.append(
            "The score is close to perfect. Check that no column is worked out from the target, "
            "or the target from the columns."
        )
    low = findings["scores"]["models"]["forest"][primary]["low"]
    for check in trust["unseen_entities"]:
        if low is not None and (check["scores"][primary]["value"] or 0) < low:
            said.append(on_unseen(findings, check))
    check = trust["without_top_column"]
    if check["clearly_lower"] and fraction_lost(findings, check["scores"]) >= DEPENDENT_FRACTION:
        said.append(without_top_column(findings))
    return said


def summary(findings: Data) -> list[str]:
    if best_model(findings) is None:
        primary = primary_metric(findings)
        return [
            f"{capital(primary)} is {score(findings, 'forest')} for the forest and "
            f"{score(findings, 'guess')} for guessing, which is no dependable gain.",
            "Either these columns say little about the target, or there are too few rows to tell.",
        ]
    return [what_matters(findings), *comparison(findings)]
