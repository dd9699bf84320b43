"""What the launch files share. A node's settings become launch arguments, with their help.

This module and the launch files run under the system's Python: of Scout, they may import only `core` and
the helpers below.
"""

import difflib
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import check_file
from scout_learn.core.settings import BaseSettings, declarations, setting
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn_ros.support.parameters import PACKAGE, Parameter, ask, parameters_of
from scout_learn_ros.support.processes import loopback

CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"
WORLD = (*declarations(SimulationSettings), "blocked_share", "speed")  # of scout_sim
NAMESPACE_HELP = "the namespace of all nodes and topics; / is none"
_OWN_CLOCK = [("/clock", "clock")]
_OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]
_PARAMS_HELP = "the nodes' parameter file; arguments override it"
_CLOCK_HELP = "take the time from the clock topic"


@dataclass(frozen=True, kw_only=True)
class Common(BaseSettings):
    namespace: str = setting("", NAMESPACE_HELP)
    params: Path = setting(CONFIG / "robot.yaml", _PARAMS_HELP)
    use_sim_time: bool = setting(False, _CLOCK_HELP)


@dataclass(frozen=True, kw_only=True)
class Watched(Common):
    rviz: bool = setting(False, "open RViz")


@dataclass(frozen=True, kw_only=True)
class Simulated(Watched):
    """A namespace, a clock, TF and loopback traffic of its own keep a simulation away from real robots."""

    namespace: str = setting("sim", NAMESPACE_HELP)
    params: Path = setting(CONFIG / "simulation.yaml", _PARAMS_HELP)
    use_sim_time: bool = setting(True, _CLOCK_HELP)


def has_screen() -> bool:
    return bool(shutil.which("rviz2") and os.environ.get("DISPLAY"))


class Launch:
    """One run of a launch file: its own settings, and the arguments that it passes on to nodes."""

    def __init__(self, settings: Any, given: Mapping[str, Mapping[str, str | list[str]]]) -> None:
        self.settings, self.given = settings, given
        simulated = isinstance(settings, Simulated)
        self._remappings = _OWN_CLOCK + _OWN_TF if simulated else []
        self._environment = loopback() if simulated else {}

    def node(
        self, node: str, then: Sequence[Any] = (), remap: Sequence[tuple[str, str]] = (), **defaults: Any
    ) -> Any:
        """When it exits, `then` follows; without that, the launch ends."""
        own = {name: value for name, value in defaults.items() if value != []}  # ROS cannot type []
        own |= {**self.given.get(node, {}), "use_sim_time": self.settings.use_sim_time}
        return Node(
            package=PACKAGE,
            executable=node,
            name=node,
            namespace=self.settings.namespace,
            parameters=[self.settings.params, own],
            remappings=[*self._remappings, *remap],
            additional_env=self._environment,
            output="screen",
            on_exit=_after(node, then),
        )

    def scout(self, *arguments: str, then: Sequence[Any]) -> Any:
        """Run a `scout` command. When it exits, `then` follows."""
        command = [str(Path(get_package_prefix("scout_learn"), "bin", "scout")), *arguments]
        return ExecuteProcess(cmd=command, name="scout", output="screen", on_exit=_after("scout", then))

    def asked_for(self, optional: Mapping[str, str]) -> list[str]:
        """Those of these nodes whose argument was given."""
        return [node for node, name in optional.items() if name in self.given[node]]

    def viewer(self, frame: str = "map") -> list[Any]:
        if not self.settings.rviz:
            return []
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=self.settings.namespace,
            arguments=["-d", str(CONFIG / "scout.rviz"), "-f", frame],
            parameters=[{"use_sim_time": self.settings.use_sim_time}],
            remappings=self._remappings or _OWN_TF,
            additional_env=self._environment,
        )
        return [rviz]


def _after(name: str, then: Sequence[Any]) -> Callable[[Any, Any], Any]:
    """A handler for the exit of a process. Its failure is the launch's failure."""

    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        if event.returncode:
            raise ScoutError(f"{name} failed; its reason is above")
        return list(then) or Shutdown(reason=f"{name} has finished")

    return on_exit


def describe(
    own: type[Common], passed: Mapping[str, Iterable[str]], build: Callable[[Launch], list[Any]]
) -> Any:
    """A launch whose arguments are the fields of `own`, and these settings of these nodes."""
    parameters = ask(passed)
    arguments: dict[str, Any] = {}
    for node, names in passed.items():
        for name in names:  # left empty, it leaves the setting to the parameter file and then to the node
            arguments.setdefault(name, _argument(name, parameters[node][name], ""))
    for name, parameter in parameters_of(own).items():
        arguments[name] = _argument(name, parameter, _spelt(getattr(own, name)))

    def start(context: Any) -> list[Any]:
        values = context.launch_configurations
        for name in values.keys() - arguments.keys():  # others may belong to a launch that includes this one
            if meant := difflib.get_close_matches(name, arguments, n=1, cutoff=0.85):
                raise ScoutError(f"unknown argument {name!r}; did you mean {meant[0]!r}?")
        settings = own.parse({name: values[name] for name in declarations(own)})
        check_file(settings.params, max_megabytes=1)  # launch would only warn, and drop its speed limit
        given = {
            node: {name: _value(values[name], parameters[node][name]) for name in names if values[name]}
            for node, names in passed.items()
        }
        return build(Launch(settings, given))

    return LaunchDescription([*arguments.values(), OpaqueFunction(function=start)])


def _argument(name: str, parameter: Parameter, default: str) -> Any:
    return DeclareLaunchArgument(
        name, default_value=None if parameter.required else default, description=parameter.help
    )


def _value(text: str, parameter: Parameter) -> str | list[str]:
    return [item.strip() for item in text.split(",")] if parameter.is_list else text


def _spelt(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
