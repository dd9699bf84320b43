"""For colcon. pip installs both packages from the pyproject.toml at the repository's root."""

from pathlib import Path

from setuptools import find_packages, setup

# Executables run under the environment that docker/build.sh makes, whichever Python runs colcon.
PYTHON = Path(__file__).resolve().parents[2] / ".venv-ros" / "bin" / "python3"

setup(
    name="scout_learn",
    version="0.3.0",
    packages=find_packages(),
    package_data={"": ["py.typed", "robots/*.yaml", "templates/*", "*.npz"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/scout_learn"]),
        ("share/scout_learn", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["scout = scout_learn.cli:main"]},
    options={"build_scripts": {"executable": str(PYTHON)}} if PYTHON.exists() else {},
    zip_safe=False,
)
