"""Fit the policy, the dynamics and the detector from bags, or from `ros2 bag play`."""

from scout_learn_ros.support.launching import Common, describe


def generate_launch_description():
    passed = {"fitter": ("bags", "out", "models", "robot", "goal_source", "seed")}
    return describe(Common, passed, lambda launch: [launch.node("fitter")])
