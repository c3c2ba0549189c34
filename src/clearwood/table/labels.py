"""Labels, of which several spellings may mean the same."""

import unicodedata
from collections.abc import Iterable


def label_key(label: str) -> str:
    """Return what all spellings of a label share, whatever their case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def group_spellings(spellings: Iterable[str]) -> dict[str, list[str]]:
    """Map the first spelling of each label to its later ones."""
    groups: dict[str, list[str]] = {}
    for spelling in spellings:
        groups.setdefault(label_key(spelling), []).append(spelling)
    return {first: later for first, *later in groups.values()}
