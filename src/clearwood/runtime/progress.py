"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


@contextmanager
def progress_bar(description: str, total: float, shown: bool) -> Iterator[Advance]:
    """Yield a function that any thread may call with the amount of work just done."""
    if not shown:
        yield lambda amount: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        bar = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(bar, amount)
