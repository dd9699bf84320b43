import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from own_policies import save_room, save_seeker

POLICIES = "models/a.npz", "code/mine.py:drive", "local_policy:drive"


@pytest.fixture
def made(scout, tmp_path, monkeypatch):
    """Evaluate in `home`, with relative or absolute paths, and leave."""

    def evaluate(prefix):
        for folder in "models", "code":
            (tmp_path / "home" / folder).mkdir(parents=True)
        monkeypatch.chdir(tmp_path / "home")
        save_room(Path("models")), save_seeker(Path("models/a.npz"))
        for file in "code/mine.py", "local_policy.py":
            Path(file).write_text("def drive(seen):\n    return 0.5, 0")
        policies = prefix + POLICIES[0], prefix + POLICIES[1], POLICIES[2]
        flags = f"--world={prefix}models/room.yaml", "--episodes=1", "--no-safety", "--no-baseline"
        result = scout("evaluate", *policies, *flags, "--out=results/r.json", "--report=results/r.html")
        monkeypatch.chdir(tmp_path)
        return result

    return evaluate


@pytest.mark.parametrize("absolute", [False, True])
def test_a_result_moves_with_its_models_and_holds_no_absolute_path(scout, made, tmp_path, absolute):
    made(f"{tmp_path}/home/" * absolute)
    scout("compare", tmp_path / "home/results/r.json", "--report=home/results/compared.html")
    assert not any(tmp_path.name in file.read_text() for file in Path("home/results").iterdir())
    Path("home").rename("away")
    for letter in "ABC":
        assert scout("replay", "away/results/r.json", "--policy", letter, "--out", letter)["steps"] > 0


@pytest.mark.parametrize("version", [1, 2])
def test_files_sent_loose_are_found_beside_the_result(scout, refused, made, tmp_path, version):
    result = made("")
    if version == 1:
        Path("home/results/r.json").write_text(json.dumps(result | {"folder": str(tmp_path / "home")}))
        assert scout("replay", "home/results/r.json", "--out=before")["steps"] > 0
    shutil.move("home/models", "inbox"), shutil.move("home/results/r.json", "inbox"), shutil.rmtree("home")
    assert scout("replay", "inbox/r.json", "--out=after")["steps"] > 0
    Path("inbox/a.npz").unlink()
    assert "a.npz: no such file" in refused("replay", "inbox/r.json", "--out=never")


def test_a_model_names_its_data_without_their_folders(scout, tmp_path):
    scout(
        "fit",
        "dynamics",
        Path(__file__).parents[2] / "bags/sample",
        "--family=physical",
        "--out",
        tmp_path / "m.npz",
    )
    assert list(json.loads(str(np.load(tmp_path / "m.npz")["header"]))["provenance"]["data"]) == ["sample"]
