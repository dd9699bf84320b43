"""The colcon packages and the Docker files, as far as they can be checked without ROS or a Docker engine."""

import ast
import importlib.metadata
import importlib.util
import os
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
LAUNCH_FILES = {"sim", "record", "fit", "drive", "robot", "nav2", "replay", "evaluate", "demo"}
# What `rosdep install` gives the system's Python, beside ROS. Ubuntu 24.04 has a package for each.
FROM_APT = {"numpy", "transforms3d", "yaml"}
LAUNCHING = "scout_learn_ros.support.launching"


def import_statements(file):
    """Each with the module that it names, wherever in the file it stands."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module, ast.unparse(node)
        elif isinstance(node, ast.Import):
            yield from ((one.name, f"import {one.name}") for one in node.names)


def from_pip():
    """The modules of the libraries that pyproject.toml names, extras included."""
    named = set(re.findall(r'"([\w-]+)', (ROOT / "pyproject.toml").read_text())) | {"distributed"}
    installed = importlib.metadata.packages_distributions()
    return named | {module for module, owners in installed.items() if named & set(map(str.lower, owners))}


@pytest.mark.parametrize("package", ["scout_learn", "scout_learn_ros"])
def test_the_manifest_is_valid_and_declares_every_import(package):
    manifest = pytest.importorskip("catkin_pkg.package").parse_package(
        str(ROOT / "src" / package), warnings=(warnings := [])
    )
    assert (manifest.version, warnings) == (__version__, [])
    assert f'version="{__version__}"' in (ROOT / "src" / package / "setup.py").read_text()
    declared = {dependency.name for dependency in manifest.exec_depends}
    assert {key.removeprefix("python3-") for key in declared if "-" in key} <= FROM_APT
    files = (ROOT / "src" / package / package).rglob("*.py")
    imported = {module.partition(".")[0] for file in files for module, _ in import_statements(file)}
    assert imported - sys.stdlib_module_names - from_pip() - {package} <= declared


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A copy of the checkout, built by colcon, with the tests' environment in the place of .venv-ros."""
    if not (importlib.util.find_spec("colcon_ros") and importlib.util.find_spec("rclpy")):
        pytest.skip("colcon or rclpy is not installed")
    root = tmp_path_factory.mktemp("workspace")
    shutil.copytree(ROOT / "src", root / "src", ignore=shutil.ignore_patterns("__pycache__"))
    (root / ".venv-ros").symlink_to(sys.prefix)
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=root, check=True, capture_output=True)
    return root


def sourced(workspace, *command):
    """Run a command that has only ROS and the workspace on its PYTHONPATH."""
    paths = os.getenv("PYTHONPATH", "").split(os.pathsep)
    ros = os.pathsep.join(path for path in paths if not Path(path).absolute().is_relative_to(ROOT))
    return subprocess.run(
        ["sh", "-c", '. install/local_setup.sh && exec "$@"', "sh", *command],
        cwd=workspace,
        env=os.environ | {"PYTHONPATH": ros, "ROS_DOMAIN_ID": "31"},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def system_python(workspace):
    """Runs code as `ros2 launch` would: with the workspace, but with none of the libraries from pip."""
    (system := workspace / "system").mkdir()
    for name in *FROM_APT, "ament_index_python":
        (system / name).symlink_to(Path(importlib.util.find_spec(name).origin).parent)
    prologue = f"import sys; sys.path.append({str(system)!r})"
    return lambda *lines: sourced(workspace, sys.executable, "-S", "-c", "\n".join([prologue, *lines]))


def test_launch_files_need_only_the_systems_python(system_python):
    """`launch` may be missing here, so this runs every other import of the files that need it."""
    files = [*(ROOT / "launch").glob("*.py"), Path(importlib.util.find_spec(LAUNCHING).origin)]
    statements = [
        statement
        for file in files
        for module, statement in import_statements(file)
        if module != LAUNCHING and module.partition(".")[0] not in ("launch", "launch_ros")
    ]
    assert system_python(*statements).stderr == ""
    assert "No module named 'numba'" in system_python("import numba").stderr
    assert not [file for file in files if "sys.executable" in file.read_text()]


def test_the_systems_python_learns_every_nodes_parameters(system_python):
    ran = system_python(
        "from scout_learn_ros.support.parameters import ask",
        f"nodes = ask({NODES})",
        "print(len(nodes), nodes['policy_node']['policy'], nodes['fitter']['bags'].is_list)",
    )
    policy = """Parameter(help="the policy's model file, or module:name", required=True, is_list=False)"""
    assert ran.stdout == f"{len(NODES)} {policy} True\n", ran.stderr


def test_executables_run_under_scouts_python_whichever_ran_colcon(workspace):
    install = workspace / "install"
    executables = [install / "scout_learn/bin/scout", *install.glob("scout_learn_ros/lib/scout_learn_ros/*")]
    assert {path.read_text().partition("\n")[0] for path in executables} == {
        f"#!{workspace}/.venv-ros/bin/python3"
    }
    assert sourced(workspace, "sh", "-c", "command -v scout").stdout == f"{executables[0]}\n"


def test_the_build_refuses_a_python_without_ros_before_it_changes_anything(tmp_path):
    script = shutil.copytree(ROOT / "docker", tmp_path / "docker") / "build.sh"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "other"], check=True)
    environment = {"PATH": f"{tmp_path}/other/bin:{os.defpath}"}
    ran = subprocess.run([script], env=environment, capture_output=True, text=True)
    assert ran.returncode == 2 and "other/bin/python3 cannot import ROS" in ran.stderr
    assert not (tmp_path / ".venv-ros").exists()


def test_colcon_installs_nodes_that_run_with_their_launch_files(workspace):
    prefix = workspace / "install" / "scout_learn_ros"
    share = prefix / "share" / "scout_learn_ros"
    assert {path.name for path in (prefix / "lib" / "scout_learn_ros").iterdir()} == NODES
    assert {path.name.removesuffix(".launch.py") for path in (share / "launch").glob("*.py")} == LAUNCH_FILES
    for source, installed in (
        (ROOT / "config", share / "config"),
        (
            ROOT / "src" / "scout_learn" / "scout_learn",
            next((workspace / "install" / "scout_learn").rglob("py.typed")).parent,
        ),
    ):
        files = [path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        assert not [path for path in files if not (installed / path.relative_to(source)).exists()]
    ran = sourced(workspace, prefix / "lib" / "scout_learn_ros" / "policy_node")
    assert (ran.returncode, ran.stderr) == (
        2,
        "policy_node: policy is missing: the policy's model file, or module:name\n",
    )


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
