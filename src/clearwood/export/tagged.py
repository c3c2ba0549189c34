"""Python values as JSON, with arrays set aside as tensors. Reading builds only listed types.

Anything that JSON lacks is an object with the one key ``"$tag"``.
"""

import datetime as dt
import enum
import inspect
import math
import operator
import re
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from clearwood.model.serialization.validation import checked_array, checked_integer, require
from clearwood.runtime.arrays import Array

PLAIN = (str, int, bool, type(None))
PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
TIME_TYPE = re.compile(r"(datetime|timedelta)64\[([1-9]\d{0,8})?[A-Za-z]{1,2}\]")
LAST_CHARACTER = 0x10FFFF
TWISTER_WORDS = 624
# A few bytes could claim a billion rows of no columns, or a number with a billion digits.
MAX_EMPTY_ROWS = 1024
MAX_DIGITS = 4000

SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)


class NotDataError(TypeError):
    """A value that only running its own code could bring back."""

    def __init__(self, value: Any) -> None:
        super().__init__(getattr(value, "__qualname__", type(value).__qualname__))


class Tagged(NamedTuple):
    """A value taken apart: ``BUILDERS[tag](*parts)`` puts it together again."""

    tag: str
    parts: list[Any]


def array_parts(array: Array) -> Tagged:
    """Take apart an array of a type that safetensors lacks."""
    kind, shape = array.dtype.kind, list(array.shape)
    if kind in "US":
        letters = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
        units = letters.reshape(*shape, 1).view(np.uint32 if kind == "U" else np.uint8)
        return Tagged("characters", [units])
    if kind in "Mm":
        return Tagged("times", [array.dtype.name, array.astype(np.int64)])
    if kind in "OT":
        return Tagged("objects" if kind == "O" else "strings", [shape, array.ravel().tolist()])
    if kind == "f":
        return Tagged("long_doubles", [shape, list(map(str, array.flat))])
    raise NotDataError(array)


def pandas_parts(value: Any) -> Tagged:
    import pandas as pd

    match value:
        case pd.Timestamp():
            return Tagged("timestamp", [value.isoformat(), getattr(value.tzinfo, "key", None)])
        case pd.Timedelta():
            return Tagged("pandas_timedelta", [value.to_timedelta64()])
        case pd.Period():
            return Tagged("period", [value.ordinal, value.freqstr])
        case pd.Interval():
            return Tagged("interval", [value.left, value.right, value.closed])
        case pd.Index():
            return Tagged("index", [value.to_numpy()])
        case pd.Series():
            return Tagged("series", [value.index, value.to_numpy()])
        case pd.DataFrame():
            columns = [column.to_numpy() for _, column in value.items()]
            return Tagged("frame", [value.index, value.columns, columns])
    raise NotDataError(value)


def splitter_parts(splitter: Any) -> Tagged:
    settings = getattr(splitter, "cvargs", {}) | vars(splitter)
    arguments = {name: settings[name] for name in inspect.signature(type(splitter)).parameters}
    return Tagged("splitter", [type(splitter).__name__, arguments])


def parts_of(value: Any) -> Tagged:
    home = type(value).__module__.partition(".")[0]
    if home == "pandas":
        return pandas_parts(value)
    if home == "sklearn" and type(value).__name__ in SPLITTERS:
        return splitter_parts(value)
    match value:
        case np.ndarray():
            return array_parts(value)
        case np.generic():
            return Tagged("scalar", [np.array([value])])
        case float():
            return Tagged("float", [repr(float(value))])
        case tuple():
            return Tagged("tuple", list(value))
        case frozenset():
            return Tagged("frozenset", list(value))
        case Mapping():
            return Tagged("dict", [list(value), list(value.values())])
        case bytes():
            return Tagged("bytes", [value.hex()])
        case Decimal():
            return Tagged("decimal", [str(value)])
        case Fraction():
            return Tagged("fraction", [value.numerator, value.denominator])
        case uuid.UUID():
            return Tagged("uuid", [str(value)])
        case dt.datetime():
            return Tagged("datetime", [value.isoformat(), getattr(value.tzinfo, "key", None)])
        case dt.date():
            return Tagged("date", [value.isoformat()])
        case dt.time():
            return Tagged("time", [value.isoformat()])
        case dt.timedelta():
            return Tagged("timedelta", [value.days, value.seconds, value.microseconds])
        case np.random.RandomState() if "key" in (state := value.get_state(False))["state"]:
            if state["bit_generator"] == "MT19937":
                return Tagged("random_state", list(value.get_state())[1:])
    raise NotDataError(value)


