import pytest

from bag_factory import table_of, usual_drive, write_bag


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """The table of the usual drive, from a bag with nothing wrong with it."""
    return table_of(write_bag(tmp_path_factory.mktemp("clean") / "bag", usual_drive()))
