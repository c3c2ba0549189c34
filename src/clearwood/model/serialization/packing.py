"""Trees as they are stored: no links, and each array in the narrowest lossless dtype.

Children, lists of leaf values and offsets of level lists all follow from the order of the nodes.
Unpacking rebuilds them, so no stored index can be out of bounds or form a cycle.
"""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.schema import Schema
from clearwood.data.targets import Outputs
from clearwood.model.model import Impurity
from clearwood.model.nodes import BY_LIST, NO_TERM, NODE, is_leaf
from clearwood.model.serialization.validation import (
    SplitLimits,
    checked_array,
    is_valid_split,
    require,
    split_limits,
)
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel

INTEGER_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.int32)
# Trying a type on this many values rules most types out at no cost.
TRIAL_SIZE = 256

MAX_INT32 = 2**31 - 1
# Far beyond what `fit` takes, yet a weight times a squared value or an impurity stays finite.
WEIGHT_LIMITS = (5e-324, 1e80)
VALUE_LIMITS = (-1e100, 1e100)
IMPURITY_LIMITS = (-1e200, 1e200)
PROBABILITY_LIMITS = (-1e-9, 1 + 1e-9)
ALL_VALID = -1


class Packed(NamedTuple):
    """The field names are part of the model file."""

    codes: Array
    """Per node: an internal node's code, or minus the number of a leaf's values."""
    numbers: Array
    """Per internal node: the threshold or the mask; 0 if it has a list."""
    levels: Array
    """The splits' lists of levels, in order."""
    slots: Array
    values: Array
    """The non-zero leaf values in order; `slots` has the index of each in the prediction."""


class LeafScale(NamedTuple):
    """How to read the leaves' values."""

    divisors: Array
    """Per leaf; empty unless the values are counts."""
    lowest: float
    highest: float


class Unpacked(NamedTuple):
    nodes: Array
    terms: Array
    ends: Array
    """(n_trees, 4): how many nodes, terms, levels and leaves there are up to each tree's end."""
    stack: Array
    """The internal nodes whose right child is yet to come."""
    last_leaves: Array
    """Per value index: the last leaf that had it."""


def narrowed(array: Array) -> Array:
    """Give the same values, bit for bit when widened again, in the fewest bytes."""

    def is_lossless(values: Array, dtype: Any) -> bool:
        bits = f"u{values.itemsize}"
        widened = values.astype(dtype).astype(values.dtype)
        return np.array_equal(widened.view(bits), values.view(bits))

    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in INTEGER_TYPES + ((np.float32,) if array.dtype.kind == "f" else ()):
            is_narrower = np.dtype(dtype).itemsize < array.itemsize
            if is_narrower and is_lossless(array[:TRIAL_SIZE], dtype) and is_lossless(array, dtype):
                return array.astype(dtype)
    return array


@entry
def pack_nodes(nodes: Array, terms: Array, levels: Array, packed: Packed) -> int:
    """Return the length of the lists in use: a pruned tree still holds those of removed splits."""
    codes, numbers, lists, slots, values = packed
    n_splits = n_values = n_levels = 0
    for index in range(len(nodes)):
        node = nodes[index]
        codes[index] = node.code
        if is_leaf(node):
            first = n_values
            while True:
                slots[at(n_values)], values[at(n_values)] = ~node.code, node.number
                n_values += 1
                if node.link == NO_TERM:
                    break
                node = terms[at(node.link)]
            codes[index] = first - n_values
            continue
        numbers[at(n_splits)] = 0.0 if node.code & BY_LIST else node.number
        n_splits += 1
        if node.code & BY_LIST:
            start = int(node.number)
            for i in range(start, start + 1 + levels[start]):
                lists[at(n_levels)] = levels[at(i)]
                n_levels += 1
    return n_levels


def class_counts(packed: Packed, leaf_weights: Array) -> Array | None:
    """Return the integer counts that the class probabilities are ratios of, if they all are."""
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
    packed: Packed, scale: LeafScale, out: Unpacked, index: int, leaf: int, n_terms: int
) -> bool:
    """Link a leaf's values. Return whether they are within limits, and their indices distinct."""
    first = leaf + n_terms
    record, last = out.nodes[at(index)], first - packed.codes[at(index)] - 1
    for i in range(first, last + 1):
        k, value = packed.slots[at(i)], packed.values[at(i)]
        if len(scale.divisors):
            value /= scale.divisors[at(leaf)]
        if out.last_leaves[at(k)] == index or not scale.lowest <= value <= scale.highest:
            return False
        out.last_leaves[at(k)] = index
        record.number, record.code, record.link = value, ~k, NO_TERM
        if i < last:
            record.link = n_terms + i - first
            record = out.terms[at(record.link)]
    return True


