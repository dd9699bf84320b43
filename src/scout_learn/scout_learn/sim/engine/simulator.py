"""A batch of robots, each alone in its own scenario, stepped one lidar period at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np
from transforms3d.euler import euler2mat

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import compose, to_local, to_world
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.engine import lidar, motion
from scout_learn.sim.engine.contact import CLEARANCE_CAP, body_of, swept_clearance
from scout_learn.sim.engine.motion import FloorName, Twin
from scout_learn.sim.engine.people import standing, walk
from scout_learn.sim.worlds.scenario import ROUTE_SPACING, Scenario

_ROUTE_WINDOW = np.arange(30)  # points ahead in which the nearest is sought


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
        twin: Twin | None = None,
    ) -> None:
        self.scenarios, self.robot = scenarios, robot
        self.ticks = 0
        self.episodes = np.arange(len(scenarios))
        self.pose = np.array([scenario.start for scenario in scenarios], float)
        self.odometry = np.zeros_like(self.pose)
        self.clearance = np.full(len(scenarios), CLEARANCE_CAP)  # m, the least during the last step
        self.outcome = np.zeros(len(scenarios), np.uint8)  # the first that is not RUNNING stays

        streams = [np.random.default_rng([scenario.seed, 0x5C007]) for scenario in scenarios]
        self._keys = np.array([rng.integers(1 << 32) for rng in streams])
        self._floors = np.array([motion.draw_floor(floor, robot, rng, twin is not None) for rng in streams])
        self._drivetrain = motion.Drivetrain(robot, self._floors, twin)
        self._place_lidar()
        self._gather_worlds()
        self._gather_tasks()

    @property
    def time(self) -> float:
        return self.ticks * self.robot.period

    @property
    def velocity(self) -> Array:
        """(robots, 2), as odometry reports it."""
        return self._drivetrain.velocity

    def scan(self) -> Array:
        """(robots, beams) float32 at `robot.lidar.angles`."""
        settings = self.robot.lidar
        poses = compose(self.pose, self._mount) if self._mount.any() else self.pose
        ranges = np.empty((len(poses), settings.beams), np.float32)
        if self._occupancy:
            squares, frame = self._occupancy.free_squares, self._occupancy.frame
            lidar.cast_grid(ranges, poses, self._beams, squares, frame, settings.range_max)
        else:
            lidar.cast_walls(ranges, poses, self._beams, self._walls, self._spans[:, 0].copy())
        lidar.cast_circles(ranges, poses, self._beams, self._circles, self._spans[:, 1].copy())
        noise = self._floors[:, motion.NOISE].copy()
        lidar.add_noise(
            ranges, self._keys, self.ticks, noise, settings.dropout, settings.range_min, settings.range_max
        )
        return ranges[:, ::-1] if self._upside_down else ranges

    def goal(self) -> Array:
        """(robots, 2) in the base frame: the goal, or the look-ahead point on the route."""
        goals = self._goals
        if self._routes.size:
            first, last, ahead = self._route_marks.T
            near = (
                self._routes[np.minimum(first[:, None] + _ROUTE_WINDOW, last[:, None])]
                - self.pose[:, None, :2]
            )
            first += np.minimum((near**2).sum(axis=2).argmin(axis=1), last - first)
            goals = np.where(
                (first + ahead < last)[:, None], self._routes[np.minimum(first + ahead, last)], goals
            )
        if self._localised:
            return to_local(self.pose, goals)
        return to_local(self.odometry, to_local(self._starts, goals))

    def goal_in_odom(self) -> Array:
        return to_world(self.odometry, self.goal())

    def people(self) -> Array:
        """(robots, most people, 3) x, y and radius; NaN where a scenario has fewer."""
        first, end = self._spans[:, 2].T
        index = first[:, None] + np.arange(self._most_people)
        circles = self._circles[self._people[np.minimum(index, len(self._people) - 1), 7].astype(np.intp)]
        return np.where((index < end[:, None])[..., None], circles, np.nan)

    def step(self, commands: Array) -> None:
        """Hold the commands (robots, 2) for one period."""
        robot, before, believed = self.robot, self.pose, self.odometry
        self.pose, self.odometry = before.copy(), believed.copy()
        steps = self._drivetrain.advance(np.ascontiguousarray(commands, float))
        motion.move(
            self.pose, self.odometry, steps, self._floors, self._keys, self.ticks, robot.width, robot.gyro
        )
        if self._most_people:
            walk(self._people, self._circles, self._spans[:, 2].copy(), self.pose, robot.radius, robot.period)
        self.clearance = swept_clearance(
            before, self.pose, self._body, self._walls, self._circles, self._spans, *self._grid
        )
        self.ticks += 1
        touched = self.clearance <= 0
        arrived = np.hypot(*(self.pose[:, :2] - self._goals).T) <= self._tolerances
        late = self._time_limits <= self.time + 1e-9
        if (touched | arrived | late).any():
            self.pose[touched], self.odometry[touched], self.velocity[touched] = (
                before[touched],
                believed[touched],
                0,
            )
            now = np.select([touched, arrived, late], [Outcome.COLLISION, Outcome.SUCCESS, Outcome.TIMEOUT])
            self.outcome = np.where(self.outcome, self.outcome, now).astype(np.uint8)

    def keep(self, rows: Array) -> None:
        """Go on with only these robots."""
        self._drivetrain.keep(rows)
        public = ("episodes", "pose", "odometry", "clearance", "outcome")
        task = ("_starts", "_goals", "_tolerances", "_time_limits", "_route_marks")
        for name in (*public, *task, "_keys", "_floors", "_spans"):
            setattr(self, name, getattr(self, name)[rows])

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

    def _gather_worlds(self) -> None:
        """All scenarios' shapes in flat arrays, with each robot's span of walls, circles and people."""
        scenarios, first = self.scenarios, self.scenarios[0]
        counts = np.array([(len(s.walls), len(s.circles) + len(s.people), len(s.people)) for s in scenarios])
        ends = counts.cumsum(axis=0)
        self._spans = np.stack([ends - counts, ends], axis=2)
        self._most_people = int(counts[:, 2].max())
        self._walls = np.concatenate([s.walls for s in scenarios], dtype=float)
        self._circles = np.concatenate([part for s in scenarios for part in (s.circles, standing(s.people))])
        circle = np.concatenate(
            [np.arange(end - count, end) for end, count in zip(ends[:, 1], counts[:, 2], strict=True)]
        )
        self._people = np.column_stack([np.concatenate([s.people for s in scenarios]), 0 * circle, circle])
        self._occupancy = first.occupancy  # a batch shares one map
        empty = np.zeros((0, 0), bool), np.zeros(4)
        self._grid = (first.occupancy.solid, first.occupancy.frame) if first.occupancy else empty
        robot = self.robot
        if first.body:
            robot = replace(robot, length=first.body[0], width=first.body[1], corner_radius=0)
        self._body = body_of(robot)

    def _gather_tasks(self) -> None:
        scenarios = self.scenarios
        self._starts = self.pose.copy()
        self._goals = np.array([s.goal for s in scenarios], float)
        self._tolerances = np.array([s.tolerance for s in scenarios])
        self._time_limits = np.array([s.time_limit for s in scenarios])
        # BARN fixes the goal in the odom frame. Elsewhere a localiser keeps it in place as odometry drifts.
        self._localised = scenarios[0].optimal_time is None
        routes = [s.goal[None] if s.route is None else s.route for s in scenarios]
        last = np.cumsum([len(route) for route in routes]) - 1
        ahead = [round(s.look_ahead / ROUTE_SPACING) for s in scenarios]
        self._route_marks = np.column_stack([last + 1 - [len(route) for route in routes], last, ahead])
        self._routes = (
            np.concatenate(routes) if any(s.route is not None for s in scenarios) else np.zeros((0, 2))
        )
