"""A model as one SQL query, in steps: read the columns, add up the trees, pick a class."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from clearwood.data.targets import Outputs
from clearwood.estimators.base import model_of
from clearwood.export.levels import output_column_names, typed_classes
from clearwood.export.sql.columns import ColumnReader
from clearwood.export.sql.dialects import Dialect, dialect_named
from clearwood.export.sql.trees import INDENT, CaseWriter, PredicateWriter
from clearwood.model.model import Model
from clearwood.model.nodes import feature_of, is_internal

# Up to this many splits a query is laid out for people; beyond, for the database.
MAX_READABLE_SPLITS = 500
# A sum is as deep as it is long, and the databases stop at a depth of about 1,000.
TREES_PER_STEP = 200
# SQLite's functions take at most 127.
MAX_ARGUMENTS = 100
# Well within the 63 bytes of a name that PostgreSQL reads.
LONGEST_ALIAS = 40

TABLE_PART = re.compile(r'"((?:[^"]|"")*)"(?=\.|\Z)|([^.]*)')


def table_parts(table: str) -> list[str]:
    """Split a name at its dots, but for those inside double quotes."""
    if not isinstance(table, str):
        raise TypeError(f"table must be a table's name, not {type(table).__name__}.")
    parts, position = [], 0
    while position <= len(table) and (part := TABLE_PART.match(table, position)):
        parts.append(part[2] if part[1] is None else part[1].replace('""', '"'))
        position = part.end() + 1
    return parts


def first_clash(names: Iterable[str], dialect: Dialect) -> tuple[str, str] | None:
    """Find two names that the database would take for one."""
    seen: dict[str, str] = {}
    for name in names:
        if (key := dialect.name_key(name)) in seen:
            return seen[key], name
        seen[key] = name
    return None


def result_names(outputs: Outputs, dialect: Dialect) -> list[str]:
    """Name the predictions, then the probabilities: by label, or if that fails by position."""
    classes = outputs.classes or ()
    by_label = output_column_names(outputs, [typed_classes(own).values for own in classes])
    if not first_clash(by_label, dialect) and all(map(str.isprintable, by_label)):
        return by_label
    return output_column_names(outputs, [range(len(own)) for own in classes])


def greatest(values: Sequence[str], dialect: Dialect) -> str:
    while len(values) > 1:
        groups = [values[k : k + MAX_ARGUMENTS] for k in range(0, len(values), MAX_ARGUMENTS)]
        values = [
            f"{dialect.greatest_function}({', '.join(group)})" if len(group) > 1 else group[0]
            for group in groups
        ]
    return values[0]


class Query:
    """A chain of SELECTs, each of which reads the one before."""

    def __init__(self, table: str, dialect: Dialect, fenced: bool) -> None:
        parts = table_parts(table)
        self.dialect, self.steps = dialect, list[str]()
        self.source = ".".join(map(dialect.name, parts)) + " AS source"
        self.fence = f"\n{INDENT}{dialect.fence}" if fenced and dialect.fence else ""
        # A step would hide a table of the same name.
        self.prefix = "stage" if parts[-1].lower().startswith("step") else "step"

    def select(self, columns: Sequence[str], margin: str) -> str:
        if len(columns) > self.dialect.max_columns:
            raise ValueError(
                f"The query would need {len(columns):,} columns for the model's inputs and "
                f"classes, and {self.dialect.title} allows {self.dialect.max_columns:,}. "
                "Use fewer of them, or DuckDB."
            )
        listed = f",\n{INDENT * 2}".join(columns)
        return f"{margin}SELECT\n{INDENT * 2}{listed}\n{margin}FROM {self.source}"

    def add_step(self, columns: Sequence[str]) -> None:
        name = f"{self.prefix}_{len(self.steps) + 1}"
        self.steps.append(f"{name} AS (\n{self.select(columns or ['1'], INDENT)}{self.fence}\n)")
        self.source = name

    def finish(self, columns: Sequence[str]) -> str:
        text = "WITH " + ", ".join(self.steps) + "\n" + self.select(columns, "")
        if (size := len(text if text.isascii() else text.encode())) > self.dialect.max_bytes:
            raise ValueError(
                f"The query would take {size:,} bytes, and {self.dialect.title} reads at most "
                f"{self.dialect.max_bytes:,}. Use fewer trees or a larger min_samples_leaf."
            )
        return text


class QueryWriter:
    """Fills a `Query` with one model's steps."""

    def __init__(
        self, model: Model, origin: Any, table: str, kind: type[Dialect], keep: Sequence[str]
    ) -> None:
        self.model, self.keep = model, keep
        self.columns = ColumnReader(model.schema, origin)
        nodes = model.trees.joined.nodes
        columns = feature_of(nodes)[is_internal(nodes)]
        is_large = len(columns) > MAX_READABLE_SPLITS
        self.inputs = {
            column: f"x{column}" if is_large else self.readable_name(column)
            for column in np.flatnonzero(np.bincount(columns)).tolist()
        }
        self.kept = [f"kept{place}" for place in range(len(keep))]
        self.dialect = kind()
        self.note = kind.large_query_note if is_large else ""
        self.query = Query(table, self.dialect, is_large or len(model.trees) > 1)
        self.tree_dialect = kind(next(iter(self.inputs.values())) if is_large else None)
        predicates = PredicateWriter(model, self.columns, self.tree_dialect, self.inputs)
        self.writer = CaseWriter(model, predicates, indent=not is_large)

    def readable_name(self, column: int) -> str:
        if not self.model.schema.names:
            return f"x{column}"
        words = re.findall("[a-z0-9]+", self.model.schema.name(column).lower())
        return "_".join([f"x{column}", *words])[:LONGEST_ALIAS]

    def check_names(self, results: list[str]) -> None:
        dialect, names = self.dialect, self.model.schema.names or ()
        read = {dialect.name_key(self.model.schema.name(column)) for column in self.inputs}
        suspects = (name for name in names if dialect.name_key(name) in read)
        if clash := first_clash(suspects, dialect):
            raise ValueError(
                f'Cannot tell the columns "{clash[0]}" and "{clash[1]}" apart: {dialect.title} '
                f"{dialect.same_names}. Rename one and fit again."
            )
        if clash := first_clash([*results, *self.keep], dialect):
            raise ValueError(
                f'Cannot keep "{clash[1]}": the result already has a column "{clash[0]}". '
                "Leave it out, or rename it in a view."
            )

    def read_columns(self) -> None:
        read, dialect = self.columns.read, self.dialect
        kept = zip(map(dialect.name, self.keep), self.kept, strict=True)
        self.query.add_step(
            [f"source.{name} AS {alias}" for name, alias in kept]
            + [f"{read(one, dialect)} AS {alias}" for one, alias in self.inputs.items()]
        )

    def class_constants(self) -> list[list[str]]:
        labels = map(typed_classes, self.model.outputs.classes or ())
        return [[self.dialect.label(form, label) for label in own] for form, own in labels]

    def value_cases(self) -> list[list[str]]:
        """By value index and then by tree."""
        by_index = map(self.writer.leaves.values_at, range(self.model.outputs.value_width))
        return [self.writer.cases(values, self.tree_dialect.number) for values in by_index]

    def tree_results(self) -> list[str]:
        """A single tree's leaves hold the very classes, which also serves for costs."""
        results = []
        if self.model.outputs.classes:
            pairs = zip(self.writer.leaves.predicted_classes(), self.class_constants(), strict=True)
            results = [self.writer.cases(found, labels.__getitem__) for found, labels in pairs]
        return [case for (case,) in results + self.value_cases()]

    def as_columns(self, cases: list[list[str]], carried: list[str]) -> list[list[str]]:
        """Compute each value of each tree in a step before the sums. Return their names."""
        names = [[f"tree{k}_{index}" for k in range(len(own))] for index, own in enumerate(cases)]
        pairs = zip(chain(*cases), chain(*names), strict=True)
        self.query.add_step(carried + [f"{case} AS {name}" for case, name in pairs])
        return names

    def add_up_trees(self) -> list[str]:
        """Add in the model's order, so that each sum is rounded alike. Name the sums."""
        cases, n_trees = self.value_cases(), len(self.model.trees)
        sums = [f"sum{index}" for index in range(len(cases))]
        for first in range(0, n_trees, TREES_PER_STEP):
            stop = first + TREES_PER_STEP
            carried = self.kept + list(self.inputs.values()) * (stop < n_trees)
            addends = [own[first:stop] for own in cases]
            if self.dialect.adds_only_columns:
                addends = self.as_columns(addends, carried + sums * (first > 0))
            totals = [
                f"\n{INDENT * 2}+ ".join([name] * (first > 0) + own) + f" AS {name}"
                for name, own in zip(sums, addends, strict=True)
            ]
            self.query.add_step(carried + totals)
        return sums

    def forest_results(self) -> list[str]:
        means = [f"{total} / {len(self.model.trees)}" for total in self.add_up_trees()]
        predicted = []
        for run, labels in zip(self.model.outputs.slots, self.class_constants(), strict=False):
            pairs = zip(means[run], labels, strict=True)
            clauses = " ".join(f"WHEN {mean} THEN {label}" for mean, label in pairs)
            predicted.append(f"CASE {greatest(means[run], self.dialect)} {clauses} END")
        return predicted + means

    def write(self) -> str:
        names = result_names(self.model.outputs, self.dialect)
        self.check_names(names)
        self.read_columns()
        results = self.tree_results() if len(self.model.trees) == 1 else self.forest_results()
        columns = zip([*self.kept, *results], [*self.keep, *names], strict=True)
        named = [f"{column} AS {self.dialect.name(name)}" for column, name in columns]
        return self.note + self.query.finish(named)