@kernel
def unpack_in_order(packed: Packed, allowed: SplitLimits, scale: LeafScale, out: Unpacked) -> int:
    n_trees = n_leaves = n_terms = n_levels = height = 0
    for index in range(len(packed.codes)):
        code, node = packed.codes[index], out.nodes[index]
        if n_trees == len(out.ends):
            return index
        if code >= 0:
            node.code = code
            node.number = n_levels if code & BY_LIST else packed.numbers[at(index - n_leaves)]
            if not is_valid_split(code, node.number, packed.levels, allowed):
                return index
            if code & BY_LIST:
                n_levels += 1 + packed.levels[at(n_levels)]
            out.stack[at(height)] = index
            height += 1
            continue
        if not unpack_leaf(packed, scale, out, index, n_leaves, n_terms):
            return index
        n_leaves, n_terms = n_leaves + 1, n_terms - code - 1
        if height:
            height -= 1
            parent = out.stack[at(height)]
            out.nodes[at(parent)].link = index + 1 - parent
        else:
            out.ends[n_trees, 0], out.ends[n_trees, 1] = index + 1, n_terms
            out.ends[n_trees, 2], out.ends[n_trees, 3] = n_levels, n_leaves
            n_trees += 1
    return ALL_VALID


@entry
def unpack_nodes(packed: Packed, allowed: SplitLimits, scale: LeafScale, out: Unpacked) -> int:
    """Write and check the nodes in one pass. Return the first invalid one, or `ALL_VALID`."""
    return unpack_in_order(packed, allowed, scale, out)


def checked_packed(state: dict[str, Any], outputs: Outputs, n_leaves: int) -> Packed:
    """Check that the arrays have exactly the lengths that the codes imply."""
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


def link_nodes(
    packed: Packed, scale: LeafScale, n_trees: int, schema: Schema, outputs: Outputs
) -> Unpacked:
    n_nodes, n_splits = len(packed.codes), len(packed.numbers)
    n_leaves = n_nodes - n_splits
    require(0 < n_trees == n_leaves - n_splits, "the nodes do not make whole trees")
    out = Unpacked(
        np.empty(n_nodes, NODE),
        np.empty(len(packed.values) - n_leaves, NODE),
        np.empty((n_trees, 4), np.int64),
        np.empty(n_splits, np.int64),
        np.full(outputs.value_width, -1),
    )
    node = unpack_nodes(packed, split_limits(schema), scale, out)
    require(node == ALL_VALID, f"node {node} does not fit its tree, its column or the outputs")
    require(out.ends[-1, 2] == len(packed.levels), "a list of levels belongs to no split")
    return out


def unpack(state: dict[str, Any], schema: Schema, outputs: Outputs, impurity: Impurity) -> Trees:
    """The inverse of `pack`. Whatever the state holds, the trees are safe for every kernel."""
    summarised = checked_array(state["summarised"], "summarised", np.bool_)
    weights = checked_array(state["leaf_weights"], "leaf_weights", np.float64, within=WEIGHT_LIMITS)
    packed = checked_packed(state, outputs, len(weights))
    divisors = weights if state["values_are_counts"] else weights[:0]
    scale = LeafScale(divisors, *(PROBABILITY_LIMITS if outputs.classes else VALUE_LIMITS))
    out = link_nodes(packed, scale, len(summarised), schema, outputs)
    nodes, terms, levels, leaves = np.diff(out.ends, axis=0, prepend=0).T
    require(nodes.max() <= MAX_INT32, "a tree has too many nodes")
    impurities = leaves * (~summarised & (outputs.classes is None))
    summaries = nodes * summarised * (1 + outputs.value_width)

    # scikit-learn gives a node whose counts are all zero an infinite Poisson deviance.
    limits = (IMPURITY_LIMITS[0], np.inf) if impurity == Impurity.POISSON else IMPURITY_LIMITS

    def checked_floats(name: str, sizes: Array) -> Array:
        return checked_array(state[name], name, np.float64, (sizes.sum(),), limits)

    joined = Tree(
        out.nodes,
        out.terms,
        packed.levels,
        checked_array(state["leaf_rows"], "leaf_rows", np.int32, weights.shape, (1, MAX_INT32)),
        weights,
        checked_floats("leaf_impurities", impurities),
        checked_floats("summaries", summaries),
    )
    sizes = np.column_stack([nodes, terms, levels, leaves, leaves, impurities, summaries])
    return Trees(joined, np.pad(sizes, ((1, 0), (0, 0))).cumsum(axis=0))
