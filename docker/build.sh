#!/bin/bash
# Builds this checkout as a colcon workspace, on top of a system's ROS and Python packages.
set -euo pipefail
cd "$(dirname "$0")/.."
# pyenv would follow .python-version, and ROS needs its own Python.
export PYENV_VERSION=${PYENV_VERSION:-system}

refuse() {
    echo "build.sh: $1" >&2
    exit 2
}

[[ $PWD != *\ * ]] || refuse "an executable cannot name a Python in '$PWD'; move the checkout to a path with no space"
python3 -c "import rclpy, launch_ros" 2>/dev/null ||
    refuse "$(command -v python3) cannot import ROS; leave any venv or conda environment, and source /opt/ros/DISTRO/setup.bash"

# An earlier install would keep modules that have since been deleted, and pip would take it for its own.
rm -rf {build,install}/scout_learn{,_ros}

python3 -m venv --system-site-packages .venv-ros
python=.venv-ros/bin/python3
$python -m pip install --upgrade pip
# ROS's compiled packages need NumPy 1. numba fails on import beside the old coverage that ros-dev-tools brings.
# Jazzy's launch_pytest fails on later releases of pytest.
$python -m pip install --editable ".[test]" "numpy<2" "coverage>=7.6.1" "pytest<8.4"
# pip only brings the libraries; colcon installs Scout.
$python -m pip uninstall --yes scout-learn
$python -m colcon build --base-paths src
