import json
from pathlib import Path

import pytest

from scout_learn.cli import main
from scout_learn.logs.score_lists import read_scores
from scout_learn.logs.score_sheets import read_sheet


@pytest.fixture(autouse=True)
def lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("0.70\n0.72\n0.69\n0.71\n0.73\n0.68\n")
    Path("b.txt").write_text("0.90\n0.88\n0.93\n0.91\n0.89\n0.92\n")


def test_lists_get_a_verdict_and_the_sentence_comes_first(scout, capsys):
    result = scout("compare", "a.txt", "b.txt")
    assert (result["verdict"], result["unit"]) == ("run B", "seed")
    assert (result["difference"], result["p_value"]) == pytest.approx((0.2, 2 / 924))
    assert scout("compare", "a.txt", "b.txt", "--paired")["p_value"] == 2 / 64
    assert scout("compare", "a.txt", "b.txt", "--alpha", 0.001)["verdict"] == "cannot say"
    assert scout("compare", "a.txt", "b.txt", "--min-effect", 0.3)["cause"] == "too small"
    assert main(["compare", "b.txt", "a.txt"]) == 0
    assert capsys.readouterr().out.startswith("Keep A (b.txt): it scores 0.905 against 0.705")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0.8\r\n 0.75 \r\n1\r\n\r\n",
        "0.8\n\n0.75\n\n1\n",
        "# the new policy\n0.8  # lucky\n0.75\n1\n",
        "success\n0.8\n0.75\n1\n",
        "success\n80%\n75 %\n100%\n",
        "0,8\n0,75\n1\n",
        "0.8,\n0.75,\n1\n",
        "0.8, 0.75, 1",
        "0.8 0.75 1",
        "0,8;0,75;1",
        "[\n  0.8,\n  0.75,\n  1\n]",
        "Results\n\nSeed;Score\n1;0,8\n2;0,75\n3;1\n",
        ",score\n0,0.8\n1,0.75\n2,1\n",
        "first,0.8\nsecond,0.75\nthird,1\n",
    ],
)
def test_scores_are_read_as_people_save_them(text):
    Path("c.txt").write_text(text, encoding="utf-8")
    assert read_scores(read_sheet(Path("c.txt"))).scores == pytest.approx([0.8, 0.75, 1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds 0 scores"),
        ("nan\n0.5\n", "line 1"),
        ("n/a\n0.5\n", "first line"),
        ("0.5\n#N/A\n0.6\n", "line 2"),
        ("0.5\n#DIV/0!\n0.6\n", "line 2"),
        ("1,80\n2,85\n", "heading"),
        ("0.5\noops\n", "line 2"),
        ("about 0.5\n0.6\n", "first line"),
        ("O.5\n0.6\n", "first line"),
        ("seed,score\n1,0.5\n2,\n", "line 3"),
        ("seed,score\n1,0.5\n1,0.6\n", "twice"),
        ("seed,score\n1,0.5\n2,0.7\nMean,0.6\n", "summary"),
        ("run,score\n1,0.5\n2,0.7\navg,0.6\n", "summary"),
        ("name,score\nAvg.:,0.6\nx,0.5\ny,0.7\n", "summary"),
        ("run,score\n1,0.5\n2,0.7\nMittelwert,0.6\n", "summary"),
        ("run,score\n1,0.5\n2,0.7\n,0.6\n", "summary"),
        ("0.5\n\n0.6\n0.7\n", "line 2: is empty"),
        ("score\n\n0.6\n0.7\n", "line 2: is empty"),
        ('score\n0.6\n0.7\n""\n', "line 4: is empty"),
        ("0.5, , 0.6", "is empty"),
        ("60\n70\n", "0 to 100"),
        ("success,time\n0.5,12\n0.6,13\n", "--column"),
        ('{"scores": [1, 2]}', "cannot be compared"),
        ("1\n" * 100_001, "100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_lists_are_refused_by_cause(refused, text, cause):
    Path("c.txt").write_text(text)
    assert cause in refused("compare", "a.txt", "c.txt")


def test_pairs_follow_the_seed_column(scout, refused):
    rows = [(seed, seed / 10) for seed in range(7)]
    Path("c.csv").write_text("seed,success,time\n" + "".join(f"{s},{x},9\n" for s, x in rows))
    Path("d.csv").write_text("seed,success,time\n" + "".join(f"{s},{x + 0.1},9\n" for s, x in rows[::-1]))
    assert scout("compare", "c.csv", "d.csv", "--paired", "--column", "success")["verdict"] == "run B"
    assert "cannot be paired" in refused("compare", "a.txt", "d.csv", "--paired", "--column", "success")


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        ("70%\n72%\n", "60\n62\n", "no % sign"),
        ("success\n60\n62\n", "success\n70 %\n72 %\n", "no % sign"),
        ("success\n0.7\n0.8\n", "time\n0.9\n1.2\n", "'success' and d.csv holds 'time'"),
        ("seed,Time (s)\n1,70\n2,80\n", "seed,Time (min)\n1,1.1\n2,1.2\n", "one measure"),
    ],
)
def test_lists_of_different_things_are_refused(refused, one, other, cause):
    Path("c.csv").write_text(one)
    Path("d.csv").write_text(other)
    assert cause in refused("compare", "c.csv", "d.csv")


@pytest.mark.parametrize(
    ("heading", "one", "other"),
    [
        ("run", "{}", "{}"),
        ("seed", "{}", "{}.0"),
        ("Trial_ID", "{:03}", "{}"),
        ("fold", "{}", "{}"),
        ("", "{}", "{}"),
        ("floor", "Hall {}", "hall {} "),
    ],
)
def test_pairs_follow_their_ids_however_they_are_headed_or_written(scout, heading, one, other):
    Path("c.csv").write_text(f"{heading},score\n" + "".join(f"{one.format(s)},{s / 10}\n" for s in range(7)))
    rows = "".join(f"{s / 10 + 0.1},{other.format(s)}\n" for s in (3, 6, 0, 5, 1, 4, 2))
    Path("d.csv").write_text(f"score,{heading}\n{rows}")
    assert scout("compare", "c.csv", "d.csv", "--paired", "--column", "score")["p_value"] == 2 / 2**7


def test_ids_that_cannot_be_matched_are_refused(refused):
    for name, ids in ("c.csv", (1, 2, 3, 4, 5, 6)), ("d.csv", (7, 2, 3, 4, 5, 6)):
        Path(name).write_text("run,score\n" + "".join(f"{run},0.5\n" for run in ids))
    assert "only one of" in refused("compare", "c.csv", "d.csv", "--paired")
    assert "out of order" in refused("compare", "a.txt", "d.csv", "--paired")


def test_a_column_of_collisions_beside_the_scores_counts(scout):
    for name, score, collision in ("c.csv", 0.6, "0%"), ("d.csv", 0.8, "12%"):
        rows = "".join(f"{score + seed / 100},{collision}\n" for seed in range(6))
        Path(name).write_text(f"success,collision_rate\n{rows}")
    result = scout("compare", "c.csv", "d.csv", "--column", "success")
    assert result["cause"] == "collisions" and "collisions: A 0%, B 12%" in result["sentence"]


def test_evaluations_are_paired_only_on_shared_scenarios_and_conditions(scout, refused):
    def evaluated(name, policy, *flags):
        Path(name).write_text(json.dumps(scout("evaluate", policy, "--no-safety", "--no-baseline", *flags)))

    evaluated("a.json", "go-to-goal", "--episodes", 12)
    evaluated("b.json", "expert", "--episodes", 8)
    evaluated("other.json", "go-to-goal", "--episodes", 8, "--seed", 1)
    evaluated("wet.json", "go-to-goal", "--episodes", 2, "--floor", "slippery")
    result = scout("compare", "a.json", "b.json", "--report", "r.html")
    assert (result["verdict"], result["paired"], result["unit"]) == ("run B", True, "episode")
    assert "the same 8 episodes" in result["question"] and "Seed 0: collided" in Path("r.html").read_text()
    assert result["candidates"][0]["collision"]["n"] == 12 and "B 0 in 8 episodes" in result["sentence"]
    assert not scout("compare", "a.json", "other.json")["paired"]
    assert "share no scenario" in refused("compare", "a.json", "other.json", "--paired")
    assert "different floor" in refused("compare", "wet.json", "b.json")
    assert "cannot be compared" in refused("compare", "a.json", "b.txt")
    assert "from 2" in refused("compare", "a.json")
    whole = Path("a.json").read_text()
    Path("a.json").write_text(whole[:-200])
    assert "damaged" in refused("compare", "a.json", "b.json")
    Path("a.json").write_text(json.dumps(json.loads(whole) | {"format_version": 99}))
    assert "newer" in refused("compare", "a.json", "b.json")
