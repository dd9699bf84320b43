import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from own_policies import save_room
from scout_learn.core.files import fingerprint
from scout_learn.evaluation import cluster
from scout_learn.evaluation.conditions import Conditions
from scout_learn.evaluation.inputs import files_of
from scout_learn.evaluation.study_plan import read_plan
from scout_learn.jobs import simulate, study
from scout_learn.sim.worlds.maps import load_map
from scout_learn.training.dagger import Recipe

TINY = """
seeds: 2
train: {world: room.yaml, robot: robot.yaml, rounds: 1, episodes: 2, hidden: [8]}
recipes:
  plain:
  <i>taught</i>: {floor: randomised, bags: [bag]}
test: {floor: slippery, episodes: 2, safety: no}
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "robot.yaml").write_text("lidar: {rate: 4}")  # few steps
    simulate.run(simulate.Settings(world=str(save_room(folder)), episodes=2, out=folder / "bag"))
    (folder / "tiny.yaml").write_text(TINY)
    return folder / "tiny.yaml"


def studied(file, out, progress=study.silent, **settings):
    """The result, which holds every model's hash, less the name of its folder."""
    return study.run(study.Settings(file=file, out=out, **{"workers": 1} | settings), progress) | {"out": ""}


@pytest.fixture(scope="module")
def alone(file):
    return studied(file, file.parent / "alone")


def test_seeds_are_the_unit_and_any_episode_can_be_replayed(alone, file, scout, tmp_path):
    assert (alone["unit"], alone["cause"], alone["candidates"][1]["n"]) == ("seed", "both fail", 2)
    assert len({run["sha256"] for recipe in alone["recipes"] for run in recipe["runs"]}) == 4
    assert "slippery floor" in str(study.describe(alone, study.Settings(file=file)))
    assert "&lt;i&gt;taught" in (file.parent / "alone/report.html").read_text()
    result = file.parent / "alone" / alone["recipes"][1]["runs"][1]["result"]
    assert scout("replay", result, "--seed", 1_000_001, "--out", tmp_path / "bag")["steps"] > 0


def test_a_study_holds_no_absolute_path_and_can_be_moved(alone, file, scout, tmp_path):
    for saved in (file.parent / "alone").rglob("*.*"):
        text = str(np.load(saved)["header"]) if saved.suffix == ".npz" else saved.read_text()
        assert file.parent.name not in text, saved
    moved = file.parent.rename(tmp_path / "moved")
    try:
        result = moved / "alone" / alone["recipes"][1]["runs"][0]["result"]
        assert scout("replay", result, "--out", tmp_path / "bag")["steps"] > 0
    finally:
        moved.rename(file.parent)


def test_two_processes_give_the_same(alone, file, tmp_path):
    assert studied(file, tmp_path, workers=2) == alone


@pytest.mark.long
def test_a_cluster_gives_the_same_although_a_worker_is_killed(alone, file, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as local:
        killed = []

        def kill_a_busy_worker(stage, done):
            if done and not killed:
                address = next(a for a, worker in local.scheduler.workers.copy().items() if worker.processing)
                killed.append(next(n.pid for n in local.workers.values() if n.worker_address == address))
                os.kill(killed[0], signal.SIGKILL)

        assert studied(file, tmp_path, kill_a_busy_worker, scheduler=local.scheduler_address) == alone
        assert killed and killed[0] not in [nanny.pid for nanny in local.workers.values()]


def test_files_travel_to_a_worker_that_cannot_see_them(tmp_path):
    (tmp_path / "größe").mkdir()
    (tmp_path / "größe/twin.npz").write_text("anything")
    settings = Conditions(
        world=str(save_room(tmp_path / "größe", absolute=True)), dynamics=tmp_path / "größe/twin.npz"
    )

    def look(settings):
        return load_map(Path(settings.world)).solid.tolist(), fingerprint(settings.dynamics)

    expected, parcel = look(settings), cluster._pack(files_of(settings))
    shutil.rmtree(tmp_path / "größe")
    assert cluster._run_unpacked(cluster.__version__, look, settings, parcel) == expected


def test_an_interrupted_study_resumes_and_a_changed_one_redoes_only_what_changed(alone, file, tmp_path):
    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*")}

    def interrupt(stage, done):
        if done >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        studied(file, tmp_path, interrupt)
    half = written()
    assert len(half) == 2 and studied(file, tmp_path) == alone
    whole = written()
    assert half.items() < whole.items()
    file.with_name("dry.yaml").write_text(TINY.replace("slippery", "nominal"))
    studied(file.with_name("dry.yaml"), tmp_path)
    assert [path.parent.name for path, _ in written().items() - whole.items()] == ["results"] * 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds:", "seds:", "did you mean 'seeds'"),
        ("seeds: 2", "version: 2", "at most 1"),
        ("floor: randomised", "flor: randomised", "<i>taught</i>: unknown setting 'flor'"),
        ("floor: randomised", "seed: 4", "chooses the seeds"),
        ("floor: randomised", "world: corridor", "differ in their world"),
        ("  plain:\n", "", "holds 1"),
        ("plain:", "plain: nominal", "indented lines"),
        ("[bag]", "[lost]", "lost: no such file"),
        ("safety: no", "detector: room.pgm", "not a Scout model"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(file, refused, tmp_path, old, new, cause):
    file.with_name("bad.yaml").write_text(TINY.replace(old, new))
    assert cause in refused("study", file.with_name("bad.yaml"), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_mistyped_scheduler_is_refused(file, refused, tmp_path):
    assert "tcp://HOST:PORT" in refused("study", file, "--out", tmp_path, "--scheduler", "127.0.0.1")


def test_the_shipped_study_can_name_a_winner():
    plan = read_plan(Path(__file__).parents[2] / "config/studies/floors.yaml", Recipe)
    assert [recipe.floor for recipe in plan.recipes.values()] == ["nominal", "randomised"]
    assert plan.test.floor == "slippery" and 2 / 2**plan.header.seeds < plan.header.alpha
