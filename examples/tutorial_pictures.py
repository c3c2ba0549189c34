"""Run the tutorial's code and save its pictures: ``python examples/tutorial_pictures.py``.

Run it from the repository's root. What it prints is what the tutorial should show.
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

TUTORIAL = Path("docs/tutorial.md")
# A block of code, and the path of the picture that follows it, if one does.
STEP = re.compile(r"```python\n(.*?)```\s*(?:!\[[^\]]*\]\(([^)]*)\))?", re.DOTALL)
DOTS_PER_INCH = 110


def main() -> None:
    plt.switch_backend("Agg")
    plt.rcParams["figure.figsize"] = (6.4, 3.6)
    variables: dict[str, object] = {}
    for code, picture in STEP.findall(TUTORIAL.read_text(encoding="utf-8")):
        exec(code, variables)
        if picture:
            plt.savefig(TUTORIAL.parent / picture, dpi=DOTS_PER_INCH)
        plt.close("all")


if __name__ == "__main__":
    main()
