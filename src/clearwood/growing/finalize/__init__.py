"""From the grower's split records to a model's trees: nodes, thresholds and leaf values."""
