"""What every command prints, and what its page shows first."""

import json
import re
import shlex
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

import pytest

from bag_factory import usual_drive, write_bag
from scout_learn import cli, load_dynamics, load_pilot
from scout_learn.core.outputs import check_files
from scout_learn.report import terminal
from scout_learn.report.commands import scout, unused
from tiny_models import steady_policy

ROOT = Path(__file__).parents[2]
BAG, POLICY = shlex.quote("Ann's bag"), shlex.quote("my $policy.npz")
LINES = {
    "demo": "--out 'the demo' --demonstrations 2 --rounds 1 --episodes 20",
    "learn": "'the demo/bags/expert' --out 'the demo'",
    "simulate": "--out 'a drive' --episodes 1",
    "inspect": BAG,
    "rebuild": "'the demo/bags/expert' --out maps",
    "fit policy": f"{BAG} --family linear --rollouts 1",
    "fit dynamics": f"{BAG} --family physical",
    "fit detector": "--episodes 20",
    "fit table": "exact.csv --target y --family line",
    "train": "--out trained.npz --rounds 1 --episodes 2 --hidden 4 --robot 'few scans.yaml' --workers 1",
    "evaluate": f"{POLICY} --episodes 2 --no-safety --no-baseline --out 'r 1.json'",
    "score": f"{POLICY} {BAG}",
    "replay": "'r 1.json' --out one.png",
    "compare": f"{shlex.quote(str(ROOT / 'test/formats/v1/evaluation.json'))} --report compared.html",
    "study": "study.yaml --workers 1",
}
NEEDS = {"learn": "demo", "rebuild": "demo", "replay": "evaluate"}
PAGES = {"demo": "the demo/report.html", "compare": "compared.html", "study": "study-study/report.html"}


@pytest.fixture(scope="module")
def run(quick_clone, tmp_path_factory):
    """Runs each command's line once, in one folder, and gives its result and its summary."""

    @cache
    def once(command):
        earlier = command in NEEDS and once(NEEDS[command])[0]
        job, settings, _ = cli.read_command(command, shlex.split(LINES[command]))
        result = earlier["learn"] if command == "learn" else job.run(settings)
        return result, job.describe(result, settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("commands"))
        write_bag(Path("Ann's bag"), usual_drive())
        steady_policy(goal=True).save(Path("my $policy.npz"))
        Path("exact.csv").write_text("x,z,y\n" + "".join(f"{x / 10},{x % 3},{x / 5}\n" for x in range(12)))
        recipes = {"one": {"noise": 0}, "other": {"noise": 1}}
        Path("few scans.yaml").write_text("lidar: {rate: 3}")
        train = {"robot": "few scans.yaml", "rounds": 1, "episodes": 1, "hidden": [4]}
        plan = {"seeds": 1, "train": train, "recipes": recipes, "test": {"episodes": 1, "safety": False}}
        Path("study.yaml").write_text(json.dumps(plan))
        yield once


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_it_opens_with_one_sentence_and_ends_with_a_command_that_can_be_run(run, command):
    with redirect_stdout(StringIO()) as screen:
        terminal.show(run(command)[1])
    first, *_, last = screen.getvalue().splitlines()
    assert first.endswith(".") and not re.search(r"[.?!] [A-Z]", first)
    assert not re.search(r"\de[-+]\d|\bnan\b|\bNone\b", screen.getvalue())

    words = shlex.split(last)
    if words[0] == "ros2":
        assert (ROOT / "launch" / words[3]).exists() and Path(words[4].removeprefix("policy:=")).exists()
        return
    following = next(name for name in cli.COMMANDS if words[1:][: len(name.split())] == name.split())
    _, settings, _ = cli.read_command(following, words[1 + len(following.split()) :])
    if following != "study":  # which goes on in its own folder
        check_files(settings, named=[])  # so nothing is replaced
    inputs = [value for name, value in settings.as_json().items() if name in ("bags", "policies", "results")]
    assert all(
        name == "dwa" or name == "go-to-goal" or Path(name).exists() for names in inputs for name in names
    )


@pytest.mark.parametrize("command", PAGES)
def test_a_page_has_the_answer_the_next_step_and_a_failure_to_play_before_any_table(run, command):
    run(command)
    top = Path(PAGES[command]).read_text().partition("<table")[0]
    assert all(part in top for part in ("<h1>", "<pre>", "<img", 'type="checkbox"', "@keyframes robot"))


def test_the_demo_leaves_three_models_a_bag_and_a_page(run):
    result, out = run("demo")[0], Path("the demo")
    go_to_goal, learnt = result["evaluation"]["baseline"], result["evaluation"]["policies"][1]
    assert learnt["success"]["rate"] > go_to_goal["success"]["rate"] + 0.7
    habits = result["learn"]["habits"]
    assert habits["driver"]["side"] == habits["policy"]["side"] == "right"
    assert load_pilot(out / "policy.npz", detector=out / "detector.npz").detector
    assert load_dynamics(out / "dynamics.npz").dt > 0
    assert (out / "bags/expert/metadata.yaml").is_file()
    assert result["nodes"]["commands"] > 0 if find_spec("rclpy") else result["nodes"] is None


def test_a_name_is_never_taken_for_a_flag():
    assert str(scout("fit table", "-log.csv", target="-y")) == "scout fit table ./-log.csv --target=-y"


def test_a_suggested_output_is_new_and_outside_the_inputs(tmp_path, monkeypatch):
    (tmp_path / "bags").mkdir(), (tmp_path / "learnt").mkdir()
    monkeypatch.chdir(tmp_path / "bags")
    assert unused("learnt", outside=(Path(),)) == Path("../learnt-2")
