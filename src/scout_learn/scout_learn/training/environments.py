"""Gymnasium environments over the simulator, for training a model of your own."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.types import Array, Json
from scout_learn.core.user.vector import HIGH, LOW, as_vector
from scout_learn.evaluation.conditions import Contents, SimulationSettings
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.scenario import Scenario, Worlds

try:
    from gymnasium import Env
    from gymnasium.envs.registration import EnvSpec
    from gymnasium.error import ResetNeeded
    from gymnasium.spaces import Box
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space
except ImportError as error:
    raise ScoutError(
        'the environments need Gymnasium 1.1; in Scout\'s folder, pip install ".[gym]"'
    ) from error

_STAKE = 10.0  # m of progress that arriving is worth, and that a collision costs


class ScoutVectorEnv(VectorEnv[Array, Array, Array]):
    """An action is (v, ω) over `robot.limits`. The reward is the metres gained, and the stake at the end."""

    def __init__(self, n: int, worlds: Worlds, robot: Robot, settings: SimulationSettings) -> None:
        self.num_envs, self.robot, self._worlds = n, robot, worlds
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = Box(LOW, HIGH), Box(-1, 1, (2,))
        self.observation_space = batch_space(self.single_observation_space, n)
        self.action_space = batch_space(self.single_action_space, n)
        self._simulator = Simulator(self._draw(1), robot, settings.floor, settings.twin(), settings.lidar)
        self._begun = False

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Array, Json]:
        """With the option `reset_mask` (n,), only those episodes begin anew."""
        super().reset(seed=seed)
        if self._begun and options and "reset_mask" in options:
            self._restart(options["reset_mask"])
        else:
            self._simulator.reset(self._draw(self.num_envs))
        self._begun = True
        return self._observe(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Json]:
        if not self._begun:
            raise ResetNeeded("call reset before step")
        if np.shape(actions) != (self.num_envs, 2) or not np.isfinite(actions).all():
            raise ScoutError("an action must be two finite numbers for each robot, from -1 to 1")
        simulator, before = self._simulator, self._remaining
        over = simulator.outcome != Outcome.RUNNING
        simulator.step(np.clip(actions, -1, 1) * self.robot.limits)
        self._restart(over)
        observations = self._observe()
        arrived, touched, late = (
            simulator.outcome == outcome for outcome in (Outcome.SUCCESS, Outcome.COLLISION, Outcome.TIMEOUT)
        )
        rewards = np.where(over, 0, before - self._remaining) + _STAKE * arrived - _STAKE * touched
        infos = {"is_success": arrived, "_is_success": arrived | touched | late}
        return observations, rewards, arrived | touched, late, infos

    def _draw(self, count: int) -> list[Scenario]:
        seeds = self.np_random.integers(2**52, size=count).tolist()
        return [self._worlds.scenario(seed, "train") for seed in seeds]

    def _restart(self, mask: Array) -> None:
        if len(rows := np.flatnonzero(mask)):
            self._simulator.restart(rows, self._draw(len(rows)))

    def _observe(self) -> Array:
        goal, self._remaining = self._simulator.aim()
        return as_vector(self._simulator.observe(goal))


class ScoutEnv(Env[Array, Array]):
    """A batch of one."""

    def __init__(self, **arguments: Any) -> None:
        self._batch = batch = make_vector_env(1, **arguments)
        self.robot, self.spec = batch.robot, EnvSpec("Scout-v0", ScoutEnv, kwargs=arguments)
        self.observation_space, self.action_space = batch.single_observation_space, batch.single_action_space

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Array, Json]:
        super().reset(seed=seed)
        self._batch.np_random = self.np_random
        return self._batch.reset()[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Json]:
        (observation,), (reward,), (terminated,), (truncated,), infos = self._batch.step(np.array([action]))
        info = {"is_success": bool(infos["is_success"][0])} if terminated or truncated else {}
        return observation, float(reward), bool(terminated), bool(truncated), info


def make_vector_env(
    n: int, world: str | Path | Worlds = "corridor", robot: str | Path | Robot = "scout", **conditions: Any
) -> ScoutVectorEnv:
    """`n` robots. The world, the robot and the conditions, such as `people`, are as for `scout train`."""
    if n < 1:
        raise ScoutError(f"n must be at least 1, not {n}")
    if "seed" in conditions:
        raise ScoutError("an environment is seeded when it is reset: call reset(seed=...)")
    profile, settings = load_robot(robot), SimulationSettings.parse(conditions)
    if isinstance(world, str | Path):
        world = replace(settings, world=os.fspath(world)).worlds(profile)
    elif settings.only(Contents) != Contents():
        raise ScoutError(
            "worlds of your own bring their own people, carts, doors and routes; leave those out"
        )
    return ScoutVectorEnv(n, world, profile, settings)


def make_env(
    world: str | Path | Worlds = "corridor", robot: str | Path | Robot = "scout", **conditions: Any
) -> ScoutEnv:
    """One robot, with the arguments of `make_vector_env`."""
    return ScoutEnv(world=world, robot=robot, **conditions)
