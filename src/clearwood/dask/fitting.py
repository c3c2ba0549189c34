"""`fit`: argument checks, and the choice of backend."""

from numbers import Integral
from typing import Any, TypeVar

from distributed import Client, default_client

from clearwood.dask.broadcast import BroadcastBackend
from clearwood.dask.dataset import Dataset, local_dataset
from clearwood.dask.graph import is_partitioned
from clearwood.dask.memory import can_broadcast, workers_of
from clearwood.dask.partitioned_dataset import partitioned_dataset
from clearwood.dask.sampled import SampledBackend
from clearwood.estimators.ensemble import Forest

AnyForest = TypeVar("AnyForest", bound=Forest)


def check_forest(forest: Any, y: Any) -> None:
    name = type(forest).__name__
    if not isinstance(forest, Forest):
        raise TypeError(
            f"clearwood.dask.fit shares out the trees of a clearwood forest, and {name} is not "
            "one. Pass a forest such as clearwood.RandomForestClassifier()."
        )
    if type(forest)._grow is not Forest._grow:
        raise TypeError(
            f"{name} cannot be fitted on a cluster, because its fit needs all the trees and all "
            "the rows in one process. Call its own fit, on a sample if need be."
        )
    forest._check_arguments(y)


def current_client(client: Any) -> Client:
    if client is None:
        try:
            return default_client()
        except ValueError:
            raise ValueError(
                "There is no Dask client. Start a cluster on this machine with "
                "distributed.LocalCluster().get_client(), or pass client=Client(address)."
            ) from None
    if not isinstance(client, Client):
        raise TypeError(
            f"client must be a distributed.Client, not {type(client).__name__}. "
            "Client(address) and cluster.get_client() give one."
        )
    return client


def expected_draws(forest: Forest, dataset: Dataset) -> float:
    """Bound a tree's distinct samples. A fraction of the total weight is unknown before a pass."""
    if isinstance(forest.max_samples, Integral):
        return int(forest.max_samples)
    return dataset.n_samples * (1 if dataset.is_weighted(forest) else forest.max_samples or 1)


def fit(
    forest: AnyForest,
    X: Any,
    y: Any,
    client: Client | None = None,
    *,
    sample_weight: Any = None,
    memory: int | str | None = None,
) -> AnyForest:
    """Fit a forest on a Dask cluster.

    If the encoded data fits one worker, the result equals that of ``forest.fit``, byte for byte.
    Otherwise `max_samples` is required, and each tree is sent only its bootstrap sample, drawn
    from all partitions. `oob_score_` is then estimated on up to 100,000 samples.

    Parameters
    ----------
    forest : a random forest or extra trees
        Each thread of the cluster grows one tree at a time, whatever its `n_jobs`.
    X : Dask DataFrame or array, or any local table
    y : Dask Series, DataFrame or array, or array-like
        Samples are matched by position. The partitions need not be those of X.
    client : distributed.Client, optional
        By default the current one.
    sample_weight : Dask Series or array, or array-like, optional
    memory : int or str, optional
        Memory budget per worker, in bytes or as a size such as ``"4GB"``.
        By default three quarters of the smallest memory limit, less 400 MiB.

    Returns
    -------
    forest
        The same object, fitted. It no longer needs the cluster.

    Raises
    ------
    TooLargeError
        Before any tree is grown, if memory is too small. It names a `max_samples` that fits.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import RandomForestClassifier
    >>> X, y = (da.from_array(part, chunks=50) for part in load_iris(return_X_y=True))
    >>> with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
    ...     forest = fit(RandomForestClassifier(random_state=0), X, y, client)
    >>> len(forest), forest.n_classes_
    (100, 3)
    """
    check_forest(forest, y)
    client, earlier = current_client(client), forest._earlier_model()
    forest._check_sampling(earlier)
    workers = workers_of(client, memory)
    read = partitioned_dataset if is_partitioned(X) else local_dataset
    dataset = read(client, forest, X, y, sample_weight, earlier)
    if can_broadcast(dataset, workers, expected_draws(forest, dataset)):
        return forest._fit(BroadcastBackend(forest, dataset, workers), earlier)
    return forest._fit(SampledBackend(forest, dataset, workers), earlier)
