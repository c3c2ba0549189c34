"""Trees as they are stored: no links, and each array in the narrowest type that loses nothing.

Children, chains of terms and the places of lists all follow from the order of the nodes.
Unpacking makes them anew, so no stored index can point astray or close a cycle.
"""

from typing import Any, NamedTuple

import numpy as np

from clearwood.model.nodes import BY_LIST, NO_TERM, NODE
from clearwood.model.trees import Tree, Trees
from clearwood.model.validation import (
    LARGEST,
    Questions,
    allowed_questions,
    checked_array,
    is_sound_branch,
    require,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.schema.schema import Schema
from clearwood.schema.targets import Outputs

NARROW_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.int32, np.float32)
# Trying a type on this many values rules most types out at no cost.
GLANCE = 256

MOST_INT32 = 2**31 - 1
# Weights are summed and divided by, so they are above zero and far from overflowing.
WEIGHTS = (5e-324, 1e290)
SHARES = (-1e-9, 1 + 1e-9)
NOT_NAN = (-np.inf, np.inf)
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
        for dtype in NARROW_TYPES:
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


def weights_by_value(codes: Array, leaf_weights: Array) -> Array:
    return np.repeat(leaf_weights, -codes[codes < 0])


def class_counts(packed: Packed, leaf_weights: Array) -> Array | None:
    """Give the whole numbers that the class shares are ratios of, if they all are."""
    weights = weights_by_value(packed.codes, leaf_weights)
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
def unpack_leaf(packed: Packed, room: Unpacking, index: int, first: int, n_terms: int) -> bool:
    """Chain a leaf's values. Tell whether their slots all differ."""
    term, last = room.nodes[at(index)], first - packed.codes[at(index)] - 1
    for place in range(first, last + 1):
        slot = packed.slots[at(place)]
        if room.holders[at(slot)] == index:
            return False
        room.holders[at(slot)] = index
        term.number, term.code, term.link = packed.values[at(place)], ~slot, NO_TERM
        if place < last:
            term.link = n_terms + place - first
            term = room.terms[at(term.link)]
    return True


@kernel
def unpack_in_order(packed: Packed, questions: Questions, room: Unpacking) -> int:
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
        if not unpack_leaf(packed, room, index, n_leaves + n_terms, n_terms):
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
def unpack_nodes(packed: Packed, questions: Questions, room: Unpacking) -> int:
    """Write and check the nodes in one pass. Return the first that is not sound."""
    return unpack_in_order(packed, questions, room)


def checked_packed(state: dict[str, Any], outputs: Outputs, leaf_weights: Array) -> Packed:
    """Check that the arrays have the very lengths that the codes call for."""
    codes = checked_array(state["codes"], "codes", np.int32, within=(-outputs.n_slots, MOST_INT32))
    n_leaves = np.count_nonzero(codes < 0)
    n_values = -int(np.minimum(state["codes"], 0).sum(dtype=np.int64))
    require(n_leaves == len(leaf_weights), "the leaves and their weights differ in number")
    require(n_values - n_leaves <= MOST_INT32, "the leaves hold too many values")
    values = state["values"]
    if state["values_are_counts"]:
        counts = checked_array(values, "values", np.float64, (n_values,))
        with np.errstate(all="ignore"):
            values = counts / weights_by_value(codes, leaf_weights)
    limits = SHARES if outputs.classes else (-LARGEST, LARGEST)
    return Packed(
        codes,
        checked_array(state["numbers"], "numbers", np.float64, (len(codes) - n_leaves,)),
        checked_array(state["levels"], "levels", np.int32, within=(0, MOST_INT32)),
        checked_array(state["slots"], "slots", np.int32, (n_values,), (0, outputs.n_slots - 1)),
        checked_array(values, "values", np.float64, (n_values,), limits),
    )


def linked(packed: Packed, n_trees: int, schema: Schema, outputs: Outputs) -> Unpacking:
    n_nodes, n_branches = len(packed.codes), len(packed.numbers)
    n_leaves = n_nodes - n_branches
    require(0 < n_trees == n_leaves - n_branches, "the nodes do not make whole trees")
    room = Unpacking(
        np.empty(n_nodes, NODE),
        np.empty(len(packed.values) - n_leaves, NODE),
        np.empty((n_trees, 4), np.int64),
        np.empty(n_branches, np.int64),
        np.full(outputs.n_slots, -1),
    )
    node = unpack_nodes(packed, allowed_questions(schema), room)
    require(node == SOUND, f"node {node} does not fit its tree, its column or the outputs")
    require(room.ends[-1, 2] == len(packed.levels), "a list of levels belongs to no branch")
    return room


def unpack(state: dict[str, Any], schema: Schema, outputs: Outputs) -> Trees:
    """The inverse of `pack`. Whatever the state holds, the trees are safe for every kernel."""
    summarised = checked_array(state["summarised"], "summarised", np.bool_)
    weights = checked_array(state["leaf_weights"], "leaf_weights", np.float64, within=WEIGHTS)
    packed = checked_packed(state, outputs, weights)
    room = linked(packed, len(summarised), schema, outputs)
    nodes, terms, levels, leaves = np.diff(room.ends, axis=0, prepend=0).T
    require(nodes.max() <= MOST_INT32, "a tree has too many nodes")
    impurities = leaves * (~summarised & (outputs.classes is None))
    summaries = nodes * summarised * (1 + outputs.n_slots)

    def measures(name: str, sizes: Array) -> Array:
        return checked_array(state[name], name, np.float64, (sizes.sum(),), NOT_NAN)

    joined = Tree(
        room.nodes,
        room.terms,
        packed.levels,
        checked_array(state["leaf_rows"], "leaf_rows", np.int32, weights.shape, (1, MOST_INT32)),
        weights,
        measures("leaf_impurities", impurities),
        measures("summaries", summaries),
    )
    sizes = np.column_stack([nodes, terms, levels, leaves, leaves, impurities, summaries])
    return Trees(joined, np.pad(sizes, ((1, 0), (0, 0))).cumsum(axis=0))
