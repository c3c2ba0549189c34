"""Detecting whether the rows to predict are those that the model was fitted on."""

import base64
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearwood.data.features import Features
from clearwood.data.fingerprint import Fingerprint, row_digests
from clearwood.runtime.arrays import Array

MAX_SAMPLED_ROWS = 8192
# So few that a fifth of all other rows also hit a set bit: no record can be read back.
BITS_PER_ROW = 4
# A smaller overlap is not worth a remark.
MIN_OVERLAP = 0.25
SIGNIFICANCE = 1e-4


@dataclass(frozen=True)
class BloomFilter:
    """A Bloom filter with one hash, of a sample of the training rows.

    A row's digest decides whether it is sampled, so every table samples the same rows.
    The arithmetic is part of the model file, and must never change.
    """

    one_in: int
    bits: Array
    repeats: float
    """The fraction of training rows with a duplicate, and so the chance that a new row has one."""

    @classmethod
    def of(cls, features: Features) -> "BloomFilter":
        digests, counts = np.unique(row_digests(features), return_counts=True)
        one_in = math.ceil(len(digests) / MAX_SAMPLED_ROWS)
        n_bytes = math.ceil(len(digests) / one_in * BITS_PER_ROW / 8)
        bloom_filter = cls(
            one_in, np.zeros(8 * n_bytes, np.bool_), counts[counts > 1].sum() / counts.sum()
        )
        bloom_filter.bits[bloom_filter.places(digests)] = True
        return bloom_filter

    def places(self, digests: Array) -> Array:
        """Give the bit of each distinct row that is in the sample."""
        rest, residue = np.divmod(digests, np.uint64(self.one_in))
        return np.asarray(np.unique(rest[residue == 0]) % np.uint64(len(self.bits)))

    def to_dict(self) -> dict[str, Any]:
        packed = base64.b64encode(np.packbits(self.bits).tobytes()).decode()
        return {"one_in": self.one_in, "bits": packed, "repeats": float(self.repeats)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "BloomFilter":
        packed = np.frombuffer(base64.b64decode(stored["bits"], validate=True), np.uint8)
        one_in, repeats = stored["one_in"], stored["repeats"]
        if not (type(one_in) is int and 0 < one_in < 2**32 and len(packed) and 0 <= repeats <= 1):
            raise ValueError("its sample of the training rows is out of range")
        return cls(one_in, np.unpackbits(packed).astype(np.bool_), repeats)


@dataclass
class OverlapDetector:
    """Accumulates four counts over a table, chunk by chunk and in any order of rows."""

    fingerprint: Fingerprint | None
    bloom_filter: BloomFilter | None
    n_rows: int = 0
    total: int = 0
    sampled: int = 0
    hits: int = 0

    def update(self, features: Features) -> None:
        digests = row_digests(features)
        self.n_rows += len(digests)
        self.total = (self.total + int(digests.sum())) % 2**64
        if self.bloom_filter is not None:
            places = self.bloom_filter.places(digests)
            self.sampled += len(places)
            self.hits += int(self.bloom_filter.bits[places].sum())

    @property
    def is_training_table(self) -> bool:
        known = self.fingerprint
        return known is not None and (known.n_rows, known.rows) == (self.n_rows, self.total)

    @property
    def overlap(self) -> float:
        """Estimate the fraction of rows that were trained on; 0 if it is small or may be chance."""
        if self.bloom_filter is None or not self.sampled:
            return 0.0
        by_chance = 1 - (1 - self.bloom_filter.repeats) * (1 - float(self.bloom_filter.bits.mean()))
        excess = self.hits / self.sampled - by_chance
        # Hoeffding's bound on the chance of such an excess among new rows.
        if excess <= 0 or math.exp(-2 * self.sampled * excess**2) > SIGNIFICANCE:
            return 0.0
        fraction = excess / (1 - by_chance)
        return fraction if fraction >= MIN_OVERLAP else 0.0
