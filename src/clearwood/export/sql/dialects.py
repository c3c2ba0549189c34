"""How each database spells names and values, and reads a column as the model does."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar

from clearwood.data.placeholders import USUAL_PLACEHOLDERS
from clearwood.data.schema import Kind
from clearwood.export.levels import EXACT_WHOLE, LabelType, check_text

# Spelled by number, these survive editors, terminals and changes of line ending.
CONTROL_CODE = re.compile(r"([\x00-\x1f\x7f])")
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# What Python and Arrow trim from text. A database's own trim knows only the plain space.
SPACES = [code for code in range(0x3001) if chr(code).isspace()]
NONCHARACTER = 0xFDD0
# A database that imports a column of these words may make it a boolean one.
TRUTH_WORDS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}


@dataclass(frozen=True)
class Dialect:
    title: ClassVar[str]
    readers: ClassVar[dict[Kind, str]]
    """Expressions that read the column `$x` as float64, or a category as exact text.

    A missing value is NULL. A time is its whole seconds plus their fraction, which rounds
    as `schema.columns.seconds` does.
    """
    max_columns: ClassVar[float] = float("inf")
    max_bytes: ClassVar[float] = float("inf")
    max_nesting: ClassVar[float] = float("inf")
    """Of CASE inside CASE."""
    fence: ClassVar[str] = ""
    """Keeps a step's expressions from being copied into each place that uses them."""
    adds_only_columns: ClassVar[bool] = False
    """Whether a long sum of large expressions takes the planner quadratic time."""
    greatest_function: ClassVar[str] = "GREATEST"
    character_function: ClassVar[str] = "chr"
    large_query_note: ClassVar[str] = ""
    same_names: ClassVar[str] = "ignores the case of names"
    spaces: ClassVar[str]
    """A regular expression for a run of `SPACES`."""

    variable: str | None = None
    """In a large query, the name of any column that the trees can see."""

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise ValueError(
                f"Cannot write the name {name!r} in SQL, where a name is never empty and has "
                "no NUL. Rename it."
            )
        return '"' + check_text(name).replace('"', '""') + '"'

    def name_key(self, name: str) -> str:
        """Reduce a name to what the database tells apart."""
        return name.translate(ASCII_LOWER)

    def quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def text(self, text: str) -> str:
        parts = [
            f"{self.character_function}({ord(part)})" if place % 2 else self.quoted(part)
            for place, part in enumerate(CONTROL_CODE.split(text))
            if part or not text
        ]
        return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})"

    def integer(self, number: int) -> str:
        return str(number)

    def number(self, number: float) -> str:
        """Write a constant that the database reads as this very float64."""
        raise NotImplementedError

    def label(self, form: LabelType, label: Any) -> str:
        if form == LabelType.TEXT:
            return self.text(label)
        if form == LabelType.BOOLEAN:
            return "TRUE" if label else "FALSE"
        return self.integer(label) if isinstance(label, int) else self.number(label)

    def among(self, column: str, labels: Sequence[str], negated: bool) -> str:
        if len(labels) == 1:
            return f"{column} {'<>' if negated else '='} {labels[0]}"
        return f"{column} {'NOT IN' if negated else 'IN'} ({', '.join(labels)})"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def trimmed(self, text: str) -> str:
        return f"regexp_replace({text}, {self.quoted(f'^{self.spaces}|{self.spaces}$')}, '', 'g')"

    def single_spaced(self, text: str) -> str:
        return f"trim(regexp_replace({text}, {self.quoted(self.spaces)}, ' ', 'g'))"

    def is_boolean(self, column: str, truth: str) -> str:
        """Test that a column holds a boolean, and that it is "true" or "false"."""
        raise NotImplementedError

    def padded(self, column: str) -> str | None:
        """Give a fixed-width column's text with its padding, where `read` drops that."""
        return None

    def read_text(self, column: str, kind: Kind, has_zone: bool) -> str:
        """Read a number or a date that may be held as text. One without an offset is in UTC."""
        text = self.trimmed(self.read(column, Kind.CATEGORY))
        if kind != Kind.DATE:
            return f"CAST({text} AS FLOAT8)"
        naive = self.read(f"CAST({text} AS TIMESTAMP)", kind)
        if not has_zone:
            return naive
        zoned = self.read(f"CAST({text} AS TIMESTAMPTZ)", kind)
        return f"CASE WHEN {text} ~ '.*:.*[-+zZuU].*' THEN {zoned} ELSE {naive} END"

    def read(self, column: str, kind: Kind) -> str:
        return string.Template(self.readers[kind]).substitute(x=column)


