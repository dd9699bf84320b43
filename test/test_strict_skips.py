import os
import shutil
import subprocess
import sys
from pathlib import Path


def test_only_the_expected_skips_pass_in_ci(tmp_path):
    (folder := tmp_path / "checkout" / "test").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("conftest.py"), folder)
    (folder / "test_module.py").write_text("import pytest\npytest.importorskip('not_installed')")
    (folder / "test_functions.py").write_text(
        "import pytest\ndef test_expected(data): ...\ndef test_unexpected(): pytest.skip('no compiler')"
    )
    command = [sys.executable, "-m", "pytest", folder, "--strict-skips", "--continue-on-collection-errors"]
    alone = os.environ | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"
    }  # with ROS's plugins, a module skips its folder
    ran = subprocess.run(command, env=alone, capture_output=True, text=True)
    assert ran.returncode == 1 and "1 failed, 1 skipped, 1 error" in ran.stdout, ran.stdout
    assert "unexpected skip: no compiler" in ran.stdout
