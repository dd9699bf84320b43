from dataclasses import replace

import numpy as np

from scenes import box, hall, outline
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Lidar, Robot
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import HIT, Simulator
from scout_learn.sim.worlds.scenario import Person

EXACT = Robot(slip=0, lidar=Lidar(noise=0, dropout=0, range_max=30, range_min=0.3))
HALLS = [replace(hall(), seed=seed) for seed in range(40)]


def scans(lidar, scenarios=HALLS, speed=0.0, steps=15):
    simulator, taken = Simulator(scenarios, EXACT, lidar=lidar), []
    for _ in range(steps):
        taken.append(simulator.scan())
        simulator.step(np.tile([speed, 0], (len(scenarios), 1)))
    return np.array(taken), simulator


def test_too_close_reads_as_zero():
    beside_the_wall = [hall(start=(0, 0.75, 0))]
    assert scans("tidy", beside_the_wall)[0].min() == -np.inf
    assert scans("rude", beside_the_wall)[0].min() == 0


def test_patches_of_the_walls_stop_answering_for_a_while():
    dark = np.isinf(scans("rude")[0])
    assert 0.01 < dark.mean() < 0.05 and not dark.all(axis=0).any()
    assert (dark & np.roll(dark, 1, axis=2)).sum() > 0.8 * dark.sum()


def test_scans_come_as_late_as_their_age_says():
    (tidy, _), (rude, simulator) = scans("tidy", speed=0.8), scans("rude", speed=0.8)
    late = np.rint(simulator.scan_age * 10).astype(int)
    assert set(late) == {0, 1}
    assert ((rude[-1] == tidy[-1 - late, np.arange(40)]) | np.isinf(rude[-1])).all()


def test_an_episode_says_what_was_hit_and_why_it_stopped():
    cart = replace(hall(), walls=np.vstack([outline(-2, -1, 10, 1), box(2, -0.3, 3, 0.3)]), furniture=4)
    post, person = (
        hall(circles=np.array([[2, 0, 0.1]])),
        hall(people=(Person.pacing(2, -0.1, 2, 0.1, 0.5, 0.01),)),
    )
    scenarios = [hall(start=(0, 0, 1)), cart, post, person]

    def driven(**options):
        pilot = Pilot(lambda seen: np.tile([0.8, 0], (len(seen.goal), 1)), EXACT, patience=3, **options)
        return rollout(Simulator(scenarios, EXACT), pilot)

    assert [HIT[index] for index in driven(safety=None).hit] == ["wall", "obstacle", "obstacle", "person"]
    careful = driven(safety=SafetySettings(margin=0.2))  # someone's body reaches beyond their legs
    assert careful.gave_up.all() and not careful.hit.any()
    assert set(careful.reason) <= {Reason.OBSTACLE_IN_THE_WAY, Reason.SLOWED_FOR_OBSTACLE}


def test_evaluate_meets_the_rude_lidar_and_counts_the_endings(scout):
    result = scout("evaluate", "go-to-goal", "--episodes", 20, "--no-safety", "--workers", 1)
    endings = result["policies"][0]["endings"]
    assert result["settings"]["lidar"] == "rude" and sum(endings.values()) == 20
    assert {"hit a wall", "hit an obstacle"} <= endings.keys()
