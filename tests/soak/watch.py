"""Watches two loaded gunicorns. One is restarted twice and stalls three times; the other stays calm."""

import argparse
import contextlib
import fcntl
import os
import shutil
import socket
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from first_screen import functions_of
from harness import BUILT_WALLPROF, Lab, wait_until
from parsers import parsers_of
from pyroscope import STALL, Pyroscope
from run import read_usage
from servers import QUIET, accepts, free_port
from stalling_shop import STALL_S

REQUESTS_PER_S = 20
MAX_SIZE = 1_000_000
TOLERANCE = 1.2
PLANTED = [("sleep", "back_off"), ("lock", "lock_ledger"), ("network", "ask_bank")]


class Shop:
    """A gunicorn under a name that no other process has, its load, and its watch."""

    def __init__(self, lab, name, keep_s, *options):
        self.lab, self.name, self.port = lab, name, free_port()
        self.program = lab.directory / f"{name}-{os.getpid()}"
        shutil.copy(shutil.which("gunicorn"), self.program)
        self.bank = socket.create_server(("127.0.0.1", 0))
        self.start()
        threading.Thread(target=self.load, daemon=True).start()
        options = ["--dir", name, "--keep", keep_s, "--max-size", MAX_SIZE, "--stall", "200ms", *options]
        command = [lab.wallprof_path, "watch", "-n", self.program.name, "--follow", *options]
        self.watch = lab.start(*command, stdout=None, env={**os.environ, "no_proxy": "*"})
        self.memory_kib, self.sizes = [], []

    def start(self):
        options = ["-b", f"127.0.0.1:{self.port}", "-w", 2, "-e", f"BANK={self.bank.getsockname()[1]}"]
        self.server = self.lab.start(self.program, *options, "stalling_shop:application", **QUIET)
        wait_until(lambda: accepts(self.port), "gunicorn serves")

    def restart(self):
        self.server.terminate()
        self.server.wait()
        self.start()

    def send(self, path):
        client = socket.create_connection(("127.0.0.1", self.port))
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return client

    def load(self):
        while True:
            time.sleep(1 / REQUESTS_PER_S)
            try:
                with self.send("/") as client:
                    client.recv(4096)
            except ConnectionError:
                pass  # it is being restarted

    def stall(self, kind):
        with open(self.lab.directory / "ledger", "w") as ledger:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            client = self.send(f"/{kind}")
            with self.bank.accept()[0] if kind == "network" else ledger:
                time.sleep(STALL_S)
        with client:
            client.recv(4096)

    def measure(self):
        parsers_kib = sum(int(status["RssAnon"].split()[0]) for status in parsers_of(self.watch).values())
        self.memory_kib.append(read_usage(self.watch.pid).memory_kib + parsers_kib)
        with contextlib.suppress(FileNotFoundError):  # a file is deleted meanwhile
            self.sizes.append(sum(path.stat().st_size for path in (self.lab.directory / self.name).iterdir()))

    def saved_causes(self):
        """The kind and the functions of the longest stall in each saved file."""
        causes = []
        for path in sorted((self.lab.directory / self.name).glob("*Z.data")):
            stalls = self.lab.report(path, "--view", "stalls")["stalls"]
            causes.append((stalls[0]["kind"], functions_of(stalls[0])) if stalls else ("none", []))
        return causes

    def finish(self, expected, seconds):
        """What went wrong."""
        cpu_ticks = Path(f"/proc/{self.watch.pid}/stat").read_text().split()[13:15]
        cpu_s = sum(map(int, cpu_ticks)) / os.sysconf("SC_CLK_TCK")
        self.lab.finish_recording(self.watch)
        causes = self.saved_causes()
        quarter = len(self.memory_kib) // 4
        early, late = (statistics.median(self.memory_kib[n * quarter : (n + 1) * quarter]) for n in (1, 3))
        print(
            f"{self.name}: saved {[kind for kind, _ in causes]}; {100 * cpu_s / seconds:.1f}% of a CPU;",
            f"{early:.0f} KiB in the second quarter and {late:.0f} in the last;",
            f"at most {max(self.sizes)} bytes on disk, with {self.lab.report(self.name)['duration_s']:.0f} s",
        )
        is_right = len(causes) == len(expected) and all(
            kind == found and function in functions
            for (kind, function), (found, functions) in zip(expected, causes)
        )
        checks = {
            "saved files": is_right,
            "memory": late <= TOLERANCE * early,
            "disk": max(self.sizes) <= MAX_SIZE,
        }
        return [f"{self.name}: {name}" for name, holds in checks.items() if not holds]


def check_pushes(server):
    """Each profile has to begin where the one before it ended, whatever the server did at first."""
    spans = [
        (int(each.query["from"]), int(each.query["until"])) for each in server.requests if each.status == 200
    ]
    print(f"{len(spans)} profiles were taken, in {len(server.requests)} requests")
    is_whole = spans and spans[0][0] == int(server.requests[0].query["from"])
    is_whole = is_whole and all(abs(before[1] - after[0]) <= 1 for before, after in zip(spans, spans[1:]))
    return [] if is_whole else ["pushes"]


def soak(lab, seconds):
    lab.wallprof_path = BUILT_WALLPROF.resolve()
    shutil.copy(Path(__file__).with_name("stalling_shop.py"), lab.directory)
    server = Pyroscope(lab, 503, STALL, 429)
    busy = Shop(lab, "busy", seconds, "--push", server.url)
    calm = Shop(lab, "calm", seconds / 4)
    first, second, third = (lambda kind=kind: busy.stall(kind) for kind, _ in PLANTED)
    for step in [first, busy.restart, second, busy.restart, third, lambda: None]:
        end = time.monotonic() + seconds / 6
        while time.monotonic() < end:
            time.sleep(1)
            busy.measure()
            calm.measure()
        step()
    faults = busy.finish(PLANTED, seconds) + calm.finish([], seconds) + check_pushes(server)
    print(f"Wrong: {', '.join(faults) or 'nothing'}.")
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="wallprof-soak-") as name:
        lab = Lab(Path(name), Path(name))
        try:
            return 0 if soak(lab, seconds) else 1
        finally:
            lab.close()


if __name__ == "__main__":
    sys.exit(main())
