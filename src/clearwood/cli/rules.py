"""``clearwood rules``: a saved tree in plain English."""

from pathlib import Path
from typing import Annotated, Any

import typer

import clearwood
from clearwood.cli.options import ModelFile

Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="Of two classes, the one to sort by. By default, fit's."),
]


def rules(model: ModelFile, positive: Positive = None) -> None:
    """Print a saved tree as rules in plain English, one to a line."""
    tree = clearwood.load(model)
    if not hasattr(tree, "tree_"):
        raise ValueError(
            f"{model} holds a forest, whose trees have no one list of rules. For rules, fit a tree "
            "with `clearwood fit --model tree`. For the reasons behind each of the forest's "
            "predictions, run `clearwood predict --why`."
        )
    for rule in clearwood.extract_rules(tree, positive=_positive_class(positive, tree, model)):
        print(rule)


def _positive_class(text: str | None, tree: Any, path: Path) -> Any:
    """Find the class that is written so, or else the one that ``fit`` looked for."""
    from clearwood.workflow.origin import read_origin
    from clearwood.workflow.target import find_class

    if text is None:
        return read_origin(tree, str(path)).positive
    if tree.n_outputs_ > 1 or len(getattr(tree, "classes_", ())) != 2:
        raise ValueError("--positive needs a tree that tells two classes apart. Leave it out.")
    return find_class(tree.classes_, text)
