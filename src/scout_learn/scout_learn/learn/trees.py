"""Extremely randomised trees: the family that copes best with a short, noisy bag."""

import numpy as np

from scout_learn.core.forest import MAX_DEPTH, Forest
from scout_learn.core.types import Array
from scout_learn.learn.linear import spread

_MAX_ROWS = 10_000  # the model's size grows with its rows


def fit_trees(inputs: Array, targets: Array, rng: np.random.Generator) -> Forest:
    from sklearn.ensemble import ExtraTreesRegressor

    if len(inputs) > _MAX_ROWS:
        kept = rng.choice(len(inputs), _MAX_ROWS, replace=False)
        inputs, targets = inputs[kept], targets[kept]
    units = spread(targets)
    ensemble = ExtraTreesRegressor(
        n_estimators=40,
        max_depth=MAX_DEPTH,
        min_samples_leaf=1 + len(inputs) // 3000,
        max_features=1.0 if inputs.shape[1] < 30 else 0.4,
        random_state=int(rng.integers(2**31)),
    ).fit(inputs, targets / units)
    trees = [estimator.tree_ for estimator in ensemble.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum(sizes) - sizes
    children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    return Forest(
        roots=roots,
        column=np.concatenate([tree.feature for tree in trees]).clip(0),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=np.where(
            children < 0, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None]
        ),
        value=np.concatenate([tree.value[:, :, 0] for tree in trees]) * units,
    )
