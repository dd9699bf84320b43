"""LWLR against scipy's k-d tree with a batched numpy solve: 100,000 rows, 64 neighbours."""

import numpy as np
from scipy.spatial import cKDTree
from timing import cpu_seconds, report

from scout_learn import LWLR
from scout_learn.learn.lwlr import local_model

PEER = "cKDTree + numpy"


def compare(name: str, inputs: np.ndarray, queries: np.ndarray) -> None:
    targets = np.sin(inputs).sum(axis=1, keepdims=True)
    ours, model = LWLR(neighbors=64).fit(inputs, targets), local_model(inputs, targets, 64)
    tree = cKDTree(model.points)

    def peer(asked: np.ndarray) -> np.ndarray:
        scaled = (asked - model.centre) / model.scale
        _, nearest = tree.query(scaled, model.reach[0])
        return scaled @ model.linear[:-1] + model.linear[-1] + model.correction(scaled, nearest)

    np.testing.assert_allclose(ours.predict(queries), peer(queries), atol=1e-6)
    batches, singles = np.split(queries, 20), queries[:2000, None]  # batches of the size the peer likes best
    for work, parts, target in (("batched", batches, 4), ("one query", singles, 5)):
        rate, peer_rate = (
            sum(map(len, parts)) / cpu_seconds(lambda answer=answer, parts=parts: list(map(answer, parts)))
            for answer in (ours.predict, peer)
        )
        report(f"LWLR, {name}, {work}", rate, PEER, peer_rate, target)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for columns in (4, 6):
        for shape, draw in (("uniform", rng.random), ("normal", rng.standard_normal)):
            compare(f"{columns} {shape} inputs", draw((100_000, columns)), draw((10_000, columns)))
