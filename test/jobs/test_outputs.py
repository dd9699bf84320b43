"""No command changes one of its inputs, or replaces a file of another kind."""

import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from own_policies import save_room
from scout_learn import ScoutError
from scout_learn.cli import COMMANDS
from scout_learn.core import file_kinds
from scout_learn.core.files import fingerprint, map_image
from scout_learn.core.outputs import reserved_files
from scout_learn.core.settings import REQUIRED, declarations
from scout_learn.jobs import fit_dynamics
from scout_learn.report import figures
from scout_learn_ros import episode
from tiny_models import steady_policy, wall_detector

ROOT = Path(__file__).parents[2]
SETTINGS = {
    command: declarations(import_module(f"scout_learn.jobs.{command.replace(' ', '_')}").Settings)
    for command in COMMANDS
}
OUTPUTS = [
    (command, name)
    for command, settings in SETTINGS.items()
    for name, declared in settings.items()
    if declared.writes or name in ("out", "output", "plot", "report")
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "bags/sample", "bags/sample")
    shutil.copy(ROOT / "test/formats/v1/evaluation.json", tmp_path)
    steady_policy(goal=True).save(tmp_path / "policy.npz")
    wall_detector().save(tmp_path / "detector.npz")
    save_room(tmp_path)
    Path("mine.html").write_text("<!DOCTYPE html><p>my notes")
    return tmp_path


@pytest.fixture
def harmless(refused, folder):
    """Run a command that should be refused with every file as it was."""

    def run(*arguments):
        before = fingerprint(folder), sorted(folder.rglob("*"))
        error = refused(*arguments)
        assert (fingerprint(folder), sorted(folder.rglob("*"))) == before
        return error

    return run


def line(command, source, **flags):
    """The command with `source` as each of its inputs that is required or positional."""
    words = command.split()
    for name, declared in SETTINGS[command].items():
        if declared.positional:
            words.insert(len(command.split()), source)
        elif declared.default is REQUIRED or name in flags or (name == "out" and declared.default):
            words.append(f"--{name}={flags.get(name, 'new')}")
    return words


@pytest.mark.parametrize(("command", "output"), OUTPUTS)
def test_no_output_replaces_a_file_of_another_kind(harmless, folder, command, output):
    for victim in ("bags/sample/sample_0.mcap", "bags/sample", "mine.html", map_image(folder / "room.yaml")):
        if not (victim == "bags/sample" and isinstance(SETTINGS[command][output].writes, dict)):
            assert str(victim) in harmless(*line(command, "source", **{output: victim}))


@pytest.mark.parametrize(("command", "output"), OUTPUTS)
def test_no_output_goes_inside_an_input(harmless, command, output):
    Path("link").symlink_to("bags/sample")
    settings = SETTINGS[command]
    folders = [
        name
        for name, declared in settings.items()
        if (declared.kind in (Path, tuple[Path, ...]) and (command, name) not in OUTPUTS) or name == "world"
    ]
    for name in folders:
        given = ("bags", {}) if settings[name].positional else ("source", {name: "bags"})
        for place in ("bags/sample/new.png", "link/deep/new.png"):
            words = line(command, given[0], **given[1], **{output: place})
            assert "is inside bags" in harmless(
                *(word.replace(f"--{name}", f"--{name.replace('_', '-')}") for word in words)
            )


