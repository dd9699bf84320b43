"""How much features matter: one softmax classifier on three descriptions of the MNIST digits.

python examples/mnist_features.py FOLDER    # the folder holds the four gzipped IDX files
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from scout_learn.learn.estimators import fit_softmax
from scout_learn.learn.metrics import classification_scores, majority
from scout_learn.report.text import Table

TRAINING_IMAGES = 50_000  # the other 20,000 are the test


def read_idx(folder, kind, offset):
    parts = [gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k")]
    return np.concatenate([np.frombuffer(part, np.uint8, offset=offset) for part in parts])


def pixels(images):
    return images.reshape(len(images), -1)


def gradients(images):
    """Each pixel's gradient, as x + iy."""
    down, right = np.gradient(images, axis=(1, 2))
    return right + 1j * down


def edge_histograms(images):
    """81 blocks of 3×3 pixels. Each sets the bin of its strongest of 8 directions, if it has an edge."""
    blocks = (
        gradients(images)[:, :27, :27].reshape(-1, 9, 3, 9, 3).transpose(0, 1, 3, 2, 4).reshape(-1, 81, 9)
    )
    direction = np.round(np.angle(blocks) * 8 / (2 * np.pi)) % 8
    votes = np.stack([(np.abs(blocks) * (direction == index)).sum(axis=2) for index in range(8)], axis=-1)
    strongest = (votes.argmax(axis=-1)[..., None] == np.arange(8)) & (votes > 0)
    return strongest.reshape(len(images), -1).astype(np.float32)


def soft_histograms(images):
    """Votes are shared between neighbouring directions and blocks, so a small shift changes little."""
    gradient = gradients(images)
    strength, direction = np.abs(gradient), np.angle(gradient) * np.float32(12 / (2 * np.pi))
    pool = ndimage.gaussian_filter1d(np.eye(28, dtype=np.float32), 1.6, mode="constant")[3:26:3]
    apart = (np.abs(direction - index) for index in range(12))
    shares = (np.maximum(1 - np.minimum(gap, np.abs(12 - gap)), 0) for gap in apart)  # directions wrap round
    votes = np.stack([pool @ (strength * share) @ pool.T for share in shares], axis=-1)
    roots = np.sqrt(votes.reshape(len(images), -1))  # so that a few strong edges do not drown the rest
    return 8 * roots / np.linalg.norm(roots, axis=1, keepdims=True)


def compare(folder):
    images = read_idx(folder, "images-idx3", 16).reshape(-1, 28, 28) / np.float32(255)
    labels = read_idx(folder, "labels-idx1", 8)
    known, truth = np.split(labels, [TRAINING_IMAGES])

    def error(answers):
        return 100 * (1 - classification_scores(truth, answers, "0123456789")["accuracy"])

    rows = [["always the commonest digit", 0, error(majority(known))]]
    for describe in (pixels, edge_histograms, soft_histograms):
        features = np.concatenate([describe(batch) for batch in np.array_split(images, 200)])
        train, test = np.split(features, [TRAINING_IMAGES])
        rng = np.random.default_rng(0)
        model = fit_softmax(train, np.eye(10)[known], rng, epochs=30, batch=200, rate=0.3, standardise=False)
        rows.append(
            [describe.__name__.replace("_", " "), train.shape[1], error(model.predict(test).argmax(1))]
        )
    return Table("Softmax on 20,000 unseen digits", ["features", "count", "error (%)"], rows)


if __name__ == "__main__":
    print(compare(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
