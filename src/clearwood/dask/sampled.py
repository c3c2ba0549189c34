"""Where the table fits no worker: each tree is sent the rows that it draws from all partitions.

Trees grow in rounds. A round reads the table once, and gives each thread of the cluster the
rows of as many trees as it has room for.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from clearwood.dask.memory import Workers, too_large, trees_a_thread
from clearwood.dask.out_of_bag import averaged
from clearwood.dask.partitions import changed_table
from clearwood.dask.pieces import COLUMNS_AT_ONCE, Piece, join
from clearwood.dask.sampling import SamplingWeights, sampling_weights_of, setting_aside
from clearwood.dask.table import Table
from clearwood.dask.transport import PackedTree, Payload, pack, place, receive
from clearwood.data.encoding.dense import encode
from clearwood.data.features import SparseFeatures
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import Kind, Ranges, Schema
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.plan import ForestPlan, collecting_trees, draw_count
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
    seeds_by_thread: list[list[int]]
    scored_rows: Array
    is_first: bool

    def __call__(self, piece: Piece, start: int) -> list[Any]:
        rows = self.scored_rows - start
        scored = rows[(rows >= 0) & (rows < len(piece.targets.values))]
        parts, in_bag = [], []
        for seeds in self.seeds_by_thread:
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
    sent_plan: Payload[ForestPlan], seeds: Payload[list[int]], *parts: Payload[Drawn]
) -> Payload[list[PackedTree]]:
    """Grow each tree on a table of its own rows, so that it owes nothing to the others here."""
    plan = sent_plan.content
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
        encoded = alone.encode(own.features, 1)
        alone.grow(encoded, own.targets, [seed], 1, lambda grown: trees.extend(map(pack, grown)))
    return Payload(trees)


def rows_to_score(table: Table, seed: int) -> Array:
    count = min(table.n_rows, SCORED_ROWS, 1 + int(SCORED_BYTES / table.row_bytes.compact))
    return np.sort(np.random.default_rng(seed).choice(table.n_rows, count, replace=False))


def rounds_of(seeds: list[int], n_lanes: int, most: float) -> list[list[list[int]]]:
    """Deal the seeds, in order, into the fewest rounds that give no thread more than `most`."""
    each = int(min(most, len(seeds)))
    count = min(len(seeds), n_lanes * -(-len(seeds) // (each * n_lanes)))
    batches = [batch.tolist() for batch in np.array_split(seeds, count)]
    return [batches[first : first + n_lanes] for first in range(0, count, n_lanes)]


class SampledBackend:
    """Grows each tree on the bootstrap sample that `LocalBackend` would draw for it."""

    def __init__(self, forest: Forest, table: Table, workers: Workers) -> None:
        if forest.max_samples is None:
            raise too_large(table, workers, None, forest.bootstrap)
        self.forest, self.table, self.workers = forest, table, workers
        # By round, then by partition.
        self.reports: list[list[Report]] = []

    def check_warm_oob(self, earlier: Model) -> None:
        raise ValueError(
            "warm_start and oob_score cannot be combined on a table that no worker can hold. "
            "Leave one of them out."
        )

    def grow(self, earlier: Model | None) -> Model:
        forest, table, workers, reports = self.forest, self.table, self.workers, self.reports
        odds = sampling_weights_of(forest, table)
        n_draws = draw_count(forest.max_samples, table.n_rows, odds.total)
        most = trees_a_thread(table, workers, n_draws)
        if most < 1:
            raise too_large(table, workers, forest.max_samples, forest.bootstrap)
        plan = forest._plan_trees(table.schema, table.counted_targets(), earlier)
        odds = setting_aside(odds, table, plan.seeds, n_draws)
        sent_plan, submit = place(table.client, plan), table.client.submit
        scored = rows_to_score(table, plan.seeds[0]) if forest.oob_score else np.empty(0, np.intp)
        with collecting_trees(plan, earlier, forest.verbose > 0) as (joiner, collect):
            for by_thread in rounds_of(plan.seeds, len(workers.lanes), most):
                job = Round(table.schema, odds, n_draws, by_thread, scored, is_first=not reports)
                payloads, *parts = table.visit(job, 1 + len(by_thread))
                batches = [
                    submit(grow_on_draws, sent_plan, Payload(seeds), *parts[k], **workers.near(k))
                    for k, seeds in enumerate(by_thread)
                ]
                del parts
                reports.append(table.gather(payloads))
                fingerprints = [one.fingerprint for one in reports[0]]
                if [one.fingerprint for one in reports[-1]] != fingerprints:
                    raise changed_table()
                receive(batches, collect)
        ranges = reduce(Ranges.union, [one.ranges for one in reports[0] if one.ranges])
        fingerprint = reduce(Fingerprint.followed_by, fingerprints)
        uniform = replace(plan, sampler=make_sampler(table.n_rows, n_draws, None))
        model = uniform.assemble(joiner.finish(), ranges, fingerprint, earlier)
        # A weighted sampler would need an entry for every row, so its bags are not recorded.
        return model if odds.edges is None else replace(model, bags=None)

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        """Return `oob_score_` alone: a subsample's predictions would be mistaken for all of X's."""
        rows = join([one.scored for one in self.reports[0] if one.scored])
        in_bag = np.block([[one.in_bag for one in by_partition] for by_partition in self.reports])
        sums = np.zeros((in_bag.shape[1], model.outputs.value_width))
        counts = add_out_of_bag(model, 0, in_bag, rows.features, self.forest.n_jobs, sums)
        attributes = self.forest._oob_attributes(averaged(sums, counts), rows.targets, rows.weights)
        return {"oob_score_": attributes["oob_score_"]}
