"""Cgroups of the tests' own, under v1 or v2."""

import os
from pathlib import Path

import pytest
from harness import wait_until

NO_LIMIT = {"cpu.cfs_quota_us": "-1", "cpu.max": "max"}


class Cgroup:
    def __init__(self, path, limit_file):
        self.path = path
        self.limit_file = limit_file

    def add(self, pid):
        (self.path / "cgroup.procs").write_text(str(pid))

    def limit(self, percent=20):
        """Of a CPU, in the default period. None lifts it."""
        (self.path / self.limit_file).write_text(f"{percent}000" if percent else NO_LIMIT[self.limit_file])


def with_cpu_controller():
    """Yields a new one, with no limit yet, of whichever version has that controller."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    for root in (Path(mount[1]) for mount in mounts if mount[2].startswith("cgroup")):
        path = root / f"wallprof-test-{os.getpid()}"
        try:
            path.mkdir()
        except OSError:
            continue
        if limit_files := [name for name in NO_LIMIT if (path / name).exists()]:
            yield Cgroup(path, *limit_files)
            wait_until(lambda: not (path / "cgroup.procs").read_text(), "the cgroup is empty")
            path.rmdir()
            return
        path.rmdir()
    pytest.skip("no CPU controller of cgroups can be used here")
