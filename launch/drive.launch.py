"""Let a policy drive the simulated robot."""

from scout_learn_ros.blocked_detector import BlockedDetector
from scout_learn_ros.logger import Logger
from scout_learn_ros.policy_node import PolicyNode
from scout_learn_ros.scout_sim import ScoutSim
from scout_learn_ros.support.launching import WORLD, Simulated, describe


def nodes(launch):
    policy = launch.given[PolicyNode]["policy"]
    extras = launch.asked_for({BlockedDetector: "detector", Logger: "output"})
    simulator = launch.node(ScoutSim, robot=policy, lockstep=True, wait_for=[node.NAME for node in extras])
    return [simulator, launch.node(PolicyNode, enabled=True), *map(launch.node, extras), *launch.viewer()]


def generate_launch_description():
    passed = {
        PolicyNode: ("policy", "detector", "threshold", "robot", "max_speed"),
        BlockedDetector: ("detector", "threshold", "robot"),
        ScoutSim: (*WORLD, "goal", "episodes"),
        Logger: ("output",),
    }
    return describe(Simulated, passed, nodes)
