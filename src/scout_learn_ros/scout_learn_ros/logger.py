"""Records what Scout learns from as a standard rosbag2, which stays readable even after `kill -9`."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.logs.formats.cdr import SCAN
from scout_learn_ros.support.graph import Sensor
from scout_learn_ros.support.node import OK, WARN, ScoutNode, Status
from scout_learn_ros.support.recorder import Recorder


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    output: Path | None = setting(
        None, "the bag to write, numbered if the name is taken; by default, named by date and time"
    )
    topics: tuple[str, ...] = setting((), "more topics to record")
    split: float = setting(1000.0, "start a new file at this size", unit="MB", low=0.01)
    autostart: bool = setting(True, "record from the start, without waiting for the start service")


class Logger(ScoutNode):
    NAME, Settings, LIVE = "logger", Settings, ("output",)

    def __init__(self) -> None:
        super().__init__()
        self._recorder: Recorder | None = None
        self._scans, self._status = Sensor(self, "scan", SCAN), Status(self)
        self.create_service(Trigger, "~/start", self._serve_start)
        self.create_service(Trigger, "~/stop", self._serve_stop)
        self.every(0.1, self._poll)
        if self.settings.autostart:
            self._start()

    def close(self) -> None:
        if self._recorder:
            self._recorder.drain()
            self._stop()

    def _start(self) -> str:
        settings = self.settings
        path = settings.output or Path(time.strftime("scout_%Y_%m_%d-%H_%M_%S"))
        self._recorder = Recorder(self, path, settings.topics, settings.split)
        self._scans.heard_at = time.monotonic()
        self.log.info(said := f"recording to {self._recorder.bag.path}")
        return said

    def _stop(self) -> str:
        recorder, self._recorder = self._recorder, None
        assert recorder
        recorder.close()
        self.log.info(
            said := f"saved {recorder.bag.message_count} messages in {recorder.bag.path.absolute()}"
        )
        return said

    def _serve_start(self, _: Any, response: Any) -> Any:
        try:
            response.success = not self._recorder
            response.message = "already recording" if self._recorder else self._start()
        except ScoutError as error:
            response.success, response.message = False, str(error)
        return response

    def _serve_stop(self, _: Any, response: Any) -> Any:
        response.success = bool(self._recorder)
        response.message = self._stop() if self._recorder else "not recording"
        return response

    def _poll(self) -> None:
        if not self._recorder:
            return self._status.report(OK, "not recording")
        self._recorder.poll()
        self._scans.heard_at = max(
            self._scans.heard_at, self._recorder.heard_at.get(self.resolve_topic_name("scan"), 0)
        )
        silence, bag = self._scans.silence(), self._recorder.bag
        self._status.report(
            WARN if silence else OK, silence or "recording", bag=bag.path, messages=bag.message_count
        )


if __name__ == "__main__":
    sys.exit(Logger.main())
