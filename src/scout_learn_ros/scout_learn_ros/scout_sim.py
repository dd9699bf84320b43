"""One simulated robot on the ROS graph."""

import json
import math
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from std_msgs.msg import String
from std_srvs.srv import Trigger

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.supervisor import STOP, Command
from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import OUTCOMES
from scout_learn.core.models.policy import load_policy
from scout_learn.core.portable import relative_to
from scout_learn.core.robot import ROBOT_HELP, load_robot
from scout_learn.core.settings import setting
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn.sim.drivers.pushes import Pushes
from scout_learn.sim.drivers.relay import expert_for
from scout_learn.sim.rollout import Scorekeeper
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn_ros.support import messages
from scout_learn_ros.support.commands import follow_commands
from scout_learn_ros.support.graph import WAIT_FOR_HELP, StartGate, listeners
from scout_learn_ros.support.node import LATCHED, ScoutNode
from scout_learn_ros.support.sim_topics import DEPTH, SimTopics

_GAP = 10 * 10**9  # ns between episodes, so that a bag's reader sees them apart
_RESEND = 1.0  # s without an answer after which a scan counts as lost


@dataclass(frozen=True, kw_only=True)
class Settings(SimulationSettings):
    robot: str = setting("scout", f"{ROBOT_HELP}; or a policy's .npz file, for the robot it was fitted to")
    seed: int = setting(0, "the scenario; setting it starts a new episode", low=0, high=2**52)
    split: Literal["test", "train"] = setting("test", "record on train, so that test scenarios stay unseen")
    blocked_share: float = setting(0.0, "share of corridors that are fully blocked", low=0, high=1)
    episodes: int = setting(0, "run this many seeds in turn and exit; 0 stays in one until reset", low=0)
    expert: bool = setting(False, "let the expert drive, instead of cmd_vel")
    noise: float = setting(1.0, "strength of the pushes that the expert has to correct", low=0, high=3)
    goal: Literal["odom", "map", "none"] = setting(
        "odom", "publish the goal every step in odom, in map with its plan, or leave it to you"
    )
    speed: float = setting(1.0, "simulated seconds a second, at most", low=0.01, high=100)
    lockstep: bool = setting(False, "wait for policy_node's answer to each scan, however busy the machine")
    outcomes: Path | None = setting(
        None, "also append each outcome to this file, as a line of JSON", writes=OUTCOMES
    )
    wait_for: tuple[str, ...] = setting((), WAIT_FOR_HELP)


