"""Trials on a straight line, written by rosbags."""

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from bag_factory import ANGLES, TYPES, Sent, header, make, odometry, pose_stamped, scan, transforms, write_bag

for _name, _text in {
    "irobot_create_msgs/msg/HazardDetection": "std_msgs/Header header\nuint8 type",
    "irobot_create_msgs/msg/HazardDetectionVector": "std_msgs/Header header\nHazardDetection[] detections",
    "neato2_interfaces/msg/Bump": "int8 left_front\nint8 left_side\nint8 right_front\nint8 right_side",
}.items():
    TYPES.register(get_types_from_msg(_text, _name))

ROUTE = 3.0  # m, driven at 0.5 m/s
PERIOD = 10  # s from one goal to the next
# What `driver` and the status say from each second on, and when the robot stops.
SCRIPTS = {
    "arrives": ({0: ("policy", "driving"), 5.6: ("none", "arrived")}, 5.6),
    "gives up": ({0: ("policy", "driving"), 6: ("none", "gave up: no progress")}, 2),
    "stalls": ({0: ("policy", "obstacle in the way")}, 2),
    "is towed": ({0: ("policy", "driving"), 2: ("human", "a human is driving: driving")}, 6),
    "is helped": (
        {
            0: ("policy", "driving"),
            2: ("human", "a human is driving: driving"),
            3: ("policy", "driving"),
            5.6: ("none", "arrived"),
        },
        5.6,
    ),
    "is off": ({0: ("none", "in shadow: driving"), 5.6: ("none", "in shadow: arrived")}, 5.6),
}


def status(time, message, goal):
    def one(name, text, **values):
        pairs = [make("diagnostic_msgs/KeyValue", key, str(value)) for key, value in values.items()]
        return make("diagnostic_msgs/DiagnosticStatus", 0, name, text, "", pairs)

    statuses = [one("battery", "gave up"), one("/policy_node", message, driver="any", goal=goal)]
    return Sent("/diagnostics", time, make("diagnostic_msgs/DiagnosticArray", header(time, ""), statuses))


def once(start, origin, positions):
    yield Sent("/goal_pose", start, pose_stamped(start, "odom", origin + ROUTE, 0))


def leading(start, origin, positions):
    for time, x in positions[:70]:
        yield Sent("/goal_pose", time, pose_stamped(time, "odom", min(x + 1.5, origin + ROUTE), 0))


def relative(start, origin, positions):
    yield Sent("/goal_pose", start, pose_stamped(start, "base_footprint", ROUTE, 0))


def planned(start, origin, positions):
    """In the map, with a silence for a recovery."""
    for time, x in positions[:10:10] + positions[40:50:10]:
        poses = [pose_stamped(time, "map", along + 20, 0) for along in (x, origin + ROUTE)]
        yield Sent("/plan", time, make("nav_msgs/Path", header(time, "map"), poses))


def trial(scripts, goals=once):
    links = ("base_footprint", "laser", (0, 0, 0.1), (0, 0, 0)), ("map", "odom", (20, 0, 0), (0, 0, 0))
    sent, origin = [Sent("/tf_static", 0, transforms(*links))], 0.0
    for number, name in enumerate(scripts):
        (words, stop), start = SCRIPTS[name], number * PERIOD
        positions = [(start + t, origin + 0.5 * min(t, stop)) for t in np.arange(0, PERIOD, 0.1)]
        sent += [
            Sent("/odom", t, odometry(t, (x, 0, 0), (0.5 * (t < start + stop), 0))) for t, x in positions
        ]
        sent += [Sent("/scan", t, scan(t, ANGLES, np.full(360, 1 + number))) for t, _ in positions[5::10]]
        sent += goals(start, origin, positions)
        for second in sorted({*words, *range(PERIOD)}):
            driver, message = words[max(key for key in words if key <= second)]
            sent.append(Sent("/driver", start + second, make("std_msgs/String", driver)))
            sent.append(status(start + second + 0.01, message, number + 1))
        origin = positions[-1][1]
    return sent


def without(sent, *topics):
    return [one for one in sent if one.topic not in topics]


