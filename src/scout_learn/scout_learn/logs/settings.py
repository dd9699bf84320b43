"""How bags are read. Every job that reads them inherits these settings."""

from dataclasses import dataclass
from typing import Literal

from scout_learn.core.robot import ROBOT_HELP
from scout_learn.core.settings import BaseSettings, setting


@dataclass(frozen=True, kw_only=True)
class RobotInBag(BaseSettings):
    """Which robot is meant."""

    robot: str | None = setting(
        None, f"{ROBOT_HELP}; by default, what the bag says of its robot", common=True
    )
    namespace: str | None = setting(None, "the robot to read, in a bag of several")
    scan_topic: str | None = setting(None, "the LaserScan topic, where several fit")
    odom_topic: str | None = setting(None, "the Odometry topic, where several fit")


@dataclass(frozen=True, kw_only=True)
class BagSettings(RobotInBag):
    command_topic: str | None = setting(None, "the commands to clone; by default cmd_vel_nav, else cmd_vel")
    applied_topic: str | None = setting(None, "the commands that the base received; by default cmd_vel")
    pose_topic: str | None = setting(None, "the poses for dynamics; by default ground_truth, else odometry")
    label_topic: str | None = setting(None, "the Bool topic that says blocked; by default blocked_truth")
    goal_source: Literal["auto", "plan", "goal_pose", "hindsight", "none"] = setting(
        "auto", "where goals come from; auto takes the first of these that every bag has"
    )
    command_hold: float | None = setting(
        None, "how long the base holds a command, 0 for ever; by default, as measured", unit="s", low=0
    )
