"""The search for Gini splits where weights are whole numbers, as in a bootstrap.

It finds the splits that the general search finds. But counts are exact and take 32 bits, so
it measures a block of cuts at once, and it touches a quarter of the memory.
"""
