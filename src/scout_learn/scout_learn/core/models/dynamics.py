"""How a robot answers its commands: a physical model, and what a learned one adds to it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import between, compose, wrap
from scout_learn.core.models.model_file import open_model, rebuild, save_model
from scout_learn.core.models.network import Model
from scout_learn.core.models.physics import UNLIMITED, Physics
from scout_learn.core.types import Array, Json

_HISTORY_EDGES = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7])  # s; commands are averaged between these
ERROR_LASTS = 0.5  # s, for which an error that the model does not explain keeps its sign
_POSE, _VELOCITY = 3, 5  # columns of a state
_POSITIVE = [name for name in Physics._fields if name.startswith(("max_", "scrub_"))] + [
    "track",
    "grip",
    "gyration",
]


@dataclass(frozen=True)
class Dynamics:
    """`model` maps `history_inputs` to a change of the physical step. With `next_state`, it maps
    `pose_inputs` to the next pose."""

    name: str
    dt: float
    physics: Physics = Physics()  # noqa: RUF009
    model: Model | None = None
    next_state: bool = False
    commanded: tuple[float, float] = (UNLIMITED, UNLIMITED)  # the largest (v, ω) that `model` was shown
    provenance: Json = field(default_factory=dict)  # data hashes, seed, held-out scores
    # Other versions of `physics` that the data allow: for every field left open, its value in each.
    plausible: dict[str, Array] = field(default_factory=dict)
    # (4, 3) from `activity` to the standard deviation of what the physical model misses in a step
    unexplained: Array = field(default_factory=lambda: np.zeros((4, 3)))

    def rollout(self, commands: Any) -> Array:
        """Poses (T + 1, 3) from rest at the origin, under commands (T, 2) that are `dt` apart."""
        commands = np.asarray(commands, float)
        if commands.shape[1:] != (2,) or not np.isfinite(commands).all():
            raise ScoutError("commands must be rows of a finite speed and turn rate")
        steps = self.run(self.start(1), commands[None])[1][0] if len(commands) else np.zeros((0, 3))
        return integrate(steps)

    def start(self, robots: int) -> Array:
        """The state of robots at rest: a row each of pose, velocity and earlier commands."""
        return np.zeros((robots, _POSE + _VELOCITY + 2 * self.memory))

    def step(self, state: Array, commands: Array, keys: Array | None = None) -> tuple[Array, Array]:
        """The state after one `dt` under commands (N, 2), and the body-frame steps (N, 3).

        With `keys` (N,), each robot is the plausible one that its whole number picks, and not the best fit.
        """
        state, steps = self.run(state, commands[:, None], keys)
        return state, steps[:, 0]

    def run(self, state: Array, commands: Array, keys: Array | None = None) -> tuple[Array, Array]:
        """The same as `step`, for sequences of commands (N, T, 2)."""
        robots, count, _ = commands.shape
        pose, velocity, earlier = np.split(state, [_POSE, _POSE + _VELOCITY], axis=1)
        commands = np.concatenate([earlier.reshape(robots, self.memory, 2), commands], axis=1)
        physics = self.physics if keys is None else self.drawn(keys)
        velocity, steps = physics.run(velocity, commands, count, self.dt)
        if self.model and self.next_state:
            pose, steps = follow(self.model, pose, steps)
        elif self.model:
            known = commands.clip(np.negative(self.commanded), self.commanded)  # so the change stays bounded
            inputs = self.history_inputs(sliding_window_view(known, self.memory + 1, axis=1))
            driven = inputs.any(axis=-1)  # a robot at rest must not creep
            steps[driven] += self.model.predict(inputs[driven])
        return np.hstack([pose, velocity, commands[:, count:].reshape(robots, 2 * self.memory)]), steps

    def drawn(self, keys: Array) -> Physics:
        """The plausible robots that whole numbers (N,) pick."""
        return self.physics._replace(
            **{name: values[keys % len(values), None] for name, values in self.plausible.items()}
        )

    @cached_property
    def memory(self) -> int:
        """How many commands before the present one matter."""
        slowest = Physics(delay=np.append(self.plausible.get("delay", 0), self.physics.delay))
        return max(slowest.memory(self.dt), int(self._edges[-1]) - 1)

    @cached_property
    def _edges(self) -> Array:
        unheard = max(self.physics.delay - 0.15, 0) // self.dt
        return np.unique(np.ceil(_HISTORY_EDGES / self.dt - 1e-6) + unheard).astype(int)

    def history_inputs(self, history: Array) -> Array:
        """(..., 2, memory + 1) commands, oldest first → mean (v, ω) of each span, and a zero.

        The zero marks real driving: the model was also shown mirror images, marked one.
        """
        ages = np.arange(self.memory, -1, -1)[:, None]
        spans = ((ages >= self._edges[:-1]) & (ages < self._edges[1:])) / np.diff(self._edges)
        means = history @ spans
        return np.concatenate([means[..., 0, :], means[..., 1, :], np.zeros_like(means[..., 0, :1])], -1)

    @property
    def summary(self) -> str:
        """One sentence: the model, and its held-out error."""
        if "error" not in self.provenance:
            return f"The {self.name} dynamics model has no held-out score."
        return (
            "The {name} dynamics model is off by {position:.3f} m and {heading:.3f} rad after {horizon} s "
            "of held-out driving; the ideal baseline by {ideal_position:.3f} m and {ideal_heading:.3f} rad."
        ).format(name=self.name, **self.provenance["error"])

    def save(self, path: Path) -> None:
        header = {
            "name": self.name,
            "dt": self.dt,
            "physics": self.physics._asdict(),
            "family": self.model.family if self.model else None,
            "next_state": self.next_state,
            "commanded": self.commanded,
            "provenance": self.provenance,
            "plausible": {name: values.tolist() for name, values in self.plausible.items()},
            "unexplained": self.unexplained.tolist(),
        }
        save_model(path, "dynamics", header, self.model.arrays() if self.model else {})


def activity(steps: Array, before: Array) -> Array:
    """What errors grow with (..., 4): a step's length and turn, and how each differs from the step before."""
    return np.abs(np.concatenate([steps[..., ::2], (steps - before)[..., ::2]], axis=-1))


