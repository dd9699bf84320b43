"""Clocks, labels, episodes and goals."""

from dataclasses import replace

import numpy as np
import pytest

from bag_factory import (
    Sent,
    assert_same,
    drive,
    edited,
    header,
    make,
    motion_of,
    odometry,
    pose_stamped,
    restamped,
    table_of,
    transforms,
    twist,
    usual_drive,
    weaving,
    with_fields,
    write_bag,
)
from scout_learn.core.control.route import LOOK_AHEAD
from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import to_world
from scout_learn.logs.align.series import pose_at
from scout_learn.logs.load import load_demonstrations, load_scans
from scout_learn.logs.settings import BagSettings

SENT = np.array(weaving())


@pytest.fixture
def bag(tmp_path):
    def write(sent, **options):
        return write_bag(tmp_path / str(len(list(tmp_path.iterdir()))), sent, **options)

    return write


def fitted_lag(motion):
    """The delay after which the turn rate best matches its command."""
    turned = np.diff(np.unwrap(motion.poses[:, 2])) / np.diff(motion.pose_time)
    middles, lags = (motion.pose_time[1:] + motion.pose_time[:-1]) / 2, np.arange(-0.5, 0.8, 0.005)
    asked = [np.interp(middles - lag, motion.command_time, motion.commands[:, 1]) for lag in lags]
    return lags[np.argmin(np.abs(asked - turned)[:, 20:].mean(axis=1))]


def later(sent, seconds, heard_later=None):
    """The same messages, with the senders' and the recorder's clocks moved on."""
    moved = [restamped(one, one.time + seconds) if hasattr(one.message, "header") else one for one in sent]
    return [replace(one, time=one.time + (seconds if heard_later is None else heard_later)) for one in moved]


def goals_in_odom(table, path):
    (motion,) = motion_of(path)
    return to_world(pose_at(motion.pose_time, motion.poses, table.time), table.observation.goal)


@pytest.mark.parametrize("delay", [0, 0.002, 0.05, 0.085, -0.003])
def test_the_label_is_the_command_that_answered_the_scan(bag, delay):
    np.testing.assert_array_equal(table_of(bag(drive(weaving(delay=delay)))).commands, SENT[:, 1:])


@pytest.mark.parametrize("seed", range(4))
def test_answers_keep_their_scans_through_bursts_and_disorder(bag, seed):
    rng, sent = np.random.default_rng(seed), list(usual_drive())
    for topic in "/scan", "/cmd_vel", "/odom":
        stalls, last = rng.uniform(1, 17, 4), -1

        def hold_back(one, stalls=stalls):
            nonlocal last
            free = max([one.time, *(stall + 0.6 for stall in stalls if stall < one.time < stall + 0.6)])
            last = max(last + 1e-4, free + rng.uniform(0, 0.005))
            return replace(one, time=last)

        sent = edited(sent, topic, hold_back)
    table = table_of(bag(sent))
    np.testing.assert_array_equal(table.commands, SENT[:, 1:])
    np.testing.assert_allclose(np.diff(table.time), 0.1, atol=0.005)
    assert table.episode.max() == 0


@pytest.mark.parametrize("topic", ["/scan", "/cmd_vel"])
def test_a_lost_message_shifts_no_label(bag, topic):
    lost = [30, 31, 90, 150]
    table = table_of(
        bag(edited(usual_drive(), topic, lambda one: None if round(one.time * 10) in lost else one))
    )
    np.testing.assert_array_equal(table.commands, np.delete(SENT[:, 1:], lost, axis=0))


@pytest.mark.parametrize("every", [0.02, 0.05, 0.093, 0.3])
def test_a_timers_label_is_its_first_command_after_the_scan_or_else_the_one_in_force(bag, every):
    commands = np.array(weaving(every=every, delay=0.0135))
    table = table_of(bag(drive(commands.tolist())))
    following = np.minimum(np.searchsorted(commands[:, 0], table.time), len(commands) - 1)
    expected = following - (commands[following, 0] > table.time + 0.1)
    assert len(table.time) >= 199
    np.testing.assert_array_equal(table.commands, commands[expected, 1:])


