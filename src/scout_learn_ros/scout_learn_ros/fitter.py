"""Runs `scout learn`, or single fits, on bags or on a bag that is being played."""

import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from scout_learn.core.errors import ScoutError
from scout_learn.core.outputs import check_files, reserved_files
from scout_learn.core.settings import declarations, seed_setting, setting
from scout_learn.jobs import learn
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.habits import Habits
from scout_learn.training.plain_clone import CloneSettings, Family
from scout_learn_ros.support.job_node import JobNode
from scout_learn_ros.support.recorder import Recorder


@dataclass(frozen=True, kw_only=True)
class Settings(Habits, BagSettings):
    bags: tuple[Path, ...] = setting((), "bags, or folders of bags; with none, it listens to `ros2 bag play`")
    out: Path = setting(Path("models"), "the folder for the models, robot.yaml, scenes and report")
    models: tuple[Literal["policy", "dynamics", "detector"], ...] = setting(
        (), "run `scout fit` for these of policy, dynamics and detector, in place of `scout learn`"
    )
    rounds: int = setting(learn.Settings.rounds, "rounds of practice", low=1, high=1000)
    family: Family = setting(CloneSettings.family, "with models, the policy's kind of model")
    rollouts: int = setting(
        CloneSettings.rollouts,
        "with models, corridors driven to choose and score the policy",
        low=0,
        high=10_000,
    )
    silence: float = setting(
        3.0, "when listening, fit once scans have stopped for this long", unit="s", low=0.1
    )
    seed: int = seed_setting()


class Fitter(JobNode):
    NAME, Settings = "fitter", Settings

    def run(self) -> None:
        settings = self.settings
        for model in settings.models or [None]:
            check_files(self._settings_of(model, settings.bags), named=self._given)
        bags = settings.bags or (self._listen(),)
        if not settings.models:
            self._fit(None, bags)
        failures: dict[str, list[str]] = {}
        for model in settings.models:  # a bag with no odometry still gives a policy
            try:
                self._fit(model, bags)
            except ScoutError as error:
                failures.setdefault(str(error), []).append(model)
        if failures:
            raise ScoutError(
                ". ".join(f"no {' or '.join(models)}: {why}" for why, models in failures.items())
            )

    def _fit(self, model: str | None, bags: tuple[Path, ...]) -> None:
        job, settings = _job(model), self._settings_of(model, bags)
        with reserved_files(settings, named=self._given):
            self.show(job.describe(job.run(settings, self.progress), settings))

    def _settings_of(self, model: str | None, bags: tuple[Path, ...]) -> Any:
        job = _job(model)
        declared = declarations(job.Settings)
        values = {name: value for name, value in vars(self.settings).items() if name in declared}
        if model != "policy":
            values.pop("family", None)  # dynamics have families of their own
        values |= {name: bags for name in declared if declared[name].positional}
        return job.Settings(**values | ({"out": self.settings.out / f"{model}.npz"} if model else {}))

    def _listen(self) -> Path:
        """What is played becomes a bag, so that it is read by the same code as any other."""
        chosen = [topic for name, topic in vars(self.settings).items() if name.endswith("_topic") and topic]
        recorder = Recorder(self, self.settings.out / "heard", chosen)
        scan = self.resolve_topic_name(self.settings.scan_topic or "scan")
        polling = self.every(0.05, recorder.poll)
        self.log.info(f"no bags given: listening on {scan}; start `ros2 bag play`")
        try:
            self.spin_until(lambda: scan in recorder.heard_at)
            self.log.info(f"recording to {recorder.bag.path}, until the scans stop")
            self.spin_until(lambda: time.monotonic() > recorder.heard_at[scan] + self.settings.silence)
        finally:
            self.destroy_timer(polling)
            recorder.close()
        return recorder.bag.path


def _job(model: str | None) -> Any:
    return import_module(f"scout_learn.jobs.fit_{model}") if model else learn


if __name__ == "__main__":
    sys.exit(Fitter.main())
