"""Sentences on the forest's errors and calibration."""

import numpy as np

from clearwood.report.phrases import (
    amount,
    class_text,
    counted,
    name,
    percent,
    positive_text,
    target_spread,
)
from clearwood.report.sentences import answer
from clearwood.workflow.findings import Data

# Probabilities may be this far from observed rates, beyond noise, and count as calibrated.
CALIBRATION_TOLERANCE = 0.05
# The worst of several bins may be this many standard errors off by chance.
NOISE_STANDARD_ERRORS = 2.5


def class_mistakes(findings: Data) -> list[str]:
    lines = findings["mistakes"]["confusion"]
    counts = np.array([line["predicted_as"] for line in lines])
    labels = [line["class"] for line in lines]
    wrong = counts - np.diag(counts.diagonal())
    if not wrong.any():
        return [f"The forest made no mistake in {counted(counts.sum(), 'held-out row')}."]
    if findings["positive"] is None:
        true, called = np.unravel_index(wrong.argmax(), wrong.shape)
        true_name, called_name = (name(class_text(findings, labels[k])) for k in (true, called))
        return [
            f"The forest got {wrong.sum():,} of {counted(counts.sum(), 'held-out row')} wrong.",
            f"Its commonest mistake is to take {true_name} for {called_name} "
            f"({counted(wrong.max(), 'row')}).",
        ]
    index = labels.index(findings["positive"])
    cases = counted(counts[index].sum(), "case")
    said = [
        f"The forest finds {counts[index, index]:,} of the {cases} of "
        f"{positive_text(findings)}, and raises {counted(wrong[:, index].sum(), 'false alarm')}."
    ]
    if (lines[index]["recall"] or 0) < 0.5 and answer.gains_sentence(findings):
        said.append(
            "It calls a case so only when the chance is over half. To reach more of them, act "
            "further down its ranking."
        )
    return said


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


def overview(findings: Data) -> list[str]:
    return class_mistakes(findings) if findings["classes"] else number_mistakes(findings)


def calibration(findings: Data) -> str | None:
    bands = findings["mistakes"].get("calibration")
    if not bands or len(bands) < 2:
        return None
    deviations = np.array([band["observed"] - band["predicted"] for band in bands])
    rows = np.array([band["rows"] for band in bands])
    stated = np.array([band["predicted"] for band in bands])
    # A deviation that sampling noise could explain counts for nothing.
    beyond_noise = np.abs(deviations) - NOISE_STANDARD_ERRORS * np.sqrt(
        stated * (1 - stated) / rows
    )
    if beyond_noise.max() <= CALIBRATION_TOLERANCE:
        if np.average(np.abs(deviations), weights=rows) <= CALIBRATION_TOLERANCE:
            return "Its stated chances are close to the observed rates, allowing for luck."
        return "Its stated chances stray from the observed rates, but that may be luck."
    worst = bands[int(beyond_noise.argmax())]
    return (
        f"Do not take its chances at face value: where it says about "
        f"{percent(worst['predicted'])}, the observed rate is {percent(worst['observed'])}."
    )
