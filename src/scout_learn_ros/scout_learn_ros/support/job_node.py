"""A node that runs one of Scout's jobs to its end, and exits."""

from scout_learn.core.errors import printable
from scout_learn.report.text import Summary
from scout_learn_ros.support.node import ScoutNode


class JobNode(ScoutNode):
    def __init__(self) -> None:
        super().__init__()
        self._stage = "", 0
        self.every(0.1, lambda: None)  # lets `spin_until` notice time, the graph and signals

    def interrupt(self) -> None:
        raise KeyboardInterrupt  # a job never looks at `finished`, and leaves no half-written file

    def progress(self, stage: str, done: float) -> None:
        """A line for each stage, and for each quarter of it."""
        if done < 1 and (stage, int(4 * done)) != self._stage:
            self._stage = stage, int(4 * done)
            self.log.info(f"{stage}: {done:.0%}")

    def show(self, summary: Summary) -> None:
        for block in summary.blocks():
            self.log.info(printable(str(block)))
