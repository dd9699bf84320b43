import math

import numpy as np
import pytest

from scout_learn.learn.metrics import classification_scores, majority, regression_scores

TRUTH = np.array([1] * 4 + [0] * 8)


def test_worked_confusion_matrix():
    scores = classification_scores(TRUTH, np.array([1, 1, 1, 0, 1, 1] + [0] * 6), ["no", "yes"])
    assert scores["confusion"] == [[6, 2], [1, 3]]
    assert scores["accuracy"] == 0.75
    assert scores["classes"]["yes"] == pytest.approx(
        {"precision": 0.6, "recall": 0.75, "f1": 0.667, "support": 4}, abs=5e-4
    )


def test_the_majority_has_no_precision_for_a_class_it_never_names():
    scores = classification_scores(TRUTH, majority(TRUTH), ["no", "yes"])
    assert scores["accuracy"] == pytest.approx(0.667, abs=5e-4)
    assert math.isnan(scores["classes"]["yes"]["precision"])


def test_the_baseline_is_the_training_mean_and_a_constant_has_no_r2():
    scores = regression_scores(np.full(3, 0.1), np.full(3, 0.2), training_mean=2.1)
    assert scores["baseline_rmse"] == pytest.approx(2)
    assert math.isnan(scores["r2"])