@pytest.fixture
def read(scout, tmp_path):
    """A bag's side of a comparison with itself, and the notes."""

    def run(sent, *flags):
        bag = write_bag(tmp_path / f"bag{len(list(tmp_path.iterdir()))}", sent)
        result = scout("compare", bag, bag, *flags)
        return result["candidates"][0]["runs"], " ".join([result["sentence"], *result["notes"]])

    return run


@pytest.mark.parametrize("goals", [once, leading, relative, planned])
def test_each_goal_is_a_run(read, goals):
    runs, notes = read(trial(SCRIPTS, goals), "--robot", "scout")
    assert runs["outcome"] == ["success", "gave up", "unfinished", "taken over", "success"]
    assert runs["interventions"] == [0, 0, 0, 1, 1]
    assert (runs["time"][0], runs["distance"][0]) == pytest.approx((5, 2.5), abs=0.11)
    assert runs["clearance"] == pytest.approx(np.arange(1, 6) - np.hypot(0.21, 0.18), abs=0.01)
    assert runs["collided"] == [None] * 5 and "collisions are not known" in notes
    assert "no bumper topic" in notes and "1 of its goals came while the policy was off" in notes


def test_a_bag_with_fewer_topics_tells_what_it_can_and_says_what_it_cannot(read):
    sent = without(trial(["arrives", "gives up", "is towed"], planned), "/diagnostics")
    runs, notes = read(sent)
    assert runs["outcome"] == ["success", "unfinished", "taken over"]
    assert "cannot show give-ups" in notes and runs["clearance"] == [None] * 3 and "--robot" in notes
    runs, notes = read(without(sent, "/driver"))
    assert runs["outcome"] == ["success", "unfinished", "success"]
    assert runs["interventions"] == [None] * 3 and "or any takeover" in notes


def test_a_policy_in_shadow_has_no_say_in_anothers_run(read):
    sent = without(trial(["is off"]), "/diagnostics")
    assert read([*sent, status(3, "in shadow: gave up", 1)])[0]["outcome"] == ["success"]


def test_an_ending_that_is_heard_after_the_next_goal_is_the_last_goals(read):
    late = [status(PERIOD + 0.001, "gave up", 1), status(PERIOD + 0.002, "gave up", 1)]
    assert read(trial(["stalls", "arrives"]) + late)[0]["outcome"] == ["gave up", "success"]


def hazards(pressed):
    kinds = [0, 1] if pressed else [0]  # at its backup limit throughout
    found = [make("irobot_create_msgs/HazardDetection", header(0, "bump_left"), kind) for kind in kinds]
    return make("irobot_create_msgs/HazardDetectionVector", header(0, "base_link"), found)


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("/bumper", lambda pressed: make("std_msgs/Bool", pressed)),
        ("/bump", lambda pressed: make("neato2_interfaces/Bump", 0, 0, int(pressed), 0)),
        ("/hazard_detection", hazards),
    ],
)
def test_a_contact_makes_a_run_a_collision(read, topic, message):
    bumper = [Sent(topic, second, message(second in (13, 29))) for second in range(30)]
    runs, notes = read(trial(["arrives"] * 3) + bumper)
    assert runs["outcome"] == ["success", "collision", "success"]
    assert "A 1 in 3 runs" in notes and "1 of its bumper's contacts came between runs" in notes


def test_a_folder_of_bags_is_one_side_and_none_of_them_is_dropped(scout, refused, tmp_path):
    (side := tmp_path / "side").mkdir()
    first = write_bag(side / "first", trial(["arrives"]))
    write_bag(side / "second", trial(["gives up"]), "sqlite3")
    assert scout("compare", side, first)["candidates"][0]["outcomes"] == {"success": 1, "gave up": 1}
    write_bag(side / "third", without(trial(["arrives"]), "/goal_pose"))
    assert "third: has no goals" in refused("compare", side, first)
    lost = write_bag(tmp_path / "lost", without(trial(["arrives"], planned), "/tf_static"))
    assert "no transform" in refused("compare", lost, first)
