"""The commands of ``clearwood``, and how their errors are shown."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import typer

from clearwood.cli.export import export
from clearwood.cli.fit import fit
from clearwood.cli.inspect import inspect
from clearwood.cli.predict import predict
from clearwood.cli.report import report
from clearwood.cli.rules import rules
from clearwood.runtime.text import printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (report, inspect, fit, predict, rules, export):
    app.command()(command)


@app.callback()
def clearwood() -> None:
    """Exact, fast, explainable decision trees and random forests."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status.

    Parameters
    ----------
    arguments : sequence of str, optional
        The command line without the program's name. By default, that of the process.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving by an exception lets a half-written file be removed.
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _run(arguments)
    except BrokenPipeError:
        # The reader has had enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"Error: {printable(_message(error))}", file=sys.stderr)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _run(arguments: Sequence[str] | None) -> None:
    try:
        app(arguments, prog_name="clearwood")
    finally:
        sys.stdout.flush()


def _show_warning(message: Warning | str, *place: object, **more: object) -> None:
    print(f"Warning: {printable(str(message))}", file=sys.stderr)


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows or trees, or a larger machine."
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if error.filename is None:
        return f"Cannot read or write: {error.strerror}."
    folder, name = os.path.split(error.filename)
    if name.endswith(".partial"):
        return f"Cannot write in {folder}: {error.strerror}. Write elsewhere."
    return f"Cannot open {error.filename}: {error.strerror}. Check the path."
