"""Permutation, out-of-bag and surrogate feature importance."""
