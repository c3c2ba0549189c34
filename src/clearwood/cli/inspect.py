"""``clearwood inspect``: how a file is read."""

import json
from typing import Any

from rich.table import Column, Table

from clearwood.cli import options
from clearwood.cli.terminal import open_console, plain
from clearwood.report.phrases import counted

SHOWN_LABELS = 4
SEPARATOR_NAMES = {"\t": "tab", " ": "space"}


@options.shared(*options.READING, options.EXACT_LABELS)
def inspect(file: options.File, as_json: options.Json = False, **shared: Any) -> None:
    """Show how a file is read: each column's kind, and what was skipped or merged."""
    from clearwood.table import read_file

    table = read_file(file, options.read_options(shared))
    description = table.describe()
    if as_json:
        print(json.dumps(description, indent=2))
        return
    console = open_console()
    console.print(plain(_headline(description), "bold"))
    console.print(plain(_settings(description)), end="\n\n")
    console.print(_column_table(description["columns"]))
    if remarks := table.reading.all_remarks():
        console.print()
    for remark in remarks:
        console.print(plain(f"- {remark}"))


def _headline(description: dict[str, Any]) -> str:
    rows, columns = description["rows"], len(description["columns"])
    return f"{description['source']}: {counted(rows, 'row')}, {counted(columns, 'column')}"


def _settings(description: dict[str, Any]) -> str:
    settings = {key: description[key] for key in ("format", "sheet", "encoding", "header_line")}
    if separator := description["separator"]:
        settings["separator"] = SEPARATOR_NAMES.get(separator, f'"{separator}"')
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in settings.items() if value)


def _column_table(columns: list[dict[str, Any]]) -> Table:
    table = Table(
        Column("column", overflow="fold"),
        Column("kind", no_wrap=True),
        Column("missing", justify="right", no_wrap=True),
        Column("distinct", justify="right", no_wrap=True),
        Column("values", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    for column in columns:
        counts = f"{column['n_missing']:,}", f"{column['n_distinct']:,}"
        table.add_row(*map(plain, (column["name"], column["kind"], *counts, _values(column))))
    return table


def _values(column: dict[str, Any]) -> str:
    if column["min"] is not None:
        return f"{column['min']} to {column['max']} {column['unit'] or ''}".rstrip()
    labels = column["labels"]
    return ", ".join(labels[:SHOWN_LABELS]) + (", ..." if len(labels) > SHOWN_LABELS else "")
