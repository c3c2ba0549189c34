"""Progress on standard error, which a program without a console does not have."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Advance = Callable[[float], None]

# Work that ends sooner than this needs no bar.
BAR_DELAY_SECONDS = 2.0


def announce(message: str) -> None:
    if sys.stderr is not None:
        print(message, file=sys.stderr, flush=True)


def is_interactive() -> bool:
    """Tell whether standard error goes to a terminal or a notebook."""
    try:
        return sys.stderr.isatty() or "ipykernel" in sys.modules
    except (AttributeError, ValueError):
        # It is None, closed, or a logger's stand-in that can only write.
        return False


@contextmanager
def progress_bar(description: str, total: float, shown: bool) -> Iterator[Advance]:
    """Yield a function that any thread may call with the amount of work just done."""
    if not shown or sys.stderr is None:
        yield lambda amount: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        bar = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(bar, amount)


@contextmanager
def progress_if_slow(description: str, total: float, verbose: bool | None) -> Iterator[Advance]:
    """Like `progress_bar`; with `verbose=None`, only for slow work in an interactive session."""
    if verbose is not None or not is_interactive():
        with progress_bar(description, total, bool(verbose)) as advance:
            yield advance
        return

    due, lock = time.monotonic() + BAR_DELAY_SECONDS, threading.Lock()
    shown: Advance | None = None
    unreported = 0.0

    def advance_if_slow(amount: float) -> None:
        nonlocal shown, unreported
        with lock:
            unreported += amount
            if shown is None and time.monotonic() > due and unreported < total:
                shown = bars.enter_context(progress_bar(description, total, True))
            if shown is not None:
                shown(unreported)
                unreported = 0.0

    with ExitStack() as bars:
        yield advance_if_slow
