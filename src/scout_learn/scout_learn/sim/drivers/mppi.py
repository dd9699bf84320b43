"""Model predictive path integral control (Williams et al., 2016), the method of Nav2's default controller.

Each scan, it adds noise to its plan a thousand times, rolls each sample out, lets critics price them, and
takes their softmax-weighted mean as the new plan. Nav2's follows a planner's path; here a wavefront over the
scan stands in for that planner. Unlike Nav2's, it expects people to walk on.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.loose import is_narrow
from scout_learn.core.sensing.past import RECALL
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BINS, coverage
from scout_learn.core.types import Array
from scout_learn.sim.drivers.mppi_rollouts import STEP, STEPS, Rollouts, Wariness, cost_of_passing, roll_out
from scout_learn.sim.drivers.wavefront import Terrain, cost_at, cost_to_go

_SAMPLES = 1024
_AFRESH = 256  # samples round standing still and not round the plan, so that it can change its mind
_TIMES = STEP * np.arange(STEPS)
_MILESTONES = slice(STEPS // 4 - 1, None, STEPS // 4)  # the steps at which progress is measured
# Savitzky and Golay's quadratic filter over five steps, as a matrix, with a plan's ends held.
_SMOOTHER = (
    sliding_window_view(np.pad(np.eye(STEPS), ((2, 2), (0, 0)), "edge"), 5, 0) @ (-3, 12, 17, 12, -3) / 35
)
_STRIDE = 0.42  # m from a mover within which a hit is one of its legs
_BRISK = 0.7  # share of its top speed from which it keeps its full distance
_TOP_TURN_RATE = 2.5  # rad/s
_NO_HIT = 1e3  # m

_OBSTACLES = Wariness(margin=0.035, headway=0.08, comfort=0.23, closeness=0.42, foresight=1.0, contact=65.0)
_LEGS = Wariness(margin=0.04, headway=0.15, comfort=0.85, closeness=4.9, foresight=1.2)
_PEOPLE = Wariness(
    margin=0.26, headway=0.15, comfort=0.7, closeness=8.0, foresight=1.6, contact=16.0, doubt=0.085
)
_TERRAIN = Terrain(margin=0.055, berth=0.21, tight=1.3, blocked=35.0, hidden=1.0)


@dataclass(frozen=True)
class Mppi:
    """A `StatefulPolicy`. Costs are in metres of progress. The defaults come from validation worlds."""

    remembers = True  # it sees what a trained policy sees

    robot: Robot
    cruise: float = 1.35  # m/s
    reverse: float = 0.9  # share of its top speed
    speed_noise: float = 0.6  # deviation, as a share of its top speed
    turn_noise: float = 0.36  # and of its top turn rate
    noise_time: float = 1.2  # s over which a sample's noise stays alike
    temperature: float = 0.05
    nose: float = 0.25  # m ahead of the base at which progress is measured, so that it faces its way
    reversing: float = 0.22  # cost of a metre backwards
    reversing_blind: float = 2.0  # the same with no view behind, where the safety stage seldom allows it
    turning: float = 0.007  # cost of a second at 1 rad/s
    obstacles: Wariness = _OBSTACLES
    legs: Wariness = _LEGS  # any thin thing may be someone who stands, or who is not tracked yet
    people: Wariness = _PEOPLE
    terrain: Terrain = _TERRAIN

    def start(self, robots: int) -> Array:
        """A row is the plan: (STEPS, 2) commands."""
        return np.zeros((robots, STEPS, 2), np.float32)

    def step(self, observation: Observation, state: Array, dt: float) -> tuple[Array, Array]:
        plans = state.copy()
        # The pilot stops a robot that lacks a goal or a velocity. Its plan waits.
        known = np.isfinite(observation.goal + observation.velocity).all(axis=1)
        for row in np.flatnonzero(known):
            plans[row] = self._improve(state[row], Observation(*(part[row] for part in observation)), dt)
        return np.clip(plans[:, 0], *self._bounds), plans

    def _improve(self, plan: Array, seen: Observation, dt: float) -> Array:
        """One robot's next plan, from the one that it made `dt` ago."""
        robot, velocity = self.robot, seen.velocity.astype(float)
        # The safety stage may have changed the last command, which the wheels then show.
        obeyed, lead = velocity / robot.gains, robot.accelerations * (robot.delay + robot.lag) / 2
        sent = np.minimum(np.maximum(plan[0], obeyed - lead), obeyed + lead)
        rest = np.array([np.interp(_TIMES + dt, _TIMES, axis) for axis in plan.T])
        commands = _sample(rest, self._noise, sent, self._bounds, robot.accelerations * STEP)
        costs = self._price(roll_out(commands, velocity, robot), seen)
        costs += _effort(commands, self._reversing, self.turning)
        # The floor keeps the weights clear of subnormal numbers, which are slow.
        weights = np.exp(np.maximum((costs.min() - costs) / self.temperature, -30))
        mean = commands.reshape(-1, _SAMPLES) @ (weights / weights.sum())
        return _SMOOTHER @ mean.reshape(STEPS, 2)

    def _price(self, rollouts: Rollouts, seen: Observation) -> Array:
        """The cost (samples,) of the way that each rollout leaves, and of what it passes."""
        robot, goal = self.robot, complex(*seen.goal)
        ranges, movers = np.fmin(seen.ranges, np.float32(_NO_HIT)), seen.movers[~np.isnan(seen.movers[:, 0])]
        hits = (ranges * BIN_DIRECTIONS).astype(np.complex64)
        apart = (np.abs(hits - movers.view(np.complex64)[:, :1]) > _STRIDE).all(axis=0)
        fixed = np.flatnonzero(apart & (ranges < _NO_HIT))
        obstacles = np.column_stack([hits[fixed], np.zeros(len(fixed), np.complex64)]).view(np.float32)
        legs = obstacles[is_narrow(ranges, fixed)]

        grid = cost_to_go(ranges, hits[fixed], goal, robot.width / 2, self.terrain)
        costs = self._way_left(rollouts, grid, goal)
        # It minds closeness less as it gets nowhere, or it would dither for ever before a narrow door.
        pace = min(math.hypot(*seen.past[1, :2]) / (RECALL[1] * _BRISK * self._bounds[1, 0]), 1.0)
        for things, wariness, share in (
            (obstacles, self.obstacles, pace),
            (legs, self.legs, pace),
            (movers, self.people, (1 + pace) / 2),
        ):
            if len(things):
                minded = wariness._replace(closeness=float(share * wariness.closeness))
                costs += cost_of_passing(rollouts, things, minded, robot)
        return costs

    def _way_left(self, rollouts: Rollouts, grid: Array, goal: complex) -> Array:
        """The mean cost to go (samples,) along each rollout."""
        x, y, cos, sin, _ = (part[_MILESTONES] for part in rollouts)
        ahead = min(self.nose, abs(goal) / 2) - self.robot.centre
        costs = cost_at(grid, goal, (x + ahead * cos).ravel(), (y + ahead * sin).ravel())
        return costs.reshape(x.shape).mean(axis=0)

    @cached_property
    def _bounds(self) -> Array:
        """The lowest command and the highest."""
        top = np.minimum(self.robot.limits, (self.cruise, _TOP_TURN_RATE) / self.robot.gains)
        return np.array([-top * (self.reverse, 1), top], np.float32)

    @cached_property
    def _reversing(self) -> float:
        return self.reversing if coverage(self.robot)[BINS // 2] else self.reversing_blind

    @cached_property
    def _noise(self) -> Array:
        """(STEPS, 2, samples), drawn once, so that an episode is the same in any batch.

        It is correlated in time, as the motors would average white noise away, and comes in all strengths.
        """
        rng = np.random.default_rng(0)
        likeness = np.exp(-np.abs(_TIMES[:, None] - _TIMES) / self.noise_time)
        noise = np.tensordot(np.linalg.cholesky(likeness), rng.normal(size=(STEPS, 2, _SAMPLES // 2)), 1)
        strength = np.where(np.arange(_SAMPLES // 2) < _AFRESH // 2, 2, rng.uniform(0, 1.5, _SAMPLES // 2))
        noise *= (self._bounds[1] * (self.speed_noise, self.turn_noise))[:, None] * strength
        noise[..., 0] = 0  # a plain stop is always among the samples
        return np.stack([noise, -noise], axis=-1).reshape(STEPS, 2, _SAMPLES).astype(np.float32)


@njit(cache=True, fastmath=True)
def _sample(plan: Array, noise: Array, sent: Array, bounds: Array, change: Array) -> Array:
    """Commands (STEPS, 2, samples) round a plan (2, STEPS), each within `change` of the one before."""
    commands = np.empty_like(noise)
    for axis in range(2):
        lowest, highest, most = bounds[0, axis], bounds[1, axis], np.float32(change[axis])
        last = np.full(_SAMPLES, sent[axis], np.float32)
        for at in range(STEPS):
            planned = np.float32(plan[axis, at])
            for k in range(_SAMPLES):
                wanted = (np.float32(0) if k < _AFRESH else planned) + noise[at, axis, k]
                last[k] = min(max(min(max(wanted, last[k] - most), last[k] + most), lowest), highest)
                commands[at, axis, k] = last[k]
    return commands


@njit(cache=True, fastmath=True)
def _effort(commands: Array, reversing: float, turning: float) -> Array:
    """The cost (samples,) of going backwards and of turning."""
    costs = np.zeros(_SAMPLES, np.float32)
    backwards, round_about = np.float32(STEP * reversing), np.float32(STEP * turning)
    for at in range(STEPS):
        for k in range(_SAMPLES):
            speed, turn_rate = commands[at, 0, k], commands[at, 1, k]
            costs[k] += backwards * max(-speed, np.float32(0)) + round_about * turn_rate * turn_rate
    return costs