def to_sql(
    model: Any, table: str = "data", dialect: str = "duckdb", *, keep: str | Sequence[str] = ()
) -> str:
    """Write a fitted tree or forest as one SELECT that predicts each row of a table.

    The query routes rows as the model does, missing values and unseen categories included.
    It finds columns by their names in training, or as ``feature_0``, ``feature_1`` and so on.
    For a model from ``clearwood fit``, it also knows that file's spellings of a missing value,
    and ignores the letter case of labels and the spaces around them.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.
    table : str, default="data"
        A table or view, perhaps with its schema: ``sales.customers``. A part that itself
        holds a dot stands in double quotes.
    dialect : {"duckdb", "sqlite", "postgresql"}, default="duckdb"
    keep : str or sequence of str, default=()
        Columns of the table to copy into the result, such as its key.

    Returns
    -------
    str
        The result has the kept columns, ``prediction`` and, for a classifier, a
        ``probability_<class>`` for each class. Several outputs are numbered:
        ``prediction_0``, ``probability_0_<class>``.

    Raises
    ------
    ValueError
        If the database cannot tell two columns' names apart, hold a label, or take a
        query of this size.

    Examples
    --------
    >>> import sqlite3
    >>> from clearwood import DecisionTreeClassifier, to_sql
    >>> tree = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE data AS SELECT 7 AS id, 0.9 AS feature_0")
    >>> database.execute(to_sql(tree, dialect="sqlite", keep="id")).fetchall()
    [(7, 'yes', 0.0, 1.0)]
    >>> database.close()
    """
    kept = [keep] if isinstance(keep, str) else list(keep)
    if not all(isinstance(name, str) for name in kept):
        raise TypeError(f'keep must be the names of columns, such as "id". Got {kept}.')
    fitted, origin = model_of(model), getattr(model, "origin_", {})
    return QueryWriter(fitted, origin, table, dialect_named(dialect), kept).write()
