"""One simulated robot that obeys cmd_vel."""

from scout_learn_ros.support.launching import WORLD, Simulated, describe


def generate_launch_description():
    passed = {"scout_sim": (*WORLD, "goal", "expert", "episodes")}
    return describe(Simulated, passed, lambda launch: [launch.node("scout_sim"), *launch.viewer()])
