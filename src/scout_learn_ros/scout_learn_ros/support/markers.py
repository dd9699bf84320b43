"""What RViz draws. Markers fade by themselves, so that a dead node leaves nothing stale on the screen."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from scout_learn.core.control.supervisor import Supervisor
from scout_learn.core.geometry import arc
from scout_learn.core.types import Array
from scout_learn_ros.support.node import ScoutNode

Colour = tuple[float, float, float]
BLUE, GREEN, GREY = (0.2, 0.5, 1.0), (0.1, 0.8, 0.3), (0.7, 0.7, 0.7)
AMBER, RED = (1.0, 0.7, 0.1), (0.9, 0.15, 0.15)
_ARC_TIMES = np.linspace(0, 1.5, 12)  # s


class Canvas:
    def __init__(self, node: ScoutNode) -> None:
        self._publisher = node.publisher(MarkerArray, "markers")

    def draw(self, markers: Iterable[Any]) -> None:
        """Pass a generator: it is only run if someone is watching."""
        if self._publisher.get_subscription_count():
            self._publisher.publish(MarkerArray(markers=list(markers)))


def driving(supervisor: Supervisor, base: str) -> Iterator[Any]:
    yield _line("robot", base, supervisor.pilot.robot.outline(), BLUE)
    yield _label("reason", base, supervisor.explanation, 0.6, GREY)
    if supervisor.goals.point and supervisor.odom:
        yield _marker(
            "goal", supervisor.odom.header.frame_id, Marker.SPHERE, 0.25, GREEN, supervisor.goals.point
        )
    if supervisor.decision:
        path = arc(supervisor.decision.command[0], _ARC_TIMES)[:, :2]
        yield _line("arc", base, path, GREEN if supervisor.driver == "policy" else AMBER)
    if found := supervisor.differences.found:
        dots = _marker("differences", found[-1].frame, Marker.SPHERE_LIST, 0.15, RED, (0, 0))
        dots.points = [Point(x=one.x, y=one.y) for one in found if one.frame == found[-1].frame]
        yield dots


def blockage(base: str, blocked: bool, probability: float) -> Iterator[Any]:
    text = f"{'blocked' if blocked else 'clear'} ({probability:.0%})"
    yield _label("blocked", base, text, 1.0, RED if blocked else GREEN)


def scene(outline: Array, people: Array, goal: Array) -> Iterator[Any]:
    yield _line("true_robot", "map", outline, GREY)
    yield _marker("true_goal", "map", Marker.CUBE, 0.2, BLUE, goal)
    for number, (x, y, radius) in enumerate(people[~np.isnan(people[:, 0])].tolist()):
        person = _marker("people", "map", Marker.CYLINDER, 2 * radius, AMBER, (x, y))
        person.id = number
        yield person


def _marker(
    name: str, frame: str, shape: int, size: float, colour: Colour, at: Sequence[float] | Array
) -> Any:
    marker = Marker(ns=name, type=shape, scale=Vector3(x=size, y=size, z=size), frame_locked=True)
    marker.header.frame_id, marker.lifetime = frame, Duration(sec=1)
    marker.color = ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0)
    marker.pose.position = Point(x=float(at[0]), y=float(at[1]))
    return marker


def _line(name: str, frame: str, points: Array, colour: Colour) -> Any:
    marker = _marker(name, frame, Marker.LINE_STRIP, 0.03, colour, (0, 0))
    marker.points = [Point(x=x, y=y, z=0.05) for x, y in points.tolist()]
    return marker


def _label(name: str, frame: str, text: str, behind: float, colour: Colour) -> Any:
    marker = _marker(name, frame, Marker.TEXT_VIEW_FACING, 0.25, colour, (-behind, 0))
    marker.text, marker.pose.position.z = text, 0.5
    return marker