@pytest.mark.parametrize("hold", [np.inf, 0.25, 0.5, 1.0])
@pytest.mark.parametrize("command", [(0.3, 0.0), (0.0, -1.0)])
def test_a_sparse_command_is_held_as_the_base_held_it(bag, hold, command):
    path = bag(drive([(1.05, *command), (6.05, 0, 0), (7.05, *command), (7.25, 0, 0)], 9, hold=hold))
    for robot in None, "turtlebot3_burger", "turtlebot4":  # the bag knows better than a profile
        table = table_of(path, robot=robot)
        moving = table.commands[table.time < 6.5].any(axis=1)
        assert moving.sum() / 10 == pytest.approx(min(hold, 5), abs=0.11)
        assert {tuple(row) for row in table.commands} == {command, (0, 0)}
    (motion,) = motion_of(path)
    assert motion.command_time[1] - motion.command_time[0] == pytest.approx(min(hold, 5))


def test_without_odometry_the_hold_is_the_flags_or_the_profiles(bag):
    path = bag(edited(drive([(1.05, 0.3, 0), (6.05, 0, 0)], 9), "/odom", lambda _: None))
    lengths = [
        len(table_of(path, **given).time) for given in ({}, {"robot": "turtlebot4"}, {"command_hold": 2})
    ]
    assert lengths == [50, 6, 21]


@pytest.mark.parametrize("offset", [-96 * 86400, -0.3, 0.3])
def test_an_odometry_clock_offset_is_reported_and_is_no_motor_delay(bag, clean, scout, offset):
    path = bag(edited(usual_drive(), "/odom", lambda one: restamped(one, one.time + offset)))
    assert_same(table_of(path), clean)
    assert fitted_lag(motion_of(path)[0]) == pytest.approx(
        fitted_lag(motion_of(bag(usual_drive()))[0]), abs=0.006
    )
    (problem,) = scout("inspect", path)["bags"][0]["problems"]
    assert ("96.0 days behind" if offset < -1 else "0.30 s") in problem


@pytest.mark.parametrize(
    "wall_time",
    [
        lambda t: 2 * t,
        lambda t: t / 8,
        lambda t: t + max(t - 12, 0),  # slows down
        lambda t: t + 30 * (t > 8.03),  # is paused
        lambda t: 1.5 * t + 0.8 * np.sin(t / 2),
    ],
)
def test_a_simulation_at_any_speed_gives_the_same_table_and_lag(bag, clean, wall_time):
    path = bag([replace(one, time=1e6 + wall_time(one.time)) for one in usual_drive()])
    assert_same(table_of(path), clean, 0.02)
    (motion,) = motion_of(path)
    assert fitted_lag(motion) == pytest.approx(fitted_lag(motion_of(bag(usual_drive()))[0]), abs=0.011)


def test_stamps_that_are_never_set_give_way_to_receive_times(bag, clean):
    sent = usual_drive()
    for topic in "/odom", "/scan":
        sent = edited(sent, topic, lambda one: restamped(one, -1.7e9))
        assert_same(table_of(bag(sent)), clean)


@pytest.mark.parametrize(
    ("stamps", "heard"),
    [(60, 60), (0, 20), (1e6, 20), (0, 0), (20, 20)],
    ids=["gap", "stamps go back", "stamps leap", "both go back", "odometry alone is reset"],
)
def test_a_break_splits_episodes_and_loses_nothing(bag, clean, scout, stamps, heard):
    path = bag([*usual_drive(), *later(usual_drive(), stamps, heard)], in_order=False)
    table = table_of(path)
    assert table.episode.tolist() == [0] * 200 + [1] * 200
    assert (np.diff(table.time) > 0).all()
    np.testing.assert_array_equal(table.commands, np.tile(clean.commands, (2, 1)))
    np.testing.assert_allclose(
        table.observation.velocity, np.tile(clean.observation.velocity, (2, 1)), atol=1e-6
    )
    np.testing.assert_allclose(table.observation.goal[:200], clean.observation.goal, atol=1e-5)
    assert len(scout("inspect", path)["bags"][0]["problems"]) == (heard != 60)
    first, second = motion_of(path)
    np.testing.assert_allclose(first.poses, second.poses)
    assert fitted_lag(first) == pytest.approx(fitted_lag(second), abs=0.006)


