"""Where the table fits no worker: each tree is sent the rows that it draws from all partitions.

Trees grow in rounds. A round reads the table once, and gives each thread of the cluster the
rows of as many trees as it has room for.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from clearwood.dask.memory import Workers, trees_a_thread
from clearwood.dask.out_of_bag import averaged
from clearwood.dask.partitions import changed_table
from clearwood.dask.pieces import COLUMNS_AT_ONCE, Piece, join
from clearwood.dask.sampling import SamplingWeights, setting_aside
from clearwood.dask.table import Table
from clearwood.dask.transport import PackedTree, Payload, pack, place, receive
from clearwood.data.encoding.dense import encode
from clearwood.data.features import SparseFeatures
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import Kind, Ranges, Schema
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.plan import ForestPlan, collecting_trees, continuing
from clearwood.model.bootstrap import make_sampler
from clearwood.model.model import Model
from clearwood.model.prediction.predict import add_out_of_bag
from clearwood.runtime.arrays import Array

# The out-of-bag score is of this many rows, which gives an accuracy to within about 0.003,
# or of as many as take these bytes.
SCORED_ROWS, SCORED_BYTES = 100_000, 64 << 20


def ranges_of(piece: Piece, schema: Schema, weights: Array | None) -> Ranges | None:
    """Find the ranges that encoding the piece would, without sorting it."""
    if weights is not None and not weights.any():
        return None
    if isinstance(piece.features, SparseFeatures):
        return encode(piece.features, schema, weights).ranges
    bands = []
    for start in range(0, schema.width, COLUMNS_AT_ONCE):
        band = piece.features.columns(start, start + COLUMNS_AT_ONCE)
        band = band if weights is None or weights.all() else band[:, weights > 0]
        missing = np.isnan(band)
        lowest, highest = np.fmin.reduce(band, axis=1) + 0.0, np.fmax.reduce(band, axis=1) + 0.0
        whole = (missing | (band == np.floor(band))).all(axis=1)
        bands.append((lowest, highest, missing.any(axis=1), whole))
    ranges = Ranges(*map(np.concatenate, zip(*bands, strict=True)))
    for column in np.flatnonzero(schema.kinds == Kind.CATEGORY).tolist():
        ranges.lowest[column], ranges.highest[column] = 0, len(schema.levels[column]) - 1
    return ranges


class Drawn(NamedTuple):
    """What one piece gives one thread. A row that several trees drew travels once."""

    rows: Piece
    by_tree: list[Array]
    """Positions among `rows`, each as often as it was drawn."""


def drawn_from(piece: Piece, by_tree: list[Array]) -> Drawn:
    rows, positions = np.unique(np.concatenate(by_tree), return_inverse=True)
    ends = np.cumsum([len(own) for own in by_tree[:-1]], dtype=np.intp)
    positions = positions.astype(np.min_scalar_type(len(rows)))
    return Drawn(replace(piece, weights=None).take(rows).compact(), np.split(positions, ends))


class Report(NamedTuple):
    """What one piece tells the client in a round."""

    fingerprint: Fingerprint
    in_bag: Array
    """By tree, and by the piece's rows that are to be scored."""
    ranges: Ranges | None = None
    scored: Piece | None = None
    """These two only in the first round."""


@dataclass(frozen=True, eq=False)
class Round:
    schema: Schema
    odds: SamplingWeights
    n_draws: int
    lanes: list[list[int]]
    """The seeds for each thread."""
    scored_rows: Array
    is_first: bool

    def __call__(self, piece: Piece, start: int) -> list[Any]:
        rows = self.scored_rows - start
        scored = rows[(rows >= 0) & (rows < len(piece.targets.values))]
        parts, in_bag = [], []
        for seeds in self.lanes:
            by_tree = self.odds.draw(piece, start, seeds, self.n_draws)
            parts.append(drawn_from(piece, by_tree))
            in_bag += [np.isin(scored, drawn) for drawn in by_tree]
        fingerprint = fingerprint_of(piece.features, piece.targets, first_row=start)
        report = Report(fingerprint, np.array(in_bag))
        if self.is_first:
            ranges = ranges_of(piece, self.schema, self.odds.weights(piece))
            report = report._replace(ranges=ranges, scored=piece.take(scored).compact())
        return [report, *parts]


