"""Which scans show somebody driving, with what command, and why the others are left out."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.reasons import Reason
from scout_learn.core.types import Array
from scout_learn.logs.align.commands import CLEAR_MOTION, answers, as_held, in_force, is_moving
from scout_learn.logs.align.drive import NO_COMMANDS, Drive
from scout_learn.logs.align.recording import RETURNS, Stream, has_geometry
from scout_learn.logs.align.senders import idle_zeros, intruders
from scout_learn.logs.align.series import latest, longest_step, period
from scout_learn.logs.align.topics import TELEOP_TOPICS, known_as

_LAST_WORD = 0.5  # s for which the last command of all still counts as driving
_SILENCE = 0.5  # s between commands, from which a sender has surely paused
_HANDOVER = 0.02  # s by which a command and the word of who sent it may be heard out of order
_OTHERS = "not driven by a human"


class Labels(NamedTuple):
    rows: Array  # of the scans that can be learnt from
    commands: Array
    episode: Array
    seconds: float
    lost: dict[str, float]  # s, by reason
    reply_time: float | None  # s, if a controller answered every scan

    def require_some(self) -> None:
        if not len(self.rows):
            reasons = ", ".join(f"{reason}: {seconds:.1f} s" for reason, seconds in self.lost.items())
            remedy = "record while the robot drives, with something in the lidar's range"
            if _OTHERS in self.lost:
                remedy = "take over on cmd_vel_teleop, or name the teacher's commands with --command-topic"
            raise ScoutError(f"shows no driving to learn from ({reasons or 'too short'}); {remedy}")


def find_labels(drive: Drive, faults: Array) -> Labels:
    """`faults` are those of `check_scans`."""
    if "command" not in drive.streams:
        raise ScoutError(NO_COMMANDS)
    scans, odometry = drive.streams["scan"], drive.odometry_at_scans
    sent, shared = _drivers_commands(drive)
    rows, held, reply_time = answers(scans, sent)
    times, values = as_held(sent, drive.hold.seconds, drive.outages)
    label = np.where(held[:, None], in_force(times, values, scans.heard), sent.values[rows])
    episode = np.cumsum(drive.breaks(scans, drive.resets))
    others = _others_driving(drive, sent, rows)
    abandoned = (scans.heard > sent.heard[-1] + _LAST_WORD) & ~is_moving(odometry.velocity)
    active = (is_moving(label) & ~abandoned) | others  # a stop that a human takes over for is a lesson
    driven = _between_first_and_last(~held, episode)
    reasons = {
        _OTHERS: others,
        "two senders of commands": _contested(drive, sent) | (shared & ~is_moving(label)),
        "driven from another topic": held & _overridden(drive, sent, label),
        "no command in force": np.isnan(label[:, 0]),
        "idle at the ends": ~_between_first_and_last(active, episode),
        # Where nearly every scan gets its own answer, an older command is not the driver's view of it.
        "not answered": held & (reply_time is not None and held[driven].sum() < 0.1 * driven.sum()),
        "the lidar saw nothing": ~has_geometry(scans.values) | (scans.values[:, RETURNS] == 0),
        **{str(Reason(fault)): faults == fault for fault in np.unique(faults[faults > 0])},
        "no odometry": (odometry.stretch < 0) & drive.has_odometry,
    }
    step = period(scans.time)
    lasts = np.where(np.diff(episode, append=-1) == 0, np.diff(scans.time, append=0), step)
    usable, lost = np.ones(len(scans), bool), {}
    for reason, applies in reasons.items():
        lost[reason], usable = float(lasts[usable & applies].sum()), usable & ~applies
    lost["gaps in the scans"] = float(scans.time[-1] - scans.time[0] + step - lasts.sum())
    kept = np.flatnonzero(usable)
    anew = (np.diff(episode[kept]) > 0) | (np.diff(scans.time[kept]) > longest_step(scans.time))
    episodes = np.append(0, np.cumsum(anew))[: len(kept)]
    lost = {reason: seconds for reason, seconds in lost.items() if seconds > 1e-3}
    return Labels(kept, label[kept], episodes, float(lasts[kept].sum()), lost, reply_time)


def _drivers_commands(drive: Drive) -> tuple[Stream, Array]:
    """Without an idle second sender's zeros, and the scans at which any other stop may be its too."""
    sent, heard = drive.streams["command"], drive.streams["scan"].heard
    if (idle := idle_zeros(sent.heard, is_moving(sent.values))).any():
        drive.note(
            f"{sent.topic} has two senders: {idle.sum()} stops between the driver's commands, as from an "
            "idle joystick, are not learnt. Give each its own topic"
        )
    first, last = sent.heard[idle].min(initial=np.inf), sent.heard[idle].max(initial=-np.inf)
    return sent.take(~idle), (first < heard) & (heard < last)


def _contested(drive: Drive, sent: Stream) -> Array:
    """Scans during which the commands go to and fro faster than any driver could answer its lidar."""
    scans = drive.streams["scan"]
    found = intruders(sent.heard, sent.values, 2 * CLEAR_MOTION, 1.5 * period(scans.time))
    if len(found):
        drive.note(
            f"{sent.topic} has two senders that contradict each other from {found[0]:.0f} s to "
            f"{found[-1]:.0f} s; those scans are left out. Give each its own topic"
        )
    return np.searchsorted(found, scans.heard + _SILENCE) > np.searchsorted(found, scans.heard - _SILENCE)


def _overridden(drive: Drive, sent: Stream, label: Array) -> Array:
    """Scans at which the driver had fallen silent and the base was told something else, as in a recovery."""
    scans, applied = drive.streams["scan"], drive.streams.get("applied")
    if not applied or applied.topic == sent.topic:
        return np.zeros(len(scans), bool)
    last, rows = latest(sent.heard, scans.heard), answers(scans, applied).rows
    silent = np.diff(sent.heard, append=np.inf)[last] > min(3 * period(sent.heard), _SILENCE)
    since = (rows >= 0) & (applied.heard[rows] > sent.heard[last])
    return silent & since & (np.abs(applied.values[rows] - label) > CLEAR_MOTION).any(axis=1)


def _others_driving(drive: Drive, sent: Stream, command_rows: Array) -> Array:
    """Scans whose answer came from the policy, or from nobody."""
    scans, driver = drive.streams["scan"], drive.streams.get("driver")
    if driver is None or (driver.values == b"none").all():  # a policy in shadow sends nothing
        return np.zeros(len(scans), bool)
    # Whoever names the commands to clone has said who the teacher is.
    taught = driver.values != b"policy" if drive.settings.command_topic else driver.values == b"human"
    moments = [scans.heard]
    if not known_as(sent.topic, TELEOP_TOPICS):  # the policy's commands may be on the same topic
        moments += [sent.heard[command_rows] - _HANDOVER, sent.heard[command_rows] + _HANDOVER]
    return ~np.all(np.append(taught, False)[latest(driver.heard, np.array(moments))], axis=0)


def _between_first_and_last(active: Array, episode: Array) -> Array:
    """In each episode, the rows from its first active one to its last."""
    earlier = np.maximum.accumulate(np.where(active, episode, -1))
    later = np.minimum.accumulate(np.where(active, episode, episode[-1] + 1)[::-1])[::-1]
    return (earlier == episode) & (later == episode)
