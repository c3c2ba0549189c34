"""Non-greedy growth: a split is chosen by the subtree below it."""
