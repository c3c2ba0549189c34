"""A fitted model as plain arrays, and where a row goes in it."""
