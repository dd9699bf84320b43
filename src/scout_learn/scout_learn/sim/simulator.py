"""The one environment: a batch of robots, each alone in its scenario, stepped a lidar period at a time."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Literal

import numpy as np
from transforms3d.euler import euler2mat

from scout_learn.core.control.route import Aim, Routes
from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import compose, to_local, to_world
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import ScanBinner
from scout_learn.core.sensing.senses import Senses
from scout_learn.core.types import Array
from scout_learn.sim.engine import lidar, motion
from scout_learn.sim.engine.contact import CLEARANCE_CAP, body_of, swept_clearance
from scout_learn.sim.engine.motion import FloorName
from scout_learn.sim.engine.people import Crowd
from scout_learn.sim.engine.shapes import Shapes, spans_of
from scout_learn.sim.worlds.scenario import Scenario

LidarName = Literal["auto", "tidy", "rude"]
HIT = (None, "wall", "obstacle", "person", "walked into")
_LATEST = 0.15  # s by which a rude lidar's scans may be late
_TOWARDS = 0.1  # m/s at which a robot that touches someone was driving into them
_ROUTE_DONE = 2.0  # m left of a route, beyond which passing the goal is not yet arriving
_NO_WALLS, _NO_GRID = np.zeros((0, 4)), (np.zeros((0, 0), bool), np.zeros(4))
_BY_ROW = (
    "pose",
    "odometry",
    "clearance",
    "outcome",
    "hit",
    "bumped",
    "_starts",
    "_goals",
    "_deadlines",
    "_keys",
    "_floors",
    "_late",
)


class Outcome(IntEnum):
    RUNNING = 0
    SUCCESS = 1
    COLLISION = 2
    TIMEOUT = 3


class Simulator:
    """The arrays hold a row for each robot still in the batch; `episodes` says which scenario each runs.

    The odom frame starts at the start pose. A robot that touches anything stays where it was.
    """

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        robot: Robot,
        floor: FloorName = "nominal",
        twin: Dynamics | None = None,
        lidar: LidarName = "tidy",
    ) -> None:
        self.robot, self._floor, self._twin, self._lidar = robot, floor, twin, lidar
        self._place_lidar()
        self.reset(scenarios)

    def reset(self, scenarios: Sequence[Scenario]) -> None:
        """Begin these episodes. They share their map and their rules."""
        robot, floor, twin = self.robot, self._floor, self._twin
        self.scenarios, self.ticks = list(scenarios), 0
        self.episodes = np.arange(len(scenarios))
        self.pose = np.array([scenario.start for scenario in scenarios], float)
        self.odometry = np.zeros_like(self.pose)
        self.clearance = np.full(len(scenarios), CLEARANCE_CAP)  # m, the least during the last step
        self.outcome = np.zeros(len(scenarios), np.uint8)  # the first that is not RUNNING stays
        self.hit = np.zeros(len(scenarios), np.uint8)  # in a collision, an index of HIT
        self.bumped = np.zeros(len(scenarios), bool)  # during the last step, someone walked into it

        streams = [np.random.default_rng([scenario.seed, 0x5C007]) for scenario in scenarios]
        self._keys = np.array([rng.integers(1 << 32) for rng in streams])
        self._floors = np.array([motion.draw_floor(floor, robot, rng, twin is not None) for rng in streams])
        self._drivetrain = motion.Drivetrain(robot, self._floors, self._keys, twin)
        self.rude = (scenarios[0].rules.lidar if self._lidar == "auto" else self._lidar) == "rude"
        self._late = np.array([round(rng.uniform(0, _LATEST) / robot.period) for rng in streams]) * self.rude
        self._gather_worlds()
        self._gather_tasks()
        # The scans on their way, newest first. Before the start, the robots stood still.
        self._scans = [self._cast(-tick) for tick in range(1, self._late.max() + 1)]
        self._scanned = False

    @property
    def time(self) -> float:
        return self.ticks * self.robot.period

    @property
    def velocity(self) -> Array:
        """(robots, 2), as odometry reports it."""
        return self._drivetrain.velocity

    @property
    def scan_age(self) -> Array:
        """(robots,) s by which the scans come late."""
        return self._late * self.robot.period

    def scan(self) -> Array:
        """(robots, beams) float32 at `robot.lidar.angles`: the scans that arrive now."""
        scans = self._scans_under_way()[0].copy()
        for late, earlier in enumerate(self._scans[1:], start=1):
            np.copyto(scans, earlier, where=self._late[:, None] == late)
        return scans

    def sense(self, scans: Array) -> Senses:
        """What a pilot gets, given this step's `scan()`."""
        scan = self._binner.read(scans)
        return Senses(scan, self.odometry, self.velocity.copy(), self.scan_age, self.robot.period)

    def observe(self, goal: Array) -> Observation:
        """What a pilot would show a policy that has no memory, given this step's `goal()`."""
        ranges, nearest = self._binner.with_nearest(self.scan())
        return Observation.without_memory(ranges, goal, self.velocity.copy(), nearest)

    def aim(self) -> Aim:
        """The goal, or the look-ahead point on the route, in the base frame."""
        localised = self.scenarios[0].rules.localised
        believed = self.pose if localised else compose(self._starts, self.odometry)
        goal, remaining = self._routes.follow(believed[:, :2])
        return Aim(to_local(believed, goal), remaining)

    def goal(self) -> Array:
        return self.aim().goal

    def goal_in_odom(self) -> Array:
        return to_world(self.odometry, self.goal())

    def people(self) -> Array:
        """(robots, most people, 3) x, y and radius; NaN for whoever is not there."""
        return np.where(self.crowd.walkers["present"][..., None], self.crowd.bodies(), np.nan)

    def step(self, commands: Array) -> None:
        """Hold the commands (robots, 2) for one period."""
        robot, shapes, before, believed = self.robot, self._shapes, self.pose, self.odometry
        self.pose, self.odometry = before.copy(), believed.copy()
        steps = self._drivetrain.advance(np.ascontiguousarray(commands, float))
        motion.move(
            self.pose, self.odometry, steps, self._floors, self._keys, self.ticks, robot.width, robot.gyro
        )
        self.clearance = swept_clearance(
            before, self.pose, self._body, shapes.walls, shapes.circles, shapes.spans, *self._grid
        )
        self.ticks, self._scanned = self.ticks + 1, False
        touched = self.clearance <= 0
        for row in touched.nonzero()[0].tolist():
            if self.outcome[row] == Outcome.RUNNING:
                self.hit[row] = self._what_was_hit(row, before)
        if self.crowd.size:
            touched |= self._meet_people(before)
        arrived = np.hypot(*(self.pose[:, :2] - self._goals).T) <= self.scenarios[0].rules.tolerance
        late = self._deadlines <= self.time + 1e-9
        if np.count_nonzero(touched | arrived | late):
            arrived &= self._routes.follow(self.pose[:, :2]).remaining < _ROUTE_DONE
            self.pose[touched], self.odometry[touched] = before[touched], believed[touched]
            self.velocity[touched] = 0
            now = np.select([touched, arrived, late], [Outcome.COLLISION, Outcome.SUCCESS, Outcome.TIMEOUT])
            self.outcome = np.where(self.outcome, self.outcome, now).astype(np.uint8)

    def keep(self, rows: Array) -> None:
        """Go on with only these robots."""
        self._drivetrain.keep(rows)
        self._routes.keep(rows)
        self._shapes.keep(rows)
        self.crowd.keep(rows)
        self._scans = [scans[rows] for scans in self._scans]
        for name in ("episodes", *_BY_ROW):
            setattr(self, name, getattr(self, name)[rows])

    def restart(self, rows: Array, scenarios: Sequence[Scenario]) -> None:
        """These robots begin these episodes, on the same map, while the others and the clock go on."""
        fresh = copy.copy(self)
        fresh.reset(scenarios)
        fresh._deadlines += self.time
        held, first = self._scans_under_way(), fresh._scans_under_way()
        held += [held[-1].copy() for _ in first[len(held) :]]
        for scans, own in zip(held, first, strict=False):
            scans[rows] = own
        self._drivetrain.put(rows, fresh._drivetrain)
        self._routes.put(rows, fresh._routes)
        self._shapes.put(rows, fresh._shapes)
        self.crowd.put(rows, fresh.crowd)
        for name in _BY_ROW:
            getattr(self, name)[rows] = getattr(fresh, name)
        for episode, scenario in zip(self.episodes[rows], scenarios, strict=True):
            self.scenarios[episode] = scenario

    def _scans_under_way(self) -> list[Array]:
        if not self._scanned:
            self._scans, self._scanned = [self._cast(self.ticks), *self._scans[: self._late.max()]], True
        return self._scans

    def _cast(self, tick: int) -> Array:
        settings, shapes = self.robot.lidar, self._shapes
        poses = compose(self.pose, self._mount) if np.count_nonzero(self._mount) else self.pose
        ranges = np.empty((len(poses), settings.beams), np.float32)
        walls = shapes.walls, shapes.spans[:, 0].copy()
        if self._occupancy:
            squares, frame = self._occupancy.free_squares, self._occupancy.frame
            lidar.cast_grid(ranges, poses, self._beams, squares, frame, settings.range_max)
            if len(shapes.walls):
                lidar.cast_walls(nearer := np.empty_like(ranges), poses, self._beams, *walls)
                np.minimum(ranges, nearer, out=ranges)
        else:
            lidar.cast_walls(ranges, poses, self._beams, *walls)
        lidar.cast_circles(ranges, poses, self._beams, shapes.circles, shapes.spans[:, 1].copy())
        fixed = ranges.copy() if self.rude else ranges  # legs are never dark
        if self.crowd.size:
            lidar.cast_circles(ranges, poses, self._beams, *self.crowd.legs(poses, settings.range_max))
        if self.rude:
            lidar.darken(ranges, fixed, poses, self._beams, self._keys, max(tick, 0) * self.robot.period)
        noise, too_close = self._floors[:, motion.NOISE].copy(), 0.0 if self.rude else -np.inf
        limits = settings.range_min, settings.range_max
        lidar.add_noise(ranges, self._keys, tick, noise, settings.dropout, *limits, too_close)
        return ranges[:, ::-1] if self._upside_down else ranges

    def _meet_people(self, before: Array) -> Array:
        """The people take their step. Gives the robots (robots,) whose episodes that ends."""
        crowd, robot = self.crowd, self.robot
        crowd.walk(self.pose, robot.period)
        bodies, spans = crowd.bodies(), spans_of(np.tile([0, crowd.size], (len(before), 1)))
        gaps = swept_clearance(
            before, self.pose, self._body, _NO_WALLS, bodies.reshape(-1, 3), spans, *_NO_GRID
        )
        self.clearance, touched = np.minimum(self.clearance, gaps), gaps <= 0
        self.bumped = np.zeros_like(touched)
        if len(rows := np.flatnonzero(touched)):
            seen = to_local(self.pose[rows, None], bodies[rows, :, :2])
            who = robot.clearance(seen[..., 0], seen[..., 1]).argmin(axis=1)
            x, y = seen[np.arange(len(rows)), who].T
            bumped = self.velocity[rows, 0] * x / np.hypot(x, y) <= min(_TOWARDS, robot.max_speed / 4)
            self.bumped[rows] = bumped
            if not self.scenarios[0].rules.bumps_count:
                crowd.startle(rows[bumped], who[bumped])
                touched &= ~self.bumped
            first = touched & (self.outcome == Outcome.RUNNING)
            self.hit[first] = np.where(self.bumped[first], HIT.index("walked into"), HIT.index("person"))
        return touched

    def _what_was_hit(self, row: int, before: Array) -> int:
        """The step is swept again without the things that stand about."""
        shapes = self._shapes
        scenario, spans = self.scenarios[self.episodes[row]], shapes.spans[[row]]
        sweep = before[[row]], self.pose[[row]], self._body, shapes.walls, shapes.circles, spans, *self._grid
        spans[0, :, 1] -= scenario.furniture, len(scenario.circles)
        return HIT.index("obstacle" if swept_clearance(*sweep)[0] > 0 else "wall")

    def _place_lidar(self) -> None:
        mount = self.robot.lidar
        axes = euler2mat(mount.roll, mount.pitch, mount.yaw)
        if abs(axes[2, 2]) < math.cos(0.2):
            raise ScoutError("the simulator is flat: the profile's lidar must be level or upside down")
        self._upside_down = axes[2, 2] < 0
        angles = math.atan2(axes[1, 0], axes[0, 0]) + (
            -mount.angles[::-1] if self._upside_down else mount.angles
        )
        self._beams = np.array([np.cos(angles), np.sin(angles)], np.float32)
        self._mount = np.array([mount.x, mount.y, 0.0])
        self._binner = ScanBinner(self.robot, mount.angles, mount.range_min, mount.range_max)

    def _gather_worlds(self) -> None:
        first, self._shapes = self.scenarios[0], Shapes(self.scenarios)
        self.crowd = Crowd(self.scenarios, self.robot.radius)
        self._occupancy = first.occupancy  # a batch shares one map
        self._grid = (first.occupancy.solid, first.occupancy.frame) if first.occupancy else _NO_GRID
        robot = self.robot
        if body := first.rules.contact_body:
            robot = replace(robot, length=body[0], width=body[1], corner_radius=0)
        self._body = body_of(robot)

    def _gather_tasks(self) -> None:
        scenarios = self.scenarios
        self._starts = self.pose.copy()
        self._goals = np.array([s.goal for s in scenarios], float)
        self._deadlines = np.array([s.time_limit for s in scenarios])
        routes = [s.goal[None] if s.route is None else np.vstack([s.route, s.goal]) for s in scenarios]
        self._routes = Routes(routes, self.pose, np.array([s.look_ahead for s in scenarios]))
