"""A detector's stops in closed loop: python benchmarks/detector.py POLICY DETECTOR [EPISODES]."""

import sys
from pathlib import Path

import numpy as np

from scout_learn.core.control.pilot import Pilot, load_pilot
from scout_learn.core.reasons import Reason
from scout_learn.learn.stops import IN_TIME
from scout_learn.sim.rollout import ticks
from scout_learn.sim.simulator import Outcome
from scout_learn.stats.intervals import poisson, wilson
from scout_learn.training.patrols import IN_SIGHT, Patrol
from scout_learn.workers import chunked

HELD = Reason.CORRIDOR_BLOCKED, Reason.SLOWED_FOR_POSSIBLE_BLOCKAGE


def drive(pilot: Pilot, seeds: range) -> np.ndarray:
    """For each test corridor: flagged, missed, false stops, the s they held it, gave up in one, and m."""
    patrol, period = Patrol(pilot.robot, seeds, "test"), pilot.robot.period
    simulator, tally = patrol.simulator, np.zeros((6, len(seeds)))
    flagged, missed, stops, lost, gave_up, metres = tally
    was_held, wrongly = np.zeros((2, len(seeds)), bool)
    for tick in ticks(simulator, pilot):
        episodes, gap, held = simulator.episodes, patrol.gap(), np.isin(tick.decision.reason, HELD)
        gave_up[episodes] = wrongly[episodes] & (tick.decision.reason == Reason.GAVE_UP)
        begins = held & ~was_held[episodes]
        if begins.any():
            begins[begins] = ~patrol.obstructions()[0][begins]
        was_held[episodes], wrongly[episodes] = held, held & (wrongly[episodes] | begins)
        stops[episodes] += begins
        lost[episodes] += period * wrongly[episodes]
        metres[episodes] += period * np.abs(simulator.velocity[:, 0]) * (gap > IN_SIGHT)
        missed[episodes] = gap < IN_TIME
        flagged[episodes] = held & (gap >= IN_TIME) & (gap < IN_SIGHT)
        simulator.outcome[flagged[episodes] + missed[episodes] > 0] = Outcome.TIMEOUT
    return tally


if __name__ == "__main__":
    pilot = load_pilot(Path(sys.argv[1]), Path(sys.argv[2]))
    batches = chunked(range(int(sys.argv[3]) if sys.argv[3:] else 1000), 250)
    flagged, missed, stops, lost, gave_up, metres = np.hstack([drive(pilot, seeds) for seeds in batches]).sum(
        1
    )
    print(f"{flagged + missed:.0f} blockages, {metres / 1000:.1f} km")
    print("flagged in time: {rate:.1%} ({low:.1%} to {high:.1%})".format(**wilson(flagged, flagged + missed)))
    print(
        "false stops a km: {rate:.1f} ({low:.1f} to {high:.1f})".format(**poisson(int(stops), metres / 1000))
    )
    print(f"a false stop lasts {lost / max(stops, 1):.1f} s; it gave up in {gave_up:.0f} of {stops:.0f}")
