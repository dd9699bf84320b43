from pathlib import Path

import numpy as np
import pytest
from scipy import stats


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(name, header, rows):
    Path(name).write_text("".join(f"{row}\n" for row in [header, *rows] if row), encoding="utf-8")
    return name


def two_sheets(header, success, timeout, collision):
    """B succeeds far more, and has 7 collisions in 60 runs against none."""
    a = sheet("a.csv", header, [success] * 30 + [timeout] * 30)
    return a, sheet("b.csv", header, [collision] * 7 + [success] * 53)


@pytest.mark.parametrize(
    ("form", "flags"),
    [
        (("outcome", "success", "timeout", "collision"), ()),
        (("Result", "Goal reached", "STUCK", "hit the wall"), ()),
        (("how it went", "arrived", "gave_up", "Crashed into a chair"), ()),
        (("success,collision", "1,0", "0,0", "0,1"), ()),
        (("success,collision", "1,0", "0,0", "0,1"), ("--column", "success")),
        (("success,collision", "1,0", "0,0", "0,1"), ("--paired",)),
        (("Success?;Number of collisions", "TRUE;0", "FALSE;0", "FALSE;2"), ()),
        (("reached_goal,bumped", "yes,no", "no,no", "yes,yes"), ()),
        (("success,reason", "1.0,", "0.0,timeout", "0.0,collision"), ("--column", "success")),
        (("success,outcome", "true,success", "false,timeout", "false,collision"), ("--sequential",)),
    ],
)
def test_a_side_that_collided_more_does_not_win(scout, form, flags):
    a, b = two_sheets(*form)
    result = scout("compare", a, b, *flags)
    assert (result["verdict"], result["cause"], result["unit"]) == ("cannot say", "collisions", "run")
    assert "collisions: A 0 in 60 runs, B 7 in 60 runs" in result["sentence"]
    assert scout("compare", b, a, *flags)["cause"] == "collisions"
    assert scout("compare", a, b, *flags, "--collision-margin", 0.4)["verdict"] == "run B"


@pytest.mark.parametrize(
    "form",
    [
        ("success", 1, 0, 0),
        ("", "1.0", "0.0", "0.0"),
        ("", "True", "False", "False"),
        ("result", "pass", "fail", "fail"),
    ],
)
def test_a_bare_yes_or_no_does_not_tell_of_collisions(scout, form):
    result = scout("compare", *two_sheets(*(str(cell) for cell in form)))
    assert result["verdict"] == "run B" and result["sentence"].endswith("collisions are not known.")
    assert result["p_value"] == pytest.approx(stats.fisher_exact([[30, 30], [53, 7]]).pvalue)


def test_collisions_count_where_the_other_side_kept_no_record(scout):
    _, b = two_sheets("outcome", "success", "timeout", "collision")
    result = scout("compare", sheet("a.csv", "success", "10" * 30), b)
    assert result["cause"] == "collisions" and "A not known, B 7 in 60" in result["sentence"]


def test_one_sheet_holds_several_policies_and_routes_pair_them(scout):
    old = [f"old,{route},{int(route > 6)}" for route in range(12)]
    new = [f"New ,{route}.0,1" for route in reversed(range(12))]
    runs = sheet("runs.csv", "Policy,Route,Success", old + new)
    result = scout("compare", runs, "--report", "page.html")
    assert (result["verdict"], result["paired"], result["p_value"]) == ("run B", True, 2 / 2**7)
    assert [side["name"] for side in result["candidates"]] == ["old", "New"]
    assert "how the runs ended" in Path("page.html").read_text()
    assert scout("compare", runs, "--incumbent", "New")["verdict"] == "keep A"


def test_a_collision_on_a_route_that_only_one_side_drove_counts(scout):
    a = sheet("a.csv", "route,outcome", [f"{route},stuck" for route in range(9)])
    b = sheet("b.csv", "route,outcome", [*(f"{route},success" for route in range(9)), "stairs,collision"])
    result = scout("compare", a, b)
    assert result["cause"] == "collisions" and result["notes"][0] == "Not every side drove 'stairs'."
    assert "1 of B's 10 runs have no partner" in result["notes"][1]


