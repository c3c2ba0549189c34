import numpy as np
import pytest

from clearwood import DecisionTreeRegressor


def least_cost(nodes, node, alpha):
    """The least impurity plus `alpha` a leaf of any subtree, by plain recursion."""
    own = (
        nodes.impurity[node]
        * nodes.weighted_n_node_samples[node]
        / nodes.weighted_n_node_samples[0]
    )
    children = nodes.children_left[node], nodes.children_right[node]
    below = (
        sum(least_cost(nodes, child, alpha) for child in children) if children[0] >= 0 else np.inf
    )
    return min(own + alpha, below)


@pytest.mark.parametrize("seed", range(5))
def test_pruning_gives_the_subtree_of_least_cost_at_every_penalty_of_the_path(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 6, (80, 3)), random.integers(0, 4, 80)
    full = DecisionTreeRegressor().fit(X, y)
    path = full.cost_complexity_pruning_path(X, y)
    assert (np.diff(path.ccp_alphas) >= 0).all()
    assert path.impurities[-1] == pytest.approx(y.var())
    for alpha in np.append(path.ccp_alphas, path.ccp_alphas * 1.01):
        tree = DecisionTreeRegressor(ccp_alpha=alpha).fit(X, y)
        cost = np.mean((tree.predict(X) - y) ** 2) + alpha * tree.get_n_leaves()
        assert cost == pytest.approx(least_cost(full.tree_, 0, alpha))
