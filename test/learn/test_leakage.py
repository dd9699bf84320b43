import shutil
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from scout_learn import ScoutError
from scout_learn.learn.leakage import check_unseen
from scout_learn.logs.formats.bag_writer import BagWriter

SAMPLE = Path(__file__).parents[2] / "bags/sample"


@pytest.fixture(scope="module")
def trimmed(tmp_path_factory):
    """The first half of the sample, written anew."""
    path = tmp_path_factory.mktemp("copy") / "trimmed"
    with AnyReader([SAMPLE]) as bag, BagWriter(path) as copy:
        for connection, time, data in bag.messages(stop=(bag.start_time + bag.end_time) // 2):
            copy.write(connection.topic, connection.msgtype, time, data)
    return path


@pytest.mark.parametrize("fit", ["policy --test", "dynamics --test", "dynamics", "detector"])
def test_a_copy_of_a_bag_is_never_held_out(refused, trimmed, tmp_path, fit):
    model, *flag = fit.split()
    for copy in (trimmed, shutil.copytree(SAMPLE, tmp_path / "copy")):
        assert "repeats the data" in refused("fit", model, SAMPLE, *flag, copy, "--out", tmp_path / "m.npz")


def test_a_table_saved_another_way_is_never_held_out(refused, tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 2)).round(3)
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header="x,y")
    np.savetxt(tmp_path / "b.tsv", rows[::-2, ::-1], "%.3f", "\t", header="y\tx")
    assert "repeats the data" in refused(
        "fit", "table", tmp_path / "a.csv", "--target=y", "--test", tmp_path / "b.tsv"
    )


@pytest.mark.parametrize("levels", [2, 5, 12, 40])
def test_coarse_rows_may_repeat_by_chance_but_not_as_a_whole(levels):
    rng = np.random.default_rng(levels)
    for _ in range(50):
        train, test = ({Path(name): rng.integers(levels, size=(200, 2))} for name in "ab")
        check_unseen(train, test)
    with pytest.raises(ScoutError):
        check_unseen(train, train)
