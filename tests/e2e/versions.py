"""The releases of each language that are tested besides Debian's. They come from conda-forge.

A test asks for them with `versions_of`, and is then run on Debian's by the `e2e` stage, and on each of these
by the `versions` stage.
"""

import os
from pathlib import Path

import pytest


def python_package(version):
    """A "t" is for the free-threaded build."""
    if version.endswith("t"):
        return f"python={version[:-1]}.*=*_cp{version.replace('.', '')}"
    return f"python={version}"


PYTHON_VERSIONS = "3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15".split()

# For each program in an environment's bin/: the name of each environment, and its package.
ENVIRONMENTS = {
    "go": {f"go{version}": f"go-nocgo={version}" for version in ("1.18", "1.22", "1.26")},
    "node": {f"node{version}": f"nodejs={version}" for version in (18, 22, 26)},
    "python": {f"python{version}": python_package(version) for version in PYTHON_VERSIONS},
    "java": {f"java{version}": f"openjdk={version}" for version in (8, 21, 25)},
    "php": {f"php{version}": f"php={version}" for version in ("7.4", "8.0", "8.1", "8.5")},
}


def versions_of(program, debians, statistical=False):
    """pytest's parameters: the program in each environment that CONDA_PREFIXES lists, or else `debians`.

    With `statistical`, the former have that mark, which keeps them out of CI.
    """
    prefixes = [Path(word) for word in os.environ.get("CONDA_PREFIXES", "").split(os.pathsep) if word]
    marks = [pytest.mark.other_version, *[pytest.mark.statistical] * statistical]
    others = [
        pytest.param(str(prefix / "bin" / program), id=prefix.name, marks=marks)
        for prefix in prefixes
        if prefix.name in ENVIRONMENTS[program]
    ]
    return others or [pytest.param(debians, id="debian")]
