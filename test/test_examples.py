import runpy
from pathlib import Path

import numpy as np
import pytest

from motions import drive, random_commands, write_mrclam


def example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))


def test_curve_fits():
    rows = example("curve_fits")["compare"]().rows
    assert rows[-3][2] < rows[0][2] / 10
    assert "diverged" in rows[-1][1]


def test_mrclam_dynamics(tmp_path):
    for number in 6, 7:
        write_mrclam(tmp_path / f"MRCLAM_Dataset{number}", drive(*random_commands(20, number), 0.1, 0.2))
    ideal, physical, *_ = example("mrclam_dynamics")["compare"](tmp_path).rows
    assert ideal[3] == 1
    assert physical[3] > 10


def test_edge_histograms_set_one_bit_where_there_is_an_edge():
    image = np.zeros((1, 28, 28), np.float32)
    image[:, :, 14:] = 1
    blocks = example("mnist_features")["edge_histograms"](image).reshape(9, 9, 8)
    assert blocks[:, 4, 0].all()
    assert blocks.sum() == 9


@pytest.mark.long
def test_mnist_features(data):
    _, pixels, edges, soft = (row[-1] for row in example("mnist_features")["compare"](data / "mnist").rows)
    assert pixels <= 10.4
    assert edges <= 5
    assert soft <= 2
