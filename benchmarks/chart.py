"""Draw the first table of docs/performance.md: ``python benchmarks/chart.py``."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
# A job, its peer, the least ratio, the geometric mean and the greatest.
ROW = re.compile(r"^\| (.+?) \| (.+?) \| ([\d.]+)x \| ([\d.]+)x \| ([\d.]+)x \|", re.MULTILINE)
AHEAD, BEHIND = "#0072b2", "#d55e00"
TICKS = [0.25, 0.5, 1, 2, 5, 10, 20, 50, 100]


def main() -> None:
    summary = (DOCS / "performance.md").read_text(encoding="utf-8").split("\n## ")[1]
    rows = ROW.findall(summary)
    plt.switch_backend("Agg")
    _, ax = plt.subplots(figsize=(9, 0.8 + 0.32 * len(rows)), layout="constrained")
    for place, (_, _, *ratios) in enumerate(rows):
        least, mean, greatest = map(float, ratios)
        colour = AHEAD if mean >= 1 else BEHIND
        ax.plot([least, greatest], [place, place], color=colour, alpha=0.35, linewidth=5)
        ax.plot(mean, place, "o", color=colour)
    ax.set_yticks(
        range(len(rows)), [f"{job}, beside {peer}".replace("`", "") for job, peer, *_ in rows]
    )
    ax.set_xscale("log")
    ax.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    ax.set_xlabel("clearwood's speed over the peer's: geometric mean and range")
    ax.axvline(1, color="black", linewidth=1)
    ax.invert_yaxis()
    ax.minorticks_off()
    ax.grid(axis="x", alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    plt.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
