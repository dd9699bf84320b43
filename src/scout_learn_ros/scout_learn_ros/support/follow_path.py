"""Serves Nav2's FollowPath action, where nav2_msgs is installed. It only carries messages to and fro."""

import math
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

from scout_learn.core.control.mission import Attendance, Ending, Mission
from scout_learn.core.errors import ScoutError
from scout_learn_ros.support.graph import message_class
from scout_learn_ros.support.messages import request_of
from scout_learn_ros.support.node import ScoutNode

ACTION = "scout/follow_path"
FollowPath = message_class("nav2_msgs/action/FollowPath")
# Nav2's trees recover from 104 to 106, and from no other of these. On 101, Scout's tree lets Nav2 drive.
ERROR_CODES = {
    Ending.IN_SHADOW: 101,  # INVALID_CONTROLLER
    Ending.NO_TRANSFORM: 102,  # TF_ERROR
    Ending.INVALID_PATH: 103,
    Ending.CLIENT_GONE: 104,  # PATIENCE_EXCEEDED: a client that hears this can try again
    Ending.NO_PROGRESS: 105,  # FAILED_TO_MAKE_PROGRESS
    Ending.BLOCKED: 106,  # NO_VALID_CONTROL
    Ending.FAULT: 107,  # CONTROLLER_TIMED_OUT
    Ending.TAKEN_OVER: 107,
}
_TICK = 0.05  # s
_RESULTS_KEPT = 10  # s; by default, the status message would list a quarter of an hour of paths
_TURN = 0.0005  # s for which one thread may keep the other waiting, and Python's default is ten times that


class FollowPathServer:
    """A node and a thread of its own, so that no command waits while rclpy unpacks a long path.

    `undertake` and `end` are called in the thread of `owner`.
    """

    def __init__(
        self, owner: ScoutNode, undertake: Callable[[Mission], None], end: Callable[[Mission, Ending], None]
    ) -> None:
        self.attendance = Attendance()
        self._undertake, self._end = (partial(owner.executor.create_task, call) for call in (undertake, end))
        self._open: dict[Mission, tuple[Any, Any]] = {}  # the goal's handle, and its future result
        self._node = node = Node(
            f"{owner.get_name()}_action",
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
        )
        name = owner.resolve_topic_name(ACTION)
        self._server = ActionServer(
            node,
            FollowPath,
            name,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=_RESULTS_KEPT,
        )
        # Every client subscribes to feedback. It passes over that of no goal, but acknowledges it.
        self._roll_call = node.create_publisher(
            FollowPath.Impl.FeedbackMessage, f"{name}/_action/feedback", 1
        )
        node.create_timer(_TICK, self._tick)
        self._executor, self._closing = SingleThreadedExecutor(), False
        self._executor.add_node(node)
        sys.setswitchinterval(_TURN)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def check(self) -> None:
        """A robot that can no longer hear a cancel must not drive on."""
        if not self._thread.is_alive():
            raise ScoutError("the action's thread has failed; its reason is above")

    def close(self) -> None:
        """Clients hear how their missions ended. Left without a result, Nav2 would wait for ever."""
        self._closing = True
        self._thread.join()
        self._server.destroy()
        self._node.destroy_node()

    def _spin(self) -> None:
        while not self._closing:
            self._executor.spin_once()
        deadline = time.monotonic() + 4 * _TICK * bool(self._open)
        while time.monotonic() < deadline:
            self._executor.spin_once()

    async def _execute(self, handle: Any) -> Any:
        path, now, result = handle.request.path, time.monotonic(), Future(executor=self._executor)
        mission = Mission(request_of(path, path.poses, now))
        path.poses = []  # the server keeps the request for as long as the result
        self.attendance.hear_path(now)
        self._open[mission] = handle, result
        self._undertake(mission)
        return await result

    def _tick(self) -> None:
        now, answered = time.monotonic(), self._roll_call.wait_for_all_acked(Duration())
        self.attendance.hear_graph(self._roll_call.get_subscription_count(), answered, now)
        if answered and self.attendance.clients:
            self._roll_call.publish(FollowPath.Impl.FeedbackMessage())
        for mission, (handle, result) in list(self._open.items()):
            if mission.ending:
                del self._open[mission]
                result.set_result(_conclude(handle, mission.ending, mission.cause))
            elif handle.is_cancel_requested:
                self._end(mission, Ending.CANCELLED)
            elif self.attendance.is_gone(now):
                self._end(mission, Ending.CLIENT_GONE)
            elif (progress := mission.progress) and math.isfinite(sum(progress)):
                mission.progress = None
                handle.publish_feedback(FollowPath.Feedback(distance_to_goal=progress[0], speed=progress[1]))


def _conclude(handle: Any, ending: Ending, cause: str) -> Any:
    """As from controller_server, a preempted goal is aborted with no error. Humble's result has no fields."""
    result = FollowPath.Result()
    if handle.is_cancel_requested:
        handle.canceled()
    elif ending == Ending.ARRIVED:
        handle.succeed()
    else:
        handle.abort()
        for field, value in ("error_code", ERROR_CODES.get(ending, 0)), ("error_msg", cause):
            if hasattr(result, field):
                setattr(result, field, value)
    return result
