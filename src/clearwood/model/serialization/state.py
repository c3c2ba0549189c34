"""A model as plain data, for files and pickles. docs/model-file.md describes each field.

The state names no class of ours, so the classes may change while old states still load.
"""

import math
from typing import Any

import numpy as np

from clearwood.data.containers import MAX_COLUMNS, MAX_ROWS
from clearwood.data.fingerprint import Fingerprint
from clearwood.data.schema import Kind, Ranges, Schema
from clearwood.data.targets import Outputs
from clearwood.model.bootstrap import (
    MAX_DRAWS,
    MIN_OUT_OF_BAG,
    NO_GROUPS,
    Bag,
    BootstrapSampler,
    make_sampler,
    sampler_from_cdf,
)
from clearwood.model.model import Impurity, Model
from clearwood.model.serialization.packing import narrowed, pack, unpack
from clearwood.model.serialization.validation import (
    LARGEST,
    checked_array,
    checked_integer,
    require,
    split_limits,
)
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array

State = dict[str, Any]

CLASS_IMPURITIES = (Impurity.GINI, Impurity.ENTROPY)
NOT_NEGATIVE = (0, LARGEST)


def bags_state(bags: tuple[Bag, ...]) -> State:
    """Trees that were grown together share one sampler, which is stored once."""
    samplings: list[State] = []
    numbers: dict[tuple[int, int], int] = {}
    for bag in bags:
        sampler = bag.sampler
        if numbers.setdefault((id(sampler), bag.n_rows), len(samplings)) == len(samplings):
            samplings.append(
                {
                    "n_rows": int(bag.n_rows),
                    "n_draws": sampler and int(sampler.n_draws),
                    "cumulative": sampler.cumulative if sampler else np.empty(0),
                    "set_aside": sampler.set_aside if sampler else 0.0,
                    "groups": narrowed(sampler.groups if sampler else NO_GROUPS),
                }
            )
    return {
        "samplings": samplings,
        "sampling": narrowed(np.array([numbers[id(bag.sampler), bag.n_rows] for bag in bags])),
        "seeds": np.array([bag.seed for bag in bags], np.uint32),
    }


def model_state(model: Model) -> State:
    schema, outputs = model.schema, model.outputs
    return {
        "schema": {
            "kinds": schema.kinds,
            "names": schema.names,
            "levels": schema.levels,
            "time_zones": schema.time_zones,
            "from_text": sorted(schema.from_text),
        },
        "ranges": model.ranges and model.ranges._asdict(),
        "outputs": {
            "sizes": narrowed(np.array([span.stop - span.start for span in outputs.slots])),
            "classes": outputs.classes,
            "costs": outputs.costs,
        },
        "impurity": model.impurity.value,
        "trees": pack(model.trees, outputs),
        "bags": model.bags and bags_state(model.bags),
        "class_factors": model.class_factors,
        "fingerprint": model.fingerprint and model.fingerprint._asdict(),
    }


