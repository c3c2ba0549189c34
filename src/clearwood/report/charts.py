"""Where things go in a chart, in percent of its width and height, for the page to draw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from clearwood.report.phrases import (
    PERCENT_METRICS,
    amount,
    class_text,
    percent,
    primary_metric,
    target_spread,
)
from clearwood.workflow.findings import Data

Tick = tuple[float, str]
TICKS = 4
MAX_LISTED_COLUMNS = 300
MAGNITUDES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


class ChartAxis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[Tick] = ()

    def at(self, value: float) -> float:
        fraction = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(100 * min(max(fraction, 0), 1), 2)


def tick_text(value: float, step: float) -> str:
    for size, letter in MAGNITUDES:
        if value and step >= size / 2 * (10 if letter == "k" else 1):
            return amount(value / size, step / size) + letter
    return amount(value, step)


def round_axis(
    values: Sequence[float], as_percent: bool = False, outwards: bool = True
) -> ChartAxis:
    """Span the values with ticks at round numbers, which may be the axis's ends."""
    low, high = min(values), max(values)
    if high - low <= 1e-12 * abs(high):
        low, high = (0.0, 1.0) if 0 <= high <= 1 else (low - abs(low) / 10, high + abs(high) / 10)
    power = 10.0 ** math.floor(math.log10((high - low) / TICKS))
    step = next(k * power for k in (1, 2, 2.5, 5, 10) if (high - low) / (k * power) <= TICKS + 1)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    if outwards:
        low, high = first * step, last * step
    places = [k * step for k in range(first, last + 1) if low <= k * step <= high]
    texts = [f"{100 * one:z.4g}%" if as_percent else tick_text(one, step) for one in places]
    return ChartAxis(low, high, list(zip(places, texts, strict=True)))


@dataclass
class Chart:
    x: ChartAxis
    y: ChartAxis
    x_title: str = ""
    y_title: str = ""
    lines: list[Data] = field(default_factory=list)

    def add(self, style: str, xs: Sequence[float], ys: Sequence[float], label: str = "") -> "Chart":
        """Add a line; the style ``dots`` marks its points, and ``band`` fills it."""
        points = zip(map(self.x.at, xs), map(self.y.at, ys), strict=True)
        path = " ".join(f"{x:g},{round(100 - y, 2):g}" for x, y in points)
        self.lines.append({"style": style, "path": path, "label": label})
        return self


def colour_of(findings: Data, label: str | None) -> str:
    """Name a class's colour. The positive class, or a number, has the first."""
    if label is None or findings["positive"] is not None:
        return "c0" if label in (None, findings["positive"]) else "other"
    return f"c{[one['class'] for one in findings['classes']].index(label) % 10}"


def series_colours(findings: Data, plot: Data) -> list[str]:
    """Keep each class's colour, unless two in one plot would be the same."""
    colours = [colour_of(findings, series["class"]) for series in plot["series"]]
    return colours if len(set(colours)) == len(colours) else [f"c{k}" for k in range(len(colours))]


def score_axis(findings: Data) -> ChartAxis:
    primary = primary_metric(findings)
    lows = [model[primary]["low"] or 0 for model in findings["scores"]["models"].values()]
    return ChartAxis(max(min(0, *lows), -1), 1)


def gains_chart(findings: Data) -> Chart:
    gains, whole = findings["gains"], round_axis([0, 1], as_percent=True)
    xs = [0, *(line["rows"] / gains["rows"] for line in gains["lines"]), 1]
    ys = [0, *(line["reached"] / gains["positives"] for line in gains["lines"]), 1]
    chart = Chart(whole, whole, "Share of cases acted on", "Share reached")
    return chart.add("dots c0", xs, ys, "Forest").add("guide", [0, 1], [0, 1], "At random")


def dependence_axis(findings: Data) -> ChartAxis:
    """All the plots share one scale, so that a weak feature looks weak."""
    heights = [
        y for plot in findings["dependence"] for one in plot["series"] for y in one["values"]
    ]
    classifies = bool(findings["classes"])
    return round_axis([0, *heights] if classifies else heights, as_percent=classifies)


