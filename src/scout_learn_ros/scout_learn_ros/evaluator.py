"""Scores policies over many seeds. In live mode, it scores whatever drives scout_sim on `cmd_vel`."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import String

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.core.settings import declarations, setting
from scout_learn.core.types import Json
from scout_learn.evaluation import results
from scout_learn.evaluation.conditions import Conditions, Contents
from scout_learn.jobs import evaluate, exit_code
from scout_learn_ros.support.job_node import JobNode

LIVE_HELP = "score whatever publishes cmd_vel, in the world that scout_sim is running"
_OF_THE_SIMULATOR = ("world", "robot", "floor", "lidar", "dynamics", "blocked_share", *declarations(Contents))
_CHANCES = 3  # episodes in which a controller must first move
_MOVING = 0.03  # m/s


@dataclass(frozen=True, kw_only=True)
class Settings(evaluate.Settings):
    policies: tuple[str, ...] = setting(
        (), "model files, expert, go-to-goal, dwa, mppi or module:name; the first is A"
    )
    live: bool = setting(False, LIVE_HELP)
    name: str = setting("live", "what the result calls that controller")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.live == bool(self.policies):
            raise ScoutError("give either policies, or live:=true to score whatever publishes cmd_vel")


class Evaluator(JobNode):
    NAME, Settings = "evaluator", Settings

    def run(self) -> None:
        settings = self.settings
        if settings.live:
            settings.check_sides(1)
            result = self._result_of(self._drive())
            evaluate.conclude(result, settings)
        else:
            result = evaluate.run(settings.only(evaluate.Settings), self.progress)
        self.show(evaluate.describe(result, settings))
        if code := exit_code(result):
            sys.exit(code)

    def _drive(self) -> list[Json]:
        self._heard: dict[int, Json] = {}  # by seed
        self.subscribe(String, "outcome", self._hear_outcome)
        self._simulator = self.create_client(SetParameters, "scout_sim/set_parameters")
        self.spin_until(self._everyone_is_here)
        self._wait_for_motion()
        outcomes: list[Json] = []
        for seed in self.settings.seeds:
            self.progress("Driving", len(outcomes) / self.settings.episodes)
            outcomes.append(self._episode(seed))
        if not any(one["scores"]["time"] for one in outcomes):  # the clock starts with the first 0.1 m
            raise self._not_running("it never left the start")
        return outcomes

    def _everyone_is_here(self) -> bool:
        simulator = self._simulator.service_is_ready() and self.get_publishers_info_by_topic("outcome")
        if simulator and self.get_publishers_info_by_topic("cmd_vel"):
            return True
        awaited = "a controller to publish cmd_vel" if simulator else "scout_sim"
        self.log.info(f"waiting for {awaited}", throttle_duration_sec=5, skip_first=True)
        return False

    def _wait_for_motion(self) -> None:
        """Nothing is scored until the controller has been seen to drive: it may take long to start."""
        self._moves = False
        odometry = self.subscribe(Odometry, "odom", self._hear_odometry)
        for seed in self.settings.seeds[:_CHANCES]:
            self._start(seed)
            self._spin_through(seed, until=lambda: self._moves)
            if self._moves:
                self.destroy_subscription(odometry)
                return
        raise self._not_running("it never moved the robot")

    def _not_running(self, sign: str) -> ScoutError:
        return ScoutError(
            f"{self.settings.name} is not running: {sign}, so nothing was scored; check that it is active, "
            "that it gets its goal (goal:=map for Nav2), and that it uses scout_sim's clock and namespace"
        )

    def _hear_odometry(self, odom: Any) -> None:
        self._moves |= abs(odom.twist.twist.linear.x) > _MOVING

    def _hear_outcome(self, message: Any) -> None:
        outcome = json.loads(message.data)
        self._heard[outcome["seed"]] = outcome

    def _episode(self, seed: int) -> Json:
        self._start(seed)
        self._spin_through(seed)
        if self._heard[seed]["settings"]["split"] != "test":
            raise ScoutError("scout_sim is running training scenarios; start it with split:=test")
        if not (self._heard[seed]["commands"] or self.get_publishers_info_by_topic("cmd_vel")):
            raise self._not_running(f"it left before seed {seed}")
        return self._heard[seed]

    def _start(self, seed: int) -> None:
        request = SetParameters.Request(parameters=[Parameter("seed", value=seed).to_parameter_msg()])
        reply, alive = self._simulator.call_async(request), self._simulator.service_is_ready
        self.spin_until(lambda: reply.done() or not alive())
        if reply.done() and not reply.result().results[0].successful:
            raise ScoutError(f"scout_sim refused seed {seed}: {reply.result().results[0].reason}")
        self._heard.clear()

    def _spin_through(self, seed: int, until: Callable[[], bool] = bool) -> None:
        self.spin_until(lambda: seed in self._heard or until() or not self._simulator.service_is_ready())
        if not (seed in self._heard or until()):
            raise ScoutError(
                f"scout_sim left during seed {seed}; run it with episodes:=0, and evaluate again"
            )

    def _result_of(self, outcomes: list[Json]) -> Json:
        from scout_learn.sim.rollout import Episodes

        simulated = {name: outcomes[0]["settings"][name] for name in _OF_THE_SIMULATOR}
        conditions = replace(self.settings.only(Conditions), **simulated)
        robot = Robot.parse(outcomes[0]["robot"])
        worlds = conditions.worlds(robot, conditions.blocked_share)
        scenarios = [worlds.scenario(seed, "test") for seed in conditions.seeds]
        columns = {
            name: np.array([one["scores"][name] for one in outcomes]) for name in outcomes[0]["scores"]
        }
        return results.from_episodes(self.settings.name, conditions, robot, scenarios, [Episodes(**columns)])


if __name__ == "__main__":
    sys.exit(Evaluator.main())
