"""wallprof and its peers, behind one interface: attach, switch off and on, and give the samples."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from commands import Command, require
from harness import BUILT_WALLPROF, descriptor_targets, wait_until
from servers import children_of
from table import CannotRun

RECORDING = "profile.data"
EU_STACK = ["eu-stack", "-p"]
GDB = ["gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "thread apply all bt", "-p"]
PAID_BACK_S = 8  # wallprof's start, under --max-cpu


def runs_in(schedstat):
    return int(schedstat.read_text().split()[2])


class Sampler:
    """Samples `pids`, from entering a `with` block to leaving it, and then has its `usage`.

    A subclass gives words(), is_ready() and stacks(), which yields each stack's text and weight.
    """

    window_s = 0.3  # long enough to hold several samples
    turn_s = 0.5  # how long it is switched off and on in each round of a slowdown benchmark
    server_turn_s = 0  # longer, where a server's noise would hide the difference between 2% and 5%
    starting_s = 0.3  # for what it does once, after it has been started
    resuming_s = 0  # or switched on again
    pausing_s = 0  # or off

    def __init__(self, lab, pids, rate_hz=99):
        self.lab = lab
        self.pids = [str(pid) for pid in pids]
        self.rate_hz = rate_hz
        self.has_sampled = False
        self.recording = lab.directory / RECORDING

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, error_type, *_):
        if error_type is None and self.usage is None:
            self.stop()

    def start(self):
        self.usage = None
        self.recording.unlink(missing_ok=True)
        self.command = Command(self.lab, *self.words())
        wait_until(lambda: self.command.check_running() or self.is_ready(), "the sampler is ready")

    def stop(self):
        self.command.check_running()
        os.kill(self.pid(), signal.SIGINT)
        self.usage = self.command.wait()
        self.has_sampled = self.has_sampled or any(self.stacks())
        if not self.has_sampled:
            raise CannotRun("it took no samples")

    def stop_after_target(self):
        """It may have ended by itself."""
        os.killpg(self.command.process.pid, signal.SIGINT)
        self.command.wait()

    def switch(self, on):
        self.start() if on else self.stop()

    def pid(self):
        return wait_until(lambda: children_of(self.command.process.pid), "the sampler starts")[0]

    def has_signal(self, mask, number):
        """Whether a mask in the sampler's /proc/PID/status holds the signal."""
        status = Path(f"/proc/{self.pid()}/status").read_text()
        return int(re.search(rf"{mask}:\s*(\w+)", status)[1], 16) >> (number - 1) & 1

    def size(self):
        return (self.recording if self.recording.exists() else self.command.output).stat().st_size


class Wallprof(Sampler):
    options = []
    gives_rate = True  # which lifts the default --max-cpu
    window_s = 0.15
    turn_s = 6
    resuming_s = 0.15  # it samples every sleeper afresh, and turns the wakers' tracepoint on
    pausing_s = 0.1  # the kernel turns that off

    def words(self):
        target = [*["-F", self.rate_hz] * self.gives_rate, "-p", ",".join(self.pids)]
        return [self.lab.wallprof_path, "record", *self.options, "-o", RECORDING, *target]

    def is_ready(self):
        return self.recording.exists()

    def switch(self, on):
        """Paused, it leaves the target alone but keeps what it has learnt, so each window is steady state."""
        os.kill(self.pid(), signal.SIGUSR1)
        wait_until(lambda: not self.has_signal("ShdPnd", signal.SIGUSR1), "wallprof takes the signal")

    def stacks(self):
        return [(";".join(frames), seconds) for frames, seconds in self.lab.folded(RECORDING)]


class WallprofWithoutWakers(Wallprof):
    options = ["--no-wakers"]


class WallprofWithoutPerf(Wallprof):
    options = ["--no-perf"]
    turn_s = 1.5
    server_turn_s = 3


class WallprofByDefault(Wallprof):
    gives_rate = False
    starting_s = PAID_BACK_S
    turn_s = 15


class WallprofAtTwoPercent(WallprofByDefault):
    options = ["--max-cpu", 2]
    window_s = 0.5  # its ticks are further apart
    turn_s = 30


