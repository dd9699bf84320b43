import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from bag_factory import assert_same, motion_of, nanoseconds, serialized, table_of, usual_drive, write_bag
from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.core.geometry import to_local
from scout_learn.core.records import Trace
from scout_learn.core.robot import load_robot
from scout_learn.core.sensing.scan import ScanBinner
from scout_learn.logs.formats.bag_writer import BagWriter
from scout_learn.logs.formats.definitions import installed_definition
from scout_learn.logs.formats.traces import write_traces
from scout_learn.logs.load import load_scans
from scout_learn.logs.settings import BagSettings

RECORDER = """
import os, pathlib, resource, signal, sys
from scout_learn.core.errors import ScoutError
from scout_learn.logs.formats.bag_writer import BagWriter
if sys.argv[2] == "fill":
    resource.setrlimit(resource.RLIMIT_FSIZE, (450_000, 450_000))
try:
    with BagWriter(pathlib.Path(sys.argv[1])) as bag:
        for number in range(1000):
            bag.write("/noise", "std_msgs/msg/UInt8MultiArray", number, os.urandom(1000))
            if number % 100 == 99:
                bag.flush()
            if number == 750:
                os.kill(os.getpid(), signal.SIGKILL)
except ScoutError as error:
    print(error)
"""


def information(bag):
    return yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]


def read_by_rosbags(bag):
    with AnyReader([bag]) as reader:
        return [(link.topic, time, bytes(raw)) for link, time, raw in reader.messages()]


def test_a_split_bag_is_read_back_whole_by_another_reader(tmp_path):
    sent = [(one.topic, nanoseconds(one.time), serialized(one.message)) for one in usual_drive()]
    with BagWriter(bag := tmp_path / "bag", split_megabytes=0.02) as writer:
        for (topic, time, raw), one in zip(sent, usual_drive(), strict=True):
            writer.write(topic, one.message.__msgtype__, time, raw)
    assert sorted(read_by_rosbags(bag)) == sorted(sent)
    metadata = information(bag)
    assert (metadata["version"], metadata["message_count"]) == (5, len(sent))
    assert len(metadata["files"]) > 10 and sum(file["message_count"] for file in metadata["files"]) == len(
        sent
    )
    assert sorted(file.name for file in bag.iterdir()) == sorted(
        [*metadata["relative_file_paths"], "metadata.yaml"]
    )
    assert_same(table_of(bag), table_of(write_bag(tmp_path / "other", usual_drive())), 0)


