"""A fitted model as plain arrays: its nodes, prediction, statistics and serialisation."""
