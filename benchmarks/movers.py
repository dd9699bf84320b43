"""What the pilot takes to move in real bags. The argument is the folder that holds bags/ and more_bags/."""

import sys
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np

from scout_learn import load_robot
from scout_learn.core.control.pilot import watching_pilot
from scout_learn.core.sensing.scan import BIN_WIDTH
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.formats.bags import open_bag
from scout_learn.logs.playback import ROLES, moments
from scout_learn.logs.settings import BagSettings
from scout_learn.report.text import Table

BAGS = {
    "more_bags/ros1_people_walking.bag": "scout",
    "bags/tb4_mac_first_floor": "turtlebot4",
    "bags/neato24_teleop": "neato",
    "bags/neato24_obstacle_avoider": "neato",
    "bags/neato23_obstacle_avoider": "neato",
    "more_bags/fr079_derived": "scout",
}
WALL = 1.2  # m between the ends of an unbroken run of hits
ZERO = Fields(x=0.0, y=0.0, z=0.0, w=1.0)
STANDING = Fields(
    pose=Fields(pose=Fields(position=ZERO, orientation=ZERO)),
    twist=Fields(twist=Fields(linear=ZERO, angular=ZERO)),
)


def on_walls(places):
    breaks = np.abs(np.diff(places)) > 0.1 + 1.5 * BIN_WIDTH * np.abs(places[1:])
    runs = np.split(places, np.flatnonzero(breaks) + 1)
    return np.concatenate(
        [np.full(len(run), len(run) and abs(run[-1] - run[0]) > WALL, bool) for run in runs]
    )


def row(path, robot):
    pilot, walls, nearest = watching_pilot(None, load_robot(robot)), [], []
    with open_bag(path) as bag:
        for scan, odom, _, resumed in moments(Drive(bag, BagSettings(), ROLES)):
            if resumed:
                pilot.reset()
            nearest.append(pilot.answer(scan, odom or STANDING).observation.movers[0, 0])
            hits = pilot.state.memory.hits
            walls.append(hits.moves[hits.age == 0][on_walls(hits.place[hits.age == 0])])
    distance, speed = np.linalg.norm(np.reshape(nearest, (-1, 2, 2)), axis=2).T
    shares = np.concatenate(walls).mean(), np.mean(distance < 3)
    return [path.name, len(nearest), *(f"{share:.1%}" for share in shares), f"{np.nanmedian(speed):.2f}"]


if __name__ == "__main__":
    columns = ["bag", "scans", "hits on walls that move", "scans with a mover within 3 m", "its usual m/s"]
    print(Table("Movers", columns, [row(Path(sys.argv[1], name), robot) for name, robot in BAGS.items()]))