def grow_on_draws(
    orders: Payload[tuple[ForestPlan, Schema]], seeds: Payload[list[int]], *parts: Payload[Drawn]
) -> Payload[list[PackedTree]]:
    """Grow each tree on a table of its own rows, so that it owes nothing to the others here."""
    plan, schema = orders.content
    pool = join([part.content.rows for part in parts])
    trees: list[PackedTree] = []
    starts = np.cumsum([0, *(len(part.content.rows.targets.values) for part in parts[:-1])])
    for number, seed in enumerate(seeds.content):
        by_part = [part.content.by_tree[number].astype(np.intp) for part in parts]
        drawn = np.concatenate([own + start for own, start in zip(by_part, starts, strict=True)])
        rows, counts = np.unique(drawn, return_counts=True)
        own = pool.take(rows)
        weights = plan.weights_of_draw(own.targets, counts.astype(np.float64))
        alone = replace(plan, n_rows=len(rows), weights=weights)
        encoded = alone.encode(own.features, schema, 1)
        alone.grow(encoded, own.targets, [seed], 1, lambda grown: trees.extend(map(pack, grown)))
    return Payload(trees)


def score_sample(forest: Forest, model: Model, rows: Piece, in_bag: Array) -> dict[str, Any]:
    """Give `oob_score_` alone: predictions of a sample would pass for those of the table."""
    sums = np.zeros((in_bag.shape[1], model.outputs.value_width))
    slots = averaged(sums, add_out_of_bag(model, 0, in_bag, rows.features, forest.n_jobs, sums))
    return {"oob_score_": forest._judge_out_of_bag(slots, rows.targets, rows.weights)["oob_score_"]}


def rows_to_score(table: Table, seed: int) -> Array:
    count = min(table.n_rows, SCORED_ROWS, 1 + int(SCORED_BYTES / table.row_bytes.compact))
    return np.sort(np.random.default_rng(seed).choice(table.n_rows, count, replace=False))


def rounds_of(seeds: list[int], n_lanes: int, most: float) -> list[list[list[int]]]:
    """Deal the seeds, in order, into the fewest rounds that give no thread more than `most`."""
    each = int(min(most, len(seeds)))
    count = min(len(seeds), n_lanes * -(-len(seeds) // (each * n_lanes)))
    batches = [batch.tolist() for batch in np.array_split(seeds, count)]
    return [batches[first : first + n_lanes] for first in range(0, count, n_lanes)]


def grow_sampled(
    forest: Forest,
    table: Table,
    workers: Workers,
    odds: SamplingWeights,
    n_draws: int,
    earlier: Model | None,
) -> tuple[Model, dict[str, Any]]:
    """Give the forest, and its out-of-bag results."""
    client, schema = table.client, table.schema
    plan = forest._plan_trees(schema, table.counted_targets(), earlier)
    odds = setting_aside(odds, table, plan.seeds, n_draws)
    orders = place(client, (plan, schema))
    scored = rows_to_score(table, plan.seeds[0]) if forest.oob_score else np.empty(0, np.intp)
    most = trees_a_thread(table, workers, n_draws)
    reports: list[list[Report]] = []
    with collecting_trees(plan, earlier, forest.verbose > 0) as (joiner, collect):
        for lanes in rounds_of(plan.seeds, len(workers.lanes), most):
            job = Round(schema, odds, n_draws, lanes, scored, is_first=not reports)
            payloads, *parts = table.visit(job, 1 + len(lanes))
            batches = [
                client.submit(grow_on_draws, orders, Payload(seeds), *parts[k], **workers.near(k))
                for k, seeds in enumerate(lanes)
            ]
            del parts
            reports.append(table.gather(payloads))
            if [one.fingerprint for one in reports[-1]] != [one.fingerprint for one in reports[0]]:
                raise changed_table()
            receive(batches, collect)
    ranges = reduce(Ranges.union, [one.ranges for one in reports[0] if one.ranges])
    fingerprint = reduce(Fingerprint.followed_by, [one.fingerprint for one in reports[0]])
    # A lottery by weight has an entry for every row, and an even one has none.
    even = replace(plan, sampler=make_sampler(table.n_rows, n_draws, None))
    bags = even.bags() if odds.edges is None else None
    model = Model(schema, ranges, table.outputs, plan.params.impurity, joiner.finish(), bags)
    model = continuing(earlier, replace(model, fingerprint=fingerprint))
    if not forest.oob_score:
        return model, {}
    rows = join([one.scored for one in reports[0] if one.scored])
    in_bag = np.block([[one.in_bag for one in by_piece] for by_piece in reports])
    return model, score_sample(forest, model, rows, in_bag)
