"""Spins a node whose messages must be answered at once.

rclpy's executor builds a new wait set and a coroutine for every message, which takes longer than the
policy's network does. Here subscriptions are waited on directly, as in `rclpy.wait_for_message`, and the
executor is left with the services.
"""

import time
from collections.abc import Callable

from rclpy.impl.implementation_singleton import rclpy_implementation

from scout_learn_ros.support.node import ScoutNode


def quick_spin(node: ScoutNode, period: float, tick: Callable[[], None]) -> None:
    """Until the node is finished. Services, and then `tick`, get their turn once a `period`."""
    while not node.finished:
        _serve_subscriptions(node, until=time.monotonic() + period)
        for _ in range(2):  # a message that has just come can take the first turn
            node.executor.spin_once(timeout_sec=0)
        tick()


def _serve_subscriptions(node: ScoutNode, until: float) -> None:
    subscriptions = list(node.subscriptions)  # only services and ticks change them
    waiting = rclpy_implementation.WaitSet(len(subscriptions), 0, 0, 0, 0, 0, node.context.handle)
    with waiting:
        while (left := until - time.monotonic()) > 0:
            waiting.clear_entities()
            for subscription in subscriptions:
                waiting.add_subscription(subscription.handle)
            waiting.wait(int(left * 1e9))
            for index, subscription in enumerate(subscriptions):
                if waiting.is_ready("subscription", index) and (
                    taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)
                ):
                    subscription.callback(taken[0])
