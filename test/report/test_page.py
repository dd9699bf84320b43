import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from own_policies import save_room, save_seeker
from scout_learn.evaluation.trial import NamedPolicy, Trial
from scout_learn.report.playback import playback

AWKWARD = "<img src=x> $\\frac$ {{ 7 }} 'a' & b.npz"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.texts = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        if text.strip() and self.lasttag not in ("style", "title"):
            self.texts.append(text)


def test_the_page_is_offline_opens_with_the_sentence_and_keeps_names_as_text(scout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_seeker(tmp_path / AWKWARD)
    result = scout(
        "evaluate", AWKWARD, "own_policies:Tiring", "--episodes", 4, "--no-safety", "--report", "r.html"
    )
    page = Page("r.html")
    assert page.texts[0] == result["comparison"]["sentence"] and AWKWARD in page.texts[0]
    assert len(page.links) == 8 and all(link.startswith("data:image/png") for link in page.links)
    assert result["policies"][0]["sha256"] in page.texts
    assert any("<b>tired</b>" in text for text in page.texts)
    command = next(text for text in reversed(page.texts) if text.startswith("scout evaluate"))
    assert scout(*shlex.split(command)[1:]) == result


def test_a_comparison_is_written_although_its_map_is_gone(scout, tmp_path):
    room, saved = save_room(tmp_path), tmp_path / "r.json"
    scout("evaluate", "go-to-goal", "own_policies:Tiring", "--world", room, "--episodes", 2, "--out", saved)
    room.unlink()
    scout("compare", saved, "--report", tmp_path / "r.html")
    assert any("cannot be drawn" in text for text in Page(tmp_path / "r.html").texts)


def test_one_score_a_side_still_makes_a_page(scout, tmp_path):
    (tmp_path / "a.txt").write_text("0.5")
    scout("compare", tmp_path / "a.txt", tmp_path / "a.txt", "--report", tmp_path / "r.html")
    assert Page(tmp_path / "r.html").texts[0].startswith("Cannot say")


def test_a_failure_is_played_from_the_times_and_places_that_a_replay_has(scout):
    result = scout("evaluate", "go-to-goal", "--episodes=3", "--no-safety", "--seed=0")
    failure = max(result["policies"][0]["failures"], key=lambda one: len(one["walks"]))
    trial = Trial.of(result)
    scenario, trace, row = trial.retrace(NamedPolicy("go-to-goal"), failure["seed"])
    times = trial.robot.period * np.arange(len(trace.pose))
    player = playback(scenario, failure, trial.robot, "it")
    assert player.people
    for rows, truth in (player.robot, trace.pose), (player.people[0], trace.people[:, 0]):
        share, *place, _ = np.transpose(rows)
        played = [np.interp(times, share * row["steps"] * trial.robot.period, axis) for axis in place]
        assert np.transpose(played) == pytest.approx(truth[:, :2], abs=0.25)
