"""Drive one evaluated episode again, and show it as a picture, an animation or a bag."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scout_learn import __version__
from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.file_kinds import REPLAY
from scout_learn.core.files import atomic
from scout_learn.core.outputs import check_files
from scout_learn.core.records import Trace
from scout_learn.core.robot import Robot
from scout_learn.core.settings import REQUIRED, BaseSettings, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation import results
from scout_learn.evaluation.inputs import files_of
from scout_learn.evaluation.locations import source_of
from scout_learn.report import next_steps
from scout_learn.report.commands import again, scout, unused
from scout_learn.report.outcomes import failed_seeds
from scout_learn.report.text import NextStep, Summary
from scout_learn.stats.verdict import LETTERS
from scout_learn.workers import run_alone

if TYPE_CHECKING:
    from scout_learn.sim.worlds.scenario import Scenario


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    result: Path = setting(REQUIRED, "a result of `scout evaluate`", positional=True)
    out: Path = setting(
        REQUIRED,
        "a picture (.png, .svg, .pdf), an animation (.gif), or a bag's new folder",
        writes=REPLAY,
    )
    seed: int | None = setting(
        None, "the episode's seed; by default, the first that failed", low=0, common=True
    )
    policy: str = setting("A", "the policy's name or letter in the result", common=True)


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.evaluation.trial import NamedPolicy, Trial

    result = results.load(settings.result)
    if result.get("live"):
        raise ScoutError(
            f"{settings.result}: a live controller cannot be driven again; record it with `logger`"
        )
    policy = _chosen(result, settings.policy)
    runs, seeds = policy["runs"], result["scenarios"]["seed"][: policy["episodes"]]
    seed = (failed_seeds(result, policy) or seeds)[0] if settings.seed is None else settings.seed
    if seed not in seeds:
        raise ScoutError(f"no episode has the seed {seed}; give one from {seeds[0]} to {seeds[-1]}")
    saved = {name: column[seeds.index(seed)] for name, column in runs.items()}

    trial, named = Trial.of(result), NamedPolicy.named(*source_of(policy))
    check_files(settings, named=["out"], inputs=files_of(trial.conditions))
    then, now = result["hashes"], results.input_hashes(trial.conditions)
    for name, digest in (now | {named.name: named.sha256}).items():
        if digest != then.get(name, policy["sha256"]):
            raise ScoutError(f"{name} has changed since {settings.result} was made; evaluate again")
    progress("Driving", 0)
    scenario, trace, again = run_alone(lambda: trial.retrace(named, seed))
    ending = f"{again['outcome']} after {again['steps'] * trial.robot.period:.1f} s"
    if result["scout_version"] != __version__:  # its pilot and simulator are gone
        ending += f", driven again by this Scout; it was saved as {saved['outcome']}"
    elif any(again[name] != saved[name] for name in saved.keys() - {"error"}):  # its words may hold paths
        raise ScoutError(
            f"seed {seed} does not drive as it did in {settings.result}: the policy is random, or its code, "
            "Scout or the machine has changed; evaluate again"
        )
    title = f"{policy['name']}, seed {seed}: {ending}"
    _write(settings.out, scenario, trace, trial.robot, title)
    return {"policy": policy["name"], "seed": seed, **saved, "out": str(settings.out), "title": title}


def _chosen(result: Json, name: str) -> Json:
    everyone = [*result["policies"], *filter(None, [result.get("baseline")])]
    known = dict(zip(LETTERS, result["policies"], strict=False)) | {p["name"]: p for p in everyone}
    for policy in everyone:  # an absolute path was saved as a relative one
        if policy.get("file") and Path(policy["file"]).resolve() == Path(name).resolve():
            known.setdefault(name, policy)
    if name not in known:
        raise ScoutError(f"the result has no policy {name!r}; {suggest(name, known)}")
    return known[name]


def _write(out: Path, scenario: "Scenario", trace: Trace, robot: Robot, title: str) -> None:
    if not out.suffix:
        from scout_learn.logs.formats.traces import write_traces

        write_traces(out, robot, [trace])
        return
    from scout_learn.report import episode, figures

    if out.suffix.lower() == ".gif":
        with atomic(out) as draft:
            draft.write_bytes(episode.episode_animation(scenario, trace, robot, title))
    else:
        figures.save(episode.episode_picture(scenario, trace, robot, title), out)


def describe(result: Json, settings: Settings) -> Summary:
    notes = [result["error"]] if result.get("error") else []
    return Summary(f"{result['title']}.", notes, [f"Wrote {result['out']}."], _next_step(result, settings))


def _next_step(shown: Json, settings: Settings) -> NextStep:
    if not settings.out.suffix:
        return NextStep("see what the bag holds", scout("inspect", settings.out))
    result = results.load(settings.result)
    later = [seed for seed in failed_seeds(result, _chosen(result, settings.policy)) if seed > shown["seed"]]
    if later:
        out = unused(settings.out.with_stem(f"seed{later[0]}"))
        return NextStep(
            "look at the next episode that failed", again("replay", settings, seed=later[0], out=out)
        )
    fresh = next_steps.evaluate_again(
        result, seed=result["settings"]["seed"] + 1, out=unused(settings.result)
    )
    return NextStep("look for more failures in new scenarios", fresh)
