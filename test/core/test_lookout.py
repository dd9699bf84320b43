"""The detector's stage, with a model that is a plain rule, so that each answer is known."""

from dataclasses import replace

import numpy as np
import pytest

from scout_learn.core.control.lookout import is_cut_off
from scout_learn.core.control.pilot import Pilot, watching_pilot
from scout_learn.core.models.detector import Detector, Weighing, load_detector
from scout_learn.core.models.features import Features
from scout_learn.core.models.network import Network
from scout_learn.core.models.openings import WIDEST, blockage_features, openings
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Lidar, Robot
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.scan import BIN_ANGLES, BIN_DIRECTIONS, BIN_WIDTH, BINS
from scout_learn.core.sensing.standing import AHEAD, LIKELY, SETTLED, standing_ahead, standing_in
from scout_learn.learn.blockage import fit_log_odds, gap_width, way_width
from scout_learn.learn.stops import Looks
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from scout_learn.sim.rollout import ticks
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.scenario import Person, Scenario, walls_round

ROBOT = Robot()


class WayWidth(Detector):
    def log_odds(self, standing):
        return 20 * (way_width(standing[:, [SETTLED] * 4], 1.0, 2.6) + 0.7)


def detector(kind=WayWidth, log_odds=0.0):
    inputs = blockage_features(standing_in(np.ones((1, BINS), np.float32)), 0.18).shape[1]
    model = Network(((np.zeros((inputs, 1), np.float32), np.array([log_odds], np.float32)),))
    return kind(Features(goal=False, half_width=0.18), model, ROBOT, 0.8, weighing=Weighing())


def hall(*people, seconds=20):
    bounds = np.array([[-1.0, -0.9], [7.0, 0.9]])
    return Scenario(0, np.zeros(3), np.array([6.0, 0]), seconds, bounds, walls_round(bounds), people=people)


def abreast(places, spacing):
    """Three people across the hall, who are at each of these places along it in turn, and then gone."""
    tracks = (np.array([[x, y, 0] for x in places], float) for y in (-0.58, 0, 0.58))
    return [Person(track, spacing, gives_way=False, returns=False) for track in tracks]


def drive(scenario, watcher, robot=ROBOT):
    """The time, place along the hall and reason at each scan."""
    simulator = Simulator([scenario], robot)
    pilot = Pilot(GoToGoal(robot), robot, watcher)
    steps = [(simulator.time, simulator.pose[0, 0], t.decision.reason[0]) for t in ticks(simulator, pilot)]
    return np.transpose(steps)


@pytest.mark.parametrize("rate", [5, 40])
def test_it_waits_for_a_group_that_stays_and_goes_on_when_it_leaves(rate):
    group = abreast([3.5, 3.5, 3.5, 6.5], 3.0)
    time, x, reason = drive(hall(*group), detector(), Robot(lidar=Lidar(rate=rate)))
    waits = reason == Reason.CORRIDOR_BLOCKED
    assert 0.9 < x[waits][0] < 1.9 and 6 < time[waits][-1] < 8.5 and x[-1] > 5


def test_people_who_walk_on_ahead_are_no_blockage():
    _, x, reason = drive(hall(*abreast([2.0, 6.5], 6.0)), detector())
    assert Reason.CORRIDOR_BLOCKED not in reason[x < 4] and x[-1] > 5


def test_a_closer_look_is_brief_and_slow_and_ever_rarer():
    scenario = replace(hall(seconds=18), goal=np.array([9.0, 0]))
    time, x, reason = drive(scenario, detector(Detector, 9))
    looks = reason == Reason.SLOWED_FOR_POSSIBLE_BLOCKAGE
    assert time[1:][looks[1:] & ~looks[:-1]] == pytest.approx([5.2, 15.2], abs=0.4)
    assert 0.3 < x[-1] - x[time < 5][-1] < 0.65 and reason[-1] == Reason.CORRIDOR_BLOCKED


