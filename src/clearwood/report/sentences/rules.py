"""What the small tree says: as a whole, rule by rule, and of one typed case."""

from clearwood.report.phrases import (
    NO_VALUE,
    amount,
    class_text,
    counted,
    interval_text,
    listed,
    name,
    percent,
    positive_text,
    target_spread,
)
from clearwood.report.sentences.method import samples
from clearwood.workflow.findings import Data


def overview(findings: Data) -> list[str]:
    tree = findings["tree"]
    if tree["root"]["leaves"] == 1:
        return ["No question clearly helped in cross-validation, so there are no rules."]
    first = name(tree["root"]["column"])
    said = [
        f"The tree sorts every case into one of {tree['root']['leaves']} groups, asking first "
        f"about {first}."
    ]
    if findings["positive"] is not None:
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
    if findings["classes"] and findings["positive"] is None:
        unreached = len(findings["classes"]) - len({rule["prediction"] for rule in tree["rules"]})
        if unreached:
            said.append(f"It never predicts {unreached} of the {len(findings['classes'])} classes.")
    return said


def notes(findings: Data) -> list[str]:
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


def prediction_text(findings: Data, node: Data) -> str:
    if findings["classes"]:
        return class_text(findings, node["prediction"])
    return amount(node["prediction"], target_spread(findings))


def rule_text(rule: Data) -> str:
    conditions = [f"{one['column'].strip()} {one['holds']}" for one in rule["conditions"]]
    return f"If {' and '.join(conditions)}" if conditions else "Always"


def held_out_text(findings: Data, rule: Data) -> tuple[str, str]:
    """Word how a rule did on the held-out rows: the figure, and what it rests on."""
    held_out = rule["held_out"]
    rows = counted(held_out["rows"], "held-out row")
    if "rate" in held_out:
        span = interval_text("accuracy", held_out)
        return percent(held_out["rate"]), f"of {rows}; likely {span}" if span else f"of {rows}"
    if "mean" in held_out:
        error = amount(held_out["mean_absolute_error"])
        return amount(held_out["mean"], target_spread(findings)), f"in {rows}; mean error {error}"
    return NO_VALUE, f"{rows}: too few to check"


def rule_sentence(findings: Data, rule: Data) -> str:
    figure, basis = held_out_text(findings, rule)
    if figure == NO_VALUE:
        check = basis
    elif not findings["classes"]:
        check = f"mean {figure} {basis}"
    elif findings["positive"] is not None:
        check = f"{positive_text(findings)} in {figure} {basis}"
    else:
        check = f"right in {figure} {basis}"
    return f"{rule_text(rule)}: {prediction_text(findings, rule)} ({check})"


def outcome(findings: Data, leaf: Data) -> str:
    """Tell a reader whose case has reached a leaf what the tree makes of it."""
    said, rows = (
        f"The tree predicts {prediction_text(findings, leaf)}",
        counted(leaf["rows"], "row"),
    )
    if not findings["classes"]:
        return f"{said}, the mean of {rows} like this."
    counted_class = leaf["prediction"] if findings["positive"] is None else findings["positive"]
    label = name(class_text(findings, counted_class))
    return f"{said}. Of {rows} like this, {percent(leaf['rate'])} were {label}."
