"""However a drive is stored, and however its files were mistreated."""

import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType, Writer

from bag_factory import (
    assert_same,
    edited,
    header,
    make,
    nanoseconds,
    serialized,
    table_of,
    under,
    usual_drive,
    write_bag,
)
from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.logs import each_bag
from scout_learn.logs.align import recording
from scout_learn.logs.formats import storage as storages
from scout_learn.logs.formats.bags import Bag, find_bags
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings


def storage_file(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml") if bag.is_dir() else bag


def write_mcap(path, **options):
    with path.open("wb") as file:
        writer, channels = Writer(file, **options), {}
        writer.start()
        for one in usual_drive():
            if one.topic not in channels:
                schema = writer.register_schema(one.message.__msgtype__, "ros2msg", b"")
                channels[one.topic] = writer.register_channel(one.topic, "cdr", schema)
            writer.add_message(channels[one.topic], nanoseconds(one.time), serialized(one.message), 0)
        writer.finish()
    return path


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *((storage, how) for storage in ("mcap", "sqlite3") for how in (None, "file", "message")),
        ("mcap", "storage"),
        *(("ros1", how) for how in (None, "bz2", "lz4")),
    ],
)
def test_every_container_gives_the_same_table(tmp_path, clean, storage, compression):
    assert_same(table_of(write_bag(tmp_path / "drive.bag", usual_drive(), storage, compression)), clean, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"use_chunking": False},
        {"compression": CompressionType.LZ4, "chunk_size": 4000},
        {"use_statistics": False},
        {"repeat_schemas": False},
        {"repeat_channels": False},
    ],
)
def test_every_layout_of_mcap(tmp_path, clean, options):
    assert_same(table_of(write_mcap(tmp_path / "bare.mcap", **options)), clean, 0)


def test_twist_stamped_even_from_half_way(tmp_path, clean):
    def stamp(one):
        return replace(one, message=make("geometry_msgs/TwistStamped", header(-1e6, ""), one.message))

    assert_same(table_of(write_bag(tmp_path / "a", edited(usual_drive(), "/cmd_vel", stamp))), clean, 0)
    mixed = edited(usual_drive(), "/cmd_vel", lambda one: stamp(one) if one.time > 10 else one)
    assert_same(table_of(write_bag(tmp_path / "b", mixed)), clean, 0)


def test_a_file_written_topic_by_topic_or_in_no_order(tmp_path, clean):
    by_topic = sorted(usual_drive(), key=lambda one: one.topic)
    shuffled = [usual_drive()[row] for row in np.random.default_rng(0).permutation(len(usual_drive()))]
    for name, sent in ("by_topic", by_topic), ("shuffled", shuffled):
        assert_same(table_of(write_bag(tmp_path / name, sent, in_order=False)), clean, 0)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("fault", ["no metadata", "broken metadata", "renamed", "bare", "metadata given"])
def test_metadata_is_not_needed_and_the_bag_is_never_written_to(tmp_path, clean, storage, fault):
    path = bag = write_bag(tmp_path / "a", usual_drive(), storage).rename(tmp_path / "a #1 é?")
    file = storage_file(bag)
    if fault == "no metadata":
        (bag / "metadata.yaml").unlink()
    elif fault == "broken metadata":
        (bag / "metadata.yaml").write_text("rosbag2_bagfile_information:\n  version: [")
    elif fault == "renamed":
        file.rename(file.with_stem("other"))
    else:
        path = file if fault == "bare" else bag / "metadata.yaml"
    before = fingerprint(bag), sorted(bag.iterdir())
    assert_same(table_of(path), clean, 0)
    assert (fingerprint(bag), sorted(bag.iterdir())) == before


def test_a_killed_recorders_last_messages_are_read_from_its_log(tmp_path, clean):
    file = storage_file(write_bag(tmp_path / "live", usual_drive(), "sqlite3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 400").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 400; PRAGMA journal_mode = WAL; BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        database.execute("COMMIT")
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    before = fingerprint(killed)
    assert_same(table_of(killed), clean, 0)
    assert fingerprint(killed) == before


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("mcap", None),
        ("mcap", "storage"),
        ("mcap", "file"),
        ("sqlite3", None),
        ("ros1", None),
        ("ros1", "lz4"),
    ],
)
def test_a_cut_file_among_good_bags_is_read_up_to_the_cut(tmp_path, clean, storage, compression):
    good, cut = (
        write_bag(tmp_path / "a", usual_drive()),
        write_bag(tmp_path / "b.bag", usual_drive(), storage, compression),
    )
    file = storage_file(cut)
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    (tmp_path / "c.bag").write_text("not a bag")
    tables, notes = load_demonstrations([tmp_path], BagSettings())
    assert list(tables) == [good, cut]
    saved = len(tables[cut].time)
    assert (0.4 if compression else 0.65) * len(clean.time) < saved < 0.8 * len(clean.time)
    np.testing.assert_array_equal(tables[cut].commands, clean.commands[:saved])
    np.testing.assert_array_equal(tables[cut].observation.ranges, clean.observation.ranges[:saved])
    assert "cut short" in notes[0] and "were saved" in notes[0]
    assert notes[1].startswith(f"skipped {tmp_path / 'c.bag'}: is not a rosbag")


