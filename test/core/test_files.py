import resource
import signal
import subprocess
import sys
import time

import pytest

from scout_learn import ScoutError, load_robot
from scout_learn.core.files import atomic, read_yaml

SIMULATE = [sys.executable, "-m", "scout_learn", "simulate", "--episodes=5000", "--out"]
DRAFTER = """
import pathlib, sys
from scout_learn.core.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True), input()
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("lowest", ["[1, 1, 1]", "[]", "{}", "'" + "x" * 1000 + "'"])
def test_nested_aliases_are_refused_at_once(tmp_path, lowest):
    levels = [f"&a0 {lowest}", *(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12))]
    (tmp_path / "robot.yaml").write_text(f"length: [{', '.join(levels)}]")
    started = time.process_time()
    with pytest.raises(ScoutError, match="aliases"):
        load_robot(tmp_path / "robot.yaml")
    assert time.process_time() - started < 1


def test_an_alias_may_be_used_but_not_inside_itself(tmp_path):
    (file := tmp_path / "a.yaml").write_text("a: &shared {x: 1}\nb: *shared")
    assert read_yaml(file)["b"] == {"x": "1"}
    file.write_text("a: &loop [*loop]")
    with pytest.raises(ScoutError, match="aliases"):
        read_yaml(file)


def test_the_next_write_removes_a_killed_draft_but_not_a_live_one(tmp_path):
    def write(name):
        with atomic(tmp_path / name) as draft:
            draft.touch()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DRAFTER, tmp_path / "model"], **pipes) as drafter:
        drafter.stdout.readline()
        write("one")
        assert len(names(tmp_path)) == 2
        drafter.kill()
    write("two")
    assert names(tmp_path) == ["one", "two"]


def test_a_terminated_command_leaves_nothing(tmp_path):
    with subprocess.Popen([*SIMULATE, tmp_path / "bag"], stderr=subprocess.PIPE, text=True) as command:
        assert "Simulating" in command.stderr.readline() and names(tmp_path)
        command.send_signal(signal.SIGTERM)
        assert command.stderr.read() == "scout: interrupted\n"
    assert not names(tmp_path)


def test_a_full_disk_is_reported_as_it_is(refused, scout, tmp_path):
    scout("simulate", "--episodes=1", "--out", tmp_path / "first")  # so that numba has written its cache
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        error = refused("simulate", "--episodes=3", "--out", tmp_path / "bag")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"{tmp_path / 'bag'}: nothing was written" in error and "saved" not in error
    assert names(tmp_path) == ["first"]
