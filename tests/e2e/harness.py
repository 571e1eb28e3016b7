"""Runs wallprof and the programs that it profiles. Every process is started here and reaped by PID."""

import fcntl
import hashlib
import json
import os
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
BUILT_WALLPROF = Path(os.environ.get("WALLPROF", ROOT / "build" / "wallprof"))
NOBODY = 65534
DEADLINE_S = 60

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def wait_until(condition, what, deadline_s=DEADLINE_S):
    deadline = time.monotonic() + deadline_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.005)
    return result


def read_line(process):
    """The next line of a process started by Lab.start."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], DEADLINE_S)[0], "timed out waiting for a line"
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"output ended after {line!r}"
        line += byte
    return line.decode(errors="replace").rstrip("\n")


def assert_one_line(result, *parts):
    """The command printed nothing but one message, which holds all of `parts`."""
    assert result.stdout == ""
    assert result.stderr.startswith("wallprof: ") and result.stderr.count("\n") == 1, result.stderr
    for part in parts:
        assert part in result.stderr


def thread_states(pid):
    """The state letter of each thread, by TID."""
    states = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            states[int(task.name)] = chr((task / "stat").read_bytes().rpartition(b") ")[2][0])
        except (FileNotFoundError, ProcessLookupError):
            pass
    return states


def descriptor_targets(pid):
    """What each open descriptor leads to."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            targets.append(os.readlink(link))
        except FileNotFoundError:
            pass
    return targets


def wait_until_asleep(pid):
    wait_until(lambda: set(thread_states(pid).values()) <= {"S", "Z"}, f"{pid} sleeps")


def seconds_under(folded, *functions):
    """The time of the stacks that hold all of `functions`."""
    return sum(seconds for frames, seconds in folded if all(name in frames for name in functions))


class Lab:
    """One test's directory, user and processes."""

    def __init__(self, directory, programs):
        self.directory = directory
        self.programs = programs
        self.built = Path(os.environ.get("BUILT_WORKLOADS", programs))  # run.py shares one among its stages
        self.wallprof_path = programs / "wallprof"
        self.identity = {}
        self.processes = []
        self.cleanups = []  # run before the processes are killed

    def drop_privileges(self):
        """From here on, everything runs as an ordinary user."""
        if os.geteuid() == 0:
            os.chown(self.directory, NOBODY, NOBODY)
            self.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def build_once(self, name, compiler, arguments, **options):
        """Runs COMPILER -o PROGRAM ARGUMENTS, unless this run already has. Returns the program's path."""
        key = hashlib.sha1(repr((compiler, arguments)).encode()).hexdigest()[:12]
        program = self.built / key / name
        program.parent.mkdir(exist_ok=True)
        with open(self.built / f"{key}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                subprocess.run([*compiler, "-o", program, *arguments], check=True, **options)
        return program

    def build(self, source, *flags, compiler="cc"):
        """Compiles tests/workloads/SOURCE, and returns the program's path."""
        common = ["-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", "-pthread", "-fno-optimize-sibling-calls"]
        libraries = [] if "-nostdlib" in flags else ["-ldl"]  # apart from libc until glibc 2.34
        return self.build_once(
            Path(source).stem, [compiler, *common], [WORKLOADS / source, *flags, *libraries]
        )

    def build_rust(self, source, *flags):
        require("rustc")
        return self.build_once(Path(source).stem, ["rustc", "-O"], [*flags, WORKLOADS / source])

    def start(self, *command, ready=False, **options):
        """Starts a process in a process group of its own. With `ready`, waits for it to print that word."""
        defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        options = {**defaults, "cwd": self.directory, **self.identity, **options}
        process = subprocess.Popen([str(word) for word in command], **options)
        self.processes.append(process)
        if ready:
            assert read_line(process) == "ready"
        return process

    def start_sleeper(self, **options):
        sleeper = self.start("sleep", 600, **options)
        wait_until_asleep(sleeper.pid)
        return sleeper

    def run(self, *command, status=0, timeout=180, **options):
        """Runs a command to its end and checks its exit status, unless `status` is None."""
        given = options.pop("input", "")
        options = {"stderr": subprocess.PIPE, "text": True, "errors": "surrogateescape", **options}
        process = self.start(*command, **options)
        output, errors = process.communicate(given, timeout=timeout)
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{output}\n{errors}"
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def wallprof(self, *arguments, **options):
        return self.run(self.wallprof_path, *arguments, **options)

    def start_recording(self, *arguments, **options):
        """Starts `wallprof record` and returns once it samples."""
        recording = self.directory / "wallprof.data"
        recording.unlink(missing_ok=True)
        recorder = self.start(self.wallprof_path, "record", *arguments, **options)
        wait_until(lambda: recording.exists() or recorder.poll() is not None, "the recording starts")
        return recorder

    def finish_recording(self, recorder):
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(DEADLINE_S) == 0

    def report(self, *arguments):
        return json.loads(self.wallprof("report", "--json", *arguments).stdout)

    def folded(self, *arguments):
        """The folded export, as (frames, seconds). Frames are process, thread, then outermost first."""
        lines = self.wallprof("export", "--format", "folded", *arguments).stdout.splitlines()
        return [
            (stack.split(";"), int(us) / 1e6) for stack, _, us in (line.rpartition(" ") for line in lines)
        ]

    def close(self):
        for cleanup in self.cleanups:
            cleanup()
        for process in self.processes:
            if process.returncode is None:
                # Until it is reaped, its PID names the group that we made for it.
                try:
                    os.killpg(process.pid, signal.SIGKILL)
                except ProcessLookupError:
                    process.kill()
                process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                try:
                    if stream:
                        stream.close()
                except BrokenPipeError:
                    pass
