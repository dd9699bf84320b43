import re
import subprocess
import sys
from importlib import import_module

import pytest

from bag_factory import usual_drive, write_bag
from scout_learn.cli import COMMANDS, main
from scout_learn.core.settings import declarations


def help_of(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([*command.split(), "--help"])
    assert stop.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_the_few_most_used_settings_and_then_all_others_that_count(command, capsys):
    first, _, rest = help_of(command, capsys).partition("most used:")[2].partition("\nmore:")
    first, rest = (re.findall(r"^  (?:--)?([a-z][\w-]*)", part, re.MULTILINE) for part in (first, rest))
    settings = import_module(f"scout_learn.jobs.{command.replace(' ', '_')}").Settings
    assert 1 <= len(first) <= 6 and set(settings.IGNORED) <= declarations(settings).keys()
    assert {name.replace("-", "_") for name in first + rest} == {*declarations(settings), "json"} - {
        *settings.IGNORED
    }


@pytest.mark.parametrize(
    "line", ["inspect", "learn --out new", "rebuild --out new", "fit policy", "fit dynamics", "fit detector"]
)
def test_each_topic_flag_in_the_help_is_read(line, capsys, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bag = write_bag(tmp_path / "bag", usual_drive()[:40])
    for flag in re.findall(r"--\w+-topic", help_of(line.partition(" --")[0], capsys)):
        assert f"has no messages for {flag}" in refused(*line.split(), bag, flag, "nothing")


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