def integrate(steps: Array) -> Array:
    """The poses (..., T + 1, 3) along body-frame steps (..., T, 3) from the origin."""
    steps = np.concatenate([np.zeros((*steps.shape[:-2], 1, 3)), steps], axis=-2)
    heading = np.cumsum(steps[..., 2], axis=-1)
    moves = (steps[..., 0] + 1j * steps[..., 1]) * np.exp(1j * (heading - steps[..., 2]))
    position = np.cumsum(moves, axis=-1)
    return np.stack([position.real, position.imag, wrap(heading)], axis=-1)


def on_circle(poses: Array) -> Array:
    """Poses with the heading as cosine and sine, which do not wrap round."""
    return np.column_stack([poses[:, :2], np.cos(poses[:, 2]), np.sin(poses[:, 2])])


def pose_inputs(poses: Array, steps: Array) -> Array:
    """Where the physical model's steps would lead from these poses, and their length and turn."""
    return np.column_stack([on_circle(compose(poses, steps)), steps[:, ::2]])


def follow(model: Model, pose: Array, steps: Array) -> tuple[Array, Array]:
    """Feed a next-state model its own answers. Gives the last poses, and its version of `steps` (N, T, 3)."""
    pose, steps = pose.copy(), steps.copy()
    for step in steps.transpose(1, 0, 2):
        moving = np.abs(step).max(axis=1) > 1e-6
        x, y, cos, sin = model.predict(pose_inputs(pose[moving], step[moving])).T
        reached = np.column_stack([x, y, np.arctan2(sin, cos)])
        step[moving], pose[moving] = between(pose[moving], reached), reached
    return pose, steps


def load_dynamics(path: str | Path) -> Dynamics:
    with open_model(path, "dynamics") as (header, arrays):
        physics = Physics(**{name: float(value) for name, value in header["physics"].items()})
        model = rebuild(header["family"], arrays) if header["family"] else None
        dt, provenance = float(header["dt"]), header["provenance"]
        speed, turn_rate = map(float, header["commanded"])
        dynamics = Dynamics(
            header["name"], dt, physics, model, header["next_state"], (speed, turn_rate), provenance
        )
        if "plausible" in header:
            plausible = {name: np.array(values, float) for name, values in header["plausible"].items()}
            unexplained = np.array(header["unexplained"], float).reshape(4, 3)
            dynamics = replace(dynamics, plausible=plausible, unexplained=unexplained)
        if not _is_sound(dynamics):
            raise ValueError("a setting is out of range")
        return dynamics


def _is_sound(dynamics: Dynamics) -> bool:
    """A trial run finds parts that do not fit together now, and not in the middle of a simulation."""
    keys = np.arange(max(map(len, dynamics.plausible.values()), default=1))
    for physics in dynamics.physics, dynamics.drawn(keys):
        timely = (physics.delay >= 0) & (physics.delay <= 10) & (physics.lag >= 0)
        if not (np.all(timely) and all(np.all(getattr(physics, name) > 0) for name in _POSITIVE)):
            return False
    if not (1e-3 <= dynamics.dt <= 1 and dynamics.summary and np.isfinite(dynamics.unexplained).all()):
        return False
    return bool(np.isfinite(dynamics.rollout(np.ones((dynamics.memory + 1, 2)))).all())
