"""Installs the environments of e2e/versions.py from conda-forge, once, with micromamba."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from e2e.versions import ENVIRONMENTS

FOLDER = Path(os.environ.get("CONDA_DIR") or Path(__file__).resolve().parents[1] / "build" / "conda")
DOWNLOADS_S = 240  # for all of them; a later run goes on with the rest


def install(prefix, program, package, seconds):
    """None if the program is there now, or else why not."""
    if (prefix / "bin" / program).exists():
        return None
    if not shutil.which("micromamba"):
        return "micromamba is not installed"
    if seconds <= 0:
        return "the downloads have taken too long"
    command = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    try:
        subprocess.run(
            [*command, "--prefix", prefix, package],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=True,
        )
        return None
    except subprocess.SubprocessError:
        shutil.rmtree(prefix, ignore_errors=True)
        return f"micromamba could not install {package}"


def provide(wanted):
    """The prefixes of the environments that `wanted` names, or whose program it names; all if it is empty.

    One that cannot be had is reported and left out, since that is no fault of wallprof's.
    """
    deadline = time.monotonic() + DOWNLOADS_S
    prefixes = []
    for program, packages in ENVIRONMENTS.items():
        for name, package in packages.items():
            if wanted and not {name, program} & set(wanted):
                continue
            if reason := install(FOLDER / name, program, package, deadline - time.monotonic()):
                print(f"not run: {name}: {reason}", flush=True)
            else:
                prefixes.append(FOLDER / name)
    return prefixes
