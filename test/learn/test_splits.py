import numpy as np

from scout_learn.learn.splits import blocked_folds, split_by_group, split_by_time, split_rows


def test_time_is_split_by_its_length_and_not_by_its_rows():
    train, test = split_by_time(np.array([0, 1, 2, 3, 6.5, 8, 10]), gap=1)
    assert (np.flatnonzero(train).tolist(), np.flatnonzero(test).tolist()) == ([0, 1, 2, 3], [5, 6])


def test_the_last_groups_to_appear_are_held_out_whole():
    groups = np.array([7, 7, 3, 3, 9, 9, 1, 3, 1, 1])
    assert set(groups[split_by_group(groups).test]) == {1}
    assert not split_by_group(np.zeros(5)).test.any()


def test_folds_test_every_row_once_and_keep_their_distance():
    folds = list(blocked_folds(103, gap=5))
    assert (sum(test.astype(int) for _, test in folds) == 1).all()
    for train, test in folds:
        assert np.abs(np.flatnonzero(train)[:, None] - np.flatnonzero(test)).min() == 6


def test_a_table_sorted_by_class_gives_up_the_end_of_each():
    assert np.flatnonzero(split_rows(np.repeat([2, 0], 4), None, 0.25).test).tolist() == [3, 7]
    assert np.flatnonzero(split_rows(np.tile([2, 0], 4), None, 0.25).test).tolist() == [6, 7]
