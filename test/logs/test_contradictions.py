"""Bags that disagree with themselves."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bag_factory import (
    Sent,
    assert_same,
    drive,
    edited,
    header,
    odometry,
    restamped,
    table_of,
    transforms,
    twist,
    usual_drive,
    weaving,
    with_fields,
    write_bag,
)
from scout_learn.core.errors import ScoutError
from scout_learn.logs.load import load_demonstrations, load_motion, load_scans
from scout_learn.logs.place.rebuild import load_places
from scout_learn.logs.settings import BagSettings
from tiny_models import steady_policy

SETTINGS = BagSettings()


@pytest.fixture
def bag(tmp_path):
    names = iter(range(100))
    return lambda sent, **how: write_bag(tmp_path / f"bag{next(names)}", sent, **how)


@pytest.fixture
def problems(scout):
    return lambda path, *flags: " ".join(scout("inspect", path, *flags)["bags"][0]["problems"])


@cache
def noisy_drive():
    rng = np.random.default_rng(0)

    def with_noise(one):
        return with_fields(one, ranges=one.message.ranges + rng.normal(0, 0.01, 360).astype("f"))

    return tuple(edited(usual_drive(), "/scan", with_noise))


def on(topic, sent=None):
    return [one for one in sent or usual_drive() if one.topic == topic]


def without(topic, sent):
    return [one for one in sent if one.topic != topic]


@pytest.mark.parametrize("missing", [None, "/odom"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ranges: ranges[::-1].copy(), "mirrored"),
        (lambda ranges: np.roll(ranges[::-1], 90), "mirrored"),
        (lambda ranges: np.roll(ranges, 180), "yaw of -?3.1 rad"),
        (lambda ranges: np.roll(ranges, -45), "yaw of 0.8 rad"),
    ],
)
def test_a_mirrored_or_turned_lidar_spoils_the_whole_bag(bag, scout, change, cause, missing):
    sent = edited(usual_drive(), "/scan", lambda one: with_fields(one, ranges=change(one.message.ranges)))
    path = bag(without(missing, sent))
    for load in load_demonstrations, load_scans, load_places:
        with pytest.raises(ScoutError, match=f"scans disagree.*{cause}"):
            load([path], SETTINGS)
    (found,) = scout("inspect", path)["bags"]
    assert found["can_fit"] == {"policy": False, "detector": False, "dynamics": not missing}
    assert "scans disagree" in found["problems"][0] and not found["usable_seconds"]
    if not missing:
        assert "only its odometry is used" in load_motion([path], SETTINGS)[1][0]


@pytest.mark.parametrize(("stamps", "missing"), [("new", None), ("old", None), ("new", "/odom")])
def test_a_frozen_scan_is_left_out_from_its_first_repeat(bag, problems, stamps, missing):
    stuck = on("/scan", noisy_drive())[50]

    def freeze(one):
        frozen = (
            with_fields(one, ranges=stuck.message.ranges)
            if stamps == "new"
            else replace(stuck, time=one.time)
        )
        return frozen if 5.05 < one.time < 12.05 else one

    path = bag(without(missing, edited(noisy_drive(), "/scan", freeze)))
    for table in table_of(path), *load_scans([path], SETTINGS)[0].values():
        assert len(table.time) == 130 and not np.any((table.time > 5.05) & (table.time < 12.05))
    assert "70 scans from 5 s to 12 s are left out: scans frozen" in problems(path)


def test_frozen_odometry_is_left_out(bag, problems):
    stuck = on("/odom")[240].message.pose
    path = bag(
        edited(noisy_drive(), "/odom", lambda one: with_fields(one, pose=stuck) if one.time > 12 else one)
    )
    assert 12 < table_of(path).time.max() < 12.7 and "odometry frozen" in problems(path)


def test_the_longest_range_is_no_return(bag, scout):
    def far_beams_as(nothing):
        def change(one):
            ranges = np.where(one.message.ranges < 4.1, one.message.ranges, np.float32(nothing))
            return with_fields(one, ranges=ranges, range_max=4.1)

        return bag(edited(usual_drive(), "/scan", change))

    paths = far_beams_as(4.1), far_beams_as(np.inf)
    assert_same(*map(table_of, paths), 0)
    one, other = scout("inspect", *paths)["bags"]
    assert one["lidar"] == other["lidar"] and one["lidar"]["missing_beams"] > 0.3


@pytest.mark.parametrize("recovery", [(0.0, 1.0), (-0.1, 0.0)])
def test_a_recovery_is_not_labelled_with_the_silent_planners_command(bag, recovery):
    sent = drive([(t, *recovery) if 4 < t < 7 else (t, *asked) for t, *asked in weaving(10)], 10)
    sent += [replace(one, topic="/cmd_vel_nav") for one in on("/cmd_vel", sent) if not 4 < one.time < 7]
    table = table_of(bag(sent))
    assert len(table.time) == 70 and not np.any((table.time > 3.95) & (table.time < 6.95))


@pytest.mark.parametrize("rate", [1, 7, 10, 50])
def test_an_idle_joystick_is_told_from_the_driver(bag, problems, clean, rate):
    path = bag(
        [*usual_drive(), *(Sent("/cmd_vel", t, twist(0, 0)) for t in np.arange(0.001, 19.9, 1 / rate)[1:])]
    )
    np.testing.assert_array_equal(table_of(path).commands, clean.commands)
    assert "/cmd_vel has two senders" in problems(path)


def test_an_idle_joystick_gives_no_labels_while_the_driver_pauses(bag):
    sent = edited(usual_drive(), "/cmd_vel", lambda one: None if 8 < one.time < 10 else one)
    table = table_of(bag([*sent, *(Sent("/cmd_vel", t, twist(0, 0)) for t in np.arange(0.03, 20, 0.05))]))
    assert len(table.time) == 180 and table.commands[:, 0].all()


def test_a_drivers_own_stops_are_kept(bag):
    commands = [(t, 0, 0) if t % 1.5 > 1.3 else (t, *asked) for t, *asked in weaving(15)]
    assert np.sum(table_of(bag(drive(commands, 15))).commands[:, 0] == 0) >= 18


@pytest.mark.parametrize(("first", "step"), [(8.03, 0.2), (8.052, 0.1)])
def test_two_drivers_at_once_are_named_and_left_out(bag, problems, first, step):
    path = bag([*usual_drive(), *(Sent("/cmd_vel", t, twist(0.2, -2)) for t in np.arange(first, 12, step))])
    table = table_of(path)
    assert table.commands[:, 1].min() > -1 and 140 < len(table.time) < 160
    assert "two senders that contradict each other" in problems(path)


@pytest.mark.parametrize("rate", [5, 20, 50])
def test_a_second_source_of_odometry_is_told_apart_or_named(bag, problems, clean, rate):
    rival = [
        Sent("/odom", t, odometry(t, (0.01 * t, 1, 0), (0, 0))) for t in np.arange(0.013, 19.9, 1 / rate)
    ]
    path = bag([*usual_drive(), *(with_fields(one, child_frame_id="camera") for one in rival)])
    assert_same(table_of(path), clean)
    assert "odom to base_footprint and odom to camera" in problems(path)
    path = bag([*usual_drive(), *rival])
    with pytest.raises(ScoutError, match="/odom has two senders"):
        table_of(path)


@pytest.mark.parametrize(
    "copies",
    [
        lambda one: [replace(one, time=one.time + 0.001)],
        lambda one: [replace(one, time=one.time + 0.001)] * (round(10 * one.time) % 7 == 0),
        lambda one: [replace(one, time=one.time + 0.13)],
        lambda one: [restamped(replace(one, time=one.time + late), one.time + late) for late in (0.03, 0.06)],
        lambda one: [with_fields(replace(one, time=one.time + 0.001), ranges=one.message.ranges + 1)],
    ],
    ids=["at once", "now and then", "relayed late", "thrice with new stamps", "second echo"],
)
def test_each_turn_of_the_lidar_is_one_row(bag, clean, copies):
    table = table_of(bag([*usual_drive(), *(copy for one in on("/scan") for copy in copies(one))]))
    assert_same(table, clean)
    assert table.robot == clean.robot


def test_a_frame_that_the_transforms_lack_is_named_beside_theirs(bag, scout, problems):
    path = bag(
        edited(usual_drive(), "/scan", lambda one: with_fields(one, header=header(one.time, "laser_1")))
    )
    with pytest.raises(ScoutError, match="frame 'laser_1', but its transforms have 'laser'"):
        table_of(path)
    assert "tf_static" not in str(scout("inspect", path)["bags"][0]["advice"])
    assert "'laser_1'" in problems(path, "--robot", "scout")


@pytest.mark.parametrize("wild", [lambda t: 3 < t < 8, lambda t: 3 < t < 3.1], ids=["held", "once"])
def test_limits_come_from_what_the_robot_did(bag, wild):
    commands = [(t, 20 if wild(t) else speed, turn_rate) for t, speed, turn_rate in weaving(10)]
    table = table_of(bag(drive(commands, 10, obey=lambda asked: np.minimum(asked, [0.3, 9]))))
    assert table.robot.limits == pytest.approx([0.3, 0.9], abs=0.02)


def test_a_real_neatos_wild_commands_set_no_limit(data):
    assert 0.25 < table_of(data / "more_bags/ros1_neato_wild_commands.bag").robot.max_speed < 0.35


@pytest.mark.parametrize("seconds", [2, 2.9, 3.5, 6, "neato24_dropouts"])
def test_inspect_promises_just_the_fits_that_run(bag, scout, request, tmp_path, seconds):
    if isinstance(seconds, str):
        path = request.getfixturevalue("data") / "more_bags" / seconds
    else:
        path = bag([one for one in usual_drive() if one.time < seconds])
    can_fit = scout("inspect", path)["bags"][0]["can_fit"]
    for model, flags in ("policy", ["linear", "--rollouts", 0]), ("dynamics", ["physical"]):
        run = scout if can_fit[model] else request.getfixturevalue("refused")
        assert run("fit", model, path, "--out", tmp_path / f"{model}.npz", "--family", *flags)


def test_bags_of_two_robots_are_refused(bag):
    mount = transforms(("base_footprint", "laser", (0.1, 0, 0.2), (0, 0, 0)))
    sent = [one for one in usual_drive() if one.time < 8]
    paths = bag(sent), bag(edited(sent, "/tf_static", lambda one: replace(one, message=mount)))
    for load in load_demonstrations, load_scans, load_motion, load_places:
        with pytest.raises(ScoutError, match=r"different robots \(lidar x 0 against 0.1\)"):
            load(paths, SETTINGS)
    assert len(load_demonstrations(paths, BagSettings(robot="scout"))[0]) == 2


@pytest.mark.parametrize("chunks", [3, 24, 150])
def test_chunks_out_of_order_give_the_same_table_and_score(bag, scout, clean, tmp_path, chunks):
    parts = np.array_split(np.array(usual_drive()), chunks)
    order = np.random.default_rng(1).permutation(chunks)[::-1]
    paths = bag([one for index in order for one in parts[index]], in_order=False), bag(usual_drive())
    assert_same(table_of(paths[0]), clean)
    steady_policy(goal=True).save(tmp_path / "policy.npz")
    one, other = scout("score", tmp_path / "policy.npz", *paths)["bags"]
    assert one["reasons"] == other["reasons"] and not one["sensor_faults"]
