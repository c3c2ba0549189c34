"""Best-first growth, for `max_leaf_nodes`: a priority queue of splits, ordered by gain."""

from typing import Any

import numpy as np

from clearwood.growing.grower import AT_MIDDLE, Grower, split_node, start_task
from clearwood.growing.tree_state import LEAF, NODE_RECORD, Node, TreeState, read_node, write_node
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small

QUEUED = np.dtype(
    [("gain", np.float64), ("found", np.int64), ("link", np.int64), ("number", np.int64)],
    align=True,
)
"""A split that has partitioned its samples but is not linked into the tree, and when it was found.
"""


@kernel
def precedes(first: Any, second: Any) -> bool:
    return (first.gain, second.found) > (second.gain, first.found)


@kernel
def enqueue(queue: Array, count: int) -> None:
    """Sift the record at `count` up into the binary heap before it."""
    while count and precedes(queue[count], queue[(count - 1) // 2]):
        exchange(queue, count, (count - 1) // 2)
        count = (count - 1) // 2


@kernel
def dequeue(queue: Array, count: int) -> None:
    """Move the top of a heap that now has `count` other records to just past them."""
    exchange(queue, 0, count)
    place = 0
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += child + 1 < count and precedes(queue[child + 1], queue[child])
        if not precedes(queue[child], queue[place]):
            break
        exchange(queue, place, child)
        place = child


@kernel
def exchange(queue: Array, first: int, second: int) -> None:
    """Swap two records, through the spare one at the end of the queue."""
    queue[-1] = queue[first]
    queue[first] = queue[second]
    queue[second] = queue[-1]


@kernel
def best_first(
    grower: Grower, tree_state: TreeState, root: Node, queue: Array, nodes: Array
) -> int:
    start_task(grower, tree_state, root)
    write_node(nodes[0], root)
    unsearched, end = 0, 1
    queued = found = made = 0
    while not tree_state.stop[0]:
        for place in range(unsearched, end):
            # Other nodes have rearranged the list of features since this one was made.
            nodes[place].constants = 0
            node = read_node(nodes[place])
            outcome = split_node(grower, tree_state, node, AT_MIDDLE)
            if outcome.number != LEAF:
                split = queue[queued]
                split.gain, split.found = outcome.gain, found
                split.link, split.number = node.link, outcome.number
                write_node(nodes[2 * found + 1], outcome.left)
                write_node(nodes[2 * found + 2], outcome.right)
                enqueue(queue, queued)
                queued, found = queued + 1, found + 1
        if not queued:
            break
        queued, made = queued - 1, made + 1
        dequeue(queue, queued)
        tree_state.links[queue[queued].link] = queue[queued].number
        if made == len(queue) - 2:
            break
        unsearched = 2 * queue[queued].found + 1
        end = unsearched + 2
    return made


@entry
def grow_best_first(grower: Grower, tree_state: TreeState, root: Node, max_leaves: int) -> int:
    """Always take the split with the greatest gain next. Return the number taken."""
    compile_small()
    queue, nodes = np.empty(max_leaves + 1, QUEUED), np.empty(4 * max_leaves, NODE_RECORD)
    return best_first(grower, tree_state, root, queue, nodes)
