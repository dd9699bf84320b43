import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scout_learn import LWLR, ScoutError
from scout_learn.core.models.lwlr import LocalModel
from scout_learn.learn.linear import least_squares
from scout_learn.learn.lwlr import local_model


@given(
    st.sampled_from([1, 2, 63, 64, 65, 129, 4096, 4097, 9000]),
    st.integers(1, 9),
    st.integers(1, 150),
    st.booleans(),
)
def test_the_compiled_tree_agrees_with_plain_numpy(rows, columns, neighbors, repeats):
    rng = np.random.default_rng(rows + neighbors)
    inputs = rng.normal(size=(rows, columns))
    inputs = inputs[rng.integers(rows // 20 + 1, size=rows)] if repeats else inputs
    model = local_model(inputs, rng.normal(size=(rows, 2)), neighbors + 2)
    queries = np.vstack([inputs[:5], rng.normal(size=(20, columns))])
    assert model.predict(queries) == pytest.approx(
        LocalModel.from_arrays(model.arrays()).predict(queries), abs=1e-4
    )


def test_a_deep_tree_finds_its_neighbours():
    x = np.random.default_rng(0).uniform(0, 1, 270_000)
    assert LWLR(16).fit(x, np.sin(300 * x)).predict(x[:500]) == pytest.approx(np.sin(300 * x[:500]), abs=1e-3)


def test_follows_a_curve_whatever_the_inputs_units():
    inputs, queries = np.random.default_rng(0).uniform(-2, 2, (2, 5000, 2))
    targets, truth = (np.sin(x[:, 0]) * x[:, 1] for x in (inputs, queries))
    answers = LWLR().fit(inputs * [1e-6, 1e6] + [0, 1e9], targets).predict(queries * [1e-6, 1e6] + [0, 1e9])
    assert np.abs(answers - truth).mean() < 0.01


def test_far_from_its_data_it_fades_smoothly_into_the_global_line():
    x = np.linspace(-1, 1, 500)[:, None]
    queries = np.append(np.linspace(1, 5, 4000), [1e3, 1e200])[:, None]
    gaps = (LWLR().fit(x, x**2).predict(queries) - least_squares(x, x**2).predict(queries))[:, 0]
    assert gaps[0] == pytest.approx(2 / 3, abs=0.02)
    assert np.abs(np.diff(gaps[:-1])).max() < 0.01
    assert abs(gaps[-2]) < 1e-9
    assert np.isfinite(gaps).all()


def test_repeated_and_constant_inputs_are_never_singular():
    rng = np.random.default_rng(0)
    level = rng.integers(10, size=20_000).astype(float)
    inputs = np.column_stack([level, level, np.full(len(level), 0.1)])
    model = LWLR().fit(inputs, level**2 + rng.normal(size=len(level)))
    assert model.predict([[3, 3, 0.1], [4.5, 4.5, 0.1]]) == pytest.approx([9, 20.25], abs=0.7)
    assert LWLR().fit(np.ones((200, 3)), np.arange(200)).predict([[1, 1, 1], [5, 0, 1]]) == pytest.approx(
        99.5
    )


def test_a_query_equally_far_from_many_points_is_answered_locally():
    grid = np.indices((30, 30)).reshape(2, -1).T
    assert LWLR(2).fit(grid, (grid**2).sum(axis=1)).predict([14.5, 14.5]) == pytest.approx(420.5, abs=30)


def test_many_inputs_survive_pickling():
    inputs = np.random.default_rng(0).normal(size=(500, 128))
    model = pickle.loads(pickle.dumps(LWLR().fit(inputs, inputs[:, :2] + 1)))
    assert model.predict(inputs[:3] / 2) == pytest.approx(inputs[:3, :2] / 2 + 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LWLR(0), "neighbors"),
        (lambda: LWLR().predict([1]), "call fit"),
        (lambda: LWLR().fit([1, 2], [1]), "shapes"),
        (lambda: LWLR().fit([], []), "shapes"),
        (lambda: LWLR().fit([1, np.nan], [1, 2]), "inputs hold NaN"),
        (lambda: LWLR().fit([1, 2], [1, 2]).predict([np.inf]), "queries hold NaN"),
        (lambda: LWLR().fit(np.eye(3), [1, 2, 3]).predict([[1, 2]]), "3 columns"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ScoutError, match=cause):
        call()
