"""Commands as Twist or TwistStamped. The distro does not tell which a robot uses; the graph does."""

import struct
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration

from scout_learn.core.control.supervisor import STOP, STOPS_SENT, Command
from scout_learn.core.settings import BaseSettings, setting
from scout_learn_ros.support.graph import Follower
from scout_learn_ros.support.messages import header, twist
from scout_learn_ros.support.node import ScoutNode

_TWIST, _STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_TWIST_CDR = struct.Struct("<4sd32xd")  # little-endian CDR, linear.x and angular.z
_ONLOOKERS = ("logger", "fitter", "rosbag2_recorder", "_ros2cli")  # they subscribe to whatever is published
_ECHOES = 100  # of its own commands that may be waiting to be heard


@dataclass(frozen=True, kw_only=True)
class CommandSettings(BaseSettings):
    command_type: Literal["auto", "twist", "twist_stamped"] = setting(
        "auto", "the type of cmd_vel; auto is the one that the base subscribes to"
    )


class CommandPublisher:
    """Publishes `cmd_vel` in one type at a time. Call `refresh` now and then."""

    def __init__(self, node: ScoutNode, settings: CommandSettings) -> None:
        self.frame = "base_link"
        self.connected = False  # whether anyone subscribes
        self.clock_ahead = 0.0  # s by which the base's clock is ahead; it drops commands that look stale
        self._node, self._clock = node, node.get_clock()
        self._asked = {"twist": _TWIST, "twist_stamped": _STAMPED}.get(settings.command_type)
        self.type_name = ""
        self.sent: deque[Command] = deque(maxlen=_ECHOES)  # and not yet heard back
        self._publisher: Any = None
        self.refresh()

    def refresh(self) -> None:
        node = self._node
        drivers = ("policy_node", node.get_name())  # they listen for other drivers
        subscribers = [
            one for one in node.get_subscriptions_info_by_topic("cmd_vel") if one.node_name not in drivers
        ]
        bases = [one for one in subscribers if not one.node_name.startswith(_ONLOOKERS)] or subscribers
        types = [kind for kind in (_STAMPED, _TWIST) if any(base.topic_type == kind for base in bases)]
        wanted = self._asked or next((kind for kind in (self.type_name, *types) if kind in types), "")
        self.connected = wanted in types
        if wanted and wanted != self.type_name:
            if self._publisher:
                node.destroy_publisher(self._publisher)
            self.type_name = wanted
            self._publisher = node.publisher(Twist if wanted == _TWIST else TwistStamped, "cmd_vel")
            node.log.info(f"publishing {wanted} on {self._publisher.topic_name}")
        if len(types) > 1 and not self._asked:
            node.log.warning(
                "cmd_vel has subscribers of both types; set command_type to the base's", once=True
            )

    def send(self, command: Command) -> None:
        if self.type_name:
            self.sent.append(command)
        if self.type_name == _TWIST:
            self._publisher.publish(_TWIST_CDR.pack(b"\0\1", *command))
        elif self.type_name:
            head = header(max(self._clock.now().nanoseconds + round(self.clock_ahead * 1e9), 0), self.frame)
            self._publisher.publish(TwistStamped(header=head, twist=twist(command)))

    def stop(self) -> None:
        """Send zeros, and give them time to arrive."""
        for _ in range(STOPS_SENT):
            self.send(STOP)
            time.sleep(0.01)
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(seconds=0.2))


class RivalListener:
    """Passes on what other nodes send on `cmd_vel`. Call `refresh` now and then."""

    def __init__(self, node: ScoutNode, own: CommandPublisher, callback: Callable[[Command], None]) -> None:
        self._node, self._own, self._callback = node, own, callback
        self._follower = Follower(node, "cmd_vel", _as_command(self._hear), depth=_ECHOES // 2)

    def refresh(self) -> None:
        """It subscribes only while there is another publisher, since its own commands come back too."""
        publishers = self._node.get_publishers_info_by_topic("cmd_vel")
        if self._own.type_name and sum(one.node_name != "watchdog" for one in publishers) > 1:
            self._follower.subscribe(self._own.type_name, reliable=False, latched=False)
        else:
            self._follower.close()

    def _hear(self, command: Command) -> None:
        if command in self._own.sent:
            self._own.sent.remove(command)
        else:
            self._callback(command)


def follow_commands(node: ScoutNode, topic: str, callback: Callable[[Command], None]) -> Follower:
    """Hears Twist until the topic's publishers turn out to send TwistStamped."""
    follower = Follower(node, topic, _as_command(callback), depth=1)
    follower.subscribe(_TWIST, reliable=True, latched=False)
    return follower


def _as_command(callback: Callable[[Command], None]) -> Callable[[Any], None]:
    def hear(message: Any) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        if isinstance(twist, Twist):
            callback((twist.linear.x, twist.angular.z))

    return hear
