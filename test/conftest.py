import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from scout_learn.cli import main

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
NO_DATA = "the public data is not beside the checkout"
# With --strict-skips, as in CI, a skip for any other reason is a failure.
EXPECTED_SKIPS = (NO_DATA, "ROS 2's launch_pytest is not installed")
# These files go first, so that neither worker is left alone with a long one. The first compiles most of the
# kernels while the other worker is busy with the next three, which need few.
FIRST = (
    "test_summaries",
    "test_identification",
    "test_examples",
    "test_nav2",
    "test_whole_loop",
    "test_learning_loop",
    "test_study",
    "test_field_trial",
    "test_learn",
)

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on a skip that CI does not expect")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (*FIRST, item.path.stem).index(item.path.stem))


def judged(report, config):
    if report.skipped and config.getoption("strict_skips") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason not in EXPECTED_SKIPS:
            report.outcome, report.longrepr = "failed", f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return judged((yield), collector.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return judged((yield), item.config)


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip(NO_DATA)
    return DATA


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """The file of the policy that all training starts from, for the default robot."""
    from scout_learn.core.robot import load_robot
    from scout_learn.sim.drivers.habits import NO_HABITS
    from scout_learn.training.base_policy import base_network
    from scout_learn.training.course import Pupil

    path, pupil = tmp_path_factory.mktemp("shipped") / "policy.npz", Pupil(load_robot("scout"), NO_HABITS)
    pupil.policy(base_network(pupil)).save(path)
    return path


@pytest.fixture(scope="module")
def quick_clone():
    """The clone that `scout learn` is set beside is linear, and not the best of four that are each driven."""
    from scout_learn.training import exam

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exam, "CloneSettings", partial(exam.CloneSettings, family="linear", rollouts=0))
        yield


@pytest.fixture
def short_episodes(monkeypatch):
    """Corridors time out after 10 s in this process, for tests to which it does not matter who arrives."""
    from scout_learn.sim.worlds.corridors import Corridors

    whole = Corridors.scenario
    monkeypatch.setattr(
        Corridors, "scenario", lambda *args, **named: replace(whole(*args, **named), time_limit=10)
    )


@pytest.fixture
def scout(capsys):
    """Run a command that should succeed, and return its JSON."""

    def run(*arguments):
        code = main([*map(str, arguments), "--json"])
        output = capsys.readouterr()
        assert code == 0, output.err
        return json.loads(output.out)

    return run


@pytest.fixture
def refused(capsys):
    """Run a command that should be refused, and return its one line of error."""

    def run(*arguments):
        code = main(list(map(str, arguments)))
        output = capsys.readouterr()
        errors = [line for line in output.err.splitlines() if not line.endswith("...")]
        assert (code, output.out, len(errors)) == (2, "", 1), output
        return errors[0]

    return run