def encoded(value: Any, name: str, tensors: dict[str, Array]) -> Any:
    """Give a value as JSON. Its arrays go into `tensors`, under names that start with `name`."""

    def each(values: Any) -> list[Any]:
        return [
            one if type(one) in PLAIN else encoded(one, f"{name}.{place}", tensors)
            for place, one in enumerate(values)
        ]

    if type(value) in PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, enum.Enum) and value == value.value:
        return encoded(value.value, name, tensors)
    if isinstance(value, str) and not isinstance(value, np.generic):
        return str(value)
    if isinstance(value, list | range | set):
        return each(value)
    if isinstance(value, dict) and all(type(k) is str and PLAIN_KEY.fullmatch(k) for k in value):
        return {key: encoded(one, f"{name}.{key}", tensors) for key, one in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        tensors[name] = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
        return {"$tensor": name}
    tag, parts = parts_of(value)
    return {f"${tag}": each(parts)}


def backed(array: Array) -> Array:
    """Refuse a shape that the array's bytes do not bear out."""
    claimed = math.prod(filter(None, array.shape))
    require(array.size or claimed <= MAX_EMPTY_ROWS, "an empty array has a vast shape")
    return array


def built_decimal(text: str) -> Decimal:
    require(abs(Decimal(text).adjusted()) <= MAX_DIGITS, "a number has too many digits")
    return Decimal(text)


def built_characters(units: Array) -> Array:
    if units.dtype == np.uint8:
        return units.view(f"S{units.shape[-1]}")[..., 0]
    is_text = units.dtype == np.uint32 and units.max(initial=0) <= LAST_CHARACTER
    require(is_text, "a label is not text")
    return units.view(f"U{units.shape[-1]}")[..., 0]


def built_times(name: str, ticks: Array) -> Array:
    require(TIME_TYPE.fullmatch(name) and ticks.dtype == np.int64, "a label is not a time")
    return ticks.view(name)


def built_objects(shape: list[int], items: list[Any]) -> Array:
    return backed(np.fromiter(items, object, len(items)).reshape(shape))


known_zones = cache(available_timezones)


def in_zone(moment: Any, zone: str | None) -> Any:
    """A zone that this machine lacks leaves the same instant, at its offset from UTC."""
    return moment.astimezone(ZoneInfo(zone)) if zone and zone in known_zones() else moment


def built_random_state(words: Array, place: int, has_gauss: int, gauss: float) -> Any:
    """NumPy reads from `place` without checking it."""
    words = checked_array(words, "random_state", np.uint32, (TWISTER_WORDS,))
    place = checked_integer(place, "random_state's place", 0, TWISTER_WORDS)
    random = np.random.RandomState(0)
    random.set_state(("MT19937", words, place, has_gauss, gauss))
    return random


def built_splitter(name: str, arguments: dict[str, Any]) -> Any:
    from sklearn import model_selection

    require(name in SPLITTERS, f"{name!r} is not a splitter")
    return getattr(model_selection, name)(**arguments)


def pandas() -> Any:
    import pandas as pd

    return pd


def built_index(labels: Array) -> Any:
    return pandas().Index(labels.tolist() if labels.dtype == object else labels)


def built_frame(index: Any, names: Any, columns: list[Array]) -> Any:
    require(all(column.shape == index.shape for column in columns), "a table is ragged")
    return pandas().DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)


BUILDERS: dict[str, Callable[..., Any]] = {
    "bytes": bytes.fromhex,
    "characters": built_characters,
    "date": dt.date.fromisoformat,
    "datetime": lambda text, zone: in_zone(dt.datetime.fromisoformat(text), zone),
    "decimal": built_decimal,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "float": float,
    "fraction": lambda numerator, denominator: Fraction(numerator, operator.index(denominator)),
    "frame": built_frame,
    "frozenset": lambda *items: frozenset(items),
    "index": built_index,
    "interval": lambda left, right, closed: pandas().Interval(left, right, closed),
    "long_doubles": lambda shape, texts: built_objects(shape, texts).astype(np.longdouble),
    "objects": built_objects,
    "pandas_timedelta": lambda span: pandas().Timedelta(span),
    "period": lambda ordinal, step: pandas().Period(ordinal=ordinal, freq=step),
    "random_state": built_random_state,
    "scalar": lambda array: array.reshape(())[()],
    "series": lambda index, values: pandas().Series(values, index),
    "splitter": built_splitter,
    "strings": lambda shape, texts: built_objects(shape, texts).astype("T"),
    "time": dt.time.fromisoformat,
    "timedelta": dt.timedelta,
    "times": built_times,
    "timestamp": lambda text, zone: in_zone(pandas().Timestamp(text), zone),
    "tuple": lambda *items: items,
    "uuid": uuid.UUID,
}


def decoded(entry: dict[str, Any], tensors: dict[str, Array]) -> Any:
    """Build the value of a JSON object whose parts are already built: json's `object_hook`."""
    key = next(iter(entry), "")
    if not key.startswith("$"):
        return entry
    if key == "$tensor":
        # Each tensor serves once, so that a small file cannot describe a large value.
        return backed(tensors.pop(entry[key]))
    require(key[1:] in BUILDERS and isinstance(entry[key], list), f"{key!r} is not a known tag")
    return BUILDERS[key[1:]](*entry[key])