def test_no_command_is_carried_over_a_gap_in_the_recording(bag):
    before = drive([(0.05, 0.3, 0)], 3)
    table = table_of(bag([*before, *later(drive([(2.05, 0, 1)], 3), 30)]))
    assert {tuple(row) for row in table.commands[table.episode == 1]} == {(0, 1)}


def test_idle_ends_are_trimmed_and_a_wait_is_kept(bag, scout):
    commands = [(t, *(command if 4 <= t < 8 or 12 <= t < 16 else (0, 0))) for t, *command in weaving()]
    path = bag(drive(commands))
    assert table_of(path).time[[0, -1]] == pytest.approx([4, 15.9])
    (report,) = scout("inspect", path)["bags"]
    assert report["usable_seconds"] == pytest.approx(12)
    assert report["lost_seconds"] == pytest.approx({"idle at the ends": 8})


def test_messages_that_are_not_finite_are_left_out(bag, scout):
    def spoil(one):
        return replace(one, message=odometry(one.time, (np.nan, 0, 0), (0, 0))) if one.time == 5 else one

    path = bag([*edited(usual_drive(), "/odom", spoil), Sent("/cmd_vel", 7.001, twist(np.inf, 0))])
    table = table_of(path)
    np.testing.assert_array_equal(table.commands, SENT[:, 1:])
    assert np.isfinite(table.observation.goal).all()
    assert len(scout("inspect", path)["bags"][0]["problems"]) == 2


@pytest.mark.parametrize("every", [0.1, 3])
def test_refused_commands_are_marked_and_capped_ones_are_not(bag, every):
    commands = [(t, -0.2 if 6 <= t < 9 else 0.5 * (t < 15), 0.0) for t in np.arange(0, 18, every) + 0.002]
    (motion,) = motion_of(bag(drive(commands, obey=lambda command: np.clip(command, [0, -2], [0.306, 2]))))
    np.testing.assert_array_equal(np.isnan(motion.commands[:, 0]), [speed < 0 for _, speed, _ in commands])


def test_cloning_takes_the_demonstrated_command_and_dynamics_the_applied_one(bag):
    planned = [Sent("/cmd_vel_nav", time - 0.001, twist(2 * speed, turn)) for time, speed, turn in SENT]
    path = bag([*usual_drive(), *planned])
    np.testing.assert_array_equal(table_of(path).commands, SENT[:, 1:] * [2, 1])
    np.testing.assert_array_equal(motion_of(path)[0].commands, SENT[:, 1:])


@pytest.mark.parametrize("teleop_recorded", [True, False])
def test_only_a_humans_stretches_are_demonstrations(bag, teleop_recorded):
    words = (
        (0, "none"),
        (1.001, "policy"),
        (5.001, "human"),
        (8.001, "policy"),
        (15.001, "human"),
        (17.001, "none"),
    )
    sent = [*usual_drive(), *(Sent("/driver", time, make("std_msgs/String", word)) for time, word in words)]
    human = (SENT[:, 0] > 5) & (SENT[:, 0] < 8) | (SENT[:, 0] > 15) & (SENT[:, 0] < 17)
    if teleop_recorded:
        sent += [Sent("/cmd_vel_teleop", time - 0.0015, twist(*command)) for time, *command in SENT[human]]
    path = bag(sent)
    table = table_of(path)
    assert {tuple(row) for row in table.commands} <= {tuple(row) for row in SENT[human, 1:]}
    assert len(table.time) >= 48 and table.episode.max() == 1
    assert len(motion_of(path)[0].commands) == len(SENT)


def test_a_policy_alone_teaches_nothing_and_one_in_shadow_hides_nothing(bag, clean):
    with pytest.raises(ScoutError, match="not driven by a human"):
        table_of(bag([*usual_drive(), Sent("/driver", 0, make("std_msgs/String", "policy"))]))
    assert_same(table_of(bag([*usual_drive(), Sent("/driver", 0, make("std_msgs/String", "none"))])), clean)


def test_hindsight_goals_lie_one_to_three_metres_ahead_at_any_speed(bag):
    for speed in 0.05, 0.2:
        table = table_of(bag(drive([(time, speed, 0) for time, *_ in SENT])))
        ahead, left = table.observation.goal.T
        assert table.goal_source == "hindsight" and not left.any()
        assert (ahead.min(), ahead.mean(), ahead.max()) == pytest.approx((1, 2, 3), abs=0.02)


