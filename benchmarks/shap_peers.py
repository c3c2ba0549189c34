"""The peers' SHAP values for a scikit-learn forest, on one thread, each ready to be timed.

Of two classes a peer is asked for only one, where it can be.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

Explain = Callable[[np.ndarray], Any]


def slots_of(forest: Any) -> list[int]:
    count = len(getattr(forest, "classes_", [0]))
    return [1] if count == 2 else list(range(count))


def by_shap(forest: Any) -> Explain:
    import shap

    explainer = shap.TreeExplainer(forest)
    return lambda rows: explainer.shap_values(rows, check_additivity=False)


def by_shapiq(forest: Any) -> Explain:
    import shapiq

    explainers = [
        shapiq.TreeExplainer(forest, index="SV", max_order=1, class_index=slot)
        for slot in slots_of(forest)
    ]
    return lambda rows: [explainer.explain_X(rows) for explainer in explainers]


def xgboost_tree(tree: Any, slot: int, number: int, share: float) -> dict[str, Any]:
    """Write one slot of a tree as XGBoost's JSON, in which siblings are neighbours."""
    order, parents, lefts, rights = [0], [2**31 - 1], tree.children_left, tree.children_right
    for place, node in enumerate(order):
        if lefts[node] >= 0:
            order += [lefts[node], rights[node]]
            parents += [place, place]
    is_branch, zeros = lefts[order] >= 0, [0] * len(order)
    left = np.where(is_branch, 2 * np.cumsum(is_branch) - 1, -1)
    # XGBoost asks whether a float32 is below the threshold, not whether it is above.
    nearest = tree.threshold.astype(np.float32)
    above = np.where(nearest > tree.threshold, nearest, np.nextafter(nearest, np.float32(np.inf)))
    values = tree.value[order, 0, slot] * share
    sizes = {"num_deleted": 0, "num_feature": tree.n_features, "num_nodes": len(order)}
    return {
        **{f"categories{part}": [] for part in ("", "_nodes", "_segments", "_sizes")},
        "id": number,
        "parents": parents,
        "left_children": left.tolist(),
        "right_children": (left + is_branch).tolist(),
        "split_indices": np.maximum(tree.feature[order], 0).tolist(),
        "split_conditions": np.where(is_branch, above[order], values).tolist(),
        "base_weights": values.tolist(),
        "sum_hessian": tree.weighted_n_node_samples[order].tolist(),
        "loss_changes": [0.0] * len(order),
        "default_left": zeros,
        "split_type": zeros,
        "tree_param": {name: str(size) for name, size in sizes.items()} | {"size_leaf_vector": "1"},
    }


def by_xgboost(forest: Any) -> Explain:
    import xgboost

    slots, width, count = slots_of(forest), forest.n_features_in_, len(forest)
    empty = xgboost.DMatrix(np.zeros((1, width)), np.zeros((1, len(slots))))
    booster = xgboost.train({"base_score": 0}, empty, 1)
    saved = json.loads(booster.save_raw("json"))
    pairs = [(tree.tree_, slot) for tree in forest for slot in slots]
    model = saved["learner"]["gradient_booster"]["model"]
    model["trees"] = [xgboost_tree(*pair, number, 1 / count) for number, pair in enumerate(pairs)]
    model["tree_info"] = list(range(len(slots))) * count
    model["iteration_indptr"] = list(range(0, len(pairs) + 1, len(slots)))
    model["gbtree_model_param"]["num_trees"] = str(len(pairs))
    booster.load_model(bytearray(json.dumps(saved), "utf-8"))
    booster.set_param("nthread", 1)
    return lambda rows: booster.predict(xgboost.DMatrix(rows, nthread=1), pred_contribs=True)


PEERS = {"shapiq": by_shapiq, "xgboost": by_xgboost, "shap": by_shap}
