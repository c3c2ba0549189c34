import tracemalloc

import numpy as np
import pyarrow as pa

from clearwood.data.features import MatrixFeatures
from clearwood.workflow.predict.ranking import PredictedChunk, best_rows


def test_ranking_holds_a_few_rows_even_if_each_beats_all_before_it():
    def parts():
        for first in range(0, 1_000_000, 2000):
            rows = np.arange(first, first + 2000.0)
            yield PredictedChunk(
                pa.table({"row": rows}), MatrixFeatures(rows[:, None]), rows[:, None]
            )

    tracemalloc.start()
    best = best_rows(parts(), 0, 3, -np.inf)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best.written["row"].to_pylist() == best.features.matrix[:, 0].tolist()
    assert best.values[:, 0].tolist() == [999_999, 999_998, 999_997]
    assert peak < 1_000_000
