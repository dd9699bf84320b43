# rclpy and lz4 have no wheels for a Python later than the one in .python-version.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
# KISS-ICP has none for a later one than this.
PEERS_PYTHON ?= python3.13
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -q -c constraints.txt -e
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
# The tests start hundreds of processes, and each would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint colcon bench gazebo base-policy

demo: .venv/.installed
	$(BIN)/scout demo --out out/demo

# Trains the network that `scout learn` starts from, and replaces the one in the source.
base-policy: .venv/.installed
	$(BIN)/python -m scout_learn.training.base_policy

test: SELECTION := -m "not long"
test test-all: export OMP_NUM_THREADS := 1
test test-all: .venv/.installed-dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder $(SELECTION)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

colcon: .venv/.installed-dev
	$(BIN)/python -m colcon build --base-paths src

bench: .venv/.installed-dev benchmarks/.peers/.installed
	$(BIN)/python -m pip install -q stable-baselines3
	for name in simulator cloning lwlr bags commands matching latency verdict habits ppo; do $(BIN)/python benchmarks/$$name.py || exit; done

# make gazebo BARN=FOLDER POLICIES="a.npz b.npz". It needs micromamba and iproute2.
gazebo: .venv/.installed benchmarks/.gazebo/bin/gzserver
	$(BIN)/python benchmarks/gazebo/drive.py $(POLICIES) --world $(BARN) $(FLAGS)

benchmarks/.gazebo/bin/gzserver:
	micromamba create -y -p $(CURDIR)/benchmarks/.gazebo -c conda-forge gazebo=11 cxx-compiler pkg-config

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[ros]'
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[ros,dev]' --no-compile  # most of what it would compile is never imported
	touch $@ .venv/.installed

benchmarks/.peers/.installed: benchmarks/peers/requirements.txt
	$(PEERS_PYTHON) -m venv benchmarks/.peers
	benchmarks/.peers/bin/python -m pip install -q -r $<
	touch $@
