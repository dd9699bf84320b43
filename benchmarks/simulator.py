"""The simulator and the closed loop beside irsim-x and raycast2d. An argument names a map to use."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import yaml
from timing import cpu_seconds, report, run_peer

from scout_learn import make_vector_env
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.geometry import to_local
from scout_learn.core.robot import Robot
from scout_learn.sim.drivers.habits import NO_HABITS
from scout_learn.sim.engine.occupancy import Occupancy
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.maps import load_map
from scout_learn.sim.worlds.scenario import Scenario
from scout_learn.training.base_policy import base_network
from scout_learn.training.course import Pupil
from scout_learn.training.detector import quick_detector

ROBOT, SIDE, START = Robot(), 12.0, np.array([6.0, 5.5, 0.0])
rng = np.random.default_rng(0)
CENTRES = [centre for centre in rng.uniform(0.5, SIDE - 0.5, (60, 2)) if np.hypot(*(centre - 6)) > 1.5][:20]
BOX = 0.3 * np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])


def cluttered_room():
    """Ten discs and ten boxes round a robot that drives in a circle, for both simulators."""
    walls = np.concatenate(
        [np.hstack([centre + BOX, centre + np.roll(BOX, -1, 0)]) for centre in CENTRES[10:]]
    )
    circles = np.array([[*centre, 0.3] for centre in CENTRES[:10]])
    scenario = Scenario(0, START, np.full(2, 99.0), np.inf, np.array([[0, 0], [SIDE, SIDE]]), walls, circles)
    shapes = [{"name": "circle", "radius": 0.3}] * 10 + [
        {"name": "rectangle", "length": 0.6, "width": 0.6}
    ] * 10
    lidar = {
        "name": "lidar2d",
        "range_max": 8,
        "angle_range": 6.283,
        "number": 360,
        "noise": True,
        "std": 0.01,
    }
    body = {"name": "rectangle", "length": ROBOT.length, "width": ROBOT.width}
    world = {
        "world": {"height": SIDE, "width": SIDE, "step_time": 0.1},
        "robot": {"kinematics": {"name": "diff"}, "shape": body, "state": START.tolist(), "sensors": [lidar]},
        "obstacle": [{"shape": s, "state": [*c.tolist(), 0]} for s, c in zip(shapes, CENTRES, strict=True)],
    }
    return scenario, world


def office_floor():
    """Rooms and doors, 40 m square, at 5 cm."""
    solid = np.zeros((801, 801), bool)
    solid[::100], solid[:, ::100] = True, True
    for row, column in np.ndindex(7, 8):
        door = 100 * column + rng.integers(10, 60)
        solid[100 * row + 100, door : door + 25] = solid[door : door + 25, 100 * row + 100] = False
    for row, column in rng.integers(0, 790, (300, 2)):
        solid[row : row + 10, column : column + 10] = True
    return Occupancy(solid, 0.05, np.zeros(3))


def steps_a_second(scenarios, steps, speed=0.3):
    simulator, commands = Simulator(scenarios, ROBOT), np.tile([speed, 0.6], (len(scenarios), 1))

    def drive():
        for _ in range(steps):
            simulator.step(commands)
            simulator.scan()

    return len(scenarios) * steps / cpu_seconds(drive)


def environment_steps_a_second(robots, world, steps, **conditions):
    """With observations, rewards and restarts. The robots drive in circles, as irsim-x's do."""
    envs = make_vector_env(robots, world, ROBOT, **conditions)
    actions = np.tile([0.3, 0.6] / ROBOT.limits, (robots, 1))
    envs.reset(seed=0)

    def drive():
        for _ in range(steps):
            envs.step(actions)

    return robots * steps / cpu_seconds(drive)


def compare_environments(room, world_file):
    rooms = SimpleNamespace(scenario=lambda seed, split: replace(room, seed=seed))
    for robots in 256, 1024:
        peer = "irsim-x's batch mode", *run_peer("irsim_steps.py", world_file, robots)
        in_room = environment_steps_a_second(robots, rooms, 200, lidar="tidy")
        report(f"Vector environment, {robots} robots", in_room, *peer, 2)
    report(
        "  in ever new corridors, with a rude lidar", environment_steps_a_second(1024, "corridor", 300), *peer
    )


def closed_loop_steps_a_second():
    pupil = Pupil(ROBOT, NO_HABITS)
    pilot = Pilot(pupil.policy(base_network(pupil)), ROBOT, quick_detector(ROBOT, 250, 0))
    scenarios = [Corridors(ROBOT).scenario(seed) for seed in range(500)]
    steps = rollout(Simulator(scenarios, ROBOT), pilot).steps.sum()
    return steps / cpu_seconds(lambda: rollout(Simulator(scenarios, ROBOT), pilot))


def main(folder):
    room, world = cluttered_room()
    (folder / "world.yaml").write_text(yaml.safe_dump(world))
    [irsim], [irsim_batch] = (
        run_peer("irsim_steps.py", folder / "world.yaml", robots) for robots in (1, 256)
    )
    batched = steps_a_second([replace(room, seed=seed) for seed in range(1000)], 50)
    report("Step with lidar, 20 obstacles, batched", batched, "irsim-x", irsim, 50)
    report("  beside its batch mode, which adds no noise", batched, "irsim-x, 256 robots", irsim_batch)
    report("Step with lidar, one robot", steps_a_second([room], 2000), "irsim-x", irsim, 4)
    compare_environments(room, folder / "world.yaml")

    grid = load_map(Path(sys.argv[1])) if len(sys.argv) > 1 else office_floor()
    cells = rng.choice(np.argwhere(grid.free_squares.min(axis=0) * grid.resolution > 0.4), 1000)[:, ::-1]
    np.savez(
        folder / "grid.npz", solid=grid.solid, cells=cells, reach=ROBOT.lidar.range_max / grid.resolution
    )
    starts = to_local(np.array([0, 0, -grid.origin[2]]), (cells + 0.5) * grid.resolution) + grid.origin[:2]
    on_map = [
        Scenario(0, np.append(start, 0), room.goal, np.inf, room.bounds, occupancy=grid) for start in starts
    ]
    [raycast] = run_peer("raycast2d_scans.py", folder / "grid.npz")
    report(
        "Step with lidar on a map, batched",
        steps_a_second(on_map, 20, speed=0),
        "raycast2d, scans",
        raycast,
        6,
    )

    report(
        "Closed loop: memory, people, detector, safety", closed_loop_steps_a_second(), "irsim-x", irsim, 30
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