class Floor(Sampler):
    """Reads three files in /proc for each thread that is at work, and no stack."""

    window_s = 0.15
    turn_s = 8

    def __init__(self, lab, pids):
        super().__init__(lab, pids)
        paths = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
        before = [runs_in(path) for path in paths]
        time.sleep(1)
        self.tids = [
            path.parent.name for path, runs in zip(paths, before) if runs_in(path) >= runs + self.rate_hz
        ]
        self.has_sampled = True

    def words(self):
        return [BUILT_WALLPROF.parent / "tools" / "floor", *self.tids]

    def is_ready(self):
        return "anon_inode:[timerfd]" in descriptor_targets(self.pid())


class Perf(Sampler):
    """It is restarted for each window, since even its disabled events slow a context switch."""

    events = []
    window_s = 0.15
    turn_s = 1.5
    server_turn_s = 8

    def words(self):
        for name in ("control", "ack"):
            (self.lab.directory / name).unlink(missing_ok=True)
            os.mkfifo(self.lab.directory / name)
        # Without these two, perf spends up to seconds on build IDs and BPF programs as it ends.
        quick = ["--no-buildid", "--no-bpf-event"]
        events = ["--call-graph", "dwarf", "-e", f"cpu-clock/freq={self.rate_hz}/", *self.events]
        files = ["--control", "fifo:control,ack", "-o", RECORDING]
        return ["perf", "record", *quick, *events, *files, "-p", ",".join(self.pids)]

    def is_ready(self):
        """It answers a ping only once its events are enabled."""
        if not (self.recording.exists() and self.recording.stat().st_size):
            return False
        (self.lab.directory / "control").write_text("ping\n")
        with (self.lab.directory / "ack").open("rb", buffering=0) as ack:
            return ack.read(1)

    def stacks(self):
        """Frame by frame, so that the first comes at once."""
        words = ["perf", "script", "-i", RECORDING, "--no-inline", "-F", "ip,sym"]
        script = self.lab.start(*words, stderr=subprocess.DEVNULL)
        try:
            yield from ((frame.decode(errors="replace"), 1) for frame in script.stdout if frame.strip())
        finally:
            script.kill()


class PerfWithSwitches(Perf):
    events = ["-e", "context-switches/period=1/"]
    turn_s = Sampler.turn_s
    server_turn_s = 3


class Offcputime(Sampler):
    """It takes one PID and cannot be paused."""

    server_turn_s = 3

    def words(self):
        return ["/usr/sbin/offcputime", "-p", self.pids[0]]

    def is_ready(self):
        return self.has_signal("SigCgt", signal.SIGINT)

    def stacks(self):
        stacks = re.findall(r"(.*?)\n +(\d+)\n\n", self.command.output.read_text(errors="replace"), re.DOTALL)
        return [(text, int(us)) for text, us in stacks]


class Loop(Sampler):
    """Dumps the stacks of each process in turn, with a sampling interval between rounds."""

    def words(self):
        require(self.dumper[0])
        # The trap waits for the dump in hand: a tracer killed as it attaches leaves its target stopped.
        each = f'for pid in {" ".join(self.pids)}; do "$@" $pid; done'
        script = f"trap exit INT; while :; do {each}; sleep {1 / self.rate_hz}; done"
        return ["sh", "-c", script, "sh", *self.dumper]

    def is_ready(self):
        return self.has_signal("SigCgt", signal.SIGINT)

    def stacks(self):
        return [(text, 1) for text in self.command.output.read_text(errors="replace").split("\n#0 ")[1:]]


class EuStackLoop(Loop):
    dumper = EU_STACK


class GdbLoop(Loop):
    dumper = GDB
    window_s = 1


SAMPLERS = {
    "wallprof": Wallprof,
    "wallprof-no-wakers": WallprofWithoutWakers,
    "wallprof-no-perf": WallprofWithoutPerf,
    "perf": Perf,
    "perf-switches": PerfWithSwitches,
    "offcputime": Offcputime,
    "eu-stack": EuStackLoop,
    "gdb": GdbLoop,
}
# These tell what less sampling would cost a service.
LIGHTER_SAMPLERS = {
    "wallprof-default": WallprofByDefault,
    "wallprof-max-cpu-2": WallprofAtTwoPercent,
    "floor": Floor,
}
