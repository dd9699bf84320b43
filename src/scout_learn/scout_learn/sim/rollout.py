"""Closed-loop episodes: the simulator and a pilot, until every robot has an outcome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scout_learn.core.control.pilot import Decision, Pilot
from scout_learn.core.geometry import to_world
from scout_learn.core.models.features import Observation
from scout_learn.core.reasons import Reason
from scout_learn.core.records import Trace
from scout_learn.core.types import Array
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.waiting import Waiting
from scout_learn.sim.worlds.planner import Field

_SLOWED = np.array([Reason.SLOWED_FOR_A_CORNER, Reason.SLOWED_FOR_OBSTACLE, Reason.GIVING_WAY])
_ONE_BUMP = 1.0  # s; touches closer together count as one

# Changes the commands (robots, 2) on their way to the base.
Disturbance = Callable[[Simulator, Array], Array]


class Tick(NamedTuple):
    """One control period of the robots still running, before the simulator has moved them."""

    scans: Array
    observation: Observation
    decision: Decision
    applied: Array


@dataclass(frozen=True)
class Episodes:
    """A row for each scenario."""

    outcome: Array  # values of `Outcome`
    steps: Array
    time: Array  # s from the first 0.1 m of motion to the outcome
    clearance: Array  # m, the least between the body and anything
    roughness: Array  # rad/s², the root mean square change of the commanded turn rate
    safety_steps: Array  # steps on which the safety stage slowed or stopped the robot
    safety_stops: Array  # separate times that it stopped the robot
    reason: Array  # the pilot's last `Reason` before any giving up
    gave_up: Array
    hit: Array  # an index of HIT
    distance: Array  # m driven
    bumps: Array  # separate times that someone walked into it
    waited: Array  # its TIMEOUT is no failure: it stands at a real blockage

    def rate(self, outcome: Outcome) -> float:
        return float(np.mean(self.outcome == outcome))


class Scorekeeper:
    """Accumulates `Episodes`, whoever is driving."""

    def __init__(self, simulator: Simulator) -> None:
        count = len(simulator.scenarios)
        self._simulator = simulator
        self._starts = simulator.pose[:, :2].copy()
        self._outcome, self._steps, self._idle, self._slowed, self._stops = np.zeros((5, count), int)
        self._turn_rate, self._squared_changes = np.zeros((2, count))
        self._clearance = np.full(count, np.inf)
        self._stopped, self._moved, self._gave_up = np.zeros((3, count), bool)
        self._reason, self._hit, self._bumps = np.zeros((3, count), int)
        self._places, self._distance = self._starts.copy(), np.zeros(count)
        self._last_bump = np.full(count, -np.inf)
        self._waiting, self._waited = Waiting(simulator), np.zeros(count, bool)

    def record(self, commands: Array, reasons: Array | None = None, spent: Array | None = None) -> None:
        """Call after each step of the simulator. A pilot adds its reasons, and why its goals are spent."""
        simulator, rows = self._simulator, self._simulator.episodes
        self._outcome[rows], self._steps[rows] = simulator.outcome, simulator.ticks
        self._clearance[rows] = np.minimum(self._clearance[rows], simulator.clearance)
        self._squared_changes[rows] += (commands[:, 1] - self._turn_rate[rows]) ** 2
        self._turn_rate[rows] = commands[:, 1]
        self._moved[rows] |= np.hypot(*(simulator.pose[:, :2] - self._starts[rows]).T) >= 0.1
        self._idle[rows] += ~self._moved[rows]
        self._hit[rows] = simulator.hit
        self._distance[rows] += np.hypot(*(simulator.pose[:, :2] - self._places[rows]).T)
        self._places[rows] = simulator.pose[:, :2]
        if len(bumped := rows[simulator.bumped]):
            self._bumps[bumped] += simulator.time - self._last_bump[bumped] > _ONE_BUMP
            self._last_bump[bumped] = simulator.time
        self._waiting.update()
        for episode in rows[simulator.outcome == Outcome.TIMEOUT]:
            self._waited[episode] = self._waiting.at_blockage(episode)
        if reasons is not None:
            self._gave_up[rows] = spent == Reason.GAVE_UP
            self._reason[rows] = np.where(reasons == Reason.GAVE_UP, self._reason[rows], reasons)
            stopped = (reasons == Reason.OBSTACLE_IN_THE_WAY) | (reasons == Reason.WORKING_ITSELF_FREE)
            self._slowed[rows] += stopped | (reasons[:, None] == _SLOWED).any(axis=1)
            self._stops[rows] += stopped & ~self._stopped[rows]
            self._stopped[rows] = stopped

    def episodes(self) -> Episodes:
        period = self._simulator.robot.period
        roughness = np.sqrt(self._squared_changes / np.maximum(self._steps, 1)) / period
        time, clearance = (self._steps - self._idle) * period, self._clearance.clip(0)
        safety, ending = (self._slowed, self._stops), (self._reason, self._gave_up, self._hit)
        way = self._distance, self._bumps, self._waited
        return Episodes(self._outcome, self._steps, time, clearance, roughness, *safety, *ending, *way)


def ticks(
    simulator: Simulator, pilot: Pilot, scores: Scorekeeper | None = None, disturb: Disturbance | None = None
) -> Iterator[Tick]:
    """The control loop. Finished robots leave the batch; `simulator.episodes` says who is left."""
    pilot.reset(len(simulator.episodes))
    while len(simulator.episodes):
        scans = simulator.scan()
        decision = pilot.decide(simulator.sense(scans), simulator.aim())
        applied = disturb(simulator, decision.command) if disturb else decision.command
        yield Tick(scans, decision.observation, decision, applied)
        simulator.step(applied)
        simulator.outcome[(pilot.state.errand.spent > 0) & (simulator.outcome == Outcome.RUNNING)] = (
            Outcome.TIMEOUT
        )
        if scores:
            scores.record(applied, decision.reason, pilot.state.errand.spent)
        if simulator.outcome.any():
            running = np.flatnonzero(simulator.outcome == Outcome.RUNNING)
            simulator.keep(running)
            pilot.keep(running)


def rollout(simulator: Simulator, pilot: Pilot) -> Episodes:
    scores = Scorekeeper(simulator)
    for _ in ticks(simulator, pilot, scores):
        pass
    return scores.episodes()


def record(
    simulator: Simulator, pilot: Pilot, disturb: Disturbance | None = None, label_blocked: bool = False
) -> tuple[Episodes, list[Trace]]:
    """A rollout that also keeps everything each robot saw and did."""
    scores, rows, ages = Scorekeeper(simulator), [], simulator.scan_age.tolist()
    for scans, seen, decision, applied in ticks(simulator, pilot, scores, disturb):
        odometry = simulator.odometry
        state = (
            odometry,
            seen.velocity,
            to_world(odometry, seen.goal),
            decision.command,
            applied,
            simulator.pose,
        )
        rows.append((simulator.episodes, scans, *state, simulator.people()))
    episode, *columns = (np.concatenate(column) for column in zip(*rows, strict=True))
    order = np.argsort(episode, kind="stable")
    traces = []
    for scenario, age, own in zip(
        simulator.scenarios, ages, np.split(order, np.bincount(episode).cumsum()[:-1]), strict=True
    ):
        *parts, poses, people = (column[own] for column in columns)
        people, blocked = people[:, : len(scenario.people)], None
        if label_blocked:
            field = Field(scenario, simulator.robot)
            blocked = np.array([field.is_blocked(*moment) for moment in zip(poses, people, strict=True)])
        traces.append(Trace(*parts, poses, people, blocked, age))  # type: ignore[call-arg, arg-type]
    return scores.episodes(), traces
