"""The result of an evaluation: its conditions, every episode, and the summary. It is saved as JSON."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scout_learn import __version__
from scout_learn.core.errors import ScoutError
from scout_learn.core.files import atomic, fingerprint, map_image, read_text
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot, stored_robot
from scout_learn.core.types import Json
from scout_learn.evaluation.conditions import Conditions
from scout_learn.evaluation.locations import restored, stored
from scout_learn.stats.intervals import group_means, grouped_wilson, mean_interval, poisson, wilson

if TYPE_CHECKING:
    from scout_learn.sim.rollout import Episodes
    from scout_learn.sim.worlds.scenario import Scenario

FORMAT, FORMAT_VERSION = "scout-evaluation", 3
OUTCOMES = ("success", "collision", "timeout", "waited", "error")
COMPLETED = ("success", "waited")  # the outcomes that are no failure
MAX_MEGABYTES = 500
FAILURES_KEPT = 3
_ENDING = ("outcome", "reason", "gave_up", "hit")  # the columns that say why an episode stopped


class Runs(NamedTuple):
    """Some consecutive episodes of one policy."""

    columns: dict[str, list[Any]]
    failures: Sequence[Json] = ()  # the paths of a few


def run_columns(episodes: "Episodes", errors: Mapping[int, str]) -> Json:
    """`errors` holds, by row, what the policy raised."""
    from scout_learn.sim.simulator import HIT

    columns = {name: (1 * column).round(4).tolist() for name, column in vars(episodes).items()}
    columns["hit"] = [HIT[index] for index in columns["hit"]]
    columns["reason"] = [str(Reason(value)) for value in columns["reason"]]
    columns["gave_up"] = list(map(bool, columns["gave_up"]))
    columns["error"] = [errors.get(row) for row in range(len(episodes.outcome))]
    columns["outcome"] = [
        "error" if error else "waited" if waited else OUTCOMES[outcome - 1]
        for outcome, waited, error in zip(
            columns["outcome"], columns.pop("waited"), columns["error"], strict=True
        )
    ]
    return columns


def scenario_columns(scenarios: Sequence["Scenario"]) -> Json:
    """Episodes with the same `layout` are repeats, and not independent."""
    seeds = [int(scenario.seed) for scenario in scenarios]
    if not scenarios[0].rules.benchmark:
        blocked, people = [s.blocked_at is not None for s in scenarios], [len(s.people) for s in scenarios]
        return {"seed": seeds, "layout": seeds, "blocked": blocked, "people": people}
    return {
        "seed": seeds,
        "layout": [zlib.crc32(scenario.circles.tobytes()) for scenario in scenarios],
        "optimal_time": [round(scenario.rules.optimal_time, 6) for scenario in scenarios],
    }


def joined(parts: Sequence[Json]) -> Json:
    """Columns, end to end."""
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


def summarise(name: str, scenarios: Json, parts: Sequence[Runs], sha256: str | None = None) -> Json:
    """One policy's entry in a result."""
    columns = joined([part.columns for part in parts])
    runs = {key: np.array(column) for key, column in columns.items()}
    layouts, success = np.array(scenarios["layout"]), runs["outcome"] == "success"

    def mean(values: Any, rows: Any = slice(None)) -> Json:
        return mean_interval(group_means(values[rows], layouts[rows])[1])

    entry: Json = {"name": name, "sha256": sha256, "episodes": len(layouts)}
    entry |= {outcome: grouped_wilson(runs["outcome"] == outcome, layouts) for outcome in OUTCOMES}
    entry["completed"] = grouped_wilson(np.isin(runs["outcome"], COMPLETED), layouts)
    if any(scenarios.get("people", ())):
        entry["contacts"] = _contacts(runs, layouts)
    if "optimal_time" in scenarios:
        from scout_learn.sim.worlds.barn import score

        entry["score"] = mean(score(success, runs["time"], np.array(scenarios["optimal_time"])))
    outcome_of = dict(zip(scenarios["seed"], columns["outcome"], strict=True))
    failures = [path | {"outcome": outcome_of[path["seed"]]} for part in parts for path in part.failures]
    return entry | {
        "time_to_goal": mean(runs["time"], success),
        "clearance": mean(runs["clearance"]),
        "roughness": mean(runs["roughness"]),
        "safety": {
            "share_of_steps": float(runs["safety_steps"].sum() / max(runs["steps"].sum(), 1)),
            "share_of_episodes": float(np.mean(runs["safety_steps"] > 0)),
            "stops_per_episode": float(runs["safety_stops"].mean()),
        },
        "steps": int(runs["steps"].sum()),
        "errors": [
            {
                "message": message,
                "episodes": count,
                "seed": scenarios["seed"][columns["error"].index(message)],
            }
            for message, count in Counter(filter(None, columns["error"])).most_common(3)
        ],
        "endings": dict(Counter(map(_ending, *(columns[key] for key in _ENDING))).most_common()),
        "failures": _varied(failures),
        "runs": {key: column for key, column in columns.items() if key != "error" or any(column)},
    }


