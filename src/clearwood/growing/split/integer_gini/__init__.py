"""Gini split search for integer sample weights, as in a bootstrap.

It finds the same splits as the general search. Counts are exact in 32 bits, so it evaluates eight
thresholds per SIMD vector and touches a quarter of the memory.
"""
