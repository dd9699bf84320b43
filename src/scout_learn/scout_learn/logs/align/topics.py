"""Chooses the topics of one robot: by type, then by customary name, then by namespace."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import PurePosixPath

from scout_learn.core.errors import ScoutError
from scout_learn.logs.formats import cdr
from scout_learn.logs.formats.storage import Topic
from scout_learn.logs.settings import BagSettings

ROLES = (
    "scan",
    "odom",
    "command",
    "applied",
    "pose",
    "label",
    "goal_pose",
    "plan",
    "driver",
    "profile",
    "tf_static",
    "tf",
)
_TWISTS = cdr.TWIST, cdr.TWIST_STAMPED
_POSES = cdr.POSE, cdr.ODOMETRY, cdr.POSE_WITH_COVARIANCE, cdr.TRANSFORM
# A base's own input comes first, and the outputs of a planner or a joystick last.
_APPLIED = ("platform/cmd_vel", "platform/cmd_vel_unstamped", "cmd_vel", "cmd_vel_unstamped", "cmd_vel_out")
TELEOP_TOPICS = ("cmd_vel_teleop", "joy_teleop/cmd_vel")
_SOURCES = ("cmd_vel_smoothed", "cmd_vel_nav", *TELEOP_TOPICS)
COMMAND_TOPICS = (*_APPLIED, *_SOURCES)  # the logger records them all
BUMPER_TOPICS = ("bumper", "bump", "contact", "collision", "hazard_detection")  # and these


def choose_topics(topics: Sequence[Topic], settings: BagSettings, roles: Sequence[str]) -> dict[str, str]:
    """Role → topic, for those of `roles` that the bag can fill. `topics` are those that have messages."""
    chooser = _Chooser(topics, settings)
    chosen: dict[str, str | None] = {}

    def fill(role: str, types: Sequence[str], *names: str, any_name: bool = False) -> None:
        if role in roles:
            chosen[role] = chooser.choose(role, types, names, any_name)

    # The scan, or failing that the odometry, says which robot is meant.
    if "scan" in roles or settings.scan_topic:
        chosen["scan"] = chooser.choose("scan", [cdr.SCAN], ["scan", "base_scan"], any_name=True)
    chooser.follow(chosen.get("scan"), cdr.SCAN)
    fill("odom", [cdr.ODOMETRY], "odom", "odometry/filtered", "odom/filtered", "odometry", any_name=True)
    chooser.follow(chosen.get("odom"), cdr.ODOMETRY)
    fill("driver", [cdr.STRING], "driver")
    takeover = TELEOP_TOPICS if chosen.get("driver") else ()
    fill("command", _TWISTS, *takeover, "cmd_vel_nav", "cmd_vel", *_SOURCES, *_APPLIED, any_name=True)
    fill("applied", _TWISTS, *COMMAND_TOPICS, any_name=True)
    fill("pose", _POSES, "ground_truth")
    fill("label", [cdr.BOOL], "blocked_truth")
    # These three are not among ROLES: only rebuilding and field trials ask for them.
    fill("map", [cdr.MAP], "map")
    fill("status", [cdr.DIAGNOSTICS], "diagnostics")
    fill("bumper", [cdr.BOOL, cdr.HAZARDS, cdr.NEATO_BUMP], *BUMPER_TOPICS)
    fill("goal_pose", [cdr.POSE], "goal_pose", "move_base_simple/goal", "move_base/current_goal")
    fill("plan", [cdr.PATH], "plan", "global_plan")
    fill("profile", [cdr.STRING], "robot_profile")
    fill("tf_static", [cdr.TF], "tf_static")
    fill("tf", [cdr.TF, cdr.OLD_TF], "tf")
    return {role: topic for role, topic in chosen.items() if topic and role in roles}


class _Chooser:
    def __init__(self, topics: Sequence[Topic], settings: BagSettings) -> None:
        self._topics, self._settings = topics, settings
        self._namespace = f"/{settings.namespace or ''}/".replace("//", "/").replace("//", "/")
        self._anchor = ""
        self._rivals: list[str] = []
        if topics and not any(topic.name.startswith(self._namespace) for topic in topics):
            known = sorted({"/" + topic.name.split("/")[1] for topic in topics if topic.name.count("/") > 1})
            raise ScoutError(f"has nothing under --namespace {settings.namespace}; it has {_listed(known)}")

    def follow(self, topic: str | None, type_name: str) -> None:
        """From now on, pass over what lies nearer to another topic of this type than to this one."""
        if topic and not self._anchor:
            self._anchor = topic
            self._rivals = [name for name in self._named([type_name]) if name != topic]

    def choose(self, role: str, types: Sequence[str], names: Sequence[str], any_name: bool) -> str | None:
        flag, fitting = f"--{role}-topic", self._named(types)
        asked = getattr(self._settings, f"{role}_topic", None)
        # The transforms of several robots are often shared, outside their namespaces.
        own = [
            name
            for name in fitting
            if (name.startswith(self._namespace) or name in ("/tf", "/tf_static"))
            and all(_shared(name, rival) <= _shared(name, self._anchor) for rival in self._rivals)
        ]
        if asked:
            if (exact := "/" + asked.strip("/")) in (fitting if asked.startswith("/") else own):
                return exact
            names = [asked.strip("/")]
        matches = next(filter(None, ([t for t in own if known_as(t, names) == name] for name in names)), [])
        if asked and not matches:
            raise ScoutError(f"has no messages for {flag} {asked}; topics of that type: {_listed(fitting)}")
        matches = matches or (own if any_name else [])
        if self._anchor and matches and (not any_name or matches is not own):
            rank = {name: (-_shared(name, self._anchor), name.count("/")) for name in matches}
            matches = [name for name in matches if rank[name] == min(rank.values())]
        if len(matches) > 1 and role == "applied" and self._settings.command_topic:
            return self.choose("command", types, names, any_name)
        if len(matches) > 1 and hasattr(self._settings, f"{role}_topic"):
            flags = flag if self._anchor else f"{flag} or --namespace"
            raise ScoutError(f"several topics fit: {_listed(matches)}; pick one with {flags}")
        return matches[0] if matches else None

    def _named(self, types: Sequence[str]) -> list[str]:
        return sorted({topic.name for topic in self._topics if topic.type_name in types})


def known_as(topic: str, names: Sequence[str]) -> str | None:
    """The longest of `names` that the topic ends in, so that platform/cmd_vel is not taken for cmd_vel."""
    return max((name for name in names if topic.endswith(f"/{name}")), key=len, default=None)


def _shared(one: str, other: str) -> int:
    """How many levels of namespace two topics have in common."""
    return len(PurePosixPath(commonpath([PurePosixPath(one).parent, PurePosixPath(other).parent])).parts)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "none"