class DuckDB(Dialect):
    title = "DuckDB"
    adds_only_columns = True
    # The planner turns each longer IN into a join of its own.
    LONGEST_IN = 4

    # A wide DECIMAL is rounded to the nearest DOUBLE only by way of its digits.
    NUMBER = (
        "NULLIF(CASE WHEN typeof($x) LIKE 'DECIMAL%' THEN $x::VARCHAR::DOUBLE "
        "ELSE $x::DOUBLE END, 'NaN'::DOUBLE)"
    )
    FRACTION = "(nanosecond($x) % 1000000000 + 1000000000) % 1000000000 / 1e9"
    SECONDS = f"round(epoch($x) - {FRACTION}) + {FRACTION}"
    spaces = r"[\pZ\x09-\x0d\x1c-\x1f\x85]+"
    readers: ClassVar = {
        Kind.NUMBER: NUMBER,
        Kind.BOOLEAN: NUMBER,
        Kind.CATEGORY: "$x::VARCHAR COLLATE C",
        # An infinite date has no epoch.
        Kind.DATE: f"CASE WHEN isinf($x) THEN $x::VARCHAR::DOUBLE ELSE {SECONDS} END",
        Kind.DURATION: SECONDS,
    }

    def number(self, number: float) -> str:
        """Without an exponent it would be a DECIMAL."""
        text = repr(number)
        return text if "e" in text else f"{text}e0"

    def among(self, column: str, labels: Sequence[str], negated: bool) -> str:
        if len(labels) <= self.LONGEST_IN:
            return super().among(column, labels, negated)
        return f"{'NOT ' * negated}list_contains([{', '.join(labels)}], {column})"

    def is_boolean(self, column: str, truth: str) -> str:
        return f"typeof({column}) = 'BOOLEAN' AND {column}::VARCHAR = '{truth}'"


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    max_columns = 1664
    max_bytes = 2**30 - 2
    fence = "OFFSET 0"
    large_query_note = "-- Run SET jit = off first: compiling this query can take many minutes.\n"
    NAME_BYTES = 63
    same_names = f"reads only the first {NAME_BYTES} bytes of a name"

    EPOCH = "extract(epoch FROM $x)"
    FINITE = f"floor({EPOCH})::float8 + ({EPOCH} - floor({EPOCH}))::float8"
    SECONDS = f"CASE WHEN isfinite($x) THEN {FINITE} ELSE {EPOCH}::float8 END"
    spaces = r"[\t-\r\u001c-\u0020\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"
    readers: ClassVar = {
        Kind.NUMBER: "NULLIF($x::float8, 'NaN')",
        Kind.BOOLEAN: "$x::integer::float8",
        Kind.CATEGORY: '$x::text COLLATE "C"',
        Kind.DATE: SECONDS,
        Kind.DURATION: SECONDS,
    }

    def name_key(self, name: str) -> str:
        return check_text(name).encode()[: self.NAME_BYTES].decode(errors="ignore")

    def quoted(self, text: str) -> str:
        """Only in an E string does a backslash mean the same under every setting."""
        plain = super().quoted(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def text(self, text: str) -> str:
        if "\0" in text:
            raise ValueError(
                f"Cannot export the label {text!r}: PostgreSQL's text cannot hold a NUL. "
                "Remove it and fit again."
            )
        return super().text(text)

    def number(self, number: float) -> str:
        return f"{number!r}::float8"

    def lower(self, text: str) -> str:
        return f'lower({text} COLLATE "C")'

    def is_boolean(self, column: str, truth: str) -> str:
        return f"pg_typeof({column}) = 'boolean'::regtype AND {column}::text = '{truth}'"

    def padded(self, column: str) -> str:
        return f'concat({column}) COLLATE "C"'


def sqlite_reader(usual: str, *clauses: str) -> str:
    """Read a number as it is. Read text, trimmed and named `t`, by the clauses, or else fail.

    SQLite casts any other text to 0 or NULL, and a SELECT has no plainer way to raise an error
    than a bad JSON path.
    """
    blanks = ", ".join(f"'{word}'" for word in USUAL_PLACEHOLDERS if word.isascii())
    failure = f"json_extract('{{}}', 'clearwood cannot read ' || t || ' as {usual}')"
    text = " ".join(
        [
            f"WHEN lower(t) IN ({blanks}) THEN NULL",
            "WHEN CAST(t AS NUMERIC) = t THEN CAST(t AS REAL)",
            *clauses,
        ]
    )
    return (
        "CASE WHEN typeof($x) IN ('integer', 'real', 'null') THEN CAST($x AS REAL) "
        f"ELSE (SELECT CASE {text} ELSE {failure} END FROM (SELECT {SQLITE_TRIM} AS t)) END"
    )


SQLITE_TRIM = f"trim($x, char({', '.join(map(str, SPACES))}))"


class SQLite(Dialect):
    title = "SQLite"
    max_columns = 2000
    max_bytes = 10**9
    # Its parser overflows at 12, and a view or a subquery around ours takes some of those.
    max_nesting = 8
    fence = "LIMIT -1 OFFSET 0"
    greatest_function = "max"
    character_function = "char"

    # Its parser rounds twice. With this few decimals the first rounding cannot make a tie.
    SAFE_NUMBER = re.compile(r"-?\d{1,11}\.\d{1,4}")
    EXACT_POWER_OF_TEN = 18
    LARGEST_POWER_OF_TWO = 62
    # A longer list repays the 90 kB that its index takes.
    LONGEST_SCAN = 64

    NUMBER = sqlite_reader("a number")
    TRUTHS = (
        f"WHEN lower(t) IN {TRUTH_WORDS['true']} THEN 1.0 "
        f"WHEN lower(t) IN {TRUTH_WORDS['false']} THEN 0.0"
    )
    # julianday wants an offset as +01:00, and rounds a second's fraction to three digits, which
    # would carry the last moment of 9999 out of its range.
    JULIAN_DAY = (
        "coalesce(julianday(replace(upper(t), 'UTC', 'Z')), "
        "CASE WHEN t GLOB '*:*[+-][0-9][0-9]' THEN julianday(t || ':00') "
        "WHEN t GLOB '*:*[+-][0-9][0-9][0-9][0-9]' "
        "THEN julianday(substr(t, 1, length(t) - 2) || ':' || substr(t, -2)) "
        "WHEN t GLOB '9999-*.999*' AND ltrim(substr(t, 21), '0123456789') IN ('', 'Z', '+00:00') "
        "THEN julianday(substr(t, 1, 23)) END)"
    )
    FRACTION = "CAST(substr(t, 20) AS REAL) * (substr(t, 20, 1) = '.')"
    ISO_DATE = (
        f"WHEN t GLOB '????-??-??*' AND {JULIAN_DAY} IS NOT NULL "
        f"THEN round(({JULIAN_DAY} - 2440587.5) * 86400 - {FRACTION}) + {FRACTION}"
    )
    readers: ClassVar = {
        Kind.NUMBER: NUMBER,
        Kind.BOOLEAN: sqlite_reader("a boolean", TRUTHS),
        Kind.CATEGORY: "CAST($x AS TEXT) COLLATE BINARY",
        Kind.DATE: sqlite_reader("an ISO date", ISO_DATE),
        Kind.DURATION: NUMBER,
    }

    def trimmed(self, text: str) -> str:
        return SQLITE_TRIM.replace("$x", text)

    def single_spaced(self, text: str) -> str:
        """Without regular expressions, only the usual spaces are replaced inside the text."""
        text = self.trimmed(text)
        for code in map(ord, "\t\n\r\N{NO-BREAK SPACE}"):
            text = f"replace({text}, char({code}), ' ')"
        # Each space is followed by a mark, and each mark takes a following space away with it.
        mark = f"char({NONCHARACTER})"
        marked = f"replace({text}, ' ', ' ' || {mark})"
        return f"replace(replace({marked}, {mark} || ' ', ''), {mark}, '')"

    def is_boolean(self, column: str, truth: str) -> str:
        return f"typeof({column}) = 'integer' AND {column} = {int(truth == 'true')}"

    def read_text(self, column: str, kind: Kind, has_zone: bool) -> str:
        return self.read(column, kind)

    def unshared(self, constant: str) -> str:
        """Hide that something is constant, in a large query.

        SQLite compares each constant with all earlier ones, which takes quadratic time,
        and builds an index for each constant list of three or more.
        """
        return f"ifnull({constant}, {self.variable})" if self.variable else constant

    def integer(self, number: int) -> str:
        if not -(2**63) <= number < 2**63:
            raise ValueError(
                f"Cannot export the label {number}: SQLite's integers have 64 bits and a sign. "
                "Make the labels text and fit again."
            )
        return str(number)

    def number(self, number: float) -> str:
        """Where the parser may miss by a bit, leave the rounding to exact arithmetic."""
        text = repr(number)
        if self.SAFE_NUMBER.fullmatch(text):
            return self.unshared(text)
        # Few digits: a whole number over, or times, a power of ten. Both are exact.
        places = -int(Decimal(text).as_tuple().exponent)
        digits = int(text.partition("e")[0].replace(".", ""))
        if abs(digits) < EXACT_WHOLE and abs(places) <= self.EXACT_POWER_OF_TEN:
            return f"{self.unshared(str(digits))}{'/' if places > 0 else '*'}1e{abs(places)}"
        # Otherwise the mantissa, scaled by powers of two that fit in an integer.
        numerator, denominator = number.as_integer_ratio()
        zeros = (numerator & -numerator).bit_length() - 1
        sign, power = ("/", denominator.bit_length() - 1) if denominator > 1 else ("*", zeros)
        times, rest = divmod(power, self.LARGEST_POWER_OF_TWO)
        factors = f"{sign}{2**self.LARGEST_POWER_OF_TWO}" * times + f"{sign}{2**rest}"
        return f"{self.unshared(str(numerator >> zeros))}*1.0{factors}"

    def among(self, column: str, labels: Sequence[str], negated: bool) -> str:
        if 2 < len(labels) <= self.LONGEST_SCAN:
            labels = [*labels[:-1], self.unshared(labels[-1])]
        return super().among(column, labels, negated)


DIALECTS: dict[str, type[Dialect]] = {"duckdb": DuckDB, "postgresql": PostgreSQL, "sqlite": SQLite}


def dialect_named(name: str) -> type[Dialect]:
    key = str(name).lower()
    key = "postgresql" if key == "postgres" else key
    if key not in DIALECTS:
        raise ValueError(f"There is no SQL dialect {name!r}. Choose one of {', '.join(DIALECTS)}.")
    return DIALECTS[key]
