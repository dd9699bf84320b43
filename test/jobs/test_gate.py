import json
from pathlib import Path

import pytest

from scout_learn.cli import main


@pytest.fixture(autouse=True)
def _sheets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("outcome\n" + "success\ntimeout\n" * 50)
    Path("new.csv").write_text("outcome\n" + "success\n" * 97 + "timeout\n" * 3)
    Path("bare.csv").write_text("success\n" + "1\n" * 97 + "0\n" * 3)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("old.csv new.csv", 0),
        ("old.csv new.csv --require run-b --min-success 0.9 --max-collision 0.04", 0),
        ("new.csv old.csv --require keep_A --min-success 0.9", 0),
        ("new.csv old.csv --require run-b", 3),
        ("new.csv old.csv --min-success 0.9", 3),
        ("old.csv new.csv --min-success 0.95", 3),  # seen, but not shown
        ("old.csv new.csv --min-success 0.9 --sequential", 3),
        ("old.csv new.csv --max-collision 0.01", 3),
        ("old.csv bare.csv --max-collision 0.5", 3),
        ("old.csv new.csv --require run-c", 2),
        ("old.csv new.csv --require better", 2),
        ("old.csv new.csv --min-success 90", 2),
    ],
)
def test_compare_exits_with_3_when_what_is_required_is_not_shown(capsys, arguments, code):
    assert main(["compare", *arguments.split()]) == code
    assert ("Gate failed" in capsys.readouterr().out) == (code == 3)


def test_a_failed_gate_still_prints_and_saves_the_evaluation(capsys, refused):
    evaluate = ["evaluate", "expert", "--episodes", "6", "--no-baseline"]
    assert main([*evaluate, "--min-success", "0.9", "--out", "result.json", "--json"]) == 3
    printed = json.loads(capsys.readouterr().out)
    assert printed["gate"] == json.loads(Path("result.json").read_text())["gate"]
    assert printed["policies"][0]["success"]["rate"] == 1
    assert main([*evaluate, "--min-success", "0.5", "--max-collision", "0.5"]) == 0
    capsys.readouterr()
    assert "more policies" in refused(*evaluate, "--require", "run B")
