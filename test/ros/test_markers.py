import numpy as np
import pytest

pytest.importorskip("rclpy", reason="rclpy is not installed")

from scout_learn.core.robot import Robot
from scout_learn_ros.support.markers import scene


def test_everyone_in_a_crowd_has_a_marker_but_for_the_absent():
    people = np.column_stack([np.arange(200.0), np.zeros(200), np.full(200, 0.22)])
    people[::2] = np.nan
    drawn = [one for one in scene(Robot().outline(), people, np.zeros(2)) if one.ns == "people"]
    assert [one.pose.position.x for one in drawn] == list(range(1, 200, 2))
    assert len({one.id for one in drawn}) == 100
