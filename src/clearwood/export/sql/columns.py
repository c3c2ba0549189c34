"""Reading the user's table into the values that the trees' splits compare."""

import re
from collections.abc import Sequence
from typing import Any

from clearwood.data.placeholders import USUAL_PLACEHOLDERS
from clearwood.data.schema import Kind, Schema
from clearwood.estimators.state import refusing_damage
from clearwood.export.levels import LabelType, typed_levels
from clearwood.export.readings import noted_readings
from clearwood.export.sql.dialects import TRUTH_WORDS, Dialect

# Labels that are not text are read as a column of their own kind would be.
READ_AS = {LabelType.NUMBER: Kind.NUMBER, LabelType.BOOLEAN: Kind.BOOLEAN}
# A spelling of missing, such as -999, that a database holds as a number.
NUMBER_CODE = re.compile(r"-?\d{1,15}\.?\d*")


class ColumnReader:
    """With an `origin`, from ``clearwood fit``, cells are tidied as that file's were."""

    def __init__(self, schema: Schema, origin: Any) -> None:
        self.schema = schema
        with refusing_damage("The model's origin_"):
            self.readings = noted_readings(origin, schema) if "columns" in origin else []

    def missing(self, column: int) -> Sequence[str]:
        return self.readings[column].missing if self.readings else ()

    def was_text(self, column: int) -> bool:
        return bool(self.readings) and self.readings[column].from_text

    def ignores_case(self, column: int) -> bool:
        if not self.was_text(column):
            return False
        return self.readings[column].kind == "category" and not self.readings[column].exact_labels

    def constants(self, column: int, dialect: Dialect) -> list[str]:
        """Spell a column's levels as `read` gives them."""
        form, levels = typed_levels(self.schema, column)
        if form == LabelType.TEXT:
            return [self.label(column, level, dialect) for level in levels]
        if form == LabelType.LONG_INTEGER:
            return [dialect.label(form, level) for level in levels]
        return [dialect.number(float(level)) for level in levels]

    def label(self, column: int, level: str, dialect: Dialect) -> str:
        if not self.ignores_case(column):
            return dialect.text(level)
        if level.isascii() and level == " ".join(level.split()):
            return dialect.text(level.lower())
        # Databases differ in which other letters they lower, and which spaces they know.
        return dialect.lower(dialect.single_spaced(dialect.text(level)))

    def read(self, column: int, dialect: Dialect) -> str:
        """Write the expression for a column's value, which is NULL where it is missing."""
        # Qualified, because SQLite reads an unknown name in quotes as a string.
        source = f"source.{dialect.name(self.schema.name(column))}"
        form = typed_levels(self.schema, column).form if column in self.schema.levels else None
        text = dialect.read(source, Kind.CATEGORY)
        trimmed, clauses = dialect.trimmed(text), []
        if form == LabelType.TEXT:
            value = trimmed if self.was_text(column) else text
            if self.ignores_case(column):
                value = dialect.lower(dialect.single_spaced(text))
            clauses += self.boolean_clauses(column, source, dialect)
            clauses += self.padding_clauses(column, source, dialect)
        elif column in self.schema.from_text:
            kind, has_zone = Kind(self.schema.kinds[column]), column in self.schema.time_zones
            value = dialect.read_text(source, kind, has_zone)
            blanks = [dialect.text(word) for word in USUAL_PLACEHOLDERS]
            clauses.append(f"WHEN {dialect.among(dialect.lower(trimmed), blanks, False)} THEN NULL")
        elif form == LabelType.LONG_INTEGER:
            value = source
        else:
            kind = READ_AS[form] if form else Kind(self.schema.kinds[column])
            value = dialect.read(source, kind)
        if self.was_text(column) and (missing := self.missing(column)):
            spellings = [dialect.text(spelling) for spelling in missing]
            clauses.append(f"WHEN {dialect.among(trimmed, spellings, False)} THEN NULL")
        if self.readings and self.readings[column].kind == "number":
            codes = filter(NUMBER_CODE.fullmatch, self.missing(column))
            clauses += [f"WHEN {value} = {dialect.number(float(code))} THEN NULL" for code in codes]
        return f"CASE {' '.join(clauses)} ELSE {value} END" if clauses else value

    def boolean_clauses(self, column: int, source: str, dialect: Dialect) -> list[str]:
        """Read TRUE as the label that says yes, and FALSE as the one that says no."""
        clauses = []
        for truth, words in TRUTH_WORDS.items():
            meant = [level for level in self.schema.levels[column] if level.lower() in words]
            if len(meant) == 1:
                label = self.label(column, str(meant[0]), dialect)
                clauses.append(f"WHEN {dialect.is_boolean(source, truth)} THEN {label}")
        return clauses

    def padding_clauses(self, column: int, source: str, dialect: Dialect) -> list[str]:
        """Keep the spaces that end a ``char(n)`` where training had them too."""
        levels = [level for level in self.schema.levels[column] if level.endswith(" ")]
        if not levels or self.was_text(column) or not (padded := dialect.padded(source)):
            return []
        return [
            f"WHEN {dialect.among(padded, list(map(dialect.text, levels)), False)} THEN {padded}"
        ]
