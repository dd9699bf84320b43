"""What a bag holds, what is wrong with it, and what each fit would get from it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.records import Motion
from scout_learn.core.robot import Mount, Robot
from scout_learn.core.types import Array, Json
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import find_mount
from scout_learn.logs.align.recording import BEAMS, NUMBER, RETURNS, has_geometry
from scout_learn.logs.align.series import period
from scout_learn.logs.align.topics import ROLES
from scout_learn.logs.binning import bin_scans
from scout_learn.logs.faults import check_scans
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.goals import find_goals
from scout_learn.logs.labels import find_labels
from scout_learn.logs.load import motion_from_scans, sound_scans
from scout_learn.logs.motion import find_motion
from scout_learn.logs.profile import find_robot, lidar_geometry
from scout_learn.logs.settings import BagSettings

_CLOCKS_AGREE = 0.1  # s
_PLOTTED_POINTS = 5000
_Found = TypeVar("_Found")


class Sketch(NamedTuple):
    """What there is to draw."""

    paths: list[Array]  # (points, 3) poses of each stretch of odometry
    commands: Array  # (C, 3) time, v and ω
    scan: Array | None  # (BINS,)
    robot: Robot | None


class Material(NamedTuple):
    """What decides whether a bag can be fitted, alone or with others."""

    robot: Robot | None
    missing: list[str]  # topics that should have been recorded
    seconds: float  # of usable driving
    turn_rates: Array  # commanded during it
    goal_source: str | None
    teaching_times: Array | None  # of the scans that a policy would learn from
    motions: list[Motion]
    scan_times: Array | None  # of the scans that the detector would get
    blocked: Array | None  # their labels


def blank_findings(path: object) -> Json:
    """The findings of a bag that holds nothing."""
    return {
        "path": str(path),
        **dict.fromkeys(["messages", "scans", "odometry", "commands", "episodes"], 0),
        **dict.fromkeys(["seconds", "usable_seconds"], 0.0),
        **dict.fromkeys(["lidar_yaw", "lidar", "clock", "command_hold", "reply_time", "goal_source"]),
        "topics": [],
        "lost_seconds": {},
        "problems": [],
    }


def inspect_bag(bag: Bag, settings: BagSettings) -> tuple[Json, Material, Sketch]:
    """Runs the loaders' own steps, so that it cannot disagree with them."""
    drive = Drive(bag, settings, ROLES)
    findings, problems = blank_findings(bag.path), list[str]()

    def attempt(step: Callable[[Drive], _Found]) -> _Found | None:
        try:
            return step(drive)
        except ScoutError as error:
            if str(error) not in problems:
                problems.append(str(error))
            return None

    counts, robot, trusted, labels = drive.recording.counts, None, None, None
    findings |= {
        "messages": bag.counts.total(),
        "seconds": (bag.end - bag.start) / 1e9,
        "scans": counts.get("scan", 0),
        "odometry": counts.get("odom", 0),
        "commands": counts.get("command", 0),
        "topics": _topics(bag, drive),
        "clock": {
            "speed": drive.clock.speed,
            "offsets": drive.clock.offsets,
            "jumps": len(drive.clock.jumps),
        },
    }
    attempt(Drive.require_scans)
    if not problems:
        robot = attempt(find_robot)
        faults = np.zeros(len(drive.streams["scan"]), np.uint8)
        if robot and (checked := attempt(partial(check_scans, robot=robot))):
            faults, trusted = checked.faults, checked.trusted
            del checked  # a long bag's ranges are worth freeing
        if trusted is not None or not robot:  # with no mount, it can still say how much driving there is
            labels = attempt(partial(find_labels, faults=faults))
        findings["lidar"] = _lidar(drive, robot)
        findings["lidar_yaw"] = robot and robot.lidar.yaw
    if labels is not None:
        attempt(lambda _: labels.require_some())
        goals = attempt(lambda _: find_goals(drive, labels.rows)) if len(labels.rows) else None
        findings |= {
            "usable_seconds": labels.seconds,
            "lost_seconds": labels.lost,
            "episodes": len(set(labels.episode.tolist())),
            "reply_time": labels.reply_time,
            "goal_source": next(iter(goals or [None])),
        }
    motions = []
    if robot and trusted is not None and drive.streams.keys() & {"applied", "odom", "pose"} == {"applied"}:
        motions = attempt(partial(motion_from_scans, robot=robot, trusted=trusted)) or []
    motions = motions or attempt(find_motion) or []
    if "applied" in drive.streams and (hold := attempt(lambda _: drive.hold)):
        findings["command_hold"] = {
            "seconds": hold.seconds if hold.seconds < math.inf else 0,
            "source": hold.source,
        }
    sound = attempt(partial(sound_scans, faults=faults, trusted=trusted)) if trusted is not None else None
    teaching = labels.rows if labels and findings["goal_source"] and trusted is not None else None
    material = Material(
        robot=robot,
        missing=_missing(drive, robot),
        seconds=findings["usable_seconds"],
        turn_rates=labels.commands[:, 1] if labels else np.zeros(0),
        goal_source=findings["goal_source"],
        teaching_times=None if teaching is None else drive.streams["scan"].time[teaching],
        motions=motions,
        scan_times=drive.streams["scan"].received[sound[0]] if sound else None,
        blocked=sound[1] if sound else None,
    )
    findings["problems"] = [*bag.problems, *problems, *_faults(drive, findings, motions)]
    return findings, material, _sketch(drive, robot)


