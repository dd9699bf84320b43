import pytest

from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot, load_robot


def test_the_default_profile_lists_the_declared_defaults():
    assert load_robot("scout") == Robot()


@pytest.mark.parametrize("name", ["turtlebot3_burger", "turtlebot4", "jackal"])
def test_a_profile_survives_json(name):
    assert Robot.parse(load_robot(name).as_json()) == load_robot(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_profile_is_read_as_people_save_it(tmp_path, encoding):
    text = "max_speed: 1  # 90° turns\r\nlag: 5e-2\r\ngyro: Yes\r\nlidar:\r\n\tbeams: '720'\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    robot = load_robot(tmp_path / "mine.yaml")
    assert (robot.max_speed, robot.lag, robot.gyro, robot.lidar.beams) == (1.0, 0.05, True, 720)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_sped: 1", "'max_sped'; did you mean 'max_speed'"),
        ("lidar:\n  yaww: 1", "lidar: unknown setting 'yaww'"),
        ("width: 0,3", "width must be a number, not '0,3'"),
        ("width: 0.3\nwidth: 0.4", "line 2: 'width' is given twice"),
        ("lidar:\n  yaw: 90", "yaw must be at most 6.3 rad"),
        ("lidar:\n  beams: 1.5", "beams must be a whole number"),
        ("lidar: 3", "lidar must be a group of settings"),
        ("width: [", "not valid YAML"),
        ("", "expected lines of"),
    ],
)
def test_a_mistake_in_a_profile_is_named(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ScoutError, match=cause):
        load_robot(tmp_path / "mine.yaml")


@pytest.mark.parametrize("value", ["1", float("nan"), -1, True])
def test_a_speed_limit_must_be_a_number_that_makes_sense(value):
    assert SafetySettings(max_speed=1).max_speed == 1.0
    with pytest.raises(ScoutError, match="max_speed must be"):
        SafetySettings(max_speed=value)
