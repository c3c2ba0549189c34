"""Where the encoded table fits a worker: each gets it once, and the seeds are shared out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

from distributed import Future, get_worker

from clearwood.dask.memory import Workers
from clearwood.dask.pieces import Piece, join, join_targets, join_weights
from clearwood.dask.table import Table
from clearwood.dask.transport import PackedTree, Payload, pack, place, receive
from clearwood.data.encoding.codes import Encoded
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import Ranges, Schema
from clearwood.data.targets import Targets, checked_weights
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_counts
from clearwood.estimators.plan import ForestPlan, collecting_trees, continuing
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array

# A task's fixed cost is small beside growing trees on this many rows in all.
ROWS_PER_BATCH = 2_000_000
# With fewer batches than this for each thread, some would stand idle at the end.
MIN_BATCHES = 4


class Answers(NamedTuple):
    """The columns that the client needs to weigh rows and score predictions, if it does."""

    fingerprint: Fingerprint
    targets: Targets
    weights: Array | None


def compact_piece(piece: Piece, start: int, with_answers: bool) -> list[Any]:
    fingerprint = fingerprint_of(piece.features, piece.targets, first_row=start)
    shown = piece if with_answers else piece.take(slice(0))
    return [piece.compact(), Answers(fingerprint, shown.targets, shown.weights)]


def read_pieces(table: Table, with_answers: bool) -> tuple[list[Future], Answers]:
    """Leave the compact pieces on the workers."""
    pieces, payloads = table.visit(partial(compact_piece, with_answers=with_answers), 2)
    fingerprints, targets, weights = map(list, zip(*table.gather(payloads), strict=True))
    fingerprint = reduce(Fingerprint.followed_by, fingerprints)
    if not with_answers:
        return pieces, Answers(fingerprint, table.counted_targets(), None)
    checked = checked_weights(join_weights(weights), table.n_rows)
    return pieces, Answers(fingerprint, join_targets(targets), checked)


def read_for(forest: Forest, table: Table) -> tuple[list[Future], Answers]:
    """Read the pieces, and fetch the targets and weights only if the forest needs them here."""
    is_poisson = forest.criterion == "poisson"
    weighs = table.has_weights or forest.class_weight is not None
    pieces, answers = read_pieces(table, weighs or is_poisson or bool(forest.oob_score))
    if is_poisson:
        check_counts(answers.targets, answers.weights)
    return pieces, answers


@dataclass(frozen=True, eq=False)
class Supplies:
    """All that a worker needs to grow the tree of any seed."""

    plan: ForestPlan
    encoded: Encoded
    targets: Targets


def prepare(
    orders: Payload[tuple[ForestPlan, Schema]], *pieces: Payload[Piece]
) -> Payload[Supplies]:
    """Encode the table, with all the worker's threads: the fit has no other task for them yet."""
    plan, schema = orders.content
    whole = join([piece.content for piece in pieces])
    encoded = plan.encode(whole.features, schema, get_worker().state.nthreads, to_send=True)
    return Payload(Supplies(plan, encoded, whole.targets))


def encoded_ranges(supplies: Payload[Supplies]) -> Ranges:
    return supplies.content.encoded.ranges


def grow_batch(supplies: Payload[Supplies], first: int, stop: int) -> Payload[list[PackedTree]]:
    plan = supplies.content.plan
    trees: list[PackedTree] = []
    encoded, targets = supplies.content.encoded, supplies.content.targets
    plan.grow(
        encoded, targets, plan.seeds[first:stop], 1, lambda grown: trees.extend(map(pack, grown))
    )
    return Payload(trees)


def batches_of(plan: ForestPlan, n_lanes: int) -> Iterator[tuple[int, int]]:
    """Cut the seeds into batches of even size, as many for one thread as for another."""
    n_trees, n_draws = len(plan.seeds), plan.sampler.n_draws if plan.sampler else plan.n_rows
    each = max(MIN_BATCHES, -(-n_trees * n_draws // (ROWS_PER_BATCH * n_lanes)))
    count = min(n_trees, each * n_lanes)
    return ((n_trees * k // count, n_trees * (k + 1) // count) for k in range(count))


def grow_whole(
    forest: Forest,
    table: Table,
    pieces: list[Future],
    answers: Answers,
    workers: Workers,
    earlier: Model | None,
) -> Model:
    """Grow the forest that `Forest._grow` would. `pieces` is emptied, to free the workers."""
    client = table.client
    plan = forest._plan(table.schema, answers.targets, answers.weights, earlier)
    supplies = client.submit(prepare, place(client, (plan, table.schema)), *pieces, pure=False)
    pieces.clear()
    ranges = client.submit(encoded_ranges, supplies, pure=False).result()
    batches = [
        client.submit(grow_batch, supplies, *bounds, priority=-number, **workers.near(number))
        for number, bounds in enumerate(batches_of(plan, len(workers.lanes)))
    ]
    with collecting_trees(plan, earlier, forest.verbose > 0) as (joiner, collect):
        receive(batches, collect)
    model = Model(table.schema, ranges, table.outputs, plan.params.impurity, joiner.finish())
    model = replace(model, bags=plan.bags(), fingerprint=answers.fingerprint)
    return continuing(earlier, model)
