"""The one control path: remember → propose → heed the detector → mind the goal → keep safe.

It takes a batch, reads no clock and does no I/O. The simulator calls it with thousands of robots, and a
node with one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.control.back_off import BackOff
from scout_learn.core.control.errand import ARRIVAL_RADIUS, Errand
from scout_learn.core.control.escape import Escape
from scout_learn.core.control.giving_way import share_before_corners, share_before_people
from scout_learn.core.control.lookout import Lookout, crawling
from scout_learn.core.control.manoeuvres import park, turn_round
from scout_learn.core.control.route import Aim
from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.geometry import to_local, wrap
from scout_learn.core.models.detector import Detector, load_detector
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import LearnedPolicy, Policy, StatefulPolicy, load_policy
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.memory import Memory
from scout_learn.core.sensing.scan import BINS, coverage
from scout_learn.core.sensing.senses import MessageReader, Senses
from scout_learn.core.types import Array
from scout_learn.core.user.policy import UserPolicy, is_user_policy, robot_for_user_policy

PATIENCE = 30.0  # s without progress
_BRISK = 0.5  # m/s; a slower driver gets as much longer to undo a wrong turn
_LONGEST_STEP = 3  # periods of the lidar; after a longer gap the robot starts from rest
_CLOSE = 0.1  # m from the lidar
_TURN_AS_PROGRESS = 0.25  # m for each radian turned towards a goal's heading
_DEFAULT_SAFETY = SafetySettings()


class Decision(NamedTuple):
    command: Array  # (N, 2) to send
    proposal: Array  # (N, 2) as the policy asked; may be non-finite
    reason: Array  # (N,) values of `Reason`
    blocked_probability: Array | None  # (N,), if there is a detector
    observation: Observation  # what the policy was shown


@dataclass
class PilotState(Rows):
    """All that a pilot carries from one scan to the next."""

    memory: Memory
    policy: Array  # (N, ...) a `StatefulPolicy`'s own
    lookout: Lookout
    errand: Errand
    escape: Escape
    sent: Array  # (N, scans, 2) the commands that may not have reached the motors yet, oldest first
    driven: Array  # (N,) m, by the commands

    @property
    def command(self) -> Array:
        return self.sent[:, -1]


class Pilot:
    """`safety=None` removes the safety stage, to measure what it contributes.

    Clear `in_control` while its commands do not reach the base, so that it does not expect them obeyed.
    """

    def __init__(
        self,
        policy: Policy | StatefulPolicy,
        robot: Robot,
        detector: Detector | None = None,
        safety: SafetySettings | None = _DEFAULT_SAFETY,
        patience: float = PATIENCE,
    ) -> None:
        self.policy, self.robot, self.detector, self.patience = policy, robot, detector, patience
        self.safety = Safety(robot, safety) if safety else None
        self.in_control = self.needs_goal = self.needs_odometry = True
        self._driver, self._remembers = policy, getattr(policy, "remembers", False)
        self._pace = 1.0
        if isinstance(policy, LearnedPolicy):
            self._pace = min(max(policy.grid.speeds[-1], 0.05) / _BRISK, 1)
            self.needs_goal, self._remembers = policy.features.goal, policy.features.remembered
            self.needs_odometry = self.needs_goal or policy.features.velocity
            if self.needs_goal:
                self._driver = BackOff(policy, robot, policy.grid.speeds[-1])
        self._users = policy if isinstance(policy, UserPolicy) else None
        self._needed, self._always_seen = np.zeros(BINS, bool), coverage(robot, _CLOSE)
        for part in policy, detector:
            if isinstance(part, LearnedPolicy | Detector):
                self._needed |= ~np.isin(np.arange(BINS), part.features.unseen)
        self.reset()

    @property
    def failure(self) -> str:
        """Why a user's policy is not heeded, if it is not."""
        return self._users.failure if self._users else ""

    def reset(self, robots: int = 1) -> None:
        """Forget the past, as between episodes."""
        own = self._driver.start(robots) if isinstance(self._driver, StatefulPolicy) else None
        self._stateful = own is not None
        self.state = PilotState(
            Memory.start(robots),
            np.zeros(robots) if own is None else own,
            Lookout.start(robots),
            Errand.start(robots),
            Escape.start(robots),
            np.zeros((robots, 1 + int(self.robot.delay / self.robot.period), 2)),
            np.zeros(robots),
        )
        self.reader, self._goal = MessageReader(), (math.nan, math.nan)

    def keep(self, rows: Array) -> None:
        """Go on with only these robots of the batch."""
        self.state = self.state.take(rows)

    def come_to_rest(self) -> None:
        """The base was stopped, or driven by another: the next command is ramped up from zero."""
        self.state.sent = np.zeros_like(self.state.sent)
        self.state.escape = Escape.start(len(self.state.command))

    def begin_errand(self) -> None:
        """The next goal is a new one, whatever became of the last."""
        self.state.errand = Errand.start(len(self.state.command))
        if self.in_control:
            self.state.memory.trust_again()
            if self._users:
                self._users.revive()

    def drive(self, scan: Any, odom: Any = None, goal: Sequence[float] | None = None) -> tuple[float, float]:
        """The (v, ω) that answers one LaserScan, given Odometry and a goal (x, y) or (x, y, heading).

        The goal is in the odom frame.
        """
        speed, turn_rate = self.answer(scan, odom, goal).command[0].tolist()
        return speed, turn_rate

    def answer(self, scan: Any, odom: Any = None, goal: Sequence[float] | None = None) -> Decision:
        """`drive`, with the reason. A goal that is spent stays so until another place is given."""
        senses = self.reader.read(scan, odom, self.robot)
        place = (math.nan, math.nan) if goal is None else (goal[0], goal[1])
        new = goal is not None and not math.dist(place, self._goal) < ARRIVAL_RADIUS
        if new or goal is None:
            self._goal = place
        if new:
            self.begin_errand()
        local = to_local(senses.pose, np.array([place], float))
        heading = np.array(goal[2:3]) if goal is not None and len(goal) > 2 else None
        decision = self.decide(senses, Aim(local, np.hypot(*local.T)), heading)
        if goal is not None and not new:
            self.state.errand.spent[self.state.memory.leapt] = Reason.NO_GOAL
        return decision

    def decide(self, senses: Senses, aim: Aim, heading: Array | None = None) -> Decision:
        """One step for the whole batch. Each stage gives its reason, and the gravest counts.

        Given a `heading` (N,) in the odom frame, each robot comes to rest at its goal, facing that way.
        """
        state = self.state
        if senses.dt > _LONGEST_STEP * self.robot.period + 0.1:
            self.come_to_rest()
        dt = min(senses.dt, 2 * self.robot.period)
        with np.errstate(invalid="ignore", over="ignore"):
            fault = state.memory.update(senses.with_slide(self.robot.pivot), state.command, self.in_control)
            observation, proposal = self._propose(senses, aim, dt)
            reason = np.maximum(fault, self._check_inputs(senses, proposal))
            probability, alarm = self._heed_detector(senses, aim.goal, dt)
            reason = np.maximum(reason, alarm)
            wanted, left, there = self._close_in(proposal, aim, senses, heading)
            reason = np.maximum(reason, self._mind_goal(left, there, proposal, reason, dt))
            wanted = crawling(wanted, alarm)
            command, caution = self._keep_safe(wanted, senses.velocity, reason >= Reason.ARRIVED, dt)
        state.sent = np.concatenate([state.sent[:, 1:], command[:, None]], axis=1)
        state.driven = state.driven + command[:, 0] * dt
        return Decision(command, proposal, np.maximum(reason, caution), probability, observation)

    def _propose(self, senses: Senses, aim: Aim, dt: float) -> tuple[Observation, Array]:
        memory = self.state.memory
        ranges = memory.ranges if self._remembers else senses.scan.ranges
        observation = Observation(
            ranges, aim.goal, senses.velocity, senses.scan.nearest, memory.movers, memory.past
        )
        driver: Any = self._driver
        if not self._stateful:
            return observation, driver(observation)
        proposal, self.state.policy = driver.step(observation, self.state.policy, dt)
        return observation, proposal

    def _check_inputs(self, senses: Senses, proposal: Array) -> Array:
        reason = np.full(len(proposal), Reason.POLICY_FAILED if self.failure else 0, np.uint8)
        if np.count_nonzero(unknown := np.isnan(senses.scan.ranges)):
            # Close to a wall, a lidar on the nose covers few bins, and that is no fault.
            unknown &= self._always_seen | senses.scan.lidar.blind
            reason[(unknown & self._needed).sum(axis=1) > BINS // 10] = Reason.LIDAR_COVERS_TOO_LITTLE
        reason[~np.isfinite(senses.velocity.sum(axis=1))] = Reason.INVALID_DATA
        return reason

    def _heed_detector(self, senses: Senses, goal: Array, dt: float) -> tuple[Array | None, Array]:
        if not self.detector:
            return None, np.zeros(len(goal), np.uint8)
        lookout, memory = self.state.lookout, self.state.memory
        lookout.look(self.detector, memory, senses)
        # Only the safety stage makes a closer look safe; without it, the wait never runs out.
        waiting = dt if self.safety else 0.0
        return lookout.probability, lookout.heed(memory.hits, goal, self.robot.width / 2, waiting)

    def _close_in(
        self, proposal: Array, aim: Aim, senses: Senses, heading: Array | None
    ) -> tuple[Array, Array, Array]:
        """The commands wanted, a measure (N,) of what is left to do, and who (N,) is at the goal."""
        if heading is None:
            return proposal, aim.remaining, aim.remaining < ARRIVAL_RADIUS
        errand, turn = self.state.errand, wrap(heading - senses.pose[:, 2])
        proposal, errand.turning_round = turn_round(proposal, aim.goal, errand.turning_round, self.robot)
        wanted, errand.in_place, parked = park(
            proposal, aim, turn, senses.velocity, errand.in_place, self.robot
        )
        turned = np.where(errand.in_place, (math.pi - np.abs(turn)) * _TURN_AS_PROGRESS, 0)
        return wanted, aim.remaining - turned, parked

    def _mind_goal(self, left: Array, there: Array, proposal: Array, so_far: Array, dt: float) -> Array:
        """A policy that takes no goal makes progress by driving on, whenever it wants to."""
        errand, has_goal = self.state.errand, np.isfinite(left)
        errand.spend(there & (so_far <= Reason.CORRIDOR_BLOCKED), Reason.ARRIVED)
        if self.needs_goal:
            under_way = np.hypot(*self.state.command.T) > 0.05 * self._pace
            trying_for = dt * np.where(under_way, self._pace, 1)
            errand.advance(left, trying_for * self.in_control * has_goal, self.patience)
        else:
            wants_to = (np.abs(proposal) > 0.05).any(axis=1)
            errand.advance(-self.state.driven, dt * self.in_control * wants_to, self.patience)
        reason = errand.spent.copy()
        reason[~np.isfinite(proposal.sum(axis=1)) & (reason == 0)] = Reason.INVALID_DATA
        reason[~has_goal & self.needs_goal] = Reason.NO_GOAL
        return reason

    def _keep_safe(self, wanted: Array, velocity: Array, stopped: Array, dt: float) -> tuple[Array, Array]:
        state, reason = self.state, np.zeros(len(wanted), np.uint8)
        if not self.safety:
            return np.where(stopped[:, None], 0.0, wanted), reason
        escape = state.escape
        escape.time_left[stopped] = 0
        edging = escape.time_left > 0
        wary = share_before_corners(wanted * self.safety.gains, state.memory, self.robot)
        asked = np.where(edging[:, None], escape.command, wanted * wary[:, None])
        command = self.safety.limit(asked, state.command, dt)
        command[stopped] = 0  # a stop is never ramped
        delay = self._users.delay if self._users else 0.0
        giving_way = share_before_people(command * self.safety.gains, state.memory, self.robot, delay)
        command[:, 0] *= giving_way
        under_way = self.safety.under_way(velocity, state.sent, delay)
        command, share = self.safety.avoid(command, under_way, state.memory, edging, delay)
        reason[wary < 1] = Reason.SLOWED_FOR_A_CORNER
        reason[share < 1], reason[share == 0] = Reason.SLOWED_FOR_OBSTACLE, Reason.OBSTACLE_IN_THE_WAY
        reason[edging], reason[giving_way < 1] = Reason.WORKING_ITSELF_FREE, Reason.GIVING_WAY
        escape.update(wanted, command, (share < 1) & ~edging & self.in_control, state.memory, self.safety, dt)
        return command, reason


def watching_pilot(detector: Detector | None, robot: Robot) -> Pilot:
    """A pilot with no policy, which judges each scan exactly as one that drives does."""
    pilot = Pilot(lambda seen: np.zeros_like(seen.velocity), robot, detector, safety=None)
    pilot.in_control = pilot.needs_goal = False
    return pilot


def load_pilot(
    policy: str | Path,
    detector: str | Path | None = None,
    robot: str | Path | Robot | None = None,
    safety: SafetySettings | None = _DEFAULT_SAFETY,
    live: bool = True,
) -> Pilot:
    """A pilot from model files, or `module:name`. `robot` changes what it states in the policy's own profile.

    Clear `live` where time stands still while the policy thinks.
    """
    watcher = load_detector(detector) if detector else None
    if is_user_policy(policy):
        return Pilot(UserPolicy(str(policy), live), robot_for_user_policy(robot), watcher, safety)
    learned = load_policy(policy)
    return Pilot(learned, load_robot(robot, learned.robot) if robot else learned.robot, watcher, safety)
