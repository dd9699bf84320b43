"""Policies among recorded people, in a simulator that is not Scout's: outcomes, and CPU time a step.

    python benchmarks/crowd.py SIMULATOR.py TRACKS.txt EPISODES policy.npz mppi dwa

The simulator gives `Scene(tracks)` and `drive(pilot, scene, seed)`, which returns an episode's outcome. Its
robot is the `scout` profile.
"""

import argparse
import runpy
import time
from collections import Counter
from collections.abc import Callable

from scout_learn import load_pilot, load_robot
from scout_learn.core.control.pilot import Pilot
from scout_learn.sim.drivers.dwa import Dwa
from scout_learn.sim.drivers.mppi import Mppi

RIVALS = {"mppi": Mppi, "dwa": Dwa}


class Timed:
    """A function that counts its calls and their CPU time."""

    def __init__(self, function: Callable) -> None:
        self._function, self._calls, self._seconds = function, 0, 0.0

    def __call__(self, *arguments, **keywords):
        start = time.process_time()
        result = self._function(*arguments, **keywords)
        self._calls, self._seconds = self._calls + 1, self._seconds + time.process_time() - start
        return result

    def __str__(self) -> str:
        return f"{1000 * self._seconds / self._calls:.3f} ms"


def pilot_for(name: str) -> Pilot:
    robot = load_robot("scout")
    return Pilot(RIVALS[name](robot), robot) if name in RIVALS else load_pilot(name, live=False)


def measure(name: str, drive: Callable, scene: object, episodes: int) -> None:
    pilot = pilot_for(name)
    drive(pilot, scene, 0)  # compiles, and fills the caches
    pilot._propose = policy = Timed(pilot._propose)
    pilot.drive = whole = Timed(pilot.drive)
    outcomes = Counter(drive(pilot, scene, seed) for seed in range(episodes))
    shares = ", ".join(f"{outcome} {count / episodes:.1%}" for outcome, count in outcomes.most_common())
    print(f"{name}: {shares}; CPU a step: {policy} in the policy, {whole} in pilot.drive")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("simulator")
    parser.add_argument("tracks")
    parser.add_argument("episodes", type=int)
    parser.add_argument("policies", nargs="+", help="model files, mppi or dwa")
    given = parser.parse_args()
    simulator = runpy.run_path(given.simulator)
    scene = simulator["Scene"](given.tracks)
    for name in given.policies:
        measure(name, simulator["drive"], scene, given.episodes)
