"""Trees as they are stored: no links, and each array in the narrowest type that loses nothing.

Children, chains of terms and the places of lists all follow from the order of the nodes.
Unpacking makes them anew, so no stored index can point astray or close a cycle.
"""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.schema import Schema
from clearwood.data.targets import Outputs
from clearwood.model.model import Impurity
from clearwood.model.nodes import BY_LIST, NO_TERM, NODE
from clearwood.model.serialization.validation import (
    Questions,
    allowed_questions,
    checked_array,
    is_sound_branch,
    require,
)
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel

WHOLE_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.int32)
# Trying a type on this many values rules most types out at no cost.
GLANCE = 256

MAX_INT32 = 2**31 - 1
# Far beyond what `fit` takes, yet a weight times a squared value or an impurity stays finite.
WEIGHTS = (5e-324, 1e80)
VALUES = (-1e100, 1e100)
IMPURITIES = (-1e200, 1e200)
SHARES = (-1e-9, 1 + 1e-9)
SOUND = -1


class Packed(NamedTuple):
    codes: Array
    """By node: a branch's code, or minus the number of a leaf's values."""
    numbers: Array
    """By branch: the threshold or the mask; 0 where it has a list."""
    levels: Array
    """The branches' lists, in order."""
    slots: Array
    values: Array
    """The leaves' values, in order."""


class Scale(NamedTuple):
    """How to read the leaves' values."""

    divisors: Array
    """By leaf; empty unless the values are counts."""
    lowest: float
    highest: float


class Unpacking(NamedTuple):
    nodes: Array
    terms: Array
    ends: Array
    """By tree: how many nodes, terms, levels and leaves there are up to its end."""
    waiting: Array
    """The branches whose right child is yet to come."""
    holders: Array
    """By slot, the last leaf that held it."""


def narrowed(array: Array) -> Array:
    """Give the same values, bit for bit when widened again, in the fewest bytes."""

    def survives(values: Array, dtype: Any) -> bool:
        bits = f"u{values.itemsize}"
        widened = values.astype(dtype).astype(values.dtype)
        return np.array_equal(widened.view(bits), values.view(bits))

    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in WHOLE_TYPES + ((np.float32,) if array.dtype.kind == "f" else ()):
            is_narrower = np.dtype(dtype).itemsize < array.itemsize
            if is_narrower and survives(array[:GLANCE], dtype) and survives(array, dtype):
                return array.astype(dtype)
    return array


@entry
def pack_nodes(nodes: Array, terms: Array, levels: Array, packed: Packed) -> int:
    """Return the length of the lists in use: a pruned tree still holds those that it lost."""
    codes, numbers, lists, slots, values = packed
    n_branches = n_values = n_levels = 0
    for index in range(len(nodes)):
        node = nodes[index]
        codes[index] = node.code
        if node.code < 0:
            first = n_values
            while True:
                slots[at(n_values)], values[at(n_values)] = ~node.code, node.number
                n_values += 1
                if node.link == NO_TERM:
                    break
                node = terms[at(node.link)]
            codes[index] = first - n_values
            continue
        numbers[at(n_branches)] = 0.0 if node.code & BY_LIST else node.number
        n_branches += 1
        if node.code & BY_LIST:
            start = int(node.number)
            for place in range(start, start + 1 + levels[start]):
                lists[at(n_levels)] = levels[at(place)]
                n_levels += 1
    return n_levels


def class_counts(packed: Packed, leaf_weights: Array) -> Array | None:
    """Give the whole numbers that the class shares are ratios of, if they all are."""
    weights = np.repeat(leaf_weights, -packed.codes[packed.codes < 0])
    counts = np.rint(packed.values * weights)
    return counts if np.array_equal(counts / weights, packed.values) else None


def pack(trees: Trees, outputs: Outputs) -> dict[str, Any]:
    joined, sizes = trees.joined, Tree(*np.diff(trees.starts, axis=0).T)
    n_nodes, n_leaves = len(joined.nodes), len(joined.leaf_rows)
    n_values = n_leaves + len(joined.terms)
    packed = Packed(
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes - n_leaves),
        np.empty(len(joined.levels), np.int32),
        np.empty(n_values, np.int32),
        np.empty(n_values),
    )
    n_levels = pack_nodes(joined.nodes, joined.terms, joined.levels, packed)
    has_mixed_leaves = outputs.classes and n_values > n_leaves * outputs.count
    counts = class_counts(packed, joined.leaf_weights) if has_mixed_leaves else None
    arrays = packed._asdict() | {
        "levels": packed.levels[:n_levels],
        "values": packed.values if counts is None else counts,
        "leaf_rows": joined.leaf_rows,
        "leaf_weights": joined.leaf_weights,
        "leaf_impurities": joined.leaf_impurities,
        "summaries": joined.summaries,
        "summarised": sizes.summaries > 0,
    }
    return {name: narrowed(array) for name, array in arrays.items()} | {
        "values_are_counts": counts is not None
    }


@kernel
def unpack_leaf(
    packed: Packed, scale: Scale, room: Unpacking, index: int, leaf: int, n_terms: int
) -> bool:
    """Chain a leaf's values. Tell whether they are within limits, and their slots all differ."""
    first = leaf + n_terms
    term, last = room.nodes[at(index)], first - packed.codes[at(index)] - 1
    for place in range(first, last + 1):
        slot, value = packed.slots[at(place)], packed.values[at(place)]
        if len(scale.divisors):
            value /= scale.divisors[at(leaf)]
        if room.holders[at(slot)] == index or not scale.lowest <= value <= scale.highest:
            return False
        room.holders[at(slot)] = index
        term.number, term.code, term.link = value, ~slot, NO_TERM
        if place < last:
            term.link = n_terms + place - first
            term = room.terms[at(term.link)]
    return True


