"""The colcon packages and the Docker files, as far as they can be checked without ROS or a Docker engine."""

import ast
import importlib.util
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from scout_learn import __version__

ROOT = Path(__file__).parents[2]
DOCKERFILE = ROOT / "docker" / "Dockerfile"
NODES = set(re.findall(r"<!-- (\w+) -->", (ROOT / "docs" / "nodes.md").read_text()))
LAUNCH_FILES = {"sim", "record", "fit", "drive", "robot", "replay", "evaluate", "demo"}
ROSDEP_KEYS = {
    "PIL": "python3-pil",
    "mcap": "mcap-ros2-support",
    **dict.fromkeys(["rosbags", "lz4", "zstandard"], "python3-rosbags-pip"),  # it brings the other two
    "threadpoolctl": "python3-sklearn",  # likewise
}
OPTIONAL = {"dask", "distributed"}


def imports(package):
    for file in (ROOT / "src" / package / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
                )
                yield from (name.partition(".")[0] for name in names)


@pytest.mark.parametrize("package", ["scout_learn", "scout_learn_ros"])
def test_the_manifest_is_valid_and_declares_every_import(package):
    manifest = pytest.importorskip("catkin_pkg.package").parse_package(
        str(ROOT / "src" / package), warnings=(warnings := [])
    )
    assert (manifest.version, warnings) == (__version__, [])
    assert f'version="{__version__}"' in (ROOT / "src" / package / "setup.py").read_text()
    declared = {dependency.name for dependency in manifest.exec_depends}
    for name in set(imports(package)) - sys.stdlib_module_names - OPTIONAL - {package}:
        assert declared & {name, f"python3-{name}", ROSDEP_KEYS.get(name)}, name


def test_colcon_installs_nodes_that_run_with_their_launch_files(tmp_path):
    if not (importlib.util.find_spec("colcon_ros") and importlib.util.find_spec("rclpy")):
        pytest.skip("colcon or rclpy is not installed")
    build = [sys.executable, "-m", "colcon", "build", "--base-paths", ROOT / "src"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    prefix = tmp_path / "install" / "scout_learn_ros"
    share = prefix / "share" / "scout_learn_ros"
    assert {path.name for path in (prefix / "lib" / "scout_learn_ros").iterdir()} == NODES
    assert {path.name.removesuffix(".launch.py") for path in (share / "launch").glob("*.py")} == LAUNCH_FILES
    for source, installed in (
        (ROOT / "config", share / "config"),
        (
            ROOT / "src" / "scout_learn" / "scout_learn",
            next((tmp_path / "install" / "scout_learn").rglob("py.typed")).parent,
        ),
    ):
        files = [path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        assert not [path for path in files if not (installed / path.relative_to(source)).exists()]
    node = f". install/setup.sh && ROS_DOMAIN_ID=31 {prefix}/lib/scout_learn_ros/policy_node"
    ran = subprocess.run(["sh", "-c", node], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (2, "policy_node: policy is missing: the policy's model file\n")


def test_every_path_that_docker_uses_exists_and_is_in_its_context():
    text = DOCKERFILE.read_text()
    copied = [path for line in re.findall(r"^COPY (.*)", text, re.MULTILINE) for path in line.split()[:-1]]
    scripts = re.findall(r"docker/\w+\.sh", text)
    kept = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    assert len(scripts) == 2 and all((ROOT / script).stat().st_mode & 0o111 for script in scripts)
    for path in {*copied, *scripts, "pyproject.toml", "README.md", "LICENSE", "launch", "config", "test"} - {
        "."
    }:
        assert (ROOT / path).exists() and any(fnmatch(f"{path}/", f"{entry}/*") for entry in kept), path
    services = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]
    assert set(services) == {"demo", "test", "rviz"}
    for build in (service["build"] for service in services.values()):
        assert (ROOT / "docker" / build["context"] / build["dockerfile"]).samefile(DOCKERFILE)


def test_the_dockerfile_passes_hadolint():
    hadolint = shutil.which("hadolint", path=Path(sys.executable).parent) or pytest.skip(
        "hadolint is not installed"
    )
    result = subprocess.run([hadolint, DOCKERFILE], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
