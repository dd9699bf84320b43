import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from scout_learn.cli import main

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the public data is not beside the checkout")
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
