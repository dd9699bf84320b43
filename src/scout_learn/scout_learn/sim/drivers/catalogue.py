"""The built-in drivers, by name."""

from collections.abc import Callable

from scout_learn.core.models.policy import Policy, StatefulPolicy
from scout_learn.sim.drivers.dwa import Dwa
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from scout_learn.sim.drivers.mppi import Mppi
from scout_learn.sim.drivers.relay import expert_for
from scout_learn.sim.simulator import Simulator

DRIVERS: dict[str, Callable[[Simulator], Policy | StatefulPolicy]] = {
    "expert": expert_for,
    "go-to-goal": lambda simulator: GoToGoal(simulator.robot),
    "dwa": lambda simulator: Dwa(simulator.robot),
    "mppi": lambda simulator: Mppi(simulator.robot),
}
