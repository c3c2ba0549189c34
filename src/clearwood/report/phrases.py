"""Numbers and names as a reader would write them."""

import math
from collections.abc import Sequence

from clearwood.workflow.findings import Data

NO_VALUE = "n/a"
PERCENT_METRICS = {"accuracy", "balanced accuracy", "recall"}
# Labels that say nothing without the name of their column.
BARE_LABELS = {"yes", "no", "y", "n", "true", "false", "t", "f"}
MODELS = {
    "guess": "the score to beat",
    "linear": "a weighted sum of the columns",
    "tree": "the few rules shown below",
    "forest": "many large trees, averaged",
}
MEANINGS = {
    "accuracy": "The share of cases that the model gets right.",
    "balanced accuracy": "The share it gets right in each class, averaged so that all count alike.",
    "AUC": "How often a case that is {positive} is ranked ahead of one that is not. "
    "Chance gives 0.5.",
    "average precision": "How free of false alarms the top of the ranking is. Chance gives the "
    "share of cases that are {positive}; 1 is perfect.",
    "recall": "The share of cases that are {positive} which the model calls so.",
    "R²": "The share of the variation that the model accounts for. 1 is perfect.",
    "mean absolute error": "How far off a prediction is, on average. Lower is better.",
}


def percent(fraction: float | None) -> str:
    """Write a fraction with a decimal only near the ends, and never round it onto one."""
    if fraction is None:
        return NO_VALUE
    if 0 < fraction < 0.0005 or 0.9995 <= fraction < 1:
        return "<0.1%" if fraction < 0.5 else ">99.9%"
    decimals = int(0 < abs(fraction) < 0.03 or 0.99 < fraction < 1)
    return f"{fraction:z.{decimals}%}".replace(".0%", "%")


def amount(number: float | None, spread: float = 0.0) -> str:
    """Write three digits, or as many more as show differences the size of `spread`."""
    if number is None:
        return NO_VALUE
    scale = min(abs(number), 10 * spread) if spread else abs(number)
    if not scale:
        return "0"
    if not 1e-6 <= abs(number) < 1e15:
        return f"{number:.{3 + round(math.log10(abs(number) / scale))}g}"
    decimals = 2 - math.floor(math.log10(scale))
    # Short whole numbers, such as years, read better in full than padded with zeros.
    number = round(number, decimals) if abs(number) >= 1e4 else number
    text = f"{number:z,.{min(max(decimals, 0), 12)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def score_text(metric: str, value: float | None) -> str:
    if value is None or metric == "mean absolute error":
        return amount(value)
    if metric in PERCENT_METRICS:
        return percent(value)
    if 0.995 <= value < 1:
        return f"{value:.3f}" if value < 0.9995 else ">0.999"
    return f"{value:z.3f}" if 0 < value < 0.02 and metric != "R²" else f"{value:z,.2f}"


def interval_text(metric: str, estimate: Data) -> str:
    if estimate["low"] is None:
        return ""
    low, high = (score_text(metric, estimate[end]) for end in ("low", "high"))
    return "" if low == high else f"{low} to {high}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    shown = list(items) if len(items) <= most + 1 else [*items[:most], f"{len(items) - most} more"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def name(column: str) -> str:
    """Quote a column's name, which may itself be a phrase."""
    return f"“{column.strip()}”"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def class_text(findings: Data, label: str) -> str:
    """Write a class, with the target's name where the label is blank or only a code."""
    if findings["threshold"] is not None:
        return f"{findings['target'].strip()} {label}"
    if not label.strip():
        return f"blank {findings['target'].strip()}"
    is_code = label.lower() in BARE_LABELS or label.replace(".", "").lstrip("-").isdigit()
    return f"{findings['target'].strip()} = {label}" if is_code else label


def positive_text(findings: Data) -> str:
    return name(class_text(findings, findings["positive"] or ""))


def model_name(findings: Data, model: str) -> str:
    if model == "linear":
        return "logistic model" if findings["classes"] else "linear model"
    return {"tree": "small tree", "forest": "forest", "guess": "guessing"}[model]


def model_title(findings: Data, model: str) -> str:
    if model != "guess":
        return capital(model_name(findings, model))
    if not findings["classes"]:
        return "Always guess the mean"
    return f"Always guess {name(class_text(findings, findings['scores']['guess']))}"


def primary_metric(findings: Data) -> str:
    return findings["scores"]["measures"][0]


def target_spread(findings: Data) -> float:
    """Give the size of a typical difference in a numeric target."""
    return float(findings["scores"]["models"]["guess"]["mean absolute error"]["value"] or 0)
