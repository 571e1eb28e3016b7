"""The end-to-end tests' Lab, inside a guest. A path is the guest's unless it is said to be the host's."""

import contextlib
import itertools
import os
import signal
import subprocess
import time
from pathlib import Path, PurePosixPath

import harness
import pytest
from debian_archive import Unavailable
from harness import NOBODY, Lab
from machine import DEADLINE_S, READ, SIGNAL, START, WAIT, WRITE, prepared_machine

serial_numbers = itertools.count()


def machine_or_skip(cpu, kernel=()):
    """The body of a `machine` fixture."""
    try:
        with prepared_machine(cpu, kernel) as machine:
            machine.image.make("wallprof")
            yield machine
    except Unavailable as reason:
        pytest.skip(str(reason))


def wait_until(condition, what, deadline_s=DEADLINE_S):
    """Each look costs the guest time, so it looks less often than the host's tests do."""
    return harness.wait_until(lambda: condition() or time.sleep(0.05), what, deadline_s)


class Process:
    """Like subprocess.Popen. Its input is a pipe that never closes, or else a file that holds `input`."""

    def __init__(self, guest, command, user, input=None):
        self.guest = guest
        self.command = command
        self.returncode = None
        self.lines_read = 0
        name = f"/run/{next(serial_numbers)}"
        self.streams = [f"{name}.in", f"{name}.out", f"{name}.err"]
        if input is not None:
            self.send(input)
        self.pid, _ = guest.machine.ask(START, user, *self.streams, guest.directory, *command)

    def poll(self):
        """The exit status, or None if the process outlives a short wait."""
        if self.returncode is None:
            with contextlib.suppress(BlockingIOError):
                self.returncode = os.waitstatus_to_exitcode(self.guest.machine.ask(WAIT, self.pid)[0])
        return self.returncode

    def wait(self, timeout=DEADLINE_S):
        harness.wait_until(lambda: self.poll() is not None, f"{self.command} ends", timeout)
        return self.returncode

    def send_signal(self, number):
        self.guest.kill(self.pid, number)

    def send(self, text):
        self.guest.write(self.streams[0], text)

    def output(self):
        return self.guest.read(self.streams[1])

    def errors(self):
        return self.guest.read(self.streams[2])

    def read_line(self):
        def unread_lines():
            has_ended = self.guest.state(self.pid) in "ZX"
            lines = self.output().split("\n")[self.lines_read : -1]
            assert lines or not has_ended, f"{self.command} ended early:\n{self.errors()}"
            return lines

        line = wait_until(unread_lines, f"{self.command} prints a line")[0]
        self.lines_read += 1
        return line


