"""Which columns are usable features, and which are identifiers, free text or entities."""

import re

import numpy as np
import pandas as pd

# Text with more values than this, most of them unique, names rows instead of describing them.
MAX_LABELS_OF_NAMES = 15
NEARLY_UNIQUE = 0.9
# On fewer rows, measurements too are often all different and close together.
MIN_DISTINCT_SERIALS = 50
# In a column with no name, whole numbers as long as this that hardly repeat are serial numbers.
MIN_SERIAL_VALUE = 10_000
WORDS_OF_FREE_TEXT = 8

# A split that lists more categories than this cannot be read.
MAX_READABLE_LABELS = 30
MIN_ENTITIES = 5
# A column with a more frequent value than this is a category, not a list of people or places.
MAX_ENTITY_FRACTION = 0.25
MIN_REPEATED_FRACTION = 0.2

IDENTIFIER = "an identifier"
IDENTIFIER_NAME = re.compile(
    r"(^| )(id|uuid|guid|identifier|ssn|mrn|iban|passport)$|^id ([^ ]+)$"
    r"|^(customer|client|patient|user|account|member|employee|student|passenger|order|invoice"
    r"|ticket|policy|serial|record|case|row|subject|phone) ?(id|no|nr|number|key)$"
)
# Names that mark an identifier only where the values hardly repeat.
INDEX_NAME = re.compile(r"^(row|index|unnamed 0)$|(^| )(no|nr|key|code|label|ref|reference)$")
DEFAULT_NAME = re.compile(r"^(column )?\d{1,3}$")
ENTITY_NAME = re.compile(
    r"^(name|surname|e ?mail|(first|last|full) ?name|(customer|client|patient|user|member|employee"
    r"|student|subject|participant|person|panell?ist|speaker|player|driver|doctor)( ?name)?)$"
)


def is_number(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "iuf")


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufbmM"


def is_whole(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" or (is_number(column) and (column.dropna() % 1 == 0).all())


def is_int64(column: pd.Series) -> bool:
    return is_whole(column) and bool(column.dropna().between(-(2**63), 2**63, "left").all())


def name_words(column: pd.Series) -> str:
    """Turn ``customerID`` and ``Customer_Id`` alike into ``customer id``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def looks_like_names(column: pd.Series) -> bool:
    return bool(column.nunique() > max(MAX_LABELS_OF_NAMES, column.count() / 2))


def is_free_text(column: pd.Series) -> bool:
    labels = pd.Series(column.dropna().unique()[:1000]).astype(str)
    wordy = labels.str.count(r"\s+").mean() + 1 >= WORDS_OF_FREE_TEXT
    return bool(wordy and (len(labels) > MAX_READABLE_LABELS or looks_like_names(column)))


def is_mostly_numbers(column: pd.Series) -> bool:
    labels = pd.Series(column.dropna().unique()).astype(str)
    return bool(NEARLY_UNIQUE <= labels.str.fullmatch(r"[-+]?[\d.,]+").mean() < 1)


def is_serial_number(column: pd.Series, distinct: int) -> bool:
    """Tell integers that were assigned one to a row from those that were measured."""
    if distinct < NEARLY_UNIQUE * column.count():
        return False
    if INDEX_NAME.search(name_words(column)):
        return True
    if distinct < MIN_DISTINCT_SERIALS:
        return False
    lowest, highest = float(column.min()), float(column.max())
    unnamed = DEFAULT_NAME.match(name_words(column)) and lowest >= MIN_SERIAL_VALUE
    return bool(unnamed or distinct >= NEARLY_UNIQUE * (highest - lowest + 1))


def reason_unusable(column: pd.Series) -> str | None:
    """Say why no model could use a column."""
    if column.dtype == object and not column.map(pd.api.types.is_scalar).all():
        return "not made of single values"
    if column.nunique(dropna=False) < 2:
        return "the same in every row" if column.count() else "empty"
    return None


def reason_to_leave_out(column: pd.Series) -> str | None:
    """Say why a model should not use a column."""
    text = is_text(column)
    if not (text or is_whole(column)):
        return None
    distinct = column.nunique()
    if text and is_free_text(column):
        return "free text"
    if text and looks_like_names(column) and is_mostly_numbers(column):
        return "numbers mixed with text"
    if text and (looks_like_names(column) or MIN_ENTITIES <= distinct == len(column)):
        return IDENTIFIER
    if not text and distinct == len(column) and (np.diff(column.to_numpy(float)) == 1).all():
        return "a row number"
    named_so = IDENTIFIER_NAME.search(name_words(column))
    if named_so and distinct > min(MAX_READABLE_LABELS, len(column) / 2):
        return IDENTIFIER
    return IDENTIFIER if not text and is_serial_number(column, distinct) else None


def names_individuals(column: pd.Series) -> bool:
    """Tell whether a column's values may name people, places or things, and so are not shown."""
    words = name_words(column)
    named_so = IDENTIFIER_NAME.search(words) or ENTITY_NAME.match(words)
    if is_text(column):
        return bool(named_so or column.nunique() > MAX_READABLE_LABELS or looks_like_names(column))
    return bool(named_so and is_whole(column) and column.nunique() >= MIN_ENTITIES)


def is_repeated_entity(column: pd.Series) -> bool:
    """Tell whether a column names many people, places or things that each have several rows."""
    if not names_individuals(column):
        return False
    counts = column.value_counts()
    counts = counts[counts > 0]
    return bool(
        len(counts) >= MIN_ENTITIES
        and counts.max() <= MAX_ENTITY_FRACTION * len(column)
        and counts[counts > 1].sum() >= MIN_REPEATED_FRACTION * len(column)
    )
