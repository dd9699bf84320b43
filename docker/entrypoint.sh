#!/bin/bash
# Runs a command with ROS and the workspace in its environment, and with Scout's Python as `python`.
set -e

workspace="$(dirname "$(dirname "$(realpath "$0")")")"
[ -z "$ROS_DISTRO" ] || source "/opt/ros/$ROS_DISTRO/setup.bash"
source "$workspace/.venv-ros/bin/activate"
source "$workspace/install/local_setup.bash"
exec "$@"