def test_a_goal_in_the_map_is_brought_into_the_odom_frame(bag, scout):
    goal = Sent("/goal_pose", 0, pose_stamped(0, "map", 10, 3))
    located = Sent("/tf", 0, transforms(("map", "odom", (10, 0, 0), (0, 0, np.pi / 2))))
    table = table_of(path := bag([*usual_drive(), goal, located]))
    assert table.goal_source == "goal_pose"
    np.testing.assert_allclose(goals_in_odom(table, path), [[3, 0]] * 200, atol=1e-6)
    (report,) = scout("inspect", bag([*usual_drive(), goal]))["bags"]
    assert report["goal_source"] == "hindsight" and "/goal_pose is not used" in report["problems"][0]


def test_a_plan_comes_before_a_goal_and_bags_agree_on_one_source(bag):
    route = [pose_stamped(0, "odom", x, 1) for x in np.arange(-5, 9, 0.02)]
    goal = Sent("/goal_pose", 0, pose_stamped(0, "odom", 9, 1))
    planned = bag([*usual_drive(), goal, Sent("/plan", 0, make("nav_msgs/Path", header(0, "odom"), route))])
    table = table_of(planned)
    (motion,) = motion_of(planned)
    expected = np.column_stack([np.maximum.accumulate(motion.poses[::2, 0]) + LOOK_AHEAD, np.ones(200)])
    np.testing.assert_allclose(goals_in_odom(table, planned), expected, atol=0.07)
    assert table_of(planned, goal_source="hindsight").goal_source == "hindsight"
    others = (
        bag([*usual_drive(), goal]),
        bag(usual_drive()),
        bag(edited(usual_drive(), "/odom", lambda _: None)),
    )
    for other, source in zip(others, ["goal_pose", "hindsight", "none"], strict=True):
        tables, (note,) = load_demonstrations([planned, other], BagSettings())
        assert {table.goal_source for table in tables.values()} == {source} and str(other) in note
    assert np.isnan(tables[planned].observation.goal).all() and not tables[planned].observation.velocity.any()
    with pytest.raises(ScoutError, match="has no plan goals"):
        table_of(others[0], goal_source="plan")


def test_dynamics_take_a_pose_topic_on_its_own_clock(bag):
    (by_odometry,) = motion_of(bag(usual_drive()))
    seen = [
        Sent("/vicon", t, pose_stamped(t + 77, "lab", *(p * [2, 2, 1])))
        for t, p in zip(by_odometry.pose_time, by_odometry.poses, strict=True)
    ]
    (motion,) = motion_of(bag([*usual_drive(), *seen]), pose_topic="vicon")
    np.testing.assert_allclose(motion.poses, by_odometry.poses * [2, 2, 1], atol=1e-9)
    np.testing.assert_allclose(motion.pose_time, by_odometry.pose_time, atol=1e-6)


def test_scans_are_labelled_by_the_truth_and_never_by_the_detector_unasked(bag):
    def said(topic, *changes):
        return [Sent(topic, time, make("std_msgs/Bool", value)) for time, value in changes]

    def scans_of(path, **settings):
        return load_scans([path], BagSettings(**settings))[0][path]

    guessed = bag([*usual_drive(), *said("/blocked", (0, True))])
    assert scans_of(guessed).labels is None and scans_of(guessed, label_topic="blocked").labels.all()
    scans = scans_of(
        bag([*usual_drive(), *said("/blocked_truth", (1.001, False), (5.001, True), (7.001, False))])
    )
    assert scans.time[0] == pytest.approx(1) and scans.ranges.shape == (190, 120)
    assert scans.time[scans.labels][[0, -1]] == pytest.approx([5, 6.9])


def test_scans_without_beams_are_passed_over(bag, clean):
    def empty(one):
        return with_fields(one, ranges=np.zeros(0, np.float32)) if one.time == 5 else one

    table = table_of(bag(edited(usual_drive(), "/scan", empty)))
    np.testing.assert_array_equal(table.observation.ranges, np.delete(clean.observation.ranges, 50, axis=0))
