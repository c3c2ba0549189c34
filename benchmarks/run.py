"""Measure clearwood beside its peers, and print Markdown tables."""

import argparse
from importlib import import_module
from pathlib import Path

from contenders import PEERS

SUITES = [
    "forests",
    "shapes",
    "accuracy",
    "breiman",
    "options",
    "pruning",
    "lookahead",
    "depth-curve",
    "first-run",
    "explaining",
    "out-of-bag",
    "intervals",
    "reading",
    "reports",
    "shipping",
    "cluster",
    "single-tree",
    "split-searches",
    "predicting",
    "interfaces",
    "scaling",
    "everything",
]


def names(text: str) -> list[str]:
    """Split a list written with commas."""
    return [name for name in text.split(",") if name]


def positive(text: str) -> int:
    """Read a count of one or more."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def read_settings() -> argparse.Namespace:
    """Read and check the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", default=["forests"], metavar="SUITE", help=", ".join(SUITES))
    add("--data", type=Path, metavar="FOLDER", help="Parquet files, each with its target last")
    add("--only", type=names, metavar="NAME,...", help="the sets, options or jobs to run")
    add("--peers", type=names, default=PEERS, metavar="NAME,...", help=", ".join(PEERS))
    add("--threads", type=positive, default=2, help="for every library (default: 2)")
    add("--repeats", type=positive, help="default: 3, or 1 over 5 s; in accuracy, also the splits")
    add("--trees", type=positive, help="default: 100, or 30 on large sets; 10 to 30 in options")
    add("--max-bins", type=positive, help="bin clearwood's columns, in forests and accuracy")
    add("--extra-trees", action="store_true", help="in forests and shapes")
    settings = parser.parse_args()
    for chosen, known in ((settings.suites, SUITES), (settings.peers, PEERS)):
        for name in chosen:
            if name not in known:
                parser.error(f'"{name}" is not one of {", ".join(known)}')
    if settings.data and not settings.data.is_dir():
        parser.error(f"{settings.data} is not a folder")
    if "accuracy" in settings.suites and not settings.data:
        parser.error("the accuracy suite needs --data")
    return settings


def main() -> None:
    """Run the chosen suites."""
    settings = read_settings()
    for suite in settings.suites:
        # Imported late because every measuring process imports this file again.
        import_module(suite.replace("-", "_")).run(settings)


if __name__ == "__main__":
    main()