class Guest(Lab):
    """One test's directory, user and processes. It starts out as root, and close() undoes its changes."""

    def __init__(self, machine):
        super().__init__(PurePosixPath("/"), machine.directory)
        self.machine = machine
        self.cpu = machine.cpu
        self.user = 0
        self.wallprof_path = "/usr/bin/wallprof"
        directory = PurePosixPath(f"/var/tmp/{next(serial_numbers)}")
        self.run("mkdir", "-m", "777", directory)
        self.directory = directory

    def drop_privileges(self):
        """From here on, commands run as an ordinary user unless given `user=0`."""
        self.user = NOBODY

    def read_bytes(self, path):
        return self.machine.ask(READ, 0, self.directory / path)[1]

    def read(self, path):
        return self.read_bytes(path).decode(errors="surrogateescape")

    def write(self, path, content, mode=0o644):
        content = content if isinstance(content, bytes) else str(content).encode()
        self.machine.ask(WRITE, mode, self.directory / path, content=content)

    def exists(self, path):
        return self.run("test", "-e", path, status=None, user=0).returncode == 0

    def copy_in(self, host_path):
        """Copies a host file under its own name, once per boot, and returns its path."""
        if host_path not in self.machine.copies:
            path = PurePosixPath(f"/opt/{next(serial_numbers)}", Path(host_path).name)
            self.run("mkdir", "-p", path.parent, user=0)
            self.write(path, Path(host_path).read_bytes(), 0o755)
            self.machine.copies[host_path] = path
        return self.machine.copies[host_path]

    def build(self, source, *flags, compiler=None):
        """Compiles tests/workloads/SOURCE for the guest, once per run, and returns the program's path."""
        return self.copy_in(super().build(source, *flags, compiler=compiler or self.machine.image.compiler))

    def make(self, *targets):
        """Builds targets such as "tools/single_step" for the guest, and returns their paths."""
        return [self.copy_in(path) for path in self.machine.image.make(*targets)]

    def install_wallprof(self):
        """For this machine's own CPU, WALLPROF can name another, as in the end-to-end tests."""
        image = self.machine.image
        program = harness.BUILT_WALLPROF if image.is_native else image.make("wallprof")[0]
        self.write(self.wallprof_path, program.read_bytes(), 0o755)

    def install(self, *packages):
        """Unpacks Debian packages and their dependencies for the rest of the boot. No script is run."""
        tree = self.machine.image.archive.programs(*packages)
        if tree not in self.machine.copies:
            self.write("/run/packages.tar", self.machine.image.additions(tree))
            self.shell("tar -xof /run/packages.tar -C / && rm /run/packages.tar", user=0)
            self.machine.copies[tree] = "/"

    def load_module(self, name, *parameters):
        """Loads a kernel module and those that it needs, for the rest of the boot."""
        for needed, code in self.machine.image.modules(name).items():
            if not self.exists(f"/sys/module/{needed}"):
                self.write(f"/run/{needed}.ko", code)
                self.run("insmod", f"/run/{needed}.ko", *(parameters if needed == name else ()), user=0)

    def sysctl(self, name, value):
        path = f"/proc/sys/{name.replace('.', '/')}"
        before = self.read(path)
        self.cleanups.append(lambda: self.write(path, before))
        self.write(path, value)

    def mount_disk(self):
        """Mounts a new, small filesystem of the ext4 driver, and returns its path."""
        self.load_module("loop")
        path = self.directory / "disk"
        self.shell(
            f"truncate -s 16M {path}.image && mke2fs -Fq {path}.image && mkdir {path}"
            f" && mount -t ext4 -o loop {path}.image {path} && chmod 777 {path}",
            user=0,
        )
        self.cleanups.append(lambda: self.run("umount", "-l", path, user=0))
        return path

    def freeze(self, mount_point):
        """Whatever writes to this filesystem now waits in state D, until the test ends."""
        self.run("fsfreeze", "--freeze", mount_point, user=0)
        self.cleanups.append(lambda: self.run("fsfreeze", "--unfreeze", mount_point, user=0, status=None))

    def start(self, *command, ready=False, user=None, input=None):
        process = Process(self, [str(word) for word in command], self.user if user is None else user, input)
        self.processes.append(process)
        if ready:
            assert process.read_line() == "ready"
        return process

    def run(self, *command, status=0, timeout=DEADLINE_S, user=None, input=""):
        process = self.start(*command, user=user, input=input)
        process.wait(timeout)
        output, errors = process.output(), process.errors()
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{output}\n{errors}"
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def shell(self, script, **options):
        return self.run("sh", "-c", script, **options)

    def kill(self, pid, number=signal.SIGKILL):
        self.machine.ask(SIGNAL, number, pid)

    def be_nice(self, pid):
        """Lets wallprof go before a computing process, which makes a recording several times quicker."""
        self.shell(f"renice -n 19 -p $(ls /proc/{pid}/task)")

    def state(self, tid):
        """A thread's state letter. X if it is gone."""
        try:
            return self.read(f"/proc/{tid}/stat").rpartition(") ")[2][0]
        except (FileNotFoundError, ProcessLookupError):
            return "X"

    def wait_for_state(self, tid, letter):
        wait_until(lambda: self.state(tid) == letter, f"{tid} is in state {letter}")

    def start_sleeper(self, **options):
        sleeper = self.start("sleep", 600, **options)
        self.wait_for_state(sleeper.pid, "S")
        return sleeper

    def start_recording(self, *arguments, **options):
        self.run("rm", "-f", "wallprof.data")
        recorder = self.start(self.wallprof_path, "record", *arguments, **options)
        wait_until(
            lambda: self.exists("wallprof.data") or recorder.poll() is not None, "the recording starts"
        )
        return recorder

    def wait_until_recorded(self, *parts, event=None):
        """Waits until the folded export of the recording in progress holds all of `parts`."""
        arguments = ["export", "--format", "folded", *(["--event", event] if event else [])]

        def has_all():
            time.sleep(0.3)  # the recorder needs the guest's time more than we do
            text = self.wallprof(*arguments, status=None).stdout
            return all(part in text for part in parts)

        wait_until(has_all, f"the recording holds {parts}")

    def close(self):
        if not self.machine.is_up:
            return
        for cleanup in reversed(self.cleanups):
            cleanup()
        living = [process for process in self.processes if process.returncode is None]
        for process in living:
            with contextlib.suppress(ProcessLookupError):
                self.kill(-process.pid)
        for process in living:
            process.wait()
