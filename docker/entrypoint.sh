#!/bin/bash
# Runs a command with ROS, the virtual environment and the workspace in its environment.
set -e

workspace="$(dirname "$(dirname "$(realpath "$0")")")"
[ -z "$ROS_DISTRO" ] || source "/opt/ros/$ROS_DISTRO/setup.bash"
source "$workspace/.venv/bin/activate"
source "$workspace/install/local_setup.bash"
exec "$@"
