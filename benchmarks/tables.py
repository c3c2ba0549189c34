"""Print Markdown tables a row at a time, so that a long run can be watched."""

from statistics import geometric_mean


def print_header(title: str, *columns: str) -> None:
    """Start a table under a heading."""
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def print_row(*cells: object) -> None:
    """Add one row."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def summarise(ratios: dict[str, float]) -> str:
    """Give the geometric mean of speed ratios, and the worst with its name."""
    worst = min(ratios, key=ratios.__getitem__)
    mean = geometric_mean(ratios.values())
    return f"geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})"
