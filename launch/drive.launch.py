"""Let a policy drive the simulated robot."""

from scout_learn_ros.support.launching import WORLD, Simulated, describe


def nodes(launch):
    policy = launch.given["policy_node"]["policy"]
    extras = launch.asked_for({"blocked_detector": "detector", "logger": "output"})
    robot = policy if policy.endswith(".npz") else "scout"  # module:name carries no profile
    simulator = launch.node("scout_sim", robot=robot, lockstep=True, wait_for=extras)
    return [
        simulator,
        launch.node("policy_node", enabled=True, simulated=True),
        *map(launch.node, extras),
        *launch.viewer(),
    ]


def generate_launch_description():
    passed = {
        "policy_node": ("policy", "detector", "threshold", "robot", "max_speed"),
        "blocked_detector": ("detector", "threshold", "robot"),
        "scout_sim": (*WORLD, "goal", "episodes"),
        "logger": ("output",),
    }
    return describe(Simulated, passed, nodes)
