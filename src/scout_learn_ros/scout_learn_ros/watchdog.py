"""Stops the robot if policy_node dies or hangs. Some bases hold their last command for ever."""

import math
import sys
import time
from dataclasses import dataclass
from typing import Any

from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool

from scout_learn.core.control.supervisor import STOP, STOPS_SENT
from scout_learn.core.settings import setting
from scout_learn_ros.support.commands import CommandPublisher, CommandSettings
from scout_learn_ros.support.node import ERROR, OK, ScoutNode, Status


@dataclass(frozen=True, kw_only=True)
class Settings(CommandSettings):
    timeout: float = setting(0.3, "stop after this long without a heartbeat", unit="s", low=0.1, high=10)


class Watchdog(ScoutNode):
    NAME, Settings = "watchdog", Settings

    def __init__(self) -> None:
        super().__init__()
        self._commands, self._status = CommandPublisher(self, self.settings), Status(self)
        self._deadline = math.inf  # finite while policy_node may be moving the robot
        self._stops_left = 0
        self._shadow_at, self._has_company = -math.inf, False
        self._state = OK, "waiting for policy_node"
        self.subscribe(Bool, "heartbeat", self._hear, qos_profile_sensor_data)
        self.every(0.05, self._check)

    def close(self) -> None:
        # A launch that ends because policy_node died stops this node before the timeout has passed.
        if self._deadline < math.inf or self._stops_left:
            self._commands.stop()

    def _hear(self, enabled: Any) -> None:
        """False says that the enabled node was disabled, unless one in shadow has said it all along."""
        now, armed = time.monotonic(), self._deadline < math.inf
        if enabled.data:
            self._deadline, self._state = now + self.settings.timeout, (OK, "watching policy_node")
            self._has_company = now - self._shadow_at < self.settings.timeout
            return
        self._shadow_at = now
        if not (self._has_company and (armed or self._state[0] == ERROR)):
            self._deadline, self._state = math.inf, (OK, "policy_node is in shadow")

    def _check(self) -> None:
        if time.monotonic() > self._deadline:
            self._deadline, self._state = math.inf, (ERROR, "policy_node went silent; sent zero")
            self._stops_left = STOPS_SENT
        if self._stops_left:  # one a check: while it waited here, heartbeats would be heard late
            self._stops_left -= 1
            self._commands.send(STOP)
        self._commands.refresh()
        self._status.report(*self._state)


if __name__ == "__main__":
    sys.exit(Watchdog.main())
