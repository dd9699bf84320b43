"""Where the driver was heading at each scan, in the robot's own frame."""

import numpy as np

from scout_learn.core.control.route import LOOK_AHEAD, Routes
from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import between, compose, to_local, to_world
from scout_learn.core.records import GoalSource
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import odom_frame_in
from scout_learn.logs.align.recording import Stream, frame_name
from scout_learn.logs.align.series import latest, latest_or_first, scattered, stretches

_HINDSIGHT = 1.0, 3.0  # m along the path
_NEW_EPISODE = 1.0  # s by which a new episode's goal may come before its odometry


def find_goals(drive: Drive, rows: Array) -> dict[GoalSource, Array]:
    """Those scans' goals (rows, 2) by each source that the bag has and the user allows, the best first."""
    goals: dict[GoalSource, Array] = {}
    if drive.has_odometry:
        later = _in_hindsight(drive, rows)
        for source in ("plan", "goal_pose"):
            if source in drive.streams:
                stated = _stated(drive, drive.streams[source], rows)
                known = np.isfinite(stated[:, 0])
                if known.sum() >= max(len(rows) / 2, 1):
                    goals[source] = np.where(known[:, None], stated, later)
        goals["hindsight"] = later
    goals["none"] = np.full((len(rows), 2), np.nan)
    wanted = drive.settings.goal_source
    if wanted == "auto":
        return goals
    if wanted not in goals:
        raise ScoutError(f"has no {wanted} goals; its choices for --goal-source are {', '.join(goals)}")
    return {wanted: goals[wanted]}


def hindsight(poses: Stream, times: Array, ahead: float | Array = LOOK_AHEAD) -> Array:
    """Where the robot was `ahead` metres after each time. A fixed time would give away the speed."""
    # Where the recording ends is no goal, so the path goes straight on.
    beyond = to_world(poses.values[-1, :3], np.array([_HINDSIGHT[1], 0]))
    path = np.vstack([poses.values[:, :2], beyond])
    along = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
    target = np.interp(times, poses.time, along[:-1]) + ahead
    return np.column_stack([np.interp(target, along, column) for column in path.T])


def _in_hindsight(drive: Drive, rows: Array) -> Array:
    state = drive.odometry_at_scans
    goals = np.full((len(rows), 2), np.nan)
    stretch_of, times, poses = state.stretch[rows], drive.streams["scan"].time[rows], state.pose[rows]
    ahead = _HINDSIGHT[0] + (_HINDSIGHT[1] - _HINDSIGHT[0]) * scattered(len(rows))
    for number, stretch in enumerate(drive.odometry):
        inside = slice(*np.searchsorted(stretch_of, [number, number + 1]))
        goals[inside] = to_local(poses[inside], hindsight(stretch, times[inside], ahead[inside]))
    return goals


def _stated(drive: Drive, stream: Stream, rows: Array) -> Array:
    """The latest goal, or a point on the latest plan; NaN where none is in force."""
    assert stream.frames is not None
    scans, state = drive.streams["scan"], drive.odometry_at_scans
    heard, goals = scans.heard[rows], np.full((len(rows), 2), np.nan)
    sent = latest(stream.heard, heard)
    since = np.append(-np.inf, drive.resets)[np.searchsorted(drive.resets, scans.time[rows])]
    current = (sent >= 0) & (stream.heard[sent] >= since - _NEW_EPISODE)
    for frame in np.unique(stream.frames):
        inside = np.flatnonzero(current & (stream.frames[sent] == frame))
        poses, messages = state.pose[rows[inside]], sent[inside]
        if frame_name(frame) == drive.recording.base_frame != "":  # relative to the robot when it was sent
            origin = state.pose[latest_or_first(scans.heard, stream.heard[messages])]
            poses = between(origin, poses)
        elif (odom := odom_frame_in(drive.recording, frame_name(frame), heard[inside])) is not None:
            poses = compose(odom, poses)
        else:
            continue
        if stream.values.dtype != object:
            points = stream.values[messages, :2]
        else:
            points = _along_plans(stream.values, messages, poses)
        goals[inside] = to_local(poses, points)
    return goals


def _along_plans(plans: Array, in_force: Array, poses: Array) -> Array:
    """The look-ahead point at each pose, on the plan that was then in force."""
    points = np.full((len(poses), 2), np.nan)
    parts = [
        rows for rows in stretches(np.diff(in_force, prepend=-1) != 0) if len(plans[in_force[rows.start]])
    ]
    if parts:  # the plans are followed side by side, as a batch of robots
        rows, ends = np.array([(part.start, part.stop) for part in parts]).T
        routes = Routes(list(plans[in_force[rows]]), poses[rows], leads_back=False)  # its driver never was
        while len(rows):
            points[rows] = routes.follow(poses[rows, :2]).goal
            routes.keep(more := rows + 1 < ends)
            rows, ends = rows[more] + 1, ends[more]
    return points
