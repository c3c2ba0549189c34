"""Run the guide to explanations and save its pictures: ``python examples/explaining_pictures.py``.

Run it from the repository's root. What it prints is what the guide should show.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from tutorial_pictures import STEP

GUIDE = Path("docs/explaining.md")
DOTS_PER_INCH = 90


def main() -> None:
    plt.switch_backend("Agg")
    plt.rcParams["figure.figsize"] = (7.2, 3.6)
    variables: dict[str, object] = {}
    for code, picture in STEP.findall(GUIDE.read_text(encoding="utf-8")):
        exec(code, variables)
        if picture:
            plt.savefig(GUIDE.parent / picture, dpi=DOTS_PER_INCH)
        plt.close("all")


if __name__ == "__main__":
    main()
