"""What every node shares: settings as parameters, a steady timer, diagnostics and a clean exit."""

import signal
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from scout_learn.core.errors import ScoutError, one_line, printable
from scout_learn.core.outputs import check_files
from scout_learn.core.settings import BaseSettings, declarations
from scout_learn_ros.support.parameters import AS_JSON, as_json

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # hears reliable publishers too
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class ScoutNode(Node):
    """A subclass names itself and its settings; the fields of `Settings` become its parameters."""

    NAME: ClassVar[str]
    Settings: ClassVar[type[BaseSettings]]
    LIVE: ClassVar[tuple[str, ...]] = ()  # the parameters that can be changed while it runs

    def __init__(self) -> None:
        super().__init__(self.NAME, automatically_declare_parameters_from_overrides=True)
        self.log = self.get_logger()
        self.finished = False
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        given = self.get_parameters_by_prefix("")
        self._given = {name: _text(given[name].value) for name in given if not name.startswith(_ROS_OWN)}
        self.settings: Any = self.Settings.parse(self._given)
        check_files(self.settings, named=self._given)
        values = self.settings.as_json()
        for name, declared in declarations(self.Settings).items():
            if name in given:
                self.undeclare_parameter(name)
            # The settings check the types, and unlike ROS they take 1 for 1.0.
            descriptor = ParameterDescriptor(
                description=declared.about(), dynamic_typing=True, read_only=name not in self.LIVE
            )
            self.declare_parameter(name, values[name], descriptor, ignore_override=True)
        self.add_on_set_parameters_callback(self._set)

    def changed(self, names: list[str]) -> None:
        """Called once `settings` holds new values for these. A ScoutError refuses them."""

    def close(self) -> None:
        """The last thing it does, however it ends. It can still publish."""

    def run(self) -> None:
        self.spin_until(lambda: self.finished)

    def spin_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._executor.spin_once()

    def interrupt(self) -> None:
        """A signal came. It is noticed when the node next wakes, so every node has a timer or a tick."""
        self.finished = True

    def every(self, period: float, callback: Callable[[], None]) -> Any:
        """A timer that runs on when simulated time stops or jumps."""
        return self.create_timer(period, callback, clock=self._steady)

    # rclpy's default QoS event handlers would double the executor's work for every message.
    def publisher(self, kind: type, topic: str, qos: Any = 10) -> Any:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(kind, topic, qos, event_callbacks=events)

    def subscribe(self, kind: type, topic: str, callback: Any, qos: Any = 10, *, raw: bool = False) -> Any:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(kind, topic, callback, qos, event_callbacks=events, raw=raw)

    def _set(self, parameters: Iterable[Any]) -> SetParametersResult:
        changes = {one.name: _text(one.value) for one in parameters if not one.name.startswith(_ROS_OWN)}
        before = self.settings
        try:
            self.settings = self.Settings.parse(self._given | changes)
            self.changed(list(changes))
        except ScoutError as error:
            self.settings = before
            return SetParametersResult(successful=False, reason=str(error))
        self._given |= changes
        return SetParametersResult(successful=True)

    @classmethod
    def main(cls) -> int:
        """Run until finished or signalled. Bad input is one line and exit code 2."""
        node, signalled = None, False
        if sys.argv[1:] == AS_JSON:
            print(as_json(cls.Settings))
            return 0
        if sys.argv[1:2] in (["-h"], ["--help"]):
            print(f"usage: {cls.NAME} --ros-args -p NAME:=VALUE ...\n")
            for name, declared in declarations(cls.Settings).items():
                print(f"  {name:16}{declared.about()}")
            return 0

        def hear_signal(*_: object) -> None:
            nonlocal signalled
            first, signalled = not signalled, True  # `ros2 launch` can send two
            if first and node:
                node.interrupt()

        for number in _SIGNALS:
            signal.signal(number, hear_signal)
        try:
            _start_ros()
            node = cls()
            try:
                if not signalled:
                    node.run()
            finally:
                signalled = True
                node.close()
                node.destroy_node()
        except (ScoutError, OSError) as error:
            print(f"{cls.NAME}:", one_line(error), file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print(f"{cls.NAME}: interrupted", file=sys.stderr)
            return 130
        finally:
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            rclpy.try_shutdown()
        return 0


def _start_ros() -> None:
    if sys.argv[1:2] not in ([], ["--ros-args"]):  # ROS would ignore it, even if it is a speed limit
        raise ScoutError(f"unknown argument {sys.argv[1]!r}; give parameters as --ros-args -p NAME:=VALUE")
    try:
        # rclpy's own signal handler would shut the context down before a last zero could be sent.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise ScoutError(
            f"cannot start: {str(error).split(', at ')[0]}; check what follows --ros-args"
        ) from error


def _text(value: Any) -> Any:
    """ROS guesses a type from the spelling, so that a folder called 2025 is a number. Text undoes that."""
    if value is None or isinstance(value, str):
        return value
    return [str(item) for item in value] if isinstance(value, Iterable) else str(value)


class Status:
    """A node's state on `diagnostics`: when it changes, and once a second. Trouble is logged too."""

    def __init__(self, node: ScoutNode) -> None:
        self._node = node
        self._publisher = node.publisher(DiagnosticArray, "diagnostics")
        self._said: tuple[str, object] = "", None
        self._due = 0.0

    def report(self, level: bytes, message: str, **values: object) -> None:
        """The same words are news if they are about another `goal`."""
        node, now, news = self._node, time.monotonic(), (message, values.get("goal"))
        if news == self._said and now < self._due:
            return
        if message != self._said[0] and level != OK:
            node.log.warning(printable(message))
        self._said, self._due = news, now + 1
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items() if value is not None]
        name, hardware = node.get_fully_qualified_name(), node.get_namespace()
        status = DiagnosticStatus(level=level, name=name, message=message, hardware_id=hardware, values=pairs)
        array = DiagnosticArray(status=[status])
        array.header.stamp = node.get_clock().now().to_msg()
        self._publisher.publish(array)
