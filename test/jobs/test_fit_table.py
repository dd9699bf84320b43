import numpy as np
import pytest

PAIRS = [(-0.6, 0.45), (-0.3, 0.35), (0, 0.05), (0.2, -0.15), (0.5, -0.30), (0.8, -0.65)]
X, NOISE = np.random.default_rng(0).uniform(-1, 1, (2, 400))


@pytest.fixture
def table(tmp_path):
    """The start of a command that fits y in a file of these columns."""

    def write(name="table.csv", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("\n".join(",".join(map(str, row)) for row in rows))
        return "fit", "table", tmp_path / name, "--target", "y"

    return write


def test_worked_line(scout, table, tmp_path):
    x, y = zip(*PAIRS, strict=True)
    result = scout(*table(x=x, y=y), "--test-share", 0, "--plot", tmp_path / "residuals.png")
    assert result["parameters"] == pytest.approx({"x": -0.7955, "intercept": 0.0379}, abs=5e-5)
    test = result["test"]
    assert (test["rmse"], test["mae"], result["baseline"]["rmse"]) == pytest.approx(
        (0.0530, 0.0485, 0.3768), abs=5e-5
    )
    assert test["r2"] == pytest.approx(0.980, abs=5e-4)
    assert not result["held_out"]
    assert (tmp_path / "residuals.png").read_bytes().startswith(b"\x89PNG")


def test_the_simplest_family_that_fits_is_chosen(scout, table):
    result = scout(*table(x=X, y=3 * X**2 + 1 + 0.01 * NOISE))
    assert result["model"] == "polynomial"
    assert result["parameters"] == pytest.approx({"x": 0, "x^2": 3, "intercept": 1}, abs=0.01)


@pytest.mark.parametrize("family", ["lwlr", "trees", "network"])
def test_flexible_families_follow_a_wave(scout, table, family):
    assert scout(*table(x=X, y=np.sin(6 * X)), "--family", family)["test"]["r2"] > 0.99


def test_a_polynomial_in_timestamps(scout, table):
    assert scout(*table(t=1.7e9 + X, y=X**3), "--degree", 3)["test"]["rmse"] < 1e-5


def test_ridge_shrinks_the_slope(scout, table):
    assert scout(*table(x=X, y=X), "--ridge", 1)["parameters"]["x"] == pytest.approx(0.5)


def test_a_curve_and_its_divergence(scout, refused, table):
    command = *table(x=X, y=2 * (X - 0.3) ** 2), "--formula", "a·(x − b)²"
    assert scout(*command)["parameters"] == pytest.approx({"a": 2, "b": 0.3})
    assert "diverged" in refused(*command, "--solver", "gradient", "--rate", 10, "--start", "a=1", "b=-1")


def test_held_out_rows_are_not_learnt_from(scout, table):
    result = scout(*table(x=X, y=X + 10 * (np.arange(400) >= 300)), "--family", "line")
    assert (result["rows"], result["test"]["mae"]) == ({"train": 300, "test": 100}, pytest.approx(10))
    run = np.arange(400) % 4
    result = scout(*table(x=X, run=run, y=X + 10 * (run == 3)), "--family", "line", "--group", "run")
    assert (result["inputs"], result["test"]["mae"]) == (["x"], pytest.approx(10))
    other = table("other.csv", y=X + 1, x=X)[2]
    assert scout(*table(x=X, y=X), "--family", "line", "--test", other)["test"]["mae"] == pytest.approx(1)


def test_text_inputs_and_missing_values(scout, table):
    floor = np.where(NOISE > 0, "tile", "carpet")
    columns = {"x": ["n/a", *X[1:]], "floor": floor, "note": [f"row {n}" for n in range(400)]}
    result = scout(*table(**columns, y=X + (floor == "tile")), "--family", "line")
    assert result["test"]["rmse"] < 1e-9
    assert "'note' is left out" in result["notes"][0]
    assert "1 of 400 rows" in result["notes"][1]


@pytest.mark.parametrize("family", ["softmax", "network"])
def test_three_classes(scout, table, tmp_path, family):
    labels = np.array(["$left", "ahead", "right"])[np.digitize(X, [-0.4, 0.4])].tolist()
    labels[-1] = f" {labels[-1].upper()} "
    result = scout(*table(x=X, y=labels), "--family", family, "--plot", tmp_path / "confusion.png")
    assert list(result["test"]["classes"]) == ["$left", "ahead", "right"]
    assert result["test"]["accuracy"] > 0.95 > 0.5 > result["baseline"]["accuracy"]
    assert np.sum(result["test"]["confusion"]) == 100


def test_a_few_whole_numbers_are_classes_unless_told_otherwise(scout, table):
    command = *table(x=X, y=(X > 0) * 1), "--family", "trees"
    assert (scout(*command)["kind"], scout(*command, "--kind", "number")["kind"]) == ("label", "number")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--inputs", "xx"], "did you mean 'x'"),
        (["--inputs", "y"], "is the target"),
        (["--kind", "label"], "2 to 200 classes"),
        (["--kind", "number", "--family", "softmax"], "cannot fit a number"),
        (["--solver", "newton"], "--formula"),
        (["--formula", "a*x", "--start", "a"], "a=1"),
        (["--formula", "a*x", "--start", "b=1"], "no parameter 'b'"),
        (["--plot", "plot.doc"], ".png"),
    ],
)
def test_bad_requests_are_named(refused, table, flags, cause):
    assert cause in refused(*table(x=X, y=NOISE), *flags)


def test_wall_following(scout, data):
    result = scout("fit", "table", data / "wall_following/sensor_readings_24.csv", "--target", "OUTPUT")
    assert result["rows"]["test"] == 5456 // 4
    assert result["test"]["accuracy"] >= 0.96