class ScoutSim(ScoutNode):
    NAME, Settings, LIVE = "scout_sim", Settings, ("seed",)

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        profile = load_policy(settings.robot).robot if settings.robot.endswith(".npz") else settings.robot
        self._robot, self._twin = load_robot(profile), settings.twin()
        self._worlds = settings.worlds(self._robot, settings.blocked_share)
        if self._twin:
            self.log.info(self._twin.summary)
        self._time = time.time_ns() // 10**9 * 10**9
        self._topics = SimTopics(self, self._robot, settings.goal, self._time)
        self._outcomes = self.publisher(String, "outcome", LATCHED)
        self._commands = None if settings.expert else follow_commands(self, "cmd_vel", self._hear_command)
        if settings.expert:
            self._demonstrated = self.publisher(Twist, "cmd_vel_nav", DEPTH)
            self._applied = self.publisher(Twist, "cmd_vel", DEPTH)
        self._lockstep = settings.lockstep and not settings.expert
        if self._lockstep:
            self.subscribe(TwistStamped, "proposal", self._hear_answer)
        self.create_service(Trigger, "~/reset", self._serve_reset)
        self._gate, self._episodes_run = StartGate(self, settings.wait_for), 0
        self._reset(settings.seed)
        self.every(0.1, self._look_around)
        self.every(self._robot.period / settings.speed, self._tick)

    def changed(self, names: list[str]) -> None:
        if "seed" in names:
            self._reset(self.settings.seed)

    def _serve_reset(self, _: Any, response: Any) -> Any:
        self._reset(self.settings.seed)
        response.success, response.message = True, f"seed {self.settings.seed}"
        return response

    def _reset(self, seed: int) -> None:
        settings = self.settings
        scenario = self._worlds.scenario(seed, settings.split)
        self._simulator = simulator = Simulator(
            [scenario], self._robot, settings.floor, self._twin, settings.lidar
        )
        if settings.expert:
            self._pilot = Pilot(expert_for(simulator), self._robot)
            self._pushes = Pushes(simulator, settings.noise)
        self._seed, self._scores, self._scored = seed, Scorekeeper(simulator), False
        self._command, self._command_time, self._commands_heard = STOP, 0.0, 0
        self._sent_at: float | None = None  # when this step's scan went out
        self._answered = self._due = False
        self._time += _GAP if self._gate.is_open else 0
        self._topics.begin(simulator, self._time)

    def _hear_command(self, command: Command) -> None:
        self._command = command if math.isfinite(sum(command)) else STOP
        self._command_time = self._simulator.time
        self._commands_heard += 1

    def _hear_answer(self, proposal: Any) -> None:
        stamp = proposal.header.stamp
        if stamp.sec * 10**9 + stamp.nanosec == self._time - round(self._simulator.scan_age[0] * 1e9):
            self._answered = True
            if self._due:
                self._tick()

    def _look_around(self) -> None:
        if self._commands:
            self._commands.refresh()
        self._check_alone()
        if not self._gate.is_open:
            self._gate.refresh(self._unconnected() if self._lockstep else ())
        if self._sent_at is None:
            self._topics.publish_clock(self._time)
        self._topics.draw()

    def _check_alone(self) -> None:
        if self.count_publishers(scan := self.resolve_topic_name("scan")) > 1:
            clash = f"{scan} has another publisher, perhaps a real robot; give the simulator a namespace"
            if self.settings.expert:
                if self._commands_heard:  # its base may have been found before its lidar
                    self._applied.publish(Twist())
                    self._applied.wait_for_all_acked(Duration(seconds=1))
                raise ScoutError(clash)
            self._topics.gives_goals = False  # a real robot's Nav2 would drive to them
            self.log.warning(f"{clash}. It publishes no goals", once=True)

    def _unconnected(self) -> set[str]:
        """In lock-step, an episode can be over before the other nodes have found each other."""
        if not all(map(self.get_publishers_info_by_topic, ("proposal", "cmd_vel"))):
            return {"policy_node"}
        return {"logger"} & set(self.settings.wait_for) - listeners(self, "cmd_vel")

    def _tick(self) -> None:
        if not self._gate.is_open:
            return
        if self._sent_at is not None:
            self._due = self._lockstep and not self._answered
            if not self._due:
                self._step()
            elif time.monotonic() < self._sent_at + _RESEND:
                return
        if not self.finished:
            scan, self._sent_at, self._answered = self._topics.publish(self._time), time.monotonic(), False
            if self.settings.expert:
                self._demonstrate(scan)

    def _demonstrate(self, scan: Any) -> None:
        self._check_alone()
        simulator = self._simulator
        command = self._pilot.decide(simulator.sense(scan), simulator.aim()).command
        applied = self._pushes(simulator, command)[0].tolist()
        self._demonstrated.publish(messages.twist(command[0]))
        self._applied.publish(messages.twist(applied))
        self._hear_command((applied[0], applied[1]))

    def _step(self) -> None:
        simulator, robot = self._simulator, self._robot
        expired = 0 < robot.command_timeout < simulator.time - self._command_time + 1e-9
        command = np.array([STOP if expired else self._command])
        simulator.step(command)
        self._time += round(robot.period * 1e9)
        if not self._scored:
            self._scores.record(command)
            if simulator.outcome[0]:
                self._end_episode()

    def _end_episode(self) -> None:
        self._scored, self._episodes_run = True, self._episodes_run + 1
        scores, seconds = self._scores.episodes(), round(self._simulator.time, 3)
        outcome = "waited" if scores.waited[0] else Outcome(scores.outcome[0]).name.lower()
        self.log.info(f"seed {self._seed}: {outcome} after {seconds:.1f} s")
        result = {
            "seed": self._seed,
            "outcome": outcome,
            "seconds": seconds,
            "commands": self._commands_heard,
        }
        result["scores"] = {name: column.item() for name, column in vars(scores).items()}
        result |= {"settings": self.settings.as_json(), "robot": self._robot.as_json()}
        self._outcomes.publish(String(data=json.dumps(result)))
        if self.settings.outcomes:
            folder = self.settings.outcomes.parent
            folder.mkdir(parents=True, exist_ok=True)
            with self.settings.outcomes.open("a") as file:
                print(json.dumps(relative_to(folder, result)), file=file)
        if self.settings.episodes:
            self.finished = self._episodes_run >= self.settings.episodes
            if not self.finished:
                self._reset(self._seed + 1)

    def close(self) -> None:
        self._outcomes.wait_for_all_acked(Duration(seconds=1))


if __name__ == "__main__":
    sys.exit(ScoutSim.main())
