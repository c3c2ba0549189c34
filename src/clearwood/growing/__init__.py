"""Growing trees: split search, partition, sampling and pruning."""
