"""What a user can say about a file where the file itself does not say it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class ReadOptions:
    """Options that settle how a file is read. Each is found from the file if left out.

    Attributes
    ----------
    sheet : str or int, optional
        The sheet of a workbook, by name or by position from 1.
    names : sequence of str, optional
        A name for every column. They replace the file's own, if it has any.
    header_line : int, optional
        The line or sheet row, from 1, that holds the column names. 0 means none does.
    separator : str, optional
        The character between cells. ``"tab"`` is a tab, and a space is any run of blanks.
    encoding : str, optional
        The text encoding, as Python names it.
    decimal : {".", ","}, optional
        The decimal mark in columns that can be read either way, such as ``1,234``.
    date_order : {"dmy", "mdy"}, optional
        The order in columns that can be read either way, such as ``03/04/2020``.
    missing : sequence of str
        Further spellings of a missing value, such as ``"-999"``.
    exact_labels : bool
        Keep labels apart that differ only in case or inner spacing.
    """

    sheet: str | int | None = None
    names: Sequence[str] | None = None
    header_line: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    exact_labels: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise ValueError(f'The decimal mark must be "." or ",", not "{self.decimal}".')
        if self.date_order not in (None, *DATE_ORDERS):
            raise ValueError(f'The date order must be "dmy" or "mdy", not "{self.date_order}".')
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(
                f'The separator must be "tab" or one character other than a quote or a line '
                f"break, not {self.separator!r}."
            )
        if isinstance(self.names, str) or isinstance(self.missing, str):
            raise ValueError("names and missing each take a list of strings, not one string.")
        object.__setattr__(self, "missing", tuple(map(str, self.missing)))
        if self.names is not None:
            object.__setattr__(self, "names", tuple(map(str, self.names)))

    def given(self) -> list[str]:
        """Return the options that are set, as the command line spells them."""
        return [
            f"--{option.name.replace('_', '-')}"
            for option in fields(self)
            if getattr(self, option.name) != option.default
        ]


def how_to_set(option: str, value: str | int) -> str:
    """Word an option for both its audiences, the shell and Python."""
    return f"--{option.replace('_', '-')} {value} ({option}={value!r} in Python)"
