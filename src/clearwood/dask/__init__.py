"""Fitting forests and predicting on a Dask cluster.

`fit` surveys the partitions (`survey`, `partitioned_table`) and weighs the table against the
workers' memory (`memory`). It then sends each worker the whole encoded table (`broadcast`), or
sends each tree only the rows that it draws (`sampled`).

Everything on the cluster is the result of a task, and nothing is scattered, so Dask can make
again whatever a lost worker held.
"""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError('Clusters need Dask. Run: pip install "clearwood[dask]"') from error

from clearwood.dask.fitting import fit
from clearwood.dask.memory import TooLargeError
from clearwood.dask.predicting import predict

__all__ = ["TooLargeError", "fit", "predict"]
