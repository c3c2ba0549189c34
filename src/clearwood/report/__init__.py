"""From a table and a target to findings, and from findings to something to read."""
