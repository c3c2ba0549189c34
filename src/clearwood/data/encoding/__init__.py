"""Rank encoding: each value replaced by its rank in its column, once for all trees."""