@kernel
def unpack_in_order(packed: Packed, questions: Questions, scale: Scale, room: Unpacking) -> int:
    n_trees = n_leaves = n_terms = n_levels = height = 0
    for index in range(len(packed.codes)):
        code, node = packed.codes[index], room.nodes[index]
        if n_trees == len(room.ends):
            return index
        if code >= 0:
            node.code = code
            node.number = n_levels if code & BY_LIST else packed.numbers[at(index - n_leaves)]
            if not is_sound_branch(code, node.number, packed.levels, questions):
                return index
            if code & BY_LIST:
                n_levels += 1 + packed.levels[at(n_levels)]
            room.waiting[at(height)] = index
            height += 1
            continue
        if not unpack_leaf(packed, scale, room, index, n_leaves, n_terms):
            return index
        n_leaves, n_terms = n_leaves + 1, n_terms - code - 1
        if height:
            height -= 1
            parent = room.waiting[at(height)]
            room.nodes[at(parent)].link = index + 1 - parent
        else:
            room.ends[n_trees, 0], room.ends[n_trees, 1] = index + 1, n_terms
            room.ends[n_trees, 2], room.ends[n_trees, 3] = n_levels, n_leaves
            n_trees += 1
    return SOUND


@entry
def unpack_nodes(packed: Packed, questions: Questions, scale: Scale, room: Unpacking) -> int:
    """Write and check the nodes in one pass. Return the first that is not sound."""
    return unpack_in_order(packed, questions, scale, room)


def checked_packed(state: dict[str, Any], outputs: Outputs, n_leaves: int) -> Packed:
    """Check that the arrays have the very lengths that the codes call for."""
    codes = checked_array(
        state["codes"], "codes", np.int32, within=(-outputs.value_width, MAX_INT32)
    )
    n_values = -int(np.minimum(state["codes"], 0).sum(dtype=np.int64))
    require(
        np.count_nonzero(codes < 0) == n_leaves, "the leaves and their weights differ in number"
    )
    require(n_values - n_leaves <= MAX_INT32, "the leaves hold too many values")
    return Packed(
        codes,
        checked_array(state["numbers"], "numbers", np.float64, (len(codes) - n_leaves,)),
        checked_array(state["levels"], "levels", np.int32, within=(0, MAX_INT32)),
        checked_array(state["slots"], "slots", np.int32, (n_values,), (0, outputs.value_width - 1)),
        checked_array(state["values"], "values", np.float64, (n_values,)),
    )


def linked(
    packed: Packed, scale: Scale, n_trees: int, schema: Schema, outputs: Outputs
) -> Unpacking:
    n_nodes, n_branches = len(packed.codes), len(packed.numbers)
    n_leaves = n_nodes - n_branches
    require(0 < n_trees == n_leaves - n_branches, "the nodes do not make whole trees")
    room = Unpacking(
        np.empty(n_nodes, NODE),
        np.empty(len(packed.values) - n_leaves, NODE),
        np.empty((n_trees, 4), np.int64),
        np.empty(n_branches, np.int64),
        np.full(outputs.value_width, -1),
    )
    node = unpack_nodes(packed, allowed_questions(schema), scale, room)
    require(node == SOUND, f"node {node} does not fit its tree, its column or the outputs")
    require(room.ends[-1, 2] == len(packed.levels), "a list of levels belongs to no branch")
    return room


def unpack(state: dict[str, Any], schema: Schema, outputs: Outputs, impurity: Impurity) -> Trees:
    """The inverse of `pack`. Whatever the state holds, the trees are safe for every kernel."""
    summarised = checked_array(state["summarised"], "summarised", np.bool_)
    weights = checked_array(state["leaf_weights"], "leaf_weights", np.float64, within=WEIGHTS)
    packed = checked_packed(state, outputs, len(weights))
    divisors = weights if state["values_are_counts"] else weights[:0]
    scale = Scale(divisors, *(SHARES if outputs.classes else VALUES))
    room = linked(packed, scale, len(summarised), schema, outputs)
    nodes, terms, levels, leaves = np.diff(room.ends, axis=0, prepend=0).T
    require(nodes.max() <= MAX_INT32, "a tree has too many nodes")
    impurities = leaves * (~summarised & (outputs.classes is None))
    summaries = nodes * summarised * (1 + outputs.value_width)

    # scikit-learn gives a node whose counts are all zero an infinite Poisson deviance.
    limits = (IMPURITIES[0], np.inf) if impurity == Impurity.POISSON else IMPURITIES

    def measures(name: str, sizes: Array) -> Array:
        return checked_array(state[name], name, np.float64, (sizes.sum(),), limits)

    joined = Tree(
        room.nodes,
        room.terms,
        packed.levels,
        checked_array(state["leaf_rows"], "leaf_rows", np.int32, weights.shape, (1, MAX_INT32)),
        weights,
        measures("leaf_impurities", impurities),
        measures("summaries", summaries),
    )
    sizes = np.column_stack([nodes, terms, levels, leaves, leaves, impurities, summaries])
    return Trees(joined, np.pad(sizes, ((1, 0), (0, 0))).cumsum(axis=0))
