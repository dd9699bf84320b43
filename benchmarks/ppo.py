"""CPU time until a policy reaches 95% of the goals in unseen corridors: `scout train`, and PPO.

PPO is that of examples/own_model.py. It needs `pip install stable-baselines3`. Neither is charged for its
tests, its imports or compiling.
"""

import runpy
import time
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback
from threadpoolctl import threadpool_limits

import scout_learn
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.types import silent
from scout_learn.sim.drivers.habits import NO_HABITS
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.training.course import Pupil
from scout_learn.training.dagger import Recipe, practised

ROBOT, ENOUGH = scout_learn.load_robot("scout"), 0.95
CORRIDORS = [Corridors(ROBOT).scenario(seed) for seed in range(200)]
TEST_EVERY = 500_000  # of PPO's steps


def success(policy):
    return rollout(Simulator(CORRIDORS, ROBOT), Pilot(policy, ROBOT)).rate(Outcome.SUCCESS)


def scouts_time(**recipe):
    """The shortest of ever longer trainings that is good enough. Trials are for clutter, and are left out."""
    for rounds in 1, 2, 3, 4, 6, 8:
        recipe |= {"rounds": rounds, "episodes": 60 * rounds, "trials": 0}
        start = time.process_time()
        policy = practised(Pupil(ROBOT, NO_HABITS), Recipe(**recipe), None, silent, 1)
        seconds, rate = time.process_time() - start, success(policy)
        if rate >= ENOUGH:
            break
    return seconds, rate


class UntilGoodEnough(BaseCallback):
    def _on_training_start(self):
        self.seconds, self.rate, self._start, self._due = 0.0, 0.0, time.process_time(), TEST_EVERY

    def _on_step(self):
        if self.num_timesteps >= self._due:
            self.seconds += time.process_time() - self._start
            self.rate = success(self._drive)
            self._start, self._due = time.process_time(), self._due + TEST_EVERY
        return self.rate < ENOUGH

    def _drive(self, observation):
        return self.model.predict(scout_learn.as_vector(observation), deterministic=True)[0] * ROBOT.limits


def ppos_time():
    example = runpy.run_path(Path(__file__).parents[1] / "examples/own_model.py", run_name="benchmark")
    example["untrained"]().learn(example["STEPS"], callback=(watch := UntilGoodEnough()))
    return watch.seconds, watch.rate


if __name__ == "__main__":
    with threadpool_limits(1):
        scouts_time()  # compiles
        ppo, rate = ppos_time()
        print(f"PPO: {rate:.1%} after {ppo:.0f} s")
        for start, recipe in ("the shipped network", {}), ("nothing", {"hidden": (256, 128)}):
            seconds, rate = scouts_time(**recipe)
            print(f"Scout, from {start}: {rate:.1%} after {seconds:.0f} s, {ppo / seconds:.1f}× sooner")
