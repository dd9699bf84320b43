"""What a CI job requires of a result. A rate is shown when its whole 95% interval is good enough."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Json
from scout_learn.stats.verdict import LETTERS


@dataclass(frozen=True, kw_only=True)
class Gate(BaseSettings):
    require: str | None = setting(None, 'exit with 3 unless this is the verdict, such as "run B" or "keep A"')
    min_success: float | None = setting(
        None, "exit with 3 unless the success rate is shown to be at least this", low=0, high=1
    )
    max_collision: float | None = setting(
        None, "exit with 3 unless the collision rate is shown to be at most this", low=0, high=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.require is not None:
            found = re.fullmatch(r"(keep)[ _-]?(a)|(run)[ _-]?([b-z])", self.require.strip().lower())
            if not found:
                raise ScoutError(
                    f'require cannot be {self.require!r}; give "keep A", "run B", "run C" and so on'
                )
            verb, letter = filter(None, found.groups())
            object.__setattr__(self, "require", f"{verb} {letter.upper()}")

    def check_sides(self, count: int) -> None:
        """Refuse, before any long work, a verdict that so many sides cannot give."""
        if self.require and count <= max(LETTERS.index(self.require[-1]), 1):
            raise ScoutError(
                f'"{self.require}" needs more policies than {count}; add one, or leave out --require'
            )

    def applied(self, sides: Sequence[Json], verdict: Json | None) -> Json | None:
        """None if nothing is required. `sides` have a `name`, and `success` and `collision` intervals."""
        self.check_sides(len(sides))
        checks = []
        if self.require and verdict:
            text = f'the verdict is "{verdict["verdict"]}", and "{self.require}" is required'
            checks.append({"setting": "require", "passed": verdict["verdict"] == self.require, "text": text})
        # The rates are asked of the policy that would be run: the required one, or else every new one.
        for side in [sides[LETTERS.index(self.require[-1])]] if self.require else sides[1:] or sides:
            checks += self._rates(side)
        return {"passed": all(check["passed"] for check in checks), "checks": checks} if checks else None

    def _rates(self, side: Json) -> Iterator[Json]:
        name, collision = side["name"], side["collision"]
        success = side.get("completed") or side.get("success")  # waiting at a real blockage is no failure
        if self.min_success is not None:
            if not success:
                raise ScoutError("lists of scores have no success rate; leave out --min-success")
            text = f"{name} is shown to succeed at least {success['low']:.2%} of the time"
            text += f", and {self.min_success:.2%} is required"
            yield {"setting": "min_success", "passed": success["low"] >= self.min_success, "text": text}
        if self.max_collision is not None:
            passed, text = False, f"the collisions of {name} are not all known"
            if collision and not collision.get("unknown"):
                passed = collision["high"] <= self.max_collision
                text = f"{name} is shown to collide at most {collision['high']:.2%} of the time"
            text += f", and {self.max_collision:.2%} is allowed"
            yield {"setting": "max_collision", "passed": passed, "text": text}
