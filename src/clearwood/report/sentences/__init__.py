"""All that a report says, made from its numbers. The page and the terminal share it."""

from clearwood.report.sentences import answer, importance, method, mistakes, rules, trust
from clearwood.workflow.findings import Data

ONLY_NOISE = "No model beat guessing, so do not act on what follows: it may all be chance."


def sentences(findings: Data) -> Data:
    """Word the findings. Each key is a sentence, None or a list of sentences."""
    found, design = answer.best_model(findings) is not None, findings["design"]
    checks = findings["trust"]
    return {
        "title": answer.title(findings),
        "task": answer.task(findings),
        "headline": answer.headline(findings),
        "summary": answer.summary(findings),
        "cautions": answer.cautions(findings),
        "only_noise": None if found else ONLY_NOISE,
        "testing": method.testing(findings),
        "score_notes": method.samples(findings, "linear model", "leaf size"),
        "gains": answer.gains_sentence(findings),
        "tree": rules.overview(findings),
        "rules": [rules.rule_sentence(findings, rule) for rule in findings["tree"]["rules"]],
        "tree_notes": rules.notes(findings),
        "importance": importance.overview(findings) if found else [],
        "cause": "Importance is not cause: it shows what the forest relies on, not what would "
        "happen if a column were changed. Columns that say the same thing share the credit.",
        "importance_notes": method.samples(findings, "importance", "dependence"),
        "directions": [importance.direction(findings, plot) for plot in findings["dependence"]],
        "mistakes": mistakes.overview(findings),
        "chances": mistakes.calibration(findings),
        "without_top_column": answer.without_top_column(findings) if found else None,
        "unseen_entities": [answer.on_unseen(findings, one) for one in checks["unseen_entities"]],
        "depth": trust.depth(findings),
        "forest_size": trust.forest_size(findings),
        "stability": trust.stability(findings),
        "range": "The findings hold for cases like those in the table. Beyond the values that it "
        "has seen, a tree repeats its nearest answer and follows no trend.",
        "trust_notes": [
            f"The forest's smallest leaf size, {design['leaf_size']}, was chosen within the "
            "training rows.",
            *method.samples(findings, "depth curve", "stability"),
        ],
        "reading": method.reading(findings),
    }
