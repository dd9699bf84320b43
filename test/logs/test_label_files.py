from pathlib import Path

import numpy as np
import pytest

from scout_learn import ScoutError
from scout_learn.logs.label_files import pair_labels, read_labels


@pytest.fixture
def blocked(tmp_path):
    """Which of the seconds 0 to 9 a file calls blocked."""

    def read(text):
        (tmp_path / "labels.csv").write_text(text.replace("/", "\n"))
        return np.flatnonzero(read_labels(tmp_path / "labels.csv", np.arange(10.0))).tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "start,end/1,2",
        "1,2,1/5,6,0",
        "start,end,is_blocked/1,2,1/5,6,0",
        "start,end,Blocked?/1,2,TRUE/5,6,FALSE",
        "start,end,is_free/1,2,no/5,6,yes",
        "start,end,not_blocked/1,2,0/5,6,1",
        "start,end,state/1,2,Blocked/2,6,free",
        "start,end,who,label/1,2,Ana,1/5,6,Ana,0",
        "id,start,end,Notes/1,1,2,a cart",
    ],
)
def test_every_way_of_saying_blocked_gives_the_same_times(blocked, text):
    assert blocked(text) == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,status/1,2,1/5,6,0", "column 'status'"),
        ("start,end,zustand/1,2,blockiert/5,6,frei", "column 'zustand'"),
        ("start,end,state/1,2,blocked/5,6,fine", "line 3, column 'state'"),
        ("start,end,blocked/1,2,1/5,6,", "line 3, column 'blocked'"),
        ("start,end,note/1,2,a cart/5,6,clear", "column 'note'"),
        ("start,end,blocked,state/1,2,1,clear", "column 'state'.*disagrees"),
        ("start,end,blocked/1,8,1/3,4,0", "line 3.*overlaps a blocked one"),
    ],
)
def test_what_might_mean_clear_is_refused_by_name(blocked, text, cause):
    with pytest.raises(ScoutError, match=cause):
        blocked(text)


@pytest.mark.parametrize(
    ("bag", "file"),
    [
        ("bags/run{}", "labels/run{}.csv"),
        ("run{}.bag", "Run-{:02}_labels.csv"),
        ("bags/run{}", "bags/run{}/labels.csv"),
        ("day{}/drive", "labels/day{}/drive.csv"),
    ],
)
def test_files_are_paired_with_bags_by_name(bag, file):
    pairs = {Path(bag.format(number)): Path(file.format(number)) for number in range(1, 12)}
    assert pair_labels(list(pairs), sorted(pairs.values())) == pairs


@pytest.mark.parametrize(
    ("bags", "files", "cause"),
    [
        ("run1 run2", "a.csv b.csv", "a.csv: is named after none"),
        ("run1 run2", "run1_2.csv run2.csv", "run1_2.csv: is named after none"),
        ("run1 run2", "run1.csv", "run2: no label file"),
        ("run1 run2", "run1.csv run1_old.csv", "both named after run1"),
        ("a/run b/run", "x/run.csv y/run.csv", "could belong to"),
    ],
)
def test_no_pair_is_guessed(bags, files, cause):
    with pytest.raises(ScoutError, match=cause):
        pair_labels(*([Path(name) for name in names.split()] for names in (bags, files)))