def test_a_corrupt_chunk_costs_only_itself(tmp_path, clean):
    file = write_mcap(tmp_path / "a.mcap", compression=CompressionType.NONE, chunk_size=50_000)
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0xFF
    file.write_bytes(data)
    tables, notes = load_demonstrations([file], BagSettings())
    assert 0.85 * len(clean.time) < len(tables[file].time) < len(clean.time)
    assert "corrupt chunk" in notes[0]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_random_damage_gives_a_table_or_a_clear_error(tmp_path, storage):
    file = storage_file(write_bag(tmp_path / "a.bag", usual_drive()[:120], storage))
    whole, rng, outcomes = file.read_bytes(), np.random.default_rng(1), set()
    for _ in range(60):
        data = bytearray(whole[: rng.choice([len(whole), rng.integers(len(whole))])] or b"\0")
        for at in rng.integers(len(data), size=rng.choice([1, 30])):
            data[at] = rng.integers(256)
        file.write_bytes(data)
        try:
            outcomes.add(bool(np.isfinite(table_of(file).commands).all()))
        except ScoutError as error:
            outcomes.add(str(error).startswith(str(file)))
    assert outcomes == {True}


def test_twelve_compressed_parts_are_one_recording(tmp_path, clean):
    bag = tmp_path / "split"
    bag.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(usual_drive())), 12)):
        part = write_bag(tmp_path / f".part{number}", [usual_drive()[row] for row in rows], "sqlite3")
        (bag / f"split_{number}.db3.zstd").write_bytes(zstandard.compress(storage_file(part).read_bytes()))
    shutil.copy(storage_file(part), bag / "split_11.db3")  # as `ros2 bag play` leaves it
    assert find_bags([tmp_path]) == [bag]
    assert_same(table_of(bag), clean, 0)


def test_only_the_topics_that_are_needed_are_decoded(tmp_path, clean, refused):
    file = storage_file(write_bag(tmp_path / "a", usual_drive(), "sqlite3"))
    with closing(sqlite3.connect(file)) as database, database:
        for number, type_name in (90, "vendor_msgs/msg/Dock"), (91, "sensor_msgs/msg/LaserScan"):
            database.execute(
                "INSERT INTO topics VALUES (?, ?, ?, 'cdr', '', '')", (number, f"/t{number}", type_name)
            )
            junk = b"\0\1\0\0" + struct.pack("<3I", 0, 0, 2**31)
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (number, nanoseconds(1), junk))
    assert_same(table_of(file), clean, 0)
    assert "cannot decode /t91: a message is corrupt" in refused("inspect", file, "--scan-topic", "t91")


@pytest.mark.parametrize(("room", "passes"), [(10**6, 1), (10**4, 2)])
def test_a_bag_is_read_again_only_if_its_ranges_do_not_fit(tmp_path, clean, monkeypatch, room, passes):
    reads, read = [], Bag.read
    monkeypatch.setattr(Bag, "read", lambda bag, topics: reads.append(topics) or read(bag, topics))
    monkeypatch.setattr(recording, "_MOST_KEPT", room)
    monkeypatch.setattr(storages, "BLOCK_BYTES", 20_000)
    assert_same(table_of(write_mcap(tmp_path / "a.mcap", chunk_size=8000)), clean, 0)
    assert len(reads) == passes


def test_folders_of_bags_are_opened_up_and_each_bag_counts_once(tmp_path):
    inner = tmp_path / "monday"
    inner.mkdir()
    ten, nine = (
        write_bag(inner / "run10", usual_drive()[:9]),
        write_bag(inner / "run9.bag", usual_drive()[:9], "ros1"),
    )
    bare = [shutil.copy(storage_file(ten), tmp_path / name) for name in ("one.mcap", "two.mcap")]
    (inner / "loop").symlink_to(tmp_path)
    assert find_bags([tmp_path, ten]) == [nine, ten, *bare]


def test_bags_read_side_by_side_equal_those_read_in_turn(tmp_path, clean, monkeypatch):
    monkeypatch.setattr(each_bag, "_WORTH_A_PROCESS", 0)
    bags = [write_bag(tmp_path / name, under(f"/{name}", usual_drive())) for name in ("b", "a")]
    tables, _ = load_demonstrations(bags, BagSettings())
    assert list(tables) == bags
    for table in tables.values():
        assert_same(table, clean, 0)
