"""From frames and arrays to typed columns, and from those to rank codes."""
