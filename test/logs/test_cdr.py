import struct
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bag_factory import ANGLES, TYPES, make, odometry, pose_stamped, scan, serialized, transforms
from scout_learn.core.errors import ScoutError
from scout_learn.logs.formats import cdr
from scout_learn.logs.formats.storage import Block


def built(type_name, *fields):
    return st.tuples(*fields).map(lambda values: make(type_name, *values))


numbers, names = st.floats(), st.text("abé/_", max_size=11)
stamps = built("builtin_interfaces/Time", st.integers(0, 2**31 - 1), st.integers(0, 10**9 - 1))
headers = built("std_msgs/Header", stamps, names)
vectors, turns = (
    built("geometry_msgs/Vector3", *[numbers] * 3),
    built("geometry_msgs/Quaternion", *[numbers] * 4),
)
poses = built("geometry_msgs/Pose", built("geometry_msgs/Point", *[numbers] * 3), turns)
twists, covariances = built("geometry_msgs/Twist", vectors, vectors), st.just(np.arange(36.0))
stamped_poses = built("geometry_msgs/PoseStamped", headers, poses)
links = built(
    "geometry_msgs/TransformStamped", headers, names, built("geometry_msgs/Transform", vectors, turns)
)
beams = arrays(np.float32, st.integers(0, 9))
scans = built("sensor_msgs/LaserScan", headers, *[st.floats(width=32)] * 7, beams, beams)
odometries = built(
    "nav_msgs/Odometry",
    headers,
    names,
    built("geometry_msgs/PoseWithCovariance", poses, covariances),
    built("geometry_msgs/TwistWithCovariance", twists, covariances),
)
forms = st.sampled_from(["little", "big", "ros1"])


def flat(message):
    return [value for part in astuple(message)[:2] for value in part if isinstance(value, float)]


def planar(twist):
    return [twist.linear.x, twist.angular.z]


def encoded(message, form):
    if form == "big":
        return bytes(TYPES.serialize_cdr(message, message.__msgtype__, little_endian=False))
    return serialized(message, form == "ros1")


def decoded(type_name, raws, ros1=False):
    block = Block.of([], [], raws)
    return cdr.decode(type_name, block.data, block.start, block.end, ros1=ros1)


def through_both(messages, form):
    columns = decoded(messages[0].__msgtype__, [encoded(one, form) for one in messages], form == "ros1")
    return [TYPES.deserialize_cdr(serialized(one), one.__msgtype__) for one in messages], columns


def assert_headers(columns, messages):
    assert columns.stamp.tolist() == [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages]
    assert [frame.decode() for frame in columns.frame] == [m.header.frame_id for m in messages]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (twists, planar),
        (built("geometry_msgs/TwistStamped", headers, twists), lambda m: planar(m.twist)),
        (stamped_poses, lambda m: flat(m.pose)),
        (odometries, lambda m: flat(m.pose.pose) + planar(m.twist.twist)),
        (built("std_msgs/Bool", st.booleans()), lambda m: m.data),
        (built("std_msgs/String", names), lambda m: m.data.encode()),
    ],
)
@given(st.data(), forms)
def test_values_equal_those_of_rosbags(strategy, expected, draw, form):
    messages, columns = through_both(draw.draw(st.lists(strategy, min_size=1, max_size=3)), form)
    np.testing.assert_array_equal(columns.values, [expected(message) for message in messages])
    if hasattr(messages[0], "header"):
        assert_headers(columns, messages)


@given(st.lists(scans, min_size=1, max_size=4), forms)
def test_scans_of_any_lengths(sent, form):
    messages, columns = through_both(sent, form)
    assert_headers(columns, messages)
    for m, values, ranges in zip(messages, columns.values, columns.ranges, strict=True):
        np.testing.assert_array_equal(
            values, [m.angle_min, m.angle_increment, m.range_min, m.range_max, len(m.ranges)]
        )
        np.testing.assert_array_equal(ranges[: len(m.ranges)], m.ranges)


@given(st.lists(built("tf2_msgs/TFMessage", st.lists(links, max_size=3)), min_size=1, max_size=3), forms)
def test_transforms(sent, form):
    messages, columns = through_both(sent, form)
    order = np.argsort(columns.message, kind="stable")
    expected = [link for message in messages for link in message.transforms]
    np.testing.assert_array_equal(
        columns.values[order].ravel(), np.ravel([flat(t.transform) for t in expected])
    )
    assert [name.decode() for name in columns.child[order]] == [link.child_frame_id for link in expected]


@given(st.lists(st.sampled_from(["map", "map", "", "a/longer/frame"]), max_size=9), names, forms)
def test_paths_whose_poses_differ_in_size(frames, frame, form):
    route = [pose_stamped(0, name, float(place), -float(place)) for place, name in enumerate(frames)]
    _, columns = through_both([make("nav_msgs/Path", pose_stamped(0, frame, 0, 0).header, route)] * 2, form)
    assert columns.values[1].tolist() == [[place, -place] for place in range(len(frames))]


A_SCAN, A_POSE = scan(0, ANGLES, np.ones(360)), pose_stamped(0, "map", 1, 2)


@pytest.mark.parametrize(
    ("message", "length_at"),
    [
        (A_SCAN, 12),
        (A_SCAN, 52),
        (odometry(0, (0, 0, 0), (0, 0)), 24),
        (transforms(("a", "b", (0, 0, 0), (0, 0, 0))), 4),
        (make("nav_msgs/Path", A_POSE.header, [A_POSE] * 5), 20),
    ],
)
@pytest.mark.parametrize("length", [2**32 - 1, 2**30, 5000])
def test_a_corrupt_length_is_an_error_and_allocates_nothing(message, length_at, length):
    raw = bytearray(serialized(message))
    struct.pack_into("<I", raw, length_at, length)
    tracemalloc.start()
    with pytest.raises(ScoutError, match="corrupt"):
        decoded(message.__msgtype__, [serialized(message), bytes(raw), serialized(message) * 40])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
