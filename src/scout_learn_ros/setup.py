"""For colcon. pip installs both packages from the pyproject.toml at the repository's root."""

from pathlib import Path

from setuptools import setup

# Executables run under the environment that docker/build.sh makes, whichever Python runs colcon.
PYTHON = Path(__file__).resolve().parents[2] / ".venv-ros" / "bin" / "python3"
NODES = [
    "scout_sim",
    "logger",
    "fitter",
    "policy_node",
    "blocked_detector",
    "evaluator",
    "watchdog",
    "player",
]


def shared(folder):
    files = [str(path) for path in sorted(Path(folder).glob("*.*"))]
    return f"share/scout_learn_ros/{folder}", files


setup(
    name="scout_learn_ros",
    version="0.3.0",
    packages=["scout_learn_ros", "scout_learn_ros.support"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/scout_learn_ros"]),
        ("share/scout_learn_ros", ["package.xml"]),
        *map(shared, ["launch", "config", "config/robots", "config/studies"]),
    ],
    entry_points={
        "console_scripts": [
            f"{node} = scout_learn_ros.{node}:{node.title().replace('_', '')}.main" for node in NODES
        ]
    },
    options={"build_scripts": {"executable": str(PYTHON)}} if PYTHON.exists() else {},
    zip_safe=False,
)
