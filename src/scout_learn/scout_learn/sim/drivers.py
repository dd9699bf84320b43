"""The built-in drivers, by name."""

from collections.abc import Callable

from scout_learn.core.policy import Policy
from scout_learn.sim.baselines import GoToGoal
from scout_learn.sim.dwa import Dwa
from scout_learn.sim.expert import Expert
from scout_learn.sim.simulator import Simulator

DRIVERS: dict[str, Callable[[Simulator], Policy]] = {
    "expert": Expert,
    "go-to-goal": lambda simulator: GoToGoal(simulator.robot),
    "dwa": lambda simulator: Dwa(simulator.robot),
}