def test_the_order_of_the_rows_does_not_matter(scout):
    def p_value(order):
        for name, wins in ("a.csv", 12), ("b.csv", 16):
            sheet(name, "route,success", order([f"{r},{int(k < wins)}" for r in "xy" for k in range(20)]))
        return scout("compare", "a.csv", "b.csv")["p_value"]

    assert 0.05 < p_value(list) == p_value(np.random.default_rng(0).permutation)


def timed(name, seconds, *, failures=2, interventions=0, failure="timeout"):
    rows = [f"success,{seconds + k % 5},{interventions * (k % 3)}" for k in range(30 - failures)]
    return sheet(name, "outcome,Time (s),interventions", rows + [f"{failure},,0"] * failures)


@pytest.mark.parametrize("mode", [(), ("--sequential",)])
def test_a_named_measure_decides_where_success_is_level(scout, mode):
    def verdict(b, *flags):
        return scout("compare", timed("a.csv", 40), b, *flags, *mode)

    assert verdict(timed("b.csv", 30))["verdict"] == "cannot say"
    quick = verdict("b.csv", "--tie-break", "time")
    assert (quick["verdict"], quick["decided_by"]) == ("run B", "time")
    assert "31.9 s to the goal against 41.9 s" in quick["sentence"]
    assert verdict(timed("b.csv", 30, interventions=1), "--tie-break", "interventions")["verdict"] == "keep A"
    for b in {"seconds": 30, "failures": 5}, {"seconds": 39}, {"seconds": 30, "failure": "collision"}:
        assert verdict(timed("b.csv", **b), "--tie-break", "time")["verdict"] == "cannot say"


@pytest.mark.parametrize(
    ("heading", "cell"), [("time", "90 s"), ("duration", "1:30"), ("Time [min]", "1.5"), ("time_ms", "90000")]
)
def test_times_are_read_in_their_unit(scout, heading, cell):
    runs = sheet("a.csv", f"outcome,{heading},Distance (cm)", [f"success,{cell},250"] * 2)
    side = scout("compare", timed("b.csv", 30), runs, "--tie-break", "time")["candidates"][1]
    assert (side["time_to_goal"]["mean"], side["distance"]["mean"]) == (90, 2.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("outcome,time\nsuccess,3\nsucess,4\n", "line 3"),
        ("outcome,time\nsuccess,3\n,4\n", "line 3"),
        ("success,time\n1,3\n2,4\n1,5\n", "not an outcome"),
        ("outcome,time\nsuccess,3\ncollision avoided,4\n", "not an outcome"),
        ("route,success,time\nhall,1,3\nlab,0,4\nTotal,1,7\n", "summary"),
        ("route,success,time\nhall,1,3\n,0,4\n", "is empty"),
        ("outcome,success,time\nsuccess,1,3\ntimeout,1,4\n", "contradicts"),
        ("success,collision_free,time\n1,true,3\n", "collision free"),
        ("success,notes,time\n1,windy,3\n1,dark,4\n0,hit wall,5\n", "tells of a collision"),
        ("success,time\n1,14:05\n1,14:09\n", "time of day"),
        ("success,time\n1,1700000000\n", "longer than a day"),
        ("success,time\n1,3\n1,\n", "line 3: gives no time"),
        ("success\n1\n0\n", "no column headed 'time'"),
        ("failed,time\ntrue,3\n", "no column of outcomes"),
    ],
)
def test_what_is_ambiguous_is_refused(refused, text, cause):
    assert cause in refused("compare", timed("a.csv", 40), sheet("b.csv", text, []), "--tie-break", "time")


@pytest.mark.parametrize("text", ["success\ntimeout\nsuccess", "hall,success\nlab,timeout\nyard,success"])
def test_a_first_run_is_never_taken_for_a_header(refused, text):
    assert "first row may be a run" in refused("compare", timed("a.csv", 40), sheet("b.csv", text, []))