def test_the_scored_stops_are_those_that_the_pilot_makes():
    robot, watcher, rows = Robot(lidar=Lidar(rate=5)), detector(), []
    simulator = Simulator([hall(*abreast([3.5, 3.5, 6.5], 4.0))], robot)
    pilot = Pilot(GoToGoal(robot), robot, watcher)
    for tick in ticks(simulator, pilot):
        memory, said = pilot.state.memory, tick.decision
        heeded = is_cut_off(tick.observation.goal, memory.hits, robot.width / 2)
        stopped = said.reason == Reason.CORRIDOR_BLOCKED
        rows.append(
            (standing_ahead(memory), simulator.velocity[:, 0] / 5, heeded, said.blocked_probability, stopped)
        )
    standing, metres, heeded, probability, stopped = map(np.concatenate, zip(*rows, strict=True))
    no = np.zeros(len(metres), bool)
    looks = Looks(standing, no + 0.2, np.abs(metres), no + 0, no, no, no, no, heeded, no - 1)
    scored = Weighing().probability(looks.evidence(watcher.log_odds(standing)[:, None]))
    assert scored[:, 0] == pytest.approx(probability, abs=0.01)
    assert looks.false_stops(scored, np.array([0.8, 1.0])).tolist() == [1, 0]
    assert np.count_nonzero(stopped[1:] & ~stopped[:-1]) == 1


def test_without_odometry_the_scan_is_believed():
    simulator, pilot = Simulator([hall(*abreast([1.5, 1.5], 9))], ROBOT), watching_pilot(detector(), ROBOT)
    for _ in range(15):
        senses = simulator.sense(simulator.scan())._replace(pose=np.full((1, 3), np.nan))
        pilot.decide(senses, simulator.aim())
    standing = standing_ahead(pilot.state.memory)[0]
    assert pilot.state.lookout.alarmed[0] and (standing == standing[LIKELY]).all()


@pytest.mark.parametrize(
    ("goal", "matters"),
    [((5, 0), True), ((1.0, 0.3), False), ((-3, 0), False), ((3, 3), False), ((np.nan, np.nan), True)],
)
def test_a_goal_seen_between_legs_is_not_on_this_side(goal, matters):
    legs = Hits.of(np.pad([[1.5 + 0.25j, 1.5 - 0.25j]], ((0, 0), (0, BINS - 2)), constant_values=np.nan))
    assert is_cut_off(np.array([goal], float), legs, 0.18).tolist() == [matters]


def test_an_opening_is_the_least_distance_between_hits_to_either_side():
    ranges = np.random.default_rng(0).uniform(1, 3, (3, len(AHEAD))).astype(np.float32)
    ranges[:, 30:39] = ranges[2] = np.inf
    with np.errstate(invalid="ignore"):
        hits = ranges * BIN_DIRECTIONS[AHEAD]
        apart = np.fmin(np.abs(hits[:, :, None] - hits[:, None]), WIDEST)
    pairs = [
        [(i, j) for i in range(6, cut + 1) for j in range(cut + 1, min(i + 17, 73))] for cut in range(6, 66)
    ]
    least = [apart[(slice(None), *np.transpose(own))].min(axis=1) for own in pairs]
    assert openings(ranges) == pytest.approx(np.transpose(least), abs=1e-4)


@pytest.mark.parametrize("rule", [gap_width, way_width])
def test_the_gap_rules_measure_a_door(rule):
    ranges = np.full((1, BINS), 1.0, np.float32)
    ranges[0, np.arange(-4, 5)] = 5
    assert rule(standing_in(ranges), 1.0, 2.0)[0] == pytest.approx(-2 * np.sin(np.radians(15)))


def test_its_file_holds_how_it_weighs(tmp_path):
    saved = replace(detector(Detector, 1.0), weighing=Weighing(2.0, 1.0, 5.0, 2.0, -2.0))
    saved.save(tmp_path / "detector.npz")
    loaded = load_detector(tmp_path / "detector.npz")
    assert loaded.weighing == saved.weighing and loaded.probability(np.ones((1, BINS), np.float32)) == 0.5


def test_a_fit_on_few_blockages_tells_a_narrow_door_from_a_wide_one():
    half_door = np.random.default_rng(0).integers(1, 14, 200)
    ranges = np.where(np.abs(BIN_ANGLES) < BIN_WIDTH * half_door[:, None], 5, 1.5).astype(np.float32)
    standing, blocked = standing_in(ranges), half_door < 5
    looks = Looks(standing, *np.zeros((4, 200)), blocked, np.ones(200, bool), *np.zeros((3, 200)))
    model = fit_log_odds(Features(goal=False, half_width=0.18), looks, np.random.default_rng(0))
    log_odds = replace(detector(Detector), model=model).log_odds(standing)
    assert ((log_odds > 0) == blocked).all()
