"""The spellings of a missing value, in files and in columns of text alike."""

import re

# Missing in any column of a file. Case matters: "Na" is sodium and "Nan" is a name.
ALWAYS_MISSING = (
    *("", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "null"),
    *(r"\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# Missing among numbers, dates and booleans, in any case; among labels they are labels.
WORDS = ("nan", "null", "none", "nil", "missing", "unknown", "not available")
MARKS = "-\N{EN DASH}\N{EM DASH}.?*"
PLACEHOLDER = "|".join([f"[{MARKS}]*", r"n[./]?[ad]\.?", *WORDS])
MISSING_AMONG_VALUES = "|".join([PLACEHOLDER, *map(re.escape, ALWAYS_MISSING)])
# The usual ones of those in lower case, for where there are no regular expressions.
USUAL_PLACEHOLDERS = tuple(dict.fromkeys([*map(str.lower, ALWAYS_MISSING), *WORDS, *MARKS]))
