import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

from scout_learn import load_dynamics, load_pilot
from scout_learn.cli import COMMANDS, main
from scout_learn.core.settings import declarations


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_every_declared_setting(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([*command.split(), "--help"])
    text = capsys.readouterr().out.replace("-", "_")
    assert stop.value.code == 0
    job = import_module(f"scout_learn.jobs.{command.replace(' ', '_')}")
    assert all(name in text for name in declarations(job.Settings))


def test_the_overview_imports_nothing_heavy():
    script = (
        "import sys; from scout_learn.cli import main; main(['--help']); assert 'numpy' not in sys.modules"
    )
    assert b"fit policy" in subprocess.check_output([sys.executable, "-c", script])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit polcy", "did you mean 'fit policy'"),
        ("simulate --out bag --episods 3", "did you mean '--episodes'"),
        ("simulate --out bag --episodes many", "episodes must be a whole number"),
        ("simulate --out bag --robot turtlebot", "did you mean 'turtlebot4'"),
        ("simulate --out bag --robot missing.yaml", "missing.yaml: no such file"),
        ("simulate --out bag --world missing.yaml", "missing.yaml: no such file"),
        ("simulate --out notes.txt", "already exists"),
        ("simulate", "--out is required"),
        ("fit policy missing --out p.npz", "missing"),
        ("fit policy notes.txt --out p.npz", "notes.txt"),
        ("fit detector --recall 0.9 --threshold 0.5", "give one of them"),
        ("train --out notes.txt/p.npz", "cannot write"),
        ("train --out p.npz --dynamics notes.txt", "not a Scout model"),
        ("evaluate notes.txt", "notes.txt"),
        ("demo --out .", "not a demo's"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(refused, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("neither a bag nor a model")
    assert cause in refused(*line.split())
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_demo_leaves_three_models_a_bag_and_a_page(scout, tmp_path):
    result = scout("demo", "--out", tmp_path, "--demonstrations=2", "--rounds=1", "--episodes=30")
    go_to_goal, learnt = result["evaluation"]["baseline"], result["evaluation"]["policies"][1]
    assert learnt["success"]["rate"] > go_to_goal["success"]["rate"] + 0.7
    habits = result["learn"]["habits"]
    assert habits["driver"]["side"] == habits["policy"]["side"] == "right"
    assert load_pilot(tmp_path / "policy.npz", detector=tmp_path / "detector.npz").detector
    assert load_dynamics(tmp_path / "dynamics.npz").dt > 0
    assert (tmp_path / "bags/expert/metadata.yaml").is_file()
    assert (tmp_path / "report.html").read_text().count("data:image/png") > 1
    assert result["nodes"]["commands"] > 0 if find_spec("rclpy") else result["nodes"] is None
