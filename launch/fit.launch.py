"""Run `scout learn` on bags, or on `ros2 bag play`."""

from scout_learn_ros.support.launching import Common, describe


def generate_launch_description():
    passed = {
        "fitter": (
            "bags",
            "out",
            "models",
            "robot",
            "speed",
            "turn_rate",
            "side",
            "wall_distance",
            "room",
            "goal_source",
            "seed",
        )
    }
    return describe(Common, passed, lambda launch: [launch.node("fitter")])
