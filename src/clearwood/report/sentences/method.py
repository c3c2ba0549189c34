"""How the figures came about: which rows and columns were used, and how they were tested."""

from clearwood.report.phrases import counted, listed, name
from clearwood.workflow.findings import Data

SAMPLED = {
    "linear model": "The linear model was fitted",
    "leaf size": "The forest's leaf size was chosen",
    "tree": "The small tree was grown",
    "importance": "Columns were shuffled",
    "dependence": "The curves were averaged",
    "depth curve": "The depth curve was traced",
    "stability": "Stability was measured",
}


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
