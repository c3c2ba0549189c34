"""Features by name or position, and groups of features that are explained as one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from clearwood.data.schema import Schema


def names_of(schema: Schema) -> list[str]:
    return [schema.name(column) for column in range(schema.width)]


@lru_cache(maxsize=1)
def positions_by_name(schema: Schema) -> dict[str, int]:
    """Kept between look-ups, or naming every feature of a wide table would take quadratic time."""
    return {name: column for column, name in enumerate(names_of(schema))}


def position_of(schema: Schema, key: Any) -> int:
    """Find a feature by its name or position, or suggest what was meant."""
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < schema.width:
        return int(key)
    positions = positions_by_name(schema)
    if isinstance(key, str) and key in positions:
        return positions[key]
    close = get_close_matches(key, positions, 1) if isinstance(key, str) else []
    advice = f"Give a name, or a position from 0 to {schema.width - 1}."
    raise ValueError(
        f"The model has no column {key!r}. " + (f"Did you mean {close[0]!r}?" if close else advice)
    )


def positions_of(schema: Schema, keys: Any) -> list[int]:
    """Find one feature, or several: listed, sliced by position, or marked in a mask."""
    if isinstance(keys, slice):
        return list(range(schema.width)[keys])
    keys = [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
    if len(keys) == schema.width and all(isinstance(key, bool | np.bool_) for key in keys):
        return np.flatnonzero(keys).tolist()
    return [position_of(schema, key) for key in keys]


def column_groups(schema: Schema, feature_groups: Any) -> dict[str, list[int]]:
    """Put every feature in one named group, in the order of the groups' first features.

    `feature_groups` maps names to lists of features, or is a list of such lists.
    A feature that it leaves out is a group of its own.
    """
    feature_groups = () if feature_groups is None else feature_groups
    if isinstance(feature_groups, Mapping):
        given = [(str(name), positions_of(schema, keys)) for name, keys in feature_groups.items()]
    elif isinstance(feature_groups, str) or not isinstance(feature_groups, Iterable):
        raise ValueError(
            f'feature_groups must be like {{"size": ["length", "width"]}}. Got {feature_groups!r}.'
        )
    else:
        lists = [positions_of(schema, keys) for keys in feature_groups]
        given = [(" + ".join(map(schema.name, columns)), columns) for columns in lists]
    taken: set[int] = set()
    for name, columns in given:
        if not columns:
            raise ValueError(f"The group {name!r} in feature_groups has no columns.")
        for column in columns:
            if column in taken:
                raise ValueError(f"feature_groups has {schema.mention(column)} twice. Keep one.")
            taken.add(column)
    alone = [(schema.name(each), [each]) for each in range(schema.width) if each not in taken]
    if clashes := dict(given).keys() & dict(alone).keys():
        raise ValueError(f"The group {min(clashes)!r} has another column's name. Rename it.")
    name, uses = Counter(name for name, _ in given + alone).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"Two columns or groups are named {name!r}. Rename one.")
    return dict(sorted(given + alone, key=lambda group: min(group[1])))
