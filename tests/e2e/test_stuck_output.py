"""An output that takes nothing neither makes wallprof grow nor keeps it from ending."""

import fcntl
import os
import signal
import subprocess
import threading
from pathlib import Path
from typing import BinaryIO, Iterator

import pytest
from harness import DEADLINE_S, Lab, assert_one_line, descriptor_targets, seconds_under, wait_until


@pytest.fixture
def fifo(lab: Lab) -> Iterator[BinaryIO]:
    """The reading end of "fifo", which is full of zeros."""
    path = lab.directory / "fifo"
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        path.write_bytes(bytes(fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ)))
        os.set_blocking(reader.fileno(), True)
        yield reader


def thread_file(process: subprocess.Popen, name: str, file: str) -> str:
    """Empty if it has no thread of that name."""
    for task in Path(f"/proc/{process.pid}/task").iterdir():
        try:
            if (task / "comm").read_text() == f"{name}\n":
                return (task / file).read_text()
        except (FileNotFoundError, ProcessLookupError):
            pass
    return ""


def start_stuck(lab: Lab, *arguments: object) -> subprocess.Popen:
    recorder = lab.start(
        lab.wallprof_path, "record", "-o", "fifo", *arguments, stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: "pipe" in thread_file(recorder, "naming", "wchan"), "the output is stuck")
    return recorder


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it(lab: Lab, fifo: BinaryIO, number: int) -> None:
    recorder = start_stuck(lab, "-p", lab.start_sleeper().pid)
    recorder.send_signal(number)
    assert recorder.wait(DEADLINE_S) == 1
    assert "gave up with nothing recorded: fifo" in recorder.stderr.read()


def test_the_duration_ends_it(lab: Lab, fifo: BinaryIO) -> None:
    result = lab.wallprof("record", "-o", "fifo", "-d", 0.1, "-p", lab.start_sleeper().pid, status=1)
    assert_one_line(result, "gave up", "fifo")


def test_the_duration_ends_the_wait_for_a_reader(lab: Lab) -> None:
    os.mkfifo(lab.directory / "fifo")
    result = lab.wallprof("record", "-o", "fifo", "-d", 0.1, "--", "touch", "ran", status=1)
    assert_one_line(result, "gave up", "reader")
    assert not (lab.directory / "ran").exists()


def perf_events_open(process: subprocess.Popen) -> int:
    return sum("perf_event" in target for target in descriptor_targets(process.pid))


@pytest.mark.slow
def test_sampling_pauses_while_the_queue_is_full_and_says_for_how_long(lab: Lab, fifo: BinaryIO) -> None:
    spinner = lab.start(lab.build("deep_spinner.c"), ready=True)
    recorder = start_stuck(lab, "-F", 2000, "-p", spinner.pid)
    wait_until(lambda: perf_events_open(recorder) == 0, "it has paused, which closes every perf event")

    def drain() -> None:
        (lab.directory / "wallprof.data").write_bytes(fifo.read().lstrip(b"\0"))

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    wait_until(lambda: perf_events_open(recorder) > 0, "it samples again")
    lab.finish_recording(recorder)
    reader.join(DEADLINE_S)
    assert any("s are left out" in note for note in lab.report()["quality"]["notes"])
    assert seconds_under(lab.folded(), "descend") > 0
