"""Seeded damage to model files, each of which must be refused or give a model that works.

``python -m model.damage FIRST LAST``, run in ``tests/``, tries those seeds and prints how each
ended. A crash or a hang ends the process with a traceback, after the seed that led to it.
"""

import faulthandler
import json
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
from model.specimens import FORMAT_1, FORMAT_2, LABELS, NUMBERS, rows_for

import clearwood as cw
from clearwood.data.features import MatrixFeatures
from clearwood.export.model_file import file_bytes
from clearwood.export.tagged import BUILDERS
from clearwood.model.prediction.predict import predict_values

# Long enough to compile a kernel on a busy machine.
PATIENCE_SECONDS = 300

WHOLES = [0, 1, -1, 2, -2, 31, 53, 64, 127, 255, 1000, 2**15, 2**30, 2**31 - 1, -(2**31), 2**62]
FRACTIONS = [0.5, -0.5, 1e-320, 1e15, 1e300, -1e300, np.nan, np.inf, -np.inf]
TYPES = ["?", "u1", "i1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
JUNK = [
    *WHOLES,
    *[None, True, False, 0.5, 1e300, 10**30, "", "gini", "poisson", "save", [], {}, [[]], [1]],
    *[{"$tuple": []}, {"$float": ["nan"]}, {"$tensor": "description"}, {"$dict": [[0], [1]]}],
    *["DecisionTreeClassifier", "RandomForestRegressor", "QuantileForestRegressor"],
]


def pick(random, options):
    return options[random.integers(len(options))]


def opened(path):
    """Give a file's description, and its other tensors but for the checksum."""
    tensors = safetensors.numpy.load(path.read_bytes())
    del tensors["checksum"]
    return json.loads(tensors.pop("description").tobytes()), tensors


def sealed(description, tensors):
    """Make a file with a right checksum, so that only the validation can refuse it."""
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    return file_bytes(
        {k: np.array(v, order="C") for k, v in tensors.items()} | {"description": text}
    )


def with_damaged_bytes(data, random):
    data, header = bytearray(data), 8 + int.from_bytes(data[:8], "little")
    place, length = random.integers(pick(random, [header, len(data)])), random.integers(1, 64)
    match random.integers(5):
        case 0:
            del data[place:]
        case 1:
            del data[place : place + length]
        case 2:
            data[place : place + length] = random.bytes(pick(random, [length, length + 1]))
        case _:
            data[place] ^= 1 << random.integers(8)
    return bytes(data)


def damaged_array(array, random):
    if not array.size:
        return np.ones(random.integers(1, 4), pick(random, TYPES))
    flat, (one, other) = array.flatten(), random.integers(array.size, size=2)
    match random.integers(10):
        case 0:
            return np.delete(flat, one)
        case 1:
            return np.insert(flat, one, flat[other])
        case 2:
            return array.astype(pick(random, TYPES))
        case 3:
            return pick(random, [flat[:0], flat[0], flat[None], np.empty((10**12, 0))])
        case 4 | 5:
            flat[[one, other]] = flat[[other, one]]
        case 6 | 7:
            flat.view(np.uint8)[random.integers(flat.nbytes)] ^= 1 << int(random.integers(8))
        case _:
            value = np.array(pick(random, WHOLES + FRACTIONS))
            flat = flat.astype(np.result_type(flat, value))
            flat[one] = value
    return flat.reshape(array.shape)


def places_in(holder):
    """List the places of a JSON value, but only the first few of a long list."""
    keys = list(holder) if isinstance(holder, dict) else range(min(len(holder), 4))
    for key in keys:
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places_in(holder[key])


def damage_description(description, random):
    places = list(places_in(description))
    (holder, key), (other, other_key) = pick(random, places), pick(random, places)
    match random.integers(6):
        case 0:
            del holder[key]
        case 1:
            holder[key] = json.loads(json.dumps(other[other_key]))
        case 2:
            parts = [holder[key], *(pick(random, JUNK) for _ in range(random.integers(3)))]
            holder[key] = json.loads(json.dumps({f"${pick(random, sorted(BUILDERS))}": parts}))
        case _:
            holder[key] = json.loads(json.dumps(pick(random, JUNK)))


def damaged_file(seed):
    """Give the kind of damage, the undamaged file's path, and the damaged bytes."""
    random = np.random.default_rng(seed)
    path = pick(random, sorted(pick(random, [FORMAT_1, FORMAT_2]).glob("*.clearwood")))
    kind = pick(random, ["bytes", "description", "arrays", "trees", "trees"])
    if kind == "bytes":
        return kind, path, with_damaged_bytes(path.read_bytes(), random)
    description, tensors = opened(path)
    for _ in range(pick(random, [1, 1, 1, 2, 3])):
        if kind == "description":
            damage_description(description, random)
            continue
        name = pick(random, sorted(k for k in tensors if (".trees." in k) == (kind == "trees")))
        tensors[name] = damaged_array(tensors[name], random)
    return kind, path, sealed(description, tensors)


def rows_by_schema(model):
    """Make rows for whatever columns a model claims, with missing values and unseen levels."""
    schema = model._model.schema
    rows = np.random.default_rng(0).uniform(0, 100, (64, schema.width))
    for column, levels in schema.levels.items():
        rows[:, column] = np.arange(64) % len(levels) if levels else np.nan
        rows[1, column] = np.inf
    rows[0] = np.nan
    return MatrixFeatures(rows)


def use_plainly(model):
    """These must work on any model that loads."""
    assert np.isfinite(predict_values(model._model, rows_by_schema(model))).any()
    assert len(model.feature_importances_) == model.n_features_in_
    for member in getattr(model, "estimators_", [model]):
        assert member.tree_.node_count == 2 * member.get_n_leaves() - 1
    for rows in getattr(model, "estimators_samples_", []):
        assert rows.min() >= 0


def use_fully(model, X):
    """These may refuse X, whose names or kinds may no longer be the model's, but not crash."""
    y = LABELS if hasattr(model, "classes_") else NUMBERS
    member = getattr(model, "estimators_", [model])[0]
    for use in [
        lambda: model.predict(X),
        lambda: model.predict(X[:1]),
        lambda: model.decision_path(X),
        lambda: model.predict_interval(X, 0.5) if hasattr(model, "predict_interval") else None,
        lambda: cw.export_text(member),
        lambda: str(cw.extract_rules(member)),
        lambda: cw.shap_values(model, X[:20]),
        lambda: cw.why(model, X[:1]),
        lambda: cw.out_of_range(model, X),
        lambda: cw.oob_importance(model, X, y),
        lambda: cw.to_sklearn(model),
        lambda: cw.to_onnx(model),
        lambda: cw.to_sql(model),
    ]:
        with suppress(TypeError, ValueError):
            use()


def outcome_of(seed, path, fully):
    kind, original, data = damaged_file(seed)
    path.write_bytes(data)
    try:
        model = cw.load(path)
    except ValueError as error:
        return kind, "refused" if str(path) in str(error) else f"unclear: {error}"
    try:
        use_plainly(model)
        if fully:
            use_fully(model, rows_for(cw.load(original)))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return kind, f"failed in {place.name}: {error!r}"
    return kind, "loaded"


def main(first, last, fully):
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for seed in range(first, last):
            print(seed, end=" ", flush=True)
            faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
            print(*outcome_of(seed, Path(folder, "damaged.clearwood"), fully))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), fully="--plain" not in sys.argv)
