import warnings
from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from own_policies import save_room
from scenes import hall
from scout_learn import ScoutError, as_vector, make_env, make_vector_env
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Lidar, Robot
from scout_learn.sim.rollout import ticks
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.corridors import Corridors

AHEAD = np.array([1, 0], np.float32)


class Halls:
    """These scenarios in turn. An environment takes the first only to check its arguments."""

    def __init__(self, *scenarios):
        self.scenarios, self.splits = scenarios, []

    def scenario(self, seed, split="test"):
        self.splits.append(split)
        return self.scenarios[(len(self.splits) - 2) % len(self.scenarios)]


@pytest.mark.parametrize("on_a_map", [False, True])
def test_gymnasium_finds_nothing_to_warn_of(on_a_map, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make_env(world=save_room(tmp_path), robot="jackal") if on_a_map else make_env())


def test_episodes_end_and_restart_one_by_one_and_are_training_ones():
    near = replace(hall(), goal=np.array([2.0, 0]))
    worlds = Halls(near, hall(start=(0, 0, np.pi / 2)), replace(near, time_limit=0.5))
    envs = RecordEpisodeStatistics(make_vector_env(3, worlds))
    envs.reset(seed=0)
    endings, ended = {}, np.zeros(3, bool)
    while len(endings) < 3:
        seen, rewards, terminated, truncated, infos = envs.step(np.tile(AHEAD, (3, 1)))
        assert seen in envs.observation_space
        assert np.array_equal(seen[:, -2] == 0, ended | (rewards < -9))  # only those are at rest
        assert not rewards[ended].any()
        ended = terminated | truncated
        for row in np.flatnonzero(ended):
            endings.setdefault(row, (infos["is_success"][row], truncated[row], infos["episode"]["r"][row]))
    assert endings[0] == (True, False, pytest.approx(11.5, abs=0.1))
    assert endings[1] == (False, False, pytest.approx(-10, abs=0.1))
    assert endings[2] == (False, True, pytest.approx(0.1, abs=0.1))
    assert set(worlds.splits) == {"train"}


def test_the_seed_decides_everything(tmp_path):
    Dynamics("twin", 0.04).save(tmp_path / "twin.npz")
    envs = make_vector_env(8, floor="randomised", dynamics=tmp_path / "twin.npz")

    def run(seed):
        envs.reset(seed=seed)
        steps = [envs.step(np.tile(AHEAD, (8, 1))) for _ in range(60)]
        assert any(step[2].any() for step in steps)
        return np.array([step[0] for step in steps])

    assert np.array_equal(run(1), run(1)) and not np.array_equal(run(1), run(2))


def test_a_mask_resets_only_its_episodes():
    envs = make_vector_env(2)
    envs.reset(seed=0)
    before = envs.step(np.tile(AHEAD, (2, 1)))[0]
    after, _ = envs.reset(options={"reset_mask": np.array([False, True])})
    assert np.array_equal(before[0], after[0]) and before[1, -2] > after[1, -2] == 0


def test_a_model_sees_in_a_pilot_what_it_saw_in_training():
    scenario, robot = Corridors(Robot()).scenario(3), Robot()
    env, action = make_env(Halls(scenario)), np.array([0.5, 0.25])
    pilot = Pilot(lambda _: action[None] * robot.limits, robot, safety=None)
    seen, _ = env.reset()
    for tick, _ in zip(ticks(Simulator([scenario], robot, lidar="auto"), pilot), range(10), strict=False):
        assert np.array_equal(seen, as_vector(Observation(*(part[0] for part in tick.observation))))
        seen, *_ = env.step(action)


@pytest.mark.parametrize("floor", ["nominal", "randomised"])
def test_a_restart_begins_the_episode_afresh_and_disturbs_no_other(floor):
    robot = Robot(slip=0, lidar=Lidar(noise=0, dropout=0, rate=20))
    scenarios = [Corridors(robot).scenario(seed) for seed in range(7)]
    scenarios = [replace(s, route=np.array([s.start[:2], s.goal])) for s in scenarios]
    mixed, untouched = (Simulator(scenarios[:4], robot, floor, lidar="rude") for _ in range(2))
    alone = Simulator(scenarios[4:], robot, floor, lidar="rude")
    rows = np.array([0, 1, 3])
    for tick in range(30):
        if tick == 10:
            mixed.restart(rows, scenarios[4:])
            assert np.array_equal(mixed.scan()[rows], alone.scan())
        for seen in Simulator.scan, Simulator.goal:
            assert np.array_equal(seen(mixed)[2], seen(untouched)[2])
        for simulator in [mixed, untouched, alone][: 2 + (tick >= 10)]:
            simulator.step(np.tile([0.3, 0.2], (len(simulator.pose), 1)))
    assert np.array_equal(mixed.odometry[rows], alone.odometry)
    assert mixed.goal()[rows] == pytest.approx(alone.goal(), abs=0.06)  # each wheel slips by the clock
    people = alone.people()
    assert people.size and np.array_equal(mixed.people()[rows, : people.shape[1]], people, equal_nan=True)


def test_bad_arguments_and_actions_are_refused():
    for arguments, cause in [({"flor": 1}, "'floor'"), ({"seed": 1}, "reset"), ({"world": "x"}, "x")]:
        with pytest.raises(ScoutError, match=cause):
            make_env(**arguments)
    env = make_env()
    env.reset()
    for action in [np.nan, 0], [1]:
        with pytest.raises(ScoutError, match="two finite numbers"):
            env.step(action)