def _contacts(runs: Json, layouts: Any) -> Json:
    """With people. Driving into someone ends the episode; being walked into may not."""
    kilometres, drove_into = float(runs["distance"].sum() / 1000), int(np.sum(runs["hit"] == "person"))
    return {
        "kilometres": kilometres,
        "drove_into": drove_into,
        "drove_into_per_10_km": poisson(drove_into, kilometres / 10),
        "walked_into": int(runs["bumps"].sum()),
        "arrived_untouched": grouped_wilson((runs["outcome"] == "success") & (runs["bumps"] == 0), layouts),
    }


def _ending(outcome: str, reason: str, gave_up: bool, hit: str | None) -> str:
    """Why an episode stopped, in words."""
    if hit == "walked into":
        return "was walked into"
    if outcome == "collision":
        return f"hit {'an' if hit == 'obstacle' else 'a'} {hit}"
    if outcome != "timeout":
        return {"success": "arrived", "waited": "waited at a blockage"}.get(outcome, outcome)
    if reason == str(Reason.ARRIVED):
        return "stopped where odometry put the goal"
    return f"{'gave up' if gave_up else 'ran out of time'} ({reason})"


def _varied(failures: list[Json]) -> list[Json]:
    """The first few, with every kind of failure among them."""
    firsts = {failure["outcome"]: failure for failure in reversed(failures)}.values()
    return sorted(failures, key=lambda failure: failure not in firsts)[:FAILURES_KEPT]


def assemble(conditions: Conditions, robot: Robot, scenarios: Json, policies: list[Json]) -> Json:
    twin = conditions.twin()
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "scout_version": __version__,
        "settings": conditions.only(Conditions).as_json() | {"lidar": conditions.resolved_lidar(robot)},
        "robot": robot.as_json(),
        "twin": twin.summary if twin else None,
        "hashes": input_hashes(conditions),
        "episodes": len(scenarios["seed"]),
        "steps": sum(policy["steps"] for policy in policies),
        "policies": policies,
        "scenarios": scenarios,
    }


def from_episodes(
    name: str,
    conditions: Conditions,
    robot: Robot,
    scenarios: Sequence["Scenario"],
    episodes: Iterable["Episodes"],
) -> Json:
    """The result for a controller that was scored elsewhere, such as on a live ROS graph."""
    columns = scenario_columns(scenarios)
    policy = summarise(name, columns, [Runs(run_columns(part, {})) for part in episodes])
    return assemble(conditions, robot, columns, [policy]) | {"live": True}


def input_hashes(conditions: Conditions) -> dict[str, str]:
    from scout_learn.evaluation.worlds import is_crowd, is_recorded

    files = {"dynamics": conditions.dynamics, "detector": conditions.detector, "routes": conditions.routes}
    world = Path(conditions.world).expanduser()
    if is_recorded(conditions.world):
        files["the world's bag"] = world
    elif is_crowd(conditions.world):
        files["recorded people"] = world
    elif image := map_image(world):  # BARN's worlds are known by their layouts instead
        files |= {"map": world, "map image": image}
    return {name: fingerprint(path) for name, path in files.items() if path}


def save(result: Json, path: Path, policies_in: Path = Path()) -> None:
    """`policies_in` is the folder that the policies' names start from."""
    with atomic(path) as draft:
        draft.write_text(json.dumps(stored(result, path.parent, policies_in)))


def load(path: Path) -> Json:
    try:
        result = json.loads(read_text(path, MAX_MEGABYTES))
        if result["format"] != FORMAT:
            raise LookupError
        if result["format_version"] > FORMAT_VERSION:
            raise ScoutError(f"{path}: its format is newer than this Scout; upgrade it")
        if result["format_version"] == 1:  # its lidar was never rude
            result["settings"]["lidar"] = "tidy"
            result["robot"] = stored_robot(result["robot"]).as_json()
        Conditions.parse(result["settings"]), Robot.parse(result["robot"]), dict(result["hashes"])
        count = len(result["scenarios"]["seed"])
        for policy in result["policies"]:
            pairs = zip(policy["runs"]["outcome"], result["scenarios"]["layout"], range(count), strict=True)
            if not policy["name"] or {outcome for outcome, *_ in pairs} - set(OUTCOMES):
                raise LookupError
        if result["format_version"] < 3:  # it does not say who stood at a blockage, so its timeouts stay
            for policy in filter(None, [*result["policies"], result.get("baseline")]):
                policy |= {"waited": wilson(0, policy["episodes"]), "completed": policy["success"]}
        return restored(result, path.resolve().parent)
    except ScoutError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ScoutError(f"{path}: not a result of `scout evaluate`, or damaged; evaluate again") from error