def test_qos_and_definitions_are_stored(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.add_topic("/dock", "vendor/msg/Dock", reliable=False, latched=True, definition="bool docked")
        writer.write("/dock", "vendor/msg/Dock", 1, b"\0\1\0\0\1")
        with pytest.raises(ScoutError, match="two types"):
            writer.write("/dock", "std_msgs/msg/Bool", 2, b"\0\1\0\0\1")
    (topic,) = information(tmp_path / "bag")["topics_with_message_count"]
    (qos,) = yaml.safe_load(topic["topic_metadata"]["offered_qos_profiles"])
    assert (qos["reliability"], qos["durability"]) == (2, 1)
    with (tmp_path / "bag" / "bag_0.mcap").open("rb") as file:
        ((schema, _, _),) = make_reader(file, validate_crcs=True).iter_messages()
    assert schema.data == b"bool docked"


def test_a_bag_is_never_overwritten(tmp_path, scout):
    BagWriter(tmp_path / "bag").close()
    before = fingerprint(tmp_path)
    for path in tmp_path / "bag", tmp_path / "bag" / "metadata.yaml":
        with pytest.raises(ScoutError, match="never overwritten"):
            BagWriter(path)
        with pytest.raises(ScoutError, match="never overwritten"):
            write_traces(path, load_robot("scout"), [])
    assert fingerprint(tmp_path) == before
    assert scout("inspect", tmp_path / "bag")["bags"][0]["messages"] == 0


def test_all_that_was_flushed_survives_kill_9(tmp_path, scout):
    assert (
        subprocess.run([sys.executable, "-c", RECORDER, tmp_path / "bag", "kill"]).returncode
        == -signal.SIGKILL
    )
    assert scout("inspect", tmp_path / "bag")["bags"][0]["messages"] == 700
    assert information(tmp_path / "bag")["message_count"] == 700
    assert len(read_by_rosbags(tmp_path / "bag")) == 700
    with (tmp_path / "bag" / "bag_0.mcap").open("rb") as file:
        assert len(list(make_reader(file, validate_crcs=True).iter_messages())) == 700


def test_writers_that_race_for_one_name_all_record(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        writers = list(pool.map(BagWriter.numbered, [tmp_path / "drive"] * 8))
    for writer in writers:
        with writer:
            writer.write("/name", "std_msgs/msg/String", 1, writer.path.name.encode())
    names = ["drive", *(f"drive_{number}" for number in range(2, 9))]
    assert [read_by_rosbags(tmp_path / name)[0][2].decode() for name in names] == names


def test_a_custom_type_is_stored_with_all_that_it_holds_or_as_unknown(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    for name, text in {
        "vendor/msg/Dock": "# Bay is below\nuint8 FULL=1\nBay[2] bays\nparts/Pin pin",
        "vendor/msg/Bay": "parts/Pin pin",
        "parts/msg/Pin": "bool live",
        "vendor/msg/Partial": "absent/Thing thing",
    }.items():
        (file := tmp_path / "share" / f"{name}.msg").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    with BagWriter(tmp_path / "bag") as writer:
        for topic, type_name in ("/dock", "vendor/msg/Dock"), ("/partial", "vendor/msg/Partial"):
            writer.add_topic(topic, type_name, definition=installed_definition(type_name))
            writer.write(topic, type_name, 1, b"\0\1\0\0\0\1\0")
    with AnyReader([tmp_path / "bag"]) as reader:
        (dock, _, raw), (partial, _, _) = reader.messages()
        assert [bay.pin.live for bay in reader.deserialize(raw, dock.msgtype).bays] == [False, True]
        assert partial.msgdef.format.name == "NONE"


def test_a_failed_write_leaves_a_finished_bag_and_says_so(tmp_path):
    said = subprocess.check_output([sys.executable, "-c", RECORDER, tmp_path / "bag", "fill"], text=True)
    assert "recording stopped" in said and "the first 400 messages are saved" in said
    assert len(read_by_rosbags(tmp_path / "bag")) == information(tmp_path / "bag")["message_count"] == 400


def trace_of(robot, steps, rng):
    pose = np.cumsum(rng.uniform(0, 0.02, (steps, 3)), axis=0)
    velocity, demonstrated, applied = rng.uniform(0.1, 0.2, (3, steps, 2))
    goal = np.repeat(rng.uniform(1, 5, (steps, 2)), 5, axis=0)[:steps]
    scans = rng.uniform(0.5, 3, (steps, robot.lidar.beams)).astype(np.float32)
    people, blocked = np.zeros((steps, 0, 3)), rng.random(steps) > 0.5
    return Trace(scans, pose, velocity, goal, demonstrated, applied, pose * 1.1, people, blocked)


@pytest.mark.parametrize("name", ["scout", "turtlebot3_burger", "turtlebot4", "jackal"])
def test_traces_come_back_as_they_were(tmp_path, name):
    robot, rng = load_robot(name), np.random.default_rng(0)
    traces = [trace_of(robot, steps, rng) for steps in (40, 3, 25)]
    write_traces(bag := tmp_path / "bag", robot, iter(traces))
    whole = Trace(
        *(
            np.concatenate(columns)
            for columns in zip(*(list(vars(t).values())[:-1] for t in traces), strict=True)
        )
    )
    table = table_of(bag)
    assert table.goal_source == "goal_pose" and np.bincount(table.episode).tolist() == [40, 3, 25]
    assert replace(table.robot, lidar=robot.lidar) == robot
    np.testing.assert_array_equal(table.commands, whole.demonstrated)
    np.testing.assert_array_equal(table.observation.velocity, whole.velocity)
    np.testing.assert_allclose(table.observation.goal, to_local(whole.odometry, whole.goal), atol=1e-6)
    binned = ScanBinner(robot, robot.lidar.angles, robot.lidar.range_min, robot.lidar.range_max)(whole.scans)
    assert np.isclose(table.observation.ranges, binned, atol=1e-4, equal_nan=True).mean() > 0.999
    np.testing.assert_array_equal(load_scans([bag], BagSettings())[0][bag].labels, whole.blocked)
    motion = motion_of(bag)[0]
    np.testing.assert_array_equal(motion.commands, traces[0].applied[:-1])
    np.testing.assert_allclose(motion.poses, traces[0].pose)
    with AnyReader([bag]) as reader:
        ranges = [reader.deserialize(raw, link.msgtype) for link, _, raw in reader.messages()]
    np.testing.assert_array_equal([m.ranges for m in ranges if hasattr(m, "ranges")], whole.scans)


def test_traces_that_fail_half_way_leave_nothing(tmp_path):
    def failing():
        yield trace_of(load_robot("scout"), 5, np.random.default_rng(0))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_traces(tmp_path / "bag", load_robot("scout"), failing())
    assert not list(tmp_path.iterdir())
