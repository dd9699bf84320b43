"""One simulated robot that obeys cmd_vel."""

from scout_learn_ros.scout_sim import ScoutSim
from scout_learn_ros.support.launching import WORLD, Simulated, describe


def generate_launch_description():
    passed = {ScoutSim: (*WORLD, "goal", "expert", "episodes")}
    return describe(Simulated, passed, lambda launch: [launch.node(ScoutSim), *launch.viewer()])