def dependence_chart(findings: Data, plot: Data) -> Chart:
    places = plot["places"]
    if plot["kind"] == "number" and len(places) <= TICKS + 1 and np.ptp(np.diff(places)) == 0:
        x = ChartAxis(places[0], places[-1], list(zip(places, plot["values"], strict=True)))
    elif plot["kind"] == "number":
        x = round_axis(places, outwards=False)
        if x.low >= 1000 and x.high <= 2500:  # Years have no separator.
            x = x._replace(ticks=[(place, text.replace(",", "")) for place, text in x.ticks])
    else:
        x = ChartAxis(places[0], places[-1], [(places[k], plot["values"][k]) for k in (0, -1)])
    chart = Chart(x, dependence_axis(findings))
    for series, colour in zip(plot["series"], series_colours(findings, plot), strict=True):
        label = class_text(findings, series["class"]) if len(plot["series"]) > 1 else ""
        chart.add(colour, places, series["values"], label)
    return chart


def height_text(findings: Data) -> Callable[[float], str]:
    return percent if findings["classes"] else lambda y: amount(y, target_spread(findings))


def calibration_chart(findings: Data) -> Chart:
    bands, whole = findings["mistakes"]["calibration"], round_axis([0, 1], as_percent=True)
    stated, observed = ([band[key] for band in bands] for key in ("predicted", "observed"))
    if findings["positive"] is not None:
        chart = Chart(whole, whole, "Chance that the forest gave", "How often it happened")
    else:
        chart = Chart(whole, whole, "How sure the forest was", "How often it was right")
    return chart.add("dots c0", stated, observed, "Forest").add("guide", [0, 1], [0, 1], "Ideal")


def residual_charts(findings: Data) -> list[Chart]:
    bands = findings["mistakes"]["residuals"]["bands"]
    xs, observed = (np.array([one[key] for one in bands]) for key in ("predicted", "observed"))
    lows, highs = zip(*(band["middle_half_of_errors"] for band in bands), strict=True)
    both, errors = round_axis([*xs, *observed]), (observed - xs).tolist()
    ends, places = [both.low, both.high], xs.tolist()
    fit = Chart(both, both, "Predicted", "Observed, on average")
    fit.add("dots c0", places, observed.tolist(), "Bands of cases")
    fit.add("guide", ends, ends, "Ideal")
    spread = Chart(
        both, round_axis([0, *lows, *highs, *errors]), "Predicted", "Observed minus predicted"
    )
    spread.add("band c0", places + places[::-1], [*lows, *highs[::-1]], "Middle half of cases")
    return [fit, spread.add("dots c0", places, errors, "Average").add("guide", ends, [0, 0])]


def depth_chart(findings: Data) -> Chart:
    curve = findings["trust"]["depth_curve"]
    depths, metric = curve["depth"], curve["measure"]
    floor = -1.0 if max(curve["validation"]) > -1 else -math.inf
    heights = [max(score, floor) for score in curve["train"] + curve["validation"]]
    x = ChartAxis(depths[0], depths[-1], [(depth, str(depth)) for depth in depths])
    chart = Chart(x, round_axis(heights, metric in PERCENT_METRICS), "Depth of the tree", metric)
    chart.add("dots c0", depths, curve["validation"], "New rows")
    return chart.add("other", depths, curve["train"], "Rows it was fitted on")


def oob_chart(findings: Data) -> Chart:
    curve = findings["trust"]["oob_curve"]
    x, y = round_axis([0, curve["trees"][-1]]), round_axis([0, *curve["error"]])
    error = "Brier score" if findings["classes"] else "Root mean squared error"
    chart = Chart(x, y, "Trees in the forest", f"{error}, out of bag")
    return chart.add("c0", curve["trees"], curve["error"])


def comparison(findings: Data) -> list[tuple[str, Data]]:
    """List the forest's primary score under each changed condition."""
    checks, primary = findings["trust"], primary_metric(findings)
    without = checks["without_top_column"]
    return [
        ("As reported", findings["scores"]["models"]["forest"][primary]),
        (f"Without {without['column']}", without["scores"][primary]),
        *(
            (f"On unseen {one['column']}", one["scores"][primary])
            for one in checks["unseen_entities"]
        ),
    ]


def most_mistaken(lines: list[Data]) -> list[Data]:
    return sorted(lines, key=lambda line: -sum(line["predicted_as"]) * (1 - (line["recall"] or 0)))


def listed_columns(findings: Data) -> list[Data]:
    """List the target, then the columns left out, then the others, up to a page's worth."""
    columns = findings["reading"]["columns"]
    by_interest = sorted(
        columns, key=lambda one: (one["column"] != findings["target"], not one["left_out"])
    )
    return by_interest[:MAX_LISTED_COLUMNS]
