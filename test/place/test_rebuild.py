"""Scenes from drives whose truth is known, and from other people's bags."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from bag_factory import Sent, edited, header, make, pose, transforms, with_fields, write_bag
from hall_drives import BARE_HALL, FURNISHED, LEG, HallDrive, box
from scout_learn.core.geometry import between, to_local, to_world
from scout_learn.core.scene import Cell
from scout_learn.logs.place import folder, runs
from scout_learn.logs.place.rebuild import load_places
from scout_learn.logs.settings import BagSettings


def place_of(path, **settings):
    (place,) = load_places([path], BagSettings(**settings))[0].values()
    return place


def walls_of(scene):
    return scene.origin + scene.resolution * (np.argwhere(scene.cells == Cell.WALL)[:, ::-1] + 0.5)


def drift(drive, scene):
    truth = drive.truth(scene.time - drive.age)
    return np.abs(between(truth[0], truth) - between(scene.pose[0], scene.pose)).max()


def gaps(points, walls):
    start, along = walls[:, :2], walls[:, 2:] - walls[:, :2]
    share = (((points[:, None] - start) * along).sum(axis=2) / (along**2).sum(axis=1)).clip(0, 1)
    return np.linalg.norm(start + share[..., None] * along - points[:, None], axis=2).min(axis=1)


def test_the_map_lies_in_the_odom_frame_and_shows_the_true_walls(tmp_path, scout):
    start = np.array([5e5, 4e6, 2.0])
    bag = HallDrive(FURNISHED, slip=0.15, odom_start=tuple(start)).write(tmp_path / "bag")
    (scene,) = scout("rebuild", bag, "--out", tmp_path / "maps")["scenes"]
    assert (scene["start"], scene["end"]) == pytest.approx((0, 19.8)) and scene["fidelity"] > 0.97
    described = yaml.safe_load(Path(scene["map"]).read_text())
    greys = np.asarray(Image.open(tmp_path / "maps" / described["image"]))[::-1]

    def places(grey):
        cells = np.argwhere(greys == grey)[:, ::-1] + 0.5
        return to_local(start, described["origin"][:2] + described["resolution"] * cells)

    assert gaps(places(0), FURNISHED).max() < 0.1
    assert np.hypot(*(places(0) - LEG).T).min() < 0.04
    assert (np.abs(places(254) - (4, 0.25)) < (6.05, 2.3)).all()


@pytest.mark.parametrize("sweep", [0.2, -0.2, 0.0])
def test_a_late_lidar_that_sweeps_either_way_is_allowed_for(tmp_path, sweep):
    drive = HallDrive(FURNISHED, seconds=12, sweep=sweep, age=0.25, weave=1.5, dropout=0.3)
    (scene,) = place_of(drive.write(tmp_path / "bag")).scenes
    assert scene.fidelity > 0.97 and drift(drive, scene) < 0.05


@pytest.mark.parametrize("without", [["/odom"], ["/odom", "/cmd_vel"]])
def test_a_bag_without_odometry_gets_its_poses_from_the_scans(tmp_path, without):
    drive = HallDrive(FURNISHED, seconds=10, slip=0.2)
    (scene,) = place_of(drive.write(tmp_path / "bag", without)).scenes
    assert drift(drive, scene) < 0.02


def test_in_a_bare_hall_odometry_tells_how_far_the_robot_went(tmp_path, refused):
    drive = HallDrive(BARE_HALL, seconds=22, speed=0.8, weave=0.05)
    scenes = place_of(drive.write(tmp_path / "bag")).scenes
    assert len(scenes) == 2 and max(drift(drive, scene) for scene in scenes) < 0.1
    blind = drive.write(tmp_path / "blind", without=["/odom", "/cmd_vel"])
    assert "do not show where the robot went" in refused("rebuild", blind, "--out", tmp_path / "maps")


def test_what_moved_is_kept_out_of_the_walls(tmp_path):
    def passing(time):
        x = 8 - 0.6 * time
        walker = box(x, 1, x + 0.3, 1.3) if time < 12 else np.zeros((0, 4))
        return np.vstack([walker, *[[4, -1.5, 4, 0.3]] * int(time < 8)])  # and a door that opens

    (scene,) = place_of(HallDrive(FURNISHED, passing=passing).write(tmp_path / "bag")).scenes
    assert gaps(walls_of(scene), FURNISHED).max() < 0.1
    (lane,) = scene.people
    assert lane[[1, 3]] == pytest.approx(1.1, abs=0.2) and abs(lane[5]) == pytest.approx(0.6, abs=0.1)


def test_beams_that_never_return_prove_nothing_free(tmp_path):
    drive = HallDrive(FURNISHED[1:], seconds=10, reach=3.5, dropout=0.5)  # the right wall is glass
    (scene,) = place_of(drive.write(tmp_path / "bag")).scenes
    column, row = ((to_world(scene.pose[0], np.array([1, -2.2])) - scene.origin) / scene.resolution).astype(
        int
    )
    assert scene.cells[row, column] == Cell.OPEN and folder._GREYS[Cell.OPEN] == 205


@pytest.mark.parametrize(("storage", "localiser_error"), [("mcap", 0.0), ("ros1", 0.0), ("mcap", 1.0)])
def test_the_bags_own_map_fills_in_what_the_lidar_never_saw(tmp_path, storage, localiser_error):
    corner, odom = np.array([-2.5, -2.5]), np.array([10.0, 20.0, 1.0])  # the odom frame, in the map's
    centres = corner + 0.05 * (np.moveaxis(np.indices((110, 260))[::-1], 0, -1) + 0.5)
    percent = np.where(gaps(centres.reshape(-1, 2), FURNISHED) < 0.04, 100, 0).astype(np.int8)
    stamp = header(0, "map")
    info = make("nav_msgs/MapMetaData", stamp.stamp, 0.05, 260, 110, pose(*to_world(odom, corner), odom[2]))
    link = "map", "odom", (*(odom[:2] + localiser_error), 0), (0, 0, odom[2])
    sent = HallDrive(FURNISHED, seconds=6, reach=3.5).messages()
    sent += [
        Sent("/map", 0, make("nav_msgs/OccupancyGrid", stamp, info, percent)),
        Sent("/tf", 0, transforms(link)),
    ]
    (scene,) = place_of(write_bag(tmp_path / "bag", sent, storage)).scenes
    assert gaps(walls_of(scene), FURNISHED).max() < 0.1
    assert (walls_of(scene)[:, 0].max() > 7) == (not localiser_error)


def test_a_stretch_that_cannot_be_rebuilt_is_named_and_the_rest_is_kept(tmp_path, scout):
    rng = np.random.default_rng(0)

    def carried(one):
        return with_fields(one, ranges=rng.uniform(0.3, 3, 360).astype("f")) if 8 <= one.time < 12 else one

    bag = write_bag(tmp_path / "bag", edited(HallDrive(FURNISHED).messages(), "/scan", carried))
    result = scout("rebuild", bag, "--out", tmp_path / "maps")
    before, after = result["scenes"]
    assert before["start"] == 0 and before["end"] < 8.5 and after["start"] > 11.5 and after["end"] > 19
    assert any("s cannot be rebuilt" in note for note in result["notes"])


def test_bags_that_would_give_a_wrong_place_are_refused(tmp_path, refused):
    def mirrored(one):
        return with_fields(one, ranges=one.message.ranges[::-1].copy())

    bags = {
        "yaw of 1.6": HallDrive(FURNISHED, seconds=6, lidar_yaw=1.55).write(tmp_path / "turned"),
        "turn against": write_bag(
            tmp_path / "m", edited(HallDrive(FURNISHED, 6).messages(), "/scan", mirrored)
        ),
        "record a minute": HallDrive(FURNISHED, seconds=6, speed=0).write(tmp_path / "spinning"),
    }
    for cause, bag in bags.items():
        assert cause in refused("rebuild", bag, "--out", tmp_path / "maps")
    assert not (tmp_path / "maps").exists()


def test_an_interrupted_run_leaves_nothing(tmp_path, monkeypatch):
    (scene,) = place_of(HallDrive(FURNISHED, seconds=6).write(tmp_path / "bag")).scenes

    def interrupted():
        yield scene
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.write_scenes(tmp_path / "maps", interrupted())
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_of_a_long_drive_only_a_spread_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "_BLOCK", 20)
    monkeypatch.setattr(runs, "MOST_SCANS", 40)
    scenes = place_of(HallDrive(FURNISHED).write(tmp_path / "bag")).scenes
    assert [len(scene.time) for scene in scenes] == [20, 20] and scenes[1].time[0] > scenes[0].time[-1] + 3


@pytest.mark.parametrize(
    ("bag", "robot", "least"),
    [
        ("bags/tb4_mac_first_floor", "turtlebot4", 0.9),
        ("bags/neato24_teleop", "neato", 0.9),
        ("bags/neato24_obstacle_avoider", "neato", 0.9),
        ("bags/neato23_obstacle_avoider", "neato", 0.85),
        ("bags/ros1_tb3_wall_a.bag", "turtlebot3_burger", 0.8),
        ("more_bags/fr079_derived", "scout", 0.9),
    ],
)
def test_real_places_are_rebuilt_faithfully(data, tmp_path, scout, bag, robot, least):
    assert scout("rebuild", data / bag, "--robot", robot, "--out", tmp_path / "maps")["fidelity"] >= least
