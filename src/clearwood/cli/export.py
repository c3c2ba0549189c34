"""``clearwood export``: a saved model as SQL, ONNX or DOT."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import clearwood
from clearwood.cli.options import ModelFile, split_names
from clearwood.cli.terminal import write_out
from clearwood.runtime.files import checked_destination, replacing


class Format(StrEnum):
    SQL = "sql"
    ONNX = "onnx"
    DOT = "dot"


To = Annotated[Format, typer.Option(help="A query, an ONNX graph, or a tree for Graphviz.")]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="By default, standard output.")]
Dialect = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="SQL: duckdb (the default), sqlite or postgresql."),
]
Table = Annotated[
    str | None,
    typer.Option(metavar="NAME", help='SQL: the table or schema.table to read. By default "data".'),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,...", help="SQL: columns to copy into the result, such as a key."),
]
TreeNumber = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="DOT: which of a forest's trees, from 1.")
]

FORMAT_OF_OPTION = {
    "dialect": Format.SQL,
    "table": Format.SQL,
    "keep": Format.SQL,
    "tree": Format.DOT,
}


def export(
    model: ModelFile,
    to: To,
    output: Output = None,
    dialect: Dialect = None,
    table: Table = None,
    keep: Keep = None,
    tree: TreeNumber = None,
) -> None:
    """Write a saved model as SQL, as ONNX, or as DOT for Graphviz."""
    given = {"dialect": dialect, "table": table, "keep": keep, "tree": tree}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name in chosen:
        if FORMAT_OF_OPTION[name] != to:
            raise ValueError(f"--{name} goes with --to {FORMAT_OF_OPTION[name]}. Leave it out.")
    if output:
        checked_destination(output, [model])
    elif to == Format.ONNX and sys.stdout.isatty():
        raise ValueError("ONNX is not text. Name a file for it, as in --output model.onnx.")
    content = WRITERS[to](clearwood.load(model), **chosen)
    if output:
        with replacing(output) as draft:
            draft.write_bytes(content)
    else:
        write_out(content)


def _as_sql(model: Any, keep: list[str] | None = None, **options: str) -> bytes:
    kept = [name for names in keep or () for name in split_names(names)]
    return f"{clearwood.to_sql(model, keep=kept, **options)}\n".encode()


def _as_onnx(model: Any) -> bytes:
    return bytes(clearwood.to_onnx(model).SerializeToString())


def _as_dot(model: Any, tree: int | None = None) -> bytes:
    trees = getattr(model, "estimators_", [model])
    if (tree is None and len(trees) > 1) or (tree or 1) > len(trees):
        raise ValueError(
            f"DOT draws one tree, and the model has {len(trees)}. "
            f"Pick one with --tree N, from 1 to {len(trees)}."
        )
    drawing = clearwood.export_graphviz(trees[(tree or 1) - 1], filled=True, rounded=True)
    return f"{drawing}\n".encode()


WRITERS: dict[Format, Callable[..., bytes]] = {
    Format.SQL: _as_sql,
    Format.ONNX: _as_onnx,
    Format.DOT: _as_dot,
}