@pytest.mark.parametrize(
    "command",
    [
        name
        for name in COMMANDS
        if getattr(SETTINGS[name].get("out"), "default", None) not in (None, REQUIRED)
    ],
)
def test_a_default_name_replaces_nothing(harmless, command):
    out = SETTINGS[command]["out"]
    name = out.default / "policy.npz" if isinstance(out.writes, dict) else out.default
    if not name.exists():
        name.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "test/formats/v1/dynamics.npz" if "dynamics" in name.name else "policy.npz", name)
    words = [word for word in line(command, "bags") if not word.startswith("--out")]
    assert f"or to {out.default} to replace it" in harmless(*words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evaluate expert --out policy.npz", "is not an evaluation"),
        ("train --out detector.npz", "is not a policy model"),
        ("train --out soft.npz --dynamics policy.npz", "also an input"),
        ("train --out hard.npz --dynamics policy.npz", "also an input"),
        ("train --out policy.npz --robot soft.npz", "also an input"),
        ("train --out dangling", "already exists"),
        ("train --out new/../detector.npz", "is not a policy model"),
        ("train --out pipe", "already exists"),
        ("train --out loop/p.npz", "cannot write"),
        ("fit policy bags/sample/metadata.yaml --out bags/sample/p.npz", "is inside"),
        ("fit policy links --out bags/sample/p.npz", "is inside"),
        ("fit policy bags --out bags/new/../p.npz", "is inside"),
        ("evaluate expert --out same --report ./same", "another output"),
        ("evaluate expert --out same --report same/page.html", "another output"),
    ],
)
def test_links_and_other_ways_round_are_refused(harmless, words, cause):
    Path("links").mkdir()
    links = {"soft.npz": "policy.npz", "dangling": "nowhere", "loop": "loop", "links/one": "../bags/sample"}
    for name, target in links.items():
        Path(name).symlink_to(target)
    os.link("policy.npz", "hard.npz"), os.mkfifo("pipe")
    assert cause in harmless(*words.split())


def test_a_file_of_the_same_kind_is_replaced_when_it_is_named(scout, short_episodes):
    for seed in (1, 2):
        flags = "--episodes=1", f"--seed={seed}", "--no-baseline", "--out=evaluation.json", "--report=r.html"
        scout("evaluate", "go-to-goal", *flags)
        assert f"{seed}000000" in Path("evaluation.json").read_text()
    scout("replay", "evaluation.json", "--out=episode.gif")
    assert file_kinds.PLOT.matches(Path("episode.gif"))


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".jpg"])
def test_a_plot_is_known_again(folder, suffix):
    figures.save(figures.new_figure(1, 1), folder / f"plot{suffix}")
    assert file_kinds.PLOT.matches(folder / f"plot{suffix}")


def test_a_map_drawn_with_matplotlib_is_still_an_input(scout, harmless, folder):
    from matplotlib.image import imread, imsave

    image = map_image(folder / "room.yaml")
    imsave("drawn.png", imread(image), cmap="gray")
    Path("room.yaml").write_text(Path("room.yaml").read_text().replace(image.name, "drawn.png"))
    scout("evaluate", "go-to-goal", "--world=room.yaml", "--episodes=1", "--out=r.json")
    assert "also an input" in harmless("replay", "r.json", "--out=drawn.png")


def test_the_demo_keeps_a_recording_that_was_put_in_its_folder(harmless):
    shutil.copytree("bags/sample", "demo/drive")
    Path("demo/.scout-demo").touch()
    assert "demo/drive: already exists" in harmless("demo", "--out=demo")


def test_a_study_keeps_its_results_out_of_its_bags(harmless):
    Path("bags").rename("results")
    Path("s.yaml").write_text("recipes: {a: {}, b: {bags: [results]}}")
    assert "is inside" in harmless("study", "s.yaml", "--out=.")


def test_a_study_does_not_replace_another_in_its_default_folder(harmless):
    Path("s-study").mkdir()
    Path("s-study/study.json").write_text('{"format": "scout-study", "hashes": {}}')
    Path("s.yaml").write_text("recipes: {a: {}, b: {}}")
    assert "or to s-study to replace it" in harmless("study", "s.yaml")


def test_the_episode_is_not_recorded_inside_its_world():
    with pytest.raises(ScoutError, match="is inside bags"):
        episode.drive(Path("policy.npz"), None, Path("bags/drive"), world="bags")


def test_a_second_command_is_refused_an_output_that_the_first_will_write(harmless):
    with reserved_files(fit_dynamics.Settings(logs=(Path("bags"),)), named=[]):
        assert "dynamics.npz: another command" in harmless("fit", "dynamics", "bags")
    assert "no such file" in harmless("fit", "dynamics", "missing")
