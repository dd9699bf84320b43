import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from scout_learn.cli import main

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
NO_DATA = "the public data is not beside the checkout"
# With --strict-skips, as in CI, a skip for any other reason is a failure.
EXPECTED_SKIPS = (NO_DATA, "ROS 2's launch_pytest is not installed")

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on a skip that CI does not expect")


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
