"""Fits in with whoever else is on the graph: their message types, their QoS and their silences."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from scout_learn_ros.support.node import ScoutNode

_PATIENCE = 4.0  # s of silence before a topic is named; discovery alone can take three
WAIT_FOR_HELP = "nodes that must subscribe to scan before it starts"
_DISCOVERY = 0.4  # s for those nodes to find the rest of its topics


class _Offer(NamedTuple):
    type_name: str
    reliable: bool
    latched: bool


def message_class(type_name: str) -> Any:
    """The class of a type such as std_msgs/msg/Bool, or None if its package is not installed."""
    module, _, name = type_name.replace("/", ".").rpartition(".")
    try:
        return getattr(import_module(module), name, None)
    except ImportError:
        return None


def with_info(hear: Callable[[Any, Mapping[str, Any]], None]) -> Callable[..., None]:
    """A callback that also gets what the middleware knows of each message. On Humble that is nothing."""
    if hasattr(Subscription, "CallbackType"):
        return lambda message, info: hear(message, info)
    return lambda message: hear(message, {})


def listeners(node: ScoutNode, topic: str) -> set[str]:
    return {subscriber.node_name for subscriber in node.get_subscriptions_info_by_topic(topic)}


class Follower:
    """A subscription that takes its type and QoS from the topic's publishers. Call `refresh` now and then."""

    def __init__(
        self, node: ScoutNode, topic: str, callback: Callable[..., None], depth: int, *, raw: bool = False
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.offer: _Offer | None = None
        self._node, self._name, self._callback, self._depth, self._raw = node, topic, callback, depth, raw
        self._subscription: Any = None

    def refresh(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._name)
        types, old = [publisher.topic_type for publisher in publishers], self.offer
        if not types:
            return
        if old is None or old.type_name not in types:
            old = _Offer(types[0], reliable=True, latched=True)
        # It only ever asks for less, since messages can be lost while it subscribes again.
        profiles = [one.qos_profile for one in publishers if one.topic_type == old.type_name]
        reliable = old.reliable and all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles)
        latched = old.latched and all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles)
        self.subscribe(old.type_name, reliable, latched)

    def subscribe(self, type_name: str, reliable: bool, latched: bool) -> None:
        if self.offer == (type_name, reliable, latched):
            return
        self.close()
        self.offer = _Offer(type_name, reliable, latched)
        if (kind := message_class(type_name)) is None:
            self._node.log.warning(f"cannot read {self.topic}: {type_name} is not installed")
            return
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.subscribe(kind, self._name, self._callback, qos, raw=self._raw)

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.offer = None


class StartGate:
    """Says when a publisher of scans may start: once the named nodes listen, and have had time to match."""

    def __init__(self, node: ScoutNode, names: Iterable[str]) -> None:
        self._node, self._names = node, set(names)
        self._start_at = math.inf

    @property
    def is_open(self) -> bool:
        return time.monotonic() >= self._start_at

    def refresh(self, also_missing: Iterable[str] = ()) -> None:
        if self._start_at == math.inf:
            missing = {*also_missing, *self._names - listeners(self._node, "scan")}
            if missing:
                waiting = f"waiting for {', '.join(sorted(missing))}"
                self._node.log.info(waiting, throttle_duration_sec=5, skip_first=True)
            else:
                self._start_at = time.monotonic() + _DISCOVERY


class Sensor:
    """Knows when a topic was last heard, and the likely cause if that is long ago."""

    def __init__(self, node: ScoutNode, topic: str, type_name: str = "sensor_msgs/msg/LaserScan") -> None:
        self._node, self._topic, self._type_name = node, topic, type_name
        self.heard_at = time.monotonic()

    def silence(self) -> str:
        """Empty while all is well."""
        if time.monotonic() - self.heard_at < _PATIENCE:
            return ""
        return f"nothing heard on {self._node.resolve_topic_name(self._topic)}: {self._cause()}"

    def _cause(self) -> str:
        node = self._node
        types = {publisher.topic_type for publisher in node.get_publishers_info_by_topic(self._topic)}
        if self._type_name in types:
            return "its publisher is silent; check the sensor's driver, its power and the network"
        if types:
            return f"it carries {min(types)}, not {self._type_name}; remap {self._topic}"
        others = [
            name
            for name, kinds in node.get_topic_names_and_types()
            if self._type_name in kinds and node.count_publishers(name)
        ]
        if others:
            return (
                f"it has no publisher, but {', '.join(others)} has; set the namespace or remap {self._topic}"
            )
        return "it has no publisher; start the robot's drivers, and check ROS_DOMAIN_ID"
