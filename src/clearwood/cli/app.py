"""The commands of ``clearwood``, and what becomes of a user's mistake."""

import io
import sys
from collections.abc import Sequence

import typer

from clearwood.cli.inspect import inspect
from clearwood.cli.report import report
from clearwood.cli.terminal import printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(report)
app.command()(inspect)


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
    try:
        app(arguments, prog_name="clearwood")
    except (ValueError, OSError) as mistake:
        print(f"Error: {printable(_message(mistake))}", file=sys.stderr)
        sys.exit(1)


def _message(mistake: Exception) -> str:
    if isinstance(mistake, OSError) and mistake.filename:
        return f"Cannot open {mistake.filename}: {mistake.strerror}. Check the path."
    return str(mistake)
