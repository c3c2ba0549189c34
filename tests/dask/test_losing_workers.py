import os

import pytest
from distributed import WorkerPlugin
from sklearn.base import clone

from clearwood import RandomForestClassifier
from clearwood.dask import fit


@pytest.mark.parametrize(
    ("memory", "is_local"), [(None, True), ("250kB", False)], ids=["whole", "sampled"]
)
def test_a_worker_that_dies_changes_nothing(
    client, cut, awkward, assert_same_forest, tmp_path, memory, is_local
):
    token = tmp_path / "one death"

    class DieOnce(WorkerPlugin):
        """End the first worker to grow some trees, before it can hand them over."""

        def transition(self, key, start, finish, **details):
            if finish == "memory" and str(key).startswith("grow"):
                try:
                    token.unlink()
                except FileNotFoundError:
                    return
                os._exit(1)

    forest = RandomForestClassifier(30, max_samples=300, oob_score=True, random_state=0)
    table = awkward.X if is_local else cut(awkward.X, 700, 700), awkward.y, client
    undisturbed = fit(clone(forest), *table, memory=memory)
    before = set(client.nthreads())
    token.touch()
    client.register_plugin(DieOnce(), name="die once")
    try:
        fit(forest, *table, memory=memory)
    finally:
        client.wait_for_workers(2)
        client.unregister_worker_plugin("die once")
    assert len(before - set(client.nthreads())) == 1
    assert_same_forest(forest, undisturbed)
