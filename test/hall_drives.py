"""Drives whose truth is known, seen by a lidar with real faults. None of Scout's simulator is used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bag_factory import ANGLES, Sent, odometry, scan, transforms, twist, write_bag

TICK = 0.01  # s


def box(left, bottom, right, top):
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
    return np.hstack([corners, np.roll(corners, -1, axis=0)])


BARE_HALL = box(-100, -1, 200, 1.4)
LEG = (3.0, -1.2)
FURNISHED = np.vstack(
    [box(-2, -2, 10, 2.5), box(1, 1.8, 2, 2.5), box(5, -2, 5.6, -1.3), box(*LEG, *np.add(LEG, 0.03))]
)


def ranges_to(walls, x, y, bearings):
    """`walls` are (walls, 4), or (beams, walls, 4) if they move."""
    cos, sin = np.cos(bearings)[:, None], np.sin(bearings)[:, None]
    ax, ay = walls[..., 0] - x[:, None], walls[..., 1] - y[:, None]
    dx, dy = walls[..., 2] - walls[..., 0], walls[..., 3] - walls[..., 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        facing = cos * dy - sin * dx
        distance, share = (ax * dy - ay * dx) / facing, (ax * sin - ay * cos) / facing
    return np.where((distance > 0) & (share >= 0) & (share <= 1), distance, np.inf).min(axis=1)


def path_of(velocities, start=(0, 0, 0)):
    heading = start[2] + np.cumsum(velocities[:, 1]) * TICK
    steps = velocities[:, :1] * np.column_stack([np.cos(heading), np.sin(heading)]) * TICK
    return np.column_stack([start[:2] + np.cumsum(steps, axis=0), heading])


@dataclass(eq=False)
class HallDrive:
    """The robot weaves along the x axis, and answers its commands 0.2 s late."""

    walls: np.ndarray
    seconds: float = 20.0
    speed: float = 0.35
    weave: float = 0.8  # rad/s
    slip: float = 0.0  # share of the wheels' travel that is lost
    odom_start: tuple = (0.0, 0.0, 0.0)
    sweep: float = 0.0  # s from the first beam to the last
    age: float = 0.0  # s from the middle beam to the stamp
    noise: float = 0.01
    dropout: float = 0.0
    reach: float = 10.0
    lidar_yaw: float = 0.0  # the transform says 0
    passing: object = None  # gives the walls that are there only at some times

    @cached_property
    def time(self):
        return np.arange(0, self.seconds, TICK)

    def commands(self, time):
        return np.column_stack([self.speed * (1 + 0.2 * np.sin(time)), self.weave * np.cos(2 * time)])

    @cached_property
    def wheels(self):
        return self.commands(self.time - 0.2) * (self.time >= 0.2)[:, None]

    @cached_property
    def path(self):
        return path_of(self.wheels * (1 - self.slip))

    def truth(self, time):
        return np.column_stack([np.interp(time, self.time, column) for column in self.path.T])

    def messages(self):
        rng, believed = np.random.default_rng(0), path_of(self.wheels, self.odom_start)
        sent = [Sent("/tf_static", 0, transforms(("base_footprint", "laser", (0, 0, 0.2), (0, 0, 0))))]
        for tick in range(0, len(self.time), 5):
            time = self.time[tick]
            sent.append(Sent("/odom", time, odometry(time, believed[tick], self.wheels[tick])))
            sent.append(Sent("/cmd_vel", time, twist(*self.commands(np.array([time + 0.025]))[0])))
        for time in self.time[::20]:
            x, y, heading = self.truth(time - self.age + self.sweep * np.linspace(-0.5, 0.5, 360)).T
            walls = np.vstack([self.walls, *([self.passing(time)] if self.passing else [])])
            ranges = ranges_to(walls, x, y, heading + self.lidar_yaw + ANGLES)
            lost = (ranges > self.reach) | (rng.random(360) < self.dropout)
            ranges = np.where(lost, np.inf, ranges + rng.normal(0, self.noise, 360))
            sent.append(Sent("/scan", time, scan(time, ANGLES, ranges)))
        return sent

    def write(self, path, without=()):
        return write_bag(path, [one for one in self.messages() if one.topic not in without])
