#!/bin/bash
# Builds the workspace in the current folder, on top of a system's ROS and Python packages.
set -euo pipefail

python3 -m venv --system-site-packages .venv
# pip only brings the libraries; colcon installs Scout. ROS's compiled packages need NumPy 1.
.venv/bin/python -m pip install --no-cache-dir --upgrade pip
.venv/bin/python -m pip install --no-cache-dir ".[test]" "numpy<2"
.venv/bin/python -m pip uninstall --yes scout-learn
rm -rf build
# Run from the virtual environment, colcon gives the nodes its interpreter.
.venv/bin/python -m colcon build --base-paths src
