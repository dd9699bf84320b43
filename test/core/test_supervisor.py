import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.request import Request
from scout_learn.core.control.supervisor import STOP, STOPS_SENT, Supervisor, SupervisorSettings
from scout_learn.core.frames import Frames
from tiny_models import SCOUT, SPEED, steady_policy

NOISE = np.random.default_rng(0)


def scan(time):
    header = Fields(stamp=Fields(sec=int(time), nanosec=round(time % 1 * 1e9)))
    geometry = {"angle_min": 0.0, "angle_increment": math.tau / 360, "range_min": 0.1, "range_max": 8.0}
    return Fields(header=header, ranges=3 + NOISE.normal(0, 0.01, 360), **geometry)


def odometry(x=0.0):
    pose = Fields(position=Fields(x=x, y=0, z=0), orientation=Fields(x=0, y=0, z=0, w=1))
    twist = Fields(twist=Fields(linear=Fields(x=0), angular=Fields(z=0)))
    return Fields(
        header=Fields(frame_id="odom"), child_frame_id="base_link", pose=Fields(pose=pose), twist=twist
    )


def turned(yaw, x=0.0, y=0.0):
    return x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)


def supervise(goal=False, frames=None, enabled=True):
    pilot = Pilot(steady_policy(goal=goal), SCOUT)
    return Supervisor(pilot, SupervisorSettings(enabled=enabled), frames or Frames())


def test_a_jittery_5_hz_lidar_is_never_taken_for_a_dead_one():
    supervisor, now = supervise(), 0.0
    for gap in np.random.default_rng(0).uniform(0.1, 0.3, 100):
        assert supervisor.hear_scan(scan(now), now)[0] > 0
        now += gap
        assert supervisor.tick(now) is None


def test_enabling_starts_from_rest_however_fast_the_shadow_was():
    supervisor = supervise(enabled=False)
    for now in np.arange(0, 1, 0.1):
        assert supervisor.hear_scan(scan(now), now) is None
    supervisor.configure(SupervisorSettings(enabled=True), 0.9)
    assert supervisor.tick(0.95) == STOP
    assert 0 < supervisor.hear_scan(scan(1), 1)[0] < SPEED


def test_a_jump_back_in_time_clears_the_past_and_waits_for_fresh_odometry():
    supervisor = supervise(goal=True)
    supervisor.follow(Request("odom", np.array([[3.0, 0]]), math.nan, 0))
    supervisor.hear_odometry(odometry(), 0)
    assert [supervisor.hear_scan(scan(9 + now), now) for now in (0, 0.1, 0.2)][-1][0] == pytest.approx(SPEED)
    assert supervisor.hear_scan(scan(0.05), 0.3) == supervisor.hear_scan(scan(0.1), 0.4) == STOP
    supervisor.hear_odometry(odometry(), 0.5)
    assert 0 < supervisor.hear_scan(scan(0.15), 0.5)[0] < SPEED


def test_a_human_can_drive_a_robot_whose_lidar_is_dead_but_not_for_ever():
    supervisor = supervise()
    assert supervisor.hear_teleop((0.1, 0.2), 5) == (0.1, 0.2)
    sent = [supervisor.tick(now) for now in np.arange(5.51, 7, 0.05)]
    assert sent[: STOPS_SENT + 1] == [STOP] * STOPS_SENT + [None] and supervisor.driver == "none"


EVENTS = st.tuples(st.sampled_from(["scan", "odom", "teleop", "toggle", "jump", "tick"]), st.floats(0, 0.3))


@given(st.lists(EVENTS, min_size=20, max_size=80))
def test_whatever_happens_the_base_holds_a_move_only_while_it_has_a_fresh_cause(events):
    supervisor, held, now, offset = supervise(goal=True), STOP, 0.0, 100.0
    supervisor.follow(Request("odom", np.array([[3.0, 0]]), math.nan, 0))
    last = dict.fromkeys(["scan", "odom", "teleop"], -math.inf)
    for event, pause in events:
        now, sent = now + pause, None
        last[event] = now
        if event == "scan":
            sent = supervisor.hear_scan(scan(now + offset), now)
        elif event == "odom":
            supervisor.hear_odometry(odometry(), now)
        elif event == "teleop":
            sent = supervisor.hear_teleop((-0.1, 0), now)
        elif event == "toggle":
            supervisor.configure(
                SupervisorSettings(enabled=not supervisor.settings.enabled, resume=True), now
            )
            supervisor.follow(Request("odom", np.array([[3.0, 0]]), math.nan, now))
        offset -= event == "jump"
        held = supervisor.tick(now) or sent or held
        if held != STOP:
            causes = ["scan", "odom"] if held[0] > 0 else ["teleop"]
            assert supervisor.settings.enabled and all(now - last[cause] <= 0.5 for cause in causes)


def test_a_goal_in_the_map_moves_with_the_localiser_and_one_on_the_robot_stays_put():
    frames = Frames()
    supervisor = supervise(goal=True, frames=frames)

    def goal_seen(x):
        supervisor.hear_odometry(odometry(x), 0)
        supervisor.hear_scan(scan(0), 0)
        return supervisor.goals.point

    supervisor.follow(Request("map", np.array([[1.0, 4]]), math.nan, 0))
    assert goal_seen(0) is None
    frames.add("map", "odom", turned(math.pi / 2, x=1))
    assert goal_seen(0) == pytest.approx((4, 0))
    frames.add("map", "odom", turned(math.pi / 2, x=1, y=1))
    assert goal_seen(1) == pytest.approx((3, 0))
    supervisor.follow(Request("base_link", np.array([[2.0, 0]]), math.nan, 0))
    assert goal_seen(1) == goal_seen(2) == pytest.approx((3, 0))
    supervisor.follow(Request("odom", np.array([[math.nan, 0]]), math.nan, 0))
    assert goal_seen(0) is None


@pytest.mark.parametrize(("resumed_at", "keeps_goal"), [(8.1, True), (0.0, False)])
def test_a_goal_does_not_outlive_the_odom_frame_that_it_was_given_in(resumed_at, keeps_goal):
    supervisor = supervise(goal=True)
    supervisor.follow(Request("odom", np.array([[12.0, 0]]), math.nan, 0))
    supervisor.hear_odometry(odometry(8.0), 0)
    supervisor.hear_scan(scan(0), 0)
    supervisor.hear_odometry(odometry(resumed_at), 20)
    assert (supervisor.hear_scan(scan(20), 20) != STOP) == keeps_goal


def test_the_mount_is_found_through_a_chain_of_transforms():
    frames = Frames()
    frames.add("base_link", "tower", turned(math.pi / 2, x=0.1))
    assert frames.mount("laser", "base_link") is None
    frames.add("/tower", "/laser", (0.2, 0, 0.3, 1, 0, 0, 0))  # upside down
    lidar = frames.mount("laser", "base_link")
    assert (lidar.x, lidar.y, lidar.z, lidar.yaw) == pytest.approx((0.1, 0.2, 0.3, math.pi / 2), abs=1e-3)
    assert abs(lidar.roll) == pytest.approx(math.pi, abs=1e-3)
    frames.add("laser", "base_link", turned(0))  # a loop must not hang it
    assert frames.lookup("map", "laser") is None
