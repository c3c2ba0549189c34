"""From a table and a target to a problem, a validation design, and tested models."""
