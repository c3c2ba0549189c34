"""Fitting forests and predicting on a Dask cluster.

`fit` inspects the partitions (`partitioned_dataset`, `partition_schema`) and compares the data's
size with the workers' memory (`memory`). It then runs `Forest._fit` with one of two backends:
`broadcast` sends every worker the whole encoded dataset, and `sampled` sends each tree only its
bootstrap sample.

Everything on the cluster is the result of a task, and nothing is scattered, so Dask can recompute
whatever a lost worker held.
"""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError('Clusters need Dask. Run: pip install "clearwood[dask]"') from error

from clearwood.dask.fitting import fit
from clearwood.dask.memory import TooLargeError
from clearwood.dask.predicting import predict

__all__ = ["TooLargeError", "fit", "predict"]
