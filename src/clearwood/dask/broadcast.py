"""Where the encoded table fits a worker: each gets it once, and the seeds are shared out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

from distributed import Future, get_worker

from clearwood.dask.memory import Workers
from clearwood.dask.out_of_bag import predict_oob
from clearwood.dask.partitions import changed_table
from clearwood.dask.pieces import Piece, join, join_targets, join_weights
from clearwood.dask.table import Table
from clearwood.dask.transport import PackedTree, Payload, pack, place, receive
from clearwood.data.encoding.codes import Encoded
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import Ranges
from clearwood.data.targets import Targets, checked_weights
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_counts
from clearwood.estimators.plan import ForestPlan, collecting_trees
from clearwood.model.model import Model
from clearwood.model.prediction.predict import check_warm_out_of_bag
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


@dataclass(frozen=True, eq=False)
class Supplies:
    """All that a worker needs to grow the tree of any seed."""

    plan: ForestPlan
    encoded: Encoded
    targets: Targets


def prepare(plan: Payload[ForestPlan], *pieces: Payload[Piece]) -> Payload[Supplies]:
    """Encode the table, with all the worker's threads: the fit has no other task for them yet."""
    whole = join([piece.content for piece in pieces])
    encoded = plan.content.encode(whole.features, get_worker().state.nthreads, to_send=True)
    return Payload(Supplies(plan.content, encoded, whole.targets))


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


class BroadcastBackend:
    """Fits exactly the forest that `LocalBackend` would."""

    def __init__(self, forest: Forest, table: Table, workers: Workers) -> None:
        self.forest, self.table, self.workers = forest, table, workers
        is_poisson = forest.criterion == "poisson"
        needs_targets = table.is_weighted(forest) or is_poisson or bool(forest.oob_score)
        self.pieces, self.gathered = read_pieces(table, needs_targets)
        if is_poisson:
            check_counts(self.gathered.targets, self.gathered.weights)

    def check_warm_oob(self, earlier: Model) -> None:
        check_warm_out_of_bag(earlier, self.gathered.fingerprint)

    def grow(self, earlier: Model | None) -> Model:
        client, workers = self.table.client, self.workers
        fingerprint, targets, weights = self.gathered
        plan = self.forest._plan(self.table.schema, targets, weights, earlier)
        supplies = client.submit(prepare, place(client, plan), *self.pieces, pure=False)
        # Release the futures, so that the workers drop the partitions once they are encoded.
        self.pieces.clear()
        ranges = client.submit(encoded_ranges, supplies, pure=False).result()
        batches = [
            client.submit(grow_batch, supplies, *bounds, priority=-number, **workers.near(number))
            for number, bounds in enumerate(batches_of(plan, len(workers.lanes)))
        ]
        with collecting_trees(plan, earlier, self.forest.verbose > 0) as (joiner, collect):
            receive(batches, collect)
        return plan.assemble(joiner.finish(), ranges, fingerprint, earlier)

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        fingerprint, targets, weights = self.gathered
        pieces, again = read_pieces(self.table, with_answers=False)
        if again.fingerprint != fingerprint:
            raise changed_table()
        values = predict_oob(model, self.table, self.workers, pieces)
        return self.forest._oob_attributes(values, targets, weights)
