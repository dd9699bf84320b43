"""Plays the sensors and goals of any bag that Scout reads. Unlike `ros2 bag play`, it never sends cmd_vel."""

import heapq
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock

from scout_learn.core.control.route import LOOK_AHEAD
from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import REQUIRED, BaseSettings, setting
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.recording import frame_name
from scout_learn.logs.align.topics import choose_topics
from scout_learn.logs.formats import cdr
from scout_learn.logs.formats.bags import Bag, Batch, open_bag
from scout_learn.logs.goals import hindsight
from scout_learn.logs.settings import BagSettings
from scout_learn_ros.support import messages
from scout_learn_ros.support.graph import WAIT_FOR_HELP, StartGate, message_class
from scout_learn_ros.support.node import LATCHED, ScoutNode
from scout_learn_ros.support.transforms import TFMessage

# Each role in a bag, with the topic and type that it is played as.
_PLAYED = {
    **({"tf_static": ("tf_static", cdr.TF), "tf": ("tf", cdr.TF)} if TFMessage else {}),
    "odom": ("odom", cdr.ODOMETRY),
    "goal_pose": ("goal_pose", cdr.POSE),
    "plan": ("plan", cdr.PATH),
    "command": ("recorded_command", cdr.TWIST),
    "scan": ("scan", cdr.SCAN),
}
_Event = tuple[int, str, Any]  # time in ns, role, message


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    bag: Path = setting(REQUIRED, "the bag to play")
    speed: float = setting(1.0, "bag seconds a second", low=0.01, high=100)
    bag_namespace: str | None = setting(None, "the robot to play, in a bag of several")
    scan_topic: str | None = setting(None, "the bag's LaserScan topic, where several fit")
    odom_topic: str | None = setting(None, "the bag's Odometry topic, where several fit")
    command_topic: str | None = setting(None, "the bag's command topic, where several fit")
    wait_for: tuple[str, ...] = setting((), WAIT_FOR_HELP)


class Player(ScoutNode):
    NAME, Settings = "player", Settings

    def __init__(self) -> None:
        super().__init__()
        self._clocks = self.publisher(Clock, "clock")
        self._topics = {
            role: self.publisher(message_class(kind), topic, LATCHED if role == "tf_static" else 100)
            for role, (topic, kind) in _PLAYED.items()
        }
        self._static: dict[str, Any] = {}  # all go in one message, since only the last is latched
        self._gate = StartGate(self, self.settings.wait_for)
        self.every(0.1, self._gate.refresh)

    def run(self) -> None:
        with open_bag(self.settings.bag) as bag:
            events = self._events(bag)
            self.spin_until(lambda: self._gate.is_open or self.finished)
            started = time.monotonic()
            for time_ns, role, message in events:
                due = started + (time_ns - bag.start) / 1e9 / self.settings.speed
                while not self.finished and (wait := due - time.monotonic()) > 0:
                    self.executor.spin_once(timeout_sec=wait)
                if self.finished:
                    return
                self._clocks.publish(Clock(clock=messages.header(time_ns, "").stamp))
                self._topics[role].publish(message)
        self._topics["scan"].wait_for_all_acked(Duration(seconds=1))
        self.log.info(f"played {(bag.end - bag.start) / 1e9:.1f} s of {bag.path}")

    def _events(self, bag: Bag) -> Iterator[_Event]:
        picks = {name: value for name, value in vars(self.settings).items() if name.endswith("_topic")}
        reading = BagSettings(namespace=self.settings.bag_namespace, **picks)
        chosen = choose_topics(bag.topics, reading, list(_PLAYED))
        if "scan" not in chosen:
            raise ScoutError("has no LaserScan to play; see what it holds with `scout inspect`")
        sources = {
            role: [topic for topic in bag.topics if topic.name == name] for role, name in chosen.items()
        }
        streams = [self._stream(role, bag.read(sources[role])) for role in _PLAYED if role in sources]
        if "odom" in chosen and not chosen.keys() & {"goal_pose", "plan"}:
            self.log.info(
                f"the bag has no goals: playing the point that the robot reached {LOOK_AHEAD} m later"
            )
            streams.insert(0, _hindsight(bag, replace(reading, odom_topic=chosen["odom"])))
        return heapq.merge(*streams, key=itemgetter(0))

    def _stream(self, role: str, batches: Iterator[Batch]) -> Iterator[_Event]:
        for batch in batches:
            columns = batch.columns
            for index, time_ns in enumerate(batch.received.tolist()):
                if columns.message is None:
                    yield time_ns, role, _rebuilt(role, columns, index)
                    continue
                links = [
                    _rebuilt(role, columns, row) for row in np.flatnonzero(columns.message == index).tolist()
                ]
                if role == "tf_static":
                    self._static |= {link.child_frame_id: link for link in links}
                    links = list(self._static.values())
                yield time_ns, role, TFMessage(transforms=links)


def _rebuilt(role: str, columns: Any, row: int) -> Any:
    values = columns.values[row]
    if role == "command":
        return messages.twist(values)
    head = messages.header(int(columns.stamp[row]), frame_name(columns.frame[row]))
    if role == "scan":
        return messages.scan(head, values[:4], columns.ranges[row, : int(values[4])])
    if role == "odom":
        return messages.odometry(head, frame_name(columns.child[row]), values[:7], values[7:])
    if role == "plan":
        return messages.plan(head, values)
    if role == "goal_pose":
        return messages.point(head, values[:2])
    return messages.transform(head, frame_name(columns.child[row]), values)


def _hindsight(bag: Bag, settings: BagSettings) -> Iterator[_Event]:
    for odometry in Drive(bag, settings, ["odom"]).odometry:
        times = bag.start + np.rint(odometry.received * 1e9).astype(int)
        for time_ns, goal in zip(times.tolist(), hindsight(odometry, odometry.time), strict=True):
            yield time_ns, "goal_pose", messages.point(messages.header(time_ns, odometry.frame), goal)


if __name__ == "__main__":
    sys.exit(Player.main())