def are_texts(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


def restored_schema(state: State) -> Schema:
    kinds = checked_array(state["kinds"], "kinds", np.uint8, within=(0, max(Kind)))
    names, levels, zones = state["names"], dict(state["levels"]), dict(state["time_zones"])
    require(0 < len(kinds) < MAX_COLUMNS, "there are no columns, or too many")
    if names is not None:
        is_named = isinstance(names, tuple) and are_texts(names)
        require(is_named and len(set(names)) == len(names) == len(kinds), "the names do not fit")
    require(all(type(column) is int for column in [*levels, *zones]), "a column has no number")
    with_levels = np.flatnonzero(np.isin(kinds, (Kind.CATEGORY, Kind.ORDERED))).tolist()
    require(sorted(levels) == with_levels, "the levels are not those of the category columns")
    require(all(isinstance(one, tuple) for one in levels.values()), "levels are not in a tuple")
    dates = np.flatnonzero(kinds == Kind.DATE).tolist()
    require(set(zones) <= set(dates) and are_texts(zones.values()), "a time zone does not fit")
    from_text = set(state["from_text"])
    readable = np.flatnonzero(np.isin(kinds, (Kind.NUMBER, Kind.DATE))).tolist()
    require(from_text <= set(readable), "from_text is not a list of numbers' and dates' columns")
    schema = Schema(kinds, names, levels, zones, from_text)
    for column in levels:
        # This also refuses a level that cannot be looked up.
        schema.positions_of_levels(column)
    return schema


def restored_ranges(state: State, schema: Schema) -> Ranges:
    dtypes = (np.float64, np.float64, np.bool_, np.bool_)
    ranges = Ranges(
        *(
            checked_array(state[name], name, dtype, (schema.width,))
            for name, dtype in zip(Ranges._fields, dtypes, strict=True)
        )
    )
    allowed = split_limits(schema)
    # A feature with no value has NaN for both; a category with no level runs from 0 to -1.
    is_empty = np.isnan(ranges.lowest) & np.isnan(ranges.highest)
    is_ordered = (ranges.lowest <= ranges.highest) | allowed.is_categorical
    is_within = (allowed.lowest <= ranges.lowest) & (ranges.highest <= allowed.highest)
    require((is_empty | (is_ordered & is_within)).all(), "a column's range is impossible")
    return ranges


def restored_classes(labels: Any, size: int) -> Array:
    require(isinstance(labels, np.ndarray) and labels.shape == (size,), "the classes do not fit")
    # A warm start looks labels up by bisection.
    require((labels[:-1] < labels[1:]).all(), "the classes are not in ascending order")
    return np.array(labels)


def restored_outputs(state: State) -> Outputs:
    sizes = checked_array(state["sizes"], "sizes", np.int64, within=(1, MAX_ROWS)).tolist()
    classes, costs = state["classes"], state["costs"]
    require(sizes, "there is no output")
    if classes is None:
        require(
            max(sizes) == 1 and costs is None,
            "a regressor has several values for an output, or costs",
        )
        return Outputs(len(sizes))
    require(len(classes) == len(sizes), "the outputs and their classes differ in number")
    if costs is not None:
        require(len(sizes) == 1, "there are costs for several outputs")
        costs = checked_array(costs, "costs", np.float64, (sizes[0],) * 2, NOT_NEGATIVE)
    return Outputs(len(sizes), tuple(map(restored_classes, classes, sizes)), costs)


def restored_sampler(state: State, n_rows: int) -> BootstrapSampler | None:
    if state["n_draws"] is None:
        return None
    n_draws = checked_integer(state["n_draws"], "n_draws", 1, MAX_DRAWS)
    cumulative = checked_array(state["cumulative"], "cumulative", np.float64, within=(0, 1))
    groups = checked_array(state["groups"], "groups", np.int32, within=(0, n_rows - 1))
    require(len(groups) in (0, n_rows), "the rows and their groups differ in number")
    n_units, set_aside = int(groups.max()) + 1 if len(groups) else n_rows, state["set_aside"]
    is_probability = type(set_aside) is float and 0 <= set_aside <= MIN_OUT_OF_BAG
    require(is_probability and (len(cumulative) or not set_aside), "set_aside is out of range")
    if not len(cumulative):
        return make_sampler(n_units, n_draws, None)._replace(groups=groups)
    # A draw scans the CDF for a larger value, so it must end at 1.
    is_rising = (cumulative[:-1] <= cumulative[1:]).all() and cumulative[-1] == 1
    require(len(cumulative) == n_units and is_rising, "the rows' chances do not add up")
    return sampler_from_cdf(n_draws, cumulative, set_aside)._replace(groups=groups)


def restored_bags(state: State, n_trees: int) -> tuple[Bag, ...]:
    samplings = state["samplings"]
    counts = [checked_integer(one["n_rows"], "n_rows", 1, MAX_ROWS) for one in samplings]
    samplers = list(map(restored_sampler, samplings, counts))
    numbers = checked_array(state["sampling"], "sampling", int, (n_trees,), (0, len(counts) - 1))
    seeds = checked_array(state["seeds"], "seeds", np.uint32, (n_trees,), (0, 2**32 - 1))
    return tuple(
        Bag(samplers[number], seed, counts[number])
        for number, seed in zip(numbers.tolist(), seeds.tolist(), strict=True)
    )


def check_bags(model: Model) -> None:
    """Check each sampler's sizes against its tree: they decide the time and memory of a redraw."""
    trees = model.trees
    firsts = Tree(*trees.starts[:-1].T).leaf_rows
    rows = np.add.reduceat(trees.joined.leaf_rows, firsts, dtype=np.int64).tolist()
    weights = np.add.reduceat(trees.joined.leaf_weights, firsts).tolist()
    # With balanced subsamples, a draw weighs at least 1 / n_classes for each output.
    slack = 2 * math.prod(float(len(labels)) for labels in model.outputs.classes or ())
    for bag, tree_rows, weight in zip(model.bags or (), rows, weights, strict=True):
        require(tree_rows <= bag.n_rows, "a tree has more rows than its table")
        is_consistent = not bag.sampler or tree_rows <= bag.sampler.n_draws <= slack * weight
        require(is_consistent, "a tree's size does not fit its number of draws")
        is_same = not model.fingerprint or bag.n_rows == model.fingerprint.n_rows
        require(is_same, "a tree's table is not the training table")


def restored_fingerprint(state: State) -> Fingerprint:
    checked_integer(state["n_rows"], "n_rows", 1, 2**63)
    return Fingerprint(
        *(checked_integer(state[name], name, 0, 2**64 - 1) for name in Fingerprint._fields)
    )


def from_format_1(state: State) -> State:
    """Add the fields of format 2, with the values that change nothing."""
    bags = state["bags"]
    if bags is not None:
        added = {"set_aside": 0.0, "groups": NO_GROUPS}
        bags = bags | {"samplings": [sampling | added for sampling in bags["samplings"]]}
    return state | {"schema": state["schema"] | {"from_text": []}, "bags": bags}


def restored_model(state: State, version: int) -> Model:
    """The inverse of `model_state`. It validates everything that it reads."""
    state = from_format_1(state) if version == 1 else state
    schema, outputs = restored_schema(state["schema"]), restored_outputs(state["outputs"])
    impurity = Impurity(state["impurity"])
    require((impurity in CLASS_IMPURITIES) == bool(outputs.classes), "the impurity does not fit")
    trees = unpack(state["trees"], schema, outputs, impurity)
    ranges, bags, factors, fingerprint = (
        state[name] for name in ("ranges", "bags", "class_factors", "fingerprint")
    )
    if factors is not None:
        factors = checked_array(
            factors, "class_factors", float, (outputs.value_width,), NOT_NEGATIVE
        )
    model = Model(
        schema,
        None if ranges is None else restored_ranges(ranges, schema),
        outputs,
        impurity,
        trees,
        None if bags is None else restored_bags(bags, len(trees)),
        factors,
        None if fingerprint is None else restored_fingerprint(fingerprint),
    )
    if model.bags:
        check_bags(model)
    return model
