"""Tree ensembles: the family that copes best with a short, noisy bag."""

import numpy as np

from scout_learn.core.models.forest import MAX_DEPTH, Forest
from scout_learn.core.types import Array

_TREES = 30
_FEW = 5
_MAX_ROWS = 6000  # the model's size grows with its rows


def fit_trees(inputs: Array, targets: Array, rng: np.random.Generator) -> Forest:
    """Each output gets its own trees, so that speed and steering can depend on different inputs."""
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

    if len(inputs) > _MAX_ROWS:
        kept = rng.choice(len(inputs), _MAX_ROWS, replace=False)
        inputs, targets = inputs[kept], targets[kept]
    # Among a few inputs, the best split finds a controller's real thresholds. Among many, it finds noise.
    ensemble = (RandomForestRegressor if inputs.shape[1] <= _FEW else ExtraTreesRegressor)(
        n_estimators=_TREES,
        max_depth=MAX_DEPTH,
        min_samples_leaf=1 + len(inputs) // 3000,
        max_features=1.0 if inputs.shape[1] < 30 else 0.4,
        random_state=int(rng.integers(2**31)),
    )
    trees = [tree.tree_ for column in targets.T for tree in ensemble.fit(inputs, column).estimators_]
    # The mean is over all outputs' trees, so each votes for its own output that many times as loudly.
    votes = np.repeat(targets.shape[1] * np.eye(targets.shape[1]), _TREES, axis=0)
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
        value=np.concatenate([tree.value[:, 0] * vote for tree, vote in zip(trees, votes, strict=True)]),
    )
