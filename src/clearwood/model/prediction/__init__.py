"""Tree traversal, from one node to a whole table."""
