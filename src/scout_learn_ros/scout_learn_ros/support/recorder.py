"""Copies topics into a bag as they are, without decoding them."""

import time
from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.validate_topic_name import validate_topic_name

from scout_learn.core.errors import ScoutError
from scout_learn.logs.align.topics import BUMPER_TOPICS, COMMAND_TOPICS
from scout_learn.logs.formats.bag_writer import BagWriter
from scout_learn.logs.formats.definitions import installed_definition
from scout_learn_ros.support.graph import Follower, with_info
from scout_learn_ros.support.node import ScoutNode

TOPICS = (
    *("scan", "odom", "goal_pose", "scout/goal_pose", "plan", "tf", "tf_static", "/tf", "/tf_static"),
    *COMMAND_TOPICS,
    *BUMPER_TOPICS,
    *("driver", "diagnostics", "blocked", "ground_truth", "blocked_truth", "robot_profile"),
)
_DEPTH = 4000  # messages a topic that can wait while the disk stalls
_SETTLE = 200_000_000  # ns that a message waits for an earlier one, or for the clock's, to be heard


class Recorder:
    """Call `poll` about ten times a second. Its times are simulated ones if the node's are."""

    def __init__(
        self, node: ScoutNode, path: Path, extra: Iterable[str], split_megabytes: float = 1000
    ) -> None:
        try:
            for topic in extra:
                validate_topic_name(topic)
        except NameValidationException:
            raise ScoutError(f"{topic!r} is not a topic name; list topics as [imu, joy]") from None
        self.bag = BagWriter.numbered(path, split_megabytes)  # a drive is never refused for its name
        self._node = node
        self._waiting: list[tuple[int, str, Any, bytes]] = []  # wall time, topic, offer, message
        self._ticks: list[tuple[int, int]] = []  # wall time and simulated time
        self.heard_at: dict[str, float] = {}  # full topic name → `time.monotonic`
        self._flush_at, self._heard = 0.0, 0
        self._simulated = node.get_parameter("use_sim_time").value
        self._sensors = {node.resolve_topic_name(topic) for topic in ("scan", "odom", *extra)}
        names = {node.resolve_topic_name(topic): topic for topic in (*extra, *TOPICS)}
        self._followers = [self._follow(topic) for topic in names.values()]
        if self._simulated:
            self._followers.append(Follower(node, "/clock", _timed(self._hear_clock), _DEPTH))
        self.poll()

    def poll(self) -> None:
        for follower in self._followers:
            follower.refresh()
        if time.monotonic() >= self._flush_at:
            self._flush_at = time.monotonic() + 0.3
            clock_awaited = self._simulated and not self._ticks
            # What is said before a simulator starts must not get a wall time that falls within its drive.
            if not clock_awaited or self._sensors & self.heard_at.keys():
                self._write(until=time.time_ns() - _SETTLE * (4 if clock_awaited else 1))
                self.bag.flush()

    def drain(self) -> None:
        """Take in what came before now and still waits in the middleware."""
        deadline, heard = time.monotonic() + 3, -1
        while heard != self._heard and time.monotonic() < deadline and not self.bag.closed:
            heard = self._heard
            for _ in self._followers:  # enough turns for every subscription and timer that is ready
                self._node.executor.spin_once(timeout_sec=0)

    def close(self) -> None:
        for follower in self._followers:
            follower.close()
        if not self.bag.closed:
            self._write(until=2**63)
            self.bag.close()

    def _follow(self, topic: str) -> Follower:
        def hear(message: bytes, received: int) -> None:
            self._waiting.append((received, follower.topic, follower.offer, message))
            self.heard_at[follower.topic] = time.monotonic()
            self._heard += 1

        follower = Follower(self._node, topic, _timed(hear), _DEPTH, raw=True)
        return follower

    def _hear_clock(self, message: Any, received: int) -> None:
        simulated = message.clock.sec * 10**9 + message.clock.nanosec
        if not self._ticks or simulated != self._ticks[-1][1]:  # a repeat would start the nudges anew
            self._ticks.append((received, simulated))

    def _write(self, until: int) -> None:
        self._waiting.sort(key=itemgetter(0))
        count = bisect_right(self._waiting, until, key=itemgetter(0))
        ready, self._waiting = self._waiting[:count], self._waiting[count:]
        for received, topic, offer, message in ready:
            definition = installed_definition(offer.type_name)
            self.bag.add_topic(
                topic, offer.type_name, reliable=offer.reliable, latched=offer.latched, definition=definition
            )
            self.bag.write(topic, offer.type_name, self._bag_time(received), message)
        del self._ticks[:-_DEPTH]

    def _bag_time(self, received: int) -> int:
        """The clock's last tick before the message came, nudged so that messages keep their order."""
        if not self._ticks:
            return received
        wall, simulated = self._ticks[max(bisect_right(self._ticks, received, key=itemgetter(0)) - 1, 0)]
        return simulated + min(max(received - wall, 0) // 100, 1_000_000)


def _timed(hear: Any) -> Any:
    """A callback that passes on when the message reached this machine, however long it then waited."""
    return with_info(lambda message, info: hear(message, info.get("received_timestamp") or time.time_ns()))
