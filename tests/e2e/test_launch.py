"""A launched command behaves as it does alone."""

import fcntl
import os
import resource
import select
import shutil
import signal
import termios
from pathlib import Path

import pytest
from harness import DEADLINE_S, needs_root, read_line, thread_states, wait_until


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
def test_its_exit_status_becomes_wallprofs(lab, script, status):
    lab.wallprof("record", "--", "sh", "-c", f"ulimit -c 0; {script}", status=status)
    lab.wallprof("--stop", "always", "--", "sh", "-c", f"ulimit -c 0; sleep 0.05; {script}", status=status)


def test_it_keeps_its_streams_and_its_own_options(lab):
    result = lab.wallprof("record", "--", "sh", "-c", 'cat; echo "$1" >&2', "sh", "-d", input="in and out")
    assert result.stdout == "in and out"
    assert result.stderr.startswith("-d\n")


def unusual_inheritance():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    for ignored in (signal.SIGCHLD, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (300, 1000))


@pytest.mark.parametrize("setup", [None, unusual_inheritance])
@pytest.mark.parametrize(
    "command",
    [
        ["grep", "-E", "^(Sig(Blk|Ign)|TracerPid|Cpus_allowed|NoNewPrivs)", "/proc/self/status"],
        ["grep", "-E", "^(policy|prio|se.slice)", "/proc/self/sched"],
        ["cat", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        ["env"],
    ],
    ids=lambda command: command[-1],
)
def test_it_inherits_what_it_would_alone(lab, command, setup):
    alone = lab.run(*command, preexec_fn=setup).stdout
    assert alone and lab.wallprof("record", "--", *command, preexec_fn=setup).stdout == alone


@needs_root
@pytest.mark.parametrize("options", [[], ["--no-perf"]], ids=" ".join)
def test_it_keeps_its_setuid(lab, options):
    program = shutil.copy(shutil.which("id"), lab.directory)
    os.chmod(program, 0o4755)
    lab.drop_privileges()
    if lab.run(program, "-u").stdout != "0\n":
        pytest.skip("setuid has no effect here")
    script = f"for i in $(seq 100); do {program} -u; done"
    assert lab.wallprof("record", "-F", 999, *options, "--", "sh", "-c", script).stdout == "0\n" * 100


def test_a_command_too_short_to_sample_still_gets_an_answer(lab):
    result = lab.wallprof("--", "true")
    assert "true" in result.stdout or "before it was sampled" in result.stderr


def test_it_outlives_the_duration_and_still_gives_its_status(lab):
    recorder = lab.start_recording("-d", 0.1, "--", "sh", "-c", "read line; exit 3", stderr=-1)
    while b"waiting for sh" not in recorder.stderr.readline():
        assert recorder.poll() is None
    assert lab.report()["duration_s"] >= 0.1
    recorder.stdin.close()
    assert recorder.wait(DEADLINE_S) == 3


def test_it_runs_on_when_only_wallprof_is_told_to_end(lab):
    recorder = lab.start_recording("--", "sh", "-c", "echo $$; read line; echo survived")
    pid = int(read_line(recorder))
    lab.finish_recording(recorder)
    assert thread_states(pid)[pid] == "S"
    recorder.stdin.close()
    assert read_line(recorder) == "survived"


class Terminal:
    """wallprof in the foreground of a terminal of its own."""

    def __init__(self, lab, *arguments):
        self.master, slave = os.openpty()
        self.screen = b""
        self.process = lab.start(
            lab.wallprof_path,
            *arguments,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def expect(self, text):
        while text.encode() not in self.screen:
            assert select.select([self.master], [], [], DEADLINE_S)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self.master, 4096)

    def type(self, text):
        os.write(self.master, text.encode())


def test_a_terminal_shows_progress_and_ctrl_c_gives_the_summary(lab):
    waiter = lab.start(lab.build("lifecycles.c"), "wait", ready=True)
    terminal = Terminal(lab, "-p", waiter.pid)
    terminal.expect("Recording: 1 s")
    terminal.type("\x03")
    terminal.expect("hold_still")
    assert terminal.process.wait(DEADLINE_S) == 0
    assert lab.report()["quality"]["notes"] == [] or os.geteuid() != 0


def test_losing_the_terminal_leaves_a_whole_recording(lab):
    waiter = lab.start(lab.build("lifecycles.c"), "wait", ready=True)
    terminal = Terminal(lab, "record", "-p", waiter.pid)
    terminal.expect("Recording")
    os.close(terminal.master)
    assert terminal.process.wait(DEADLINE_S) == 0
    assert not any("is cut" in note for note in lab.report()["quality"]["notes"])
    assert waiter.poll() is None


def test_it_reads_the_terminal_and_gets_ctrl_c_once(lab):
    script = "trap 'echo caught; n=$((n + 1))' INT; read name; echo hello $name; read x || read x; exit $n"
    terminal = Terminal(lab, "record", "--", "sh", "-c", script)
    terminal.type("world\n")
    terminal.expect("hello world")
    [shell] = Path(f"/proc/{terminal.process.pid}/task/{terminal.process.pid}/children").read_text().split()
    wait_until(lambda: set(thread_states(shell).values()) == {"S"}, "the shell reads")
    terminal.type("\x03")
    terminal.expect("caught")
    terminal.type("\n")
    assert terminal.process.wait(DEADLINE_S) == 1


def test_ctrl_backslash_is_the_commands_alone(lab):
    script = "trap 'echo dumped' QUIT; echo ready; read x || read x; exit 5"
    recorder = lab.start_recording("--", "sh", "-c", script)
    assert read_line(recorder) == "ready"
    os.killpg(recorder.pid, signal.SIGQUIT)
    recorder.stdin.close()
    assert read_line(recorder) == "dumped"
    assert recorder.wait(DEADLINE_S) == 5


def test_a_stream_of_orphans_does_not_keep_wallprof_from_ending(lab):
    recorder = lab.start_recording("--", "sh", "-c", "while :; do (true &); sleep 0.1; done")
    recorder.terminate()
    assert recorder.wait(DEADLINE_S) == 0
    os.killpg(recorder.pid, signal.SIGKILL)
