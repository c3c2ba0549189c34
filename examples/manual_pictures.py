"""Run the manual's code and save its pictures: ``python examples/manual_pictures.py``.

Run it from the repository's root. What it prints is what the pages should show.
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

# Each page, with its pictures' width in inches and their dots per inch.
PAGES = {Path("docs/tutorial.md"): (6.4, 110), Path("docs/explaining.md"): (7.2, 90)}
# A block of code, and the path of the picture that follows it, if one does.
STEP = re.compile(r"```python\n(.*?)```\s*(?:!\[[^\]]*\]\(([^)]*)\))?", re.DOTALL)


def main() -> None:
    plt.switch_backend("Agg")
    for page, (width, dots_per_inch) in PAGES.items():
        plt.rcParams["figure.figsize"] = (width, 3.6)
        variables: dict[str, object] = {}
        for code, picture in STEP.findall(page.read_text(encoding="utf-8")):
            exec(code, variables)
            if picture:
                plt.savefig(page.parent / picture, dpi=dots_per_inch)
            plt.close("all")


if __name__ == "__main__":
    main()
