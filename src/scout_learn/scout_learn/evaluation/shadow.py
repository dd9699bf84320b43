"""Plays a bag through a pilot in shadow, and counts why it would have done what."""

from collections import Counter
from dataclasses import replace

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.reasons import Reason
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import find_mount
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.playback import ROLES, moments
from scout_learn.logs.settings import BagSettings


def count_reasons(pilot: Pilot, bag: Bag, settings: BagSettings) -> tuple[Counter[Reason], str]:
    """The scans for each reason, and how a user's policy first failed, if it did.

    As on the robot, the bag's transform wins over the mount in the pilot's profile.
    """
    drive, profile = Drive(bag, settings, ROLES), pilot.robot
    drive.require_scans()
    if mount := find_mount(drive.recording):
        pilot.robot = replace(profile, lidar=replace(profile.lidar, **vars(mount)))
    pilot.in_control, counts = False, Counter[Reason]()
    pilot.reset()
    failure = ""
    try:
        for scan, odom, goal, resumed in moments(drive):
            if resumed:
                pilot.reset()
            counts[Reason(pilot.answer(scan, odom, goal).reason[0])] += 1
            failure = failure or pilot.failure
    finally:
        pilot.robot = profile
    return counts, failure