def _topics(bag: Bag, drive: Drive) -> list[Json]:
    counts, topics = Counter[tuple[str, str]](), []
    for topic, count in bag.counts.items():
        counts[topic.name, topic.type_name] += count
    for (name, type_name), count in sorted(counts.items()):
        roles = [role for role, topic in drive.recording.topics.items() if topic == name]
        step = period(drive.streams[roles[0]].time) if roles and roles[0] in drive.streams else 0
        rate = 1 / step if step else None
        topics.append({"name": name, "type": type_name, "messages": count, "roles": roles, "rate": rate})
    return topics


def _lidar(drive: Drive, robot: Robot | None) -> Json:
    scans = drive.streams["scan"]
    beams = scans.values[has_geometry(scans.values), BEAMS]
    return {
        **lidar_geometry(drive),
        "frame": scans.frame,
        "fewest_beams": int(beams.min()),
        "most_beams": int(beams.max()),
        "missing_beams": float(1 - scans.values[:, RETURNS].sum() / scans.values[:, BEAMS].sum()),
        "mount": robot and robot.lidar.only(Mount).as_json(),
        "mount_source": robot and ("transform" if find_mount(drive.recording) else "profile"),
        "self_hits": [list(sector) for sector in robot.lidar.self_hits] if robot else [],
    }


def _faults(drive: Drive, findings: Json, motions: list[Motion]) -> Iterator[str]:
    """What was wrong with the recording, and how it was dealt with."""
    topics, clock, lidar = drive.recording.topics, drive.clock, findings["lidar"]
    if lidar and lidar["missing_beams"] > 0.9:
        yield f"{lidar['missing_beams']:.0%} of the beams have no return; check the lidar, or stay near walls"
    if lidar and lidar["self_hits"]:
        yield f"the lidar sees the robot itself in {len(lidar['self_hits'])} directions, which are masked"
    sensors: list[str] = [
        role for role in ("scan", "odom", "pose") if role in clock.offsets and role not in clock.unstamped
    ]
    for role in sensors[1:]:
        if abs(offset := clock.offsets[role] - clock.offsets[sensors[0]]) > _CLOCKS_AGREE:
            amount = f"{abs(offset) / 86400:.1f} days" if abs(offset) > 86400 else f"{abs(offset):.2f} s"
            side = "ahead of" if offset > 0 else "behind"
            yield (
                f"the stamps of {topics[role]} are {amount} {side} those of "
                f"{topics[sensors[0]]}; the clock offset was removed"
            )
    for role in clock.unstamped:
        yield f"the stamps of {topics[role]} do not keep time, so its receive times are used"
    # A reset during a gap is only the next run beginning.
    resets = sum(after.time[0] - before.time[-1] < 1 for before, after in pairwise(drive.odometry))
    if breaks := max(len(clock.jumps), resets):
        yield f"the clock jumps or the odometry is reset {breaks} times; episodes are split there"
    for role, bad in drive.recording.unsound.items():
        if role in ("odom", "command", "pose") and bad:
            yield f"{bad} messages on {topics[role]} hold NaN or infinity, and were left out"
    refused = sum(
        np.diff(m.command_time, append=m.pose_time[-1])[np.isnan(m.commands[:, 0])].sum() for m in motions
    )
    if refused > 0.05:
        yield f"the base ignored its commands for {refused:.1f} s, which are left out of the dynamics"
    if findings["goal_source"] == "hindsight" and drive.settings.goal_source == "auto":
        for role in sorted(topics.keys() & {"plan", "goal_pose"}):
            yield f"{topics[role]} is not used: it covers under half the drive, or tf lacks its frame"


def _missing(drive: Drive, robot: Robot | None) -> list[str]:
    wanted = {"scan": "scan", "odom": "odom", "command": "cmd_vel"}
    missing = [topic for role, topic in wanted.items() if role not in drive.streams]
    return missing if robot or "tf_static" in drive.recording.topics else [*missing, "tf_static"]


def _sketch(drive: Drive, robot: Robot | None) -> Sketch:
    stride = 1 + sum(map(len, drive.odometry)) // _PLOTTED_POINTS
    commands, scan = np.zeros((0, 3)), None
    if sent := drive.streams.get("command"):
        commands = np.column_stack([sent.time, sent.values])[:: 1 + len(sent) // _PLOTTED_POINTS]
    if scans := drive.streams.get("scan"):
        samples = drive.recording.samples
        rows = scans.values[np.isin(scans.values[:, NUMBER], list(samples)) & has_geometry(scans.values)]
        if len(rows):
            fullest = rows[[np.argmax(rows[:, RETURNS])]]
            scan = bin_scans(fullest, samples[int(fullest[0, NUMBER])][None], robot or Robot())[0][0]
    return Sketch([stretch.values[::stride, :3].copy() for stretch in drive.odometry], commands, scan, robot)
