import numpy as np
import pytest

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.evaluation.worlds import open_worlds
from scout_learn.logs.formats.obsmat import read_obsmat
from scout_learn.sim.simulator import Simulator

# Rows of frame, person, x and y: every 4 s someone crosses 12 m at 1.25 m/s, left and right in turn.
ROWS = np.array(
    [
        [100 * who + 10 * step, who, (-1) ** who * (step / 2 - 6), who % 3 / 2]
        for who in range(12)
        for step in range(25)
    ]
)


@pytest.fixture
def square(tmp_path):
    np.savetxt(tmp_path / "square.txt", np.insert(ROWS, [3, 4, 4, 4], 0, axis=1))
    return tmp_path / "square.txt"


def test_four_columns_in_any_order_of_rows_and_with_one_missing_give_the_same_tracks(square, tmp_path):
    np.savetxt(tmp_path / "short.txt", np.delete(ROWS, 5, axis=0)[::-1], "%g", "\t")
    tracks = read_obsmat(square)
    np.testing.assert_allclose(read_obsmat(tmp_path / "short.txt"), tracks)
    np.testing.assert_allclose(tracks[1][:2], [[4, 6, 0.5], [4.4, 5.5, 0.5]])


def test_people_walk_as_recorded_and_any_touch_ends_the_episode(square):
    scenario = open_worlds(str(square), Robot()).scenario(3)
    assert scenario.rules.bumps_count and not any(one.gives_way or one.returns for one in scenario.people)
    simulator = Simulator([scenario], Robot())
    before = simulator.people()[0]
    assert np.nanmin(np.hypot(*(before[:, :2] - scenario.start[:2]).T)) > 1.5 and np.isnan(before).any()
    simulator.step(np.zeros((1, 2)))
    assert np.nanmax(np.abs(simulator.people()[0] - before), axis=0) == pytest.approx([0.125, 0, 0])


def test_nothing_is_trained_on_recorded_people(square, refused, tmp_path):
    for command in "train", "simulate":
        assert "kept for tests" in refused(
            command, "--world", square, "--episodes", 2, "--out", tmp_path / "out.npz"
        )
    assert not (tmp_path / "out.npz").exists()


def test_a_page_and_a_replay_show_people_who_come_and_go(square, scout, tmp_path):
    files = "--out", tmp_path / "r.json", "--report", tmp_path / "r.html"
    result = scout("evaluate", "go-to-goal", "--world", square, "--episodes", 2, "--no-safety", *files)
    assert result["policies"][0]["failures"][0]["walks"] and "recorded people" in result["hashes"]
    page = (tmp_path / "r.html").read_text()
    assert (
        "Contacts with people" in page
        and "nanpx" not in page
        and "NaN" not in (tmp_path / "r.json").read_text()
    )
    assert scout("replay", tmp_path / "r.json", "--out", tmp_path / "r.png")["outcome"] == "collision"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("0 1 0 0\n10 1 0,5 0", "line 2: not a row"),
        ("0 1 0 0\n10 1 nan 0", "line 2: not a row"),
        ("0 1 0 0\n0 1 1 0", "person 1 is in two places"),
        ("0 1 0 0\n10 1 50 0", "give metres"),
        ("0 1 0 0\n10 1 0.5 0", "nobody walks far enough"),
    ],
)
def test_a_bad_file_gets_one_clear_error(tmp_path, text, cause):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(ScoutError, match=cause):
        open_worlds(str(tmp_path / "bad.txt"), Robot())
