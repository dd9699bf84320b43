import math
from dataclasses import replace

import numpy as np
import pytest

from scenes import ANGLES, room_ranges, scan_of
from scout_learn.core.errors import ScoutError
from scout_learn.core.models.features import Features, Observation
from scout_learn.core.robot import Lidar, Robot, load_robot
from scout_learn.core.sensing.scan import BINS, coverage, read_message

ROOM = {"ahead": 1.0, "left": 2.0, "right": 0.7}


def bins_of(scan, **lidar):
    return read_message(scan, Robot(lidar=Lidar(**lidar)))[0][0]


@pytest.mark.parametrize("nothing", [0.0, math.nan, 8.0, 99.0])
def test_every_way_of_saying_no_return_is_the_same(nothing):
    ranges = room_ranges()
    expected = bins_of(scan_of(np.where(ranges > 3.5, math.inf, ranges)))
    actual = bins_of(scan_of(np.where(ranges > 3.5, nothing, ranges), range_min=0.0))
    np.testing.assert_array_equal(actual, expected)
    assert np.isinf(expected).any()


@pytest.mark.parametrize(
    ("mount", "bearings"),
    [
        ({"yaw": math.pi / 2}, ANGLES + math.pi / 2),
        ({"yaw": math.pi}, ANGLES + math.pi),
        ({"roll": math.pi}, -ANGLES),
        ({"pitch": math.pi}, math.pi - ANGLES),
    ],
)
def test_a_turned_or_inverted_lidar_sees_the_same_room(mount, bearings):
    expected = read_message(scan_of(room_ranges(**ROOM)), Robot())[:2]
    actual = read_message(scan_of(room_ranges(bearings, **ROOM)), Robot(lidar=Lidar(**mount)))[:2]
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)
    np.testing.assert_allclose(expected[1][0], [0.7, -math.pi / 2], atol=1e-5)


def test_angles_may_run_backwards():
    backwards = scan_of(room_ranges(1 - ANGLES, **ROOM), first=1.0, step=-math.radians(1))
    assert bins_of(backwards)[[0, 30, 90]] == pytest.approx([1.0, 2.0, 0.7], abs=0.01)


def test_ranges_are_measured_from_the_base_and_not_the_lidar():
    assert bins_of(scan_of(room_ranges(**ROOM)), x=0.15)[[0, 60]] == pytest.approx([1.15, 2.85], abs=0.01)


def test_a_tilted_lidar_does_not_take_the_floor_for_a_wall():
    floor = 0.2 / np.maximum(math.sin(0.2) * np.cos(ANGLES), 1e-9)
    assert np.isinf(bins_of(scan_of(floor), pitch=0.2, z=0.2)[0])


def test_too_close_is_an_obstacle():
    ranges = room_ranges()
    ranges[0] = -math.inf
    assert bins_of(scan_of(ranges))[0] == pytest.approx(0.1)


def test_hits_on_the_robot_itself_are_ignored_but_objects_in_their_place_are_not():
    ranges = room_ranges()
    ranges[43:48] = 0.12
    assert bins_of(scan_of(ranges))[15] > 3
    ranges[43:48] = 0.4
    assert bins_of(scan_of(ranges))[15] == pytest.approx(0.4)
    assert bins_of(scan_of(ranges), self_hits=((0.7, 0.9, 0.45),))[15] > 3


def test_behind_a_narrow_lidar_is_unknown_and_not_free():
    jackal = load_robot("jackal")
    assert not coverage(jackal)[BINS // 2]
    assert coverage(replace(jackal, lidar=Lidar())).all()
    ranges = np.full((1, BINS), np.nan, np.float32)
    assert Features(goal=False)(Observation.of_scans(ranges)).min() == 1


def test_too_many_beams_are_refused():
    with pytest.raises(ScoutError, match="limit is 20000"):
        bins_of(scan_of(np.ones(20_001)))
