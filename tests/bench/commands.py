"""Runs a command and measures what it uses."""

import os
import shutil
import subprocess
import time
from collections import namedtuple

from table import CannotRun

Usage = namedtuple("Usage", "wall_s cpu_s memory_mib")


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            raise CannotRun(f"{program} is not installed")


class Command:
    """A running command. What it prints goes to files in the lab."""

    def __init__(self, lab, *words):
        require("time", words[0])
        self.output, self.errors, self.peak = (lab.directory / name for name in ("output", "errors", "peak"))
        self.began = time.monotonic()
        # A child of Python starts with Python's peak memory as its own. A child of time(1) does not.
        measured = ["time", "--quiet", "--format=%M", "--output", self.peak, *words]
        with self.output.open("w") as output, self.errors.open("w") as errors:
            self.process = lab.start(*measured, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)

    def failure(self):
        complaint = " ".join(self.errors.read_text(errors="replace").split())
        return CannotRun(f"it ended with status {self.process.returncode}: {complaint[:120]}")

    def check_running(self):
        if self.process.poll() is not None:
            raise self.failure()

    def wait(self):
        _, status, usage = os.wait4(self.process.pid, 0)
        wall_s = time.monotonic() - self.began
        self.process.returncode = os.waitstatus_to_exitcode(status)
        return Usage(wall_s, usage.ru_utime + usage.ru_stime, int(self.peak.read_text()) / 1024)


def usage_of(lab, *words):
    command = Command(lab, *words)
    usage = command.wait()
    if command.process.returncode != 0:
        raise command.failure()
    return usage
