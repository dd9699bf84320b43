import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from motions import drive, random_commands
from scout_learn import ScoutError, load_dynamics
from scout_learn.core.models.dynamics import Dynamics, integrate
from scout_learn.core.models.physics import Physics
from scout_learn.learn.dynamics import load_twin
from scout_learn.learn.dynamics.residuals import Residuals
from scout_learn.learn.dynamics.tracks import resample

COMMANDS = np.repeat(np.random.default_rng(0).uniform([0, -1], [0.5, 1], (6, 2)), 10, axis=0)
PHYSICAL = Dynamics("physical", 0.1, Physics(delay=0.23, lag=0.3, gain=0.8))


@pytest.fixture(scope="module", params=["lwlr_change", "lwlr_next", "network"])
def saved(request, tmp_path_factory):
    residuals = Residuals(PHYSICAL, resample([drive(*random_commands(40), 0.2, 0.3)], 0.1))
    arguments = [np.random.default_rng(0)] if request.param == "network" else []
    path = tmp_path_factory.mktemp("dynamics") / "dynamics.npz"
    getattr(residuals, request.param)(*arguments).save(path)
    return path


def test_the_ideal_model_drives_a_circle():
    poses = Dynamics("ideal", 0.1).rollout([[1, np.pi / 4]] * 20)
    assert poses[[0, -1]] == pytest.approx(np.array([[0, 0, 0], [4 / np.pi, 4 / np.pi, np.pi / 2]]))
    assert Dynamics("ideal", 0.1).rollout(np.zeros((0, 2))).shape == (1, 3)


def test_the_physical_model_matches_a_fine_integration():
    truth = drive(np.arange(60) / 10, COMMANDS, 0.23, 0.3, lambda v, w: (0.8 * v, w), pose_rate=10)
    assert PHYSICAL.rollout(COMMANDS) == pytest.approx(truth.poses[:61], abs=3e-3)


def test_an_acceleration_limit_gives_a_parabola():
    poses = Dynamics("physical", 0.1, Physics(max_acceleration=0.5)).rollout([[1, 0]] * 30)
    assert poses[[10, 20, 30], 0] == pytest.approx([0.25, 1, 2])


def test_tyres_speed_up_and_corner_no_harder_than_their_grip():
    tyres = Dynamics("physical", 0.1, Physics(grip=2))
    assert tyres.rollout([[3, 0]] * 10)[-1] == pytest.approx([1, 0, 0], abs=0.1)
    path = tyres.rollout([[2, 0]] * 20 + [[2, 2]] * 10)[20:, :2]
    assert np.hypot(*np.diff(path, 2, axis=0).T).max() / 0.1**2 < 2 * np.sqrt(2) * 1.05
    assert not tyres.rollout([[0, 0]] * 10).any()


def test_each_plausible_robot_has_its_own_delay_and_gain():
    doubtful = replace(PHYSICAL, plausible={"delay": np.array([0.05, 1.32]), "gain": np.array([1.1, 0.7])})
    _, steps = doubtful.run(doubtful.start(2), np.array([COMMANDS] * 2), keys=np.array([4, 7]))
    for own, (delay, gain) in zip(steps, [(0.05, 1.1), (1.32, 0.7)], strict=True):
        alone = replace(PHYSICAL, physics=PHYSICAL.physics._replace(delay=delay, gain=gain))
        assert integrate(own) == pytest.approx(alone.rollout(COMMANDS))
    assert doubtful.rollout(COMMANDS) == pytest.approx(PHYSICAL.rollout(COMMANDS))


def test_a_twin_steps_a_batch_as_the_plain_model_rolls_out_one(saved):
    twin = pickle.loads(pickle.dumps(load_twin(saved)))
    state, steps = twin.start(2), []
    for command in COMMANDS:
        state, step = twin.step(state, np.array([command, [0, 0]]))
        steps.append(step)
    driven, parked = np.transpose(steps, (1, 0, 2))
    assert integrate(driven) == pytest.approx(load_dynamics(saved).rollout(COMMANDS), abs=1e-5)
    assert not parked.any()


def test_a_log_that_barely_turns_does_not_spoil_turning():
    time, commands = random_commands(40)
    motion = drive(time, commands * [1, 1e-4], 0.23, 0.3)
    motion.poses[:] += np.random.default_rng(0).normal(0, 1e-3, motion.poses.shape)
    learnt = Residuals(PHYSICAL, resample([motion], 0.1)).lwlr_change()
    assert learnt.rollout([[0.3, 1]] * 20)[-1, 2] == pytest.approx(
        PHYSICAL.rollout([[0.3, 1]] * 20)[-1, 2], abs=0.05
    )


def test_a_saved_model_runs_without_the_training_libraries(saved):
    script = (
        "import sys, scout_learn; scout_learn.load_dynamics(sys.argv[1]).rollout([[1, 0]]);"
        "print({'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, saved], text=True) == "set()\n"


def test_bad_commands_and_damaged_files_are_refused(tmp_path):
    for commands in [0.5, 0.1], [[np.nan, 0]]:
        with pytest.raises(ScoutError, match="speed and turn rate"):
            PHYSICAL.rollout(commands)
    for damage in {"physics": Physics(delay=1e9)}, {"plausible": {"grip": np.array([3, -1])}}:
        replace(PHYSICAL, **damage).save(tmp_path / "model.npz")
        with pytest.raises(ScoutError, match="damaged"):
            load_dynamics(tmp_path / "model.npz")
