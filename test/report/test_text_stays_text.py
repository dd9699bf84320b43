from xml.etree import ElementTree

import pytest

from scout_learn.cli import main
from tiny_models import steady_policy

NAME = "a$x_{$\x1b[2J\x9b\x07"


@pytest.fixture
def shown(capsys, recwarn, tmp_path, monkeypatch):
    """All that a command puts on the terminal, which must hold no control code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        assert main(arguments) == code
        text = "".join([*capsys.readouterr(), *(str(warning.message) for warning in recwarn)])
        assert text.replace("\n", "").isprintable()
        return text

    return run


def test_a_policys_name(shown, tmp_path):
    steady_policy(goal=True).save(tmp_path / f"{NAME}.npz")
    flags = "--episodes=1", "--no-baseline", "--no-safety", "--out=r.json", "--report=r.html"
    assert r"a$x_{$\x1b[2J" in shown("evaluate", f"{NAME}.npz", *flags)
    shown("replay", "r.json", "--out=r.svg")
    ElementTree.parse(tmp_path / "r.svg")


@pytest.mark.parametrize("labels", [(1.5, 2.5, 4), (f"{NAME}1", f"{NAME}2", "$")])
def test_a_tables_header_and_cells(shown, tmp_path, labels):
    rows = [f"{row},{labels[row % 3]}" for row in range(12)]
    (tmp_path / "t.csv").write_text("\n".join([f"x{NAME},{NAME}", *rows]), encoding="utf-8")
    assert r"\x1b" in shown("fit", "table", "t.csv", "--target=missing", code=2)
    assert r"\x1b" in shown("fit", "table", "t.csv", f"--target={NAME}", "--plot=t.svg")
    ElementTree.parse(tmp_path / "t.svg")
