"""`wallprof top`, driven in tmux."""

import os
import re
import select
import signal
from pathlib import Path

import pytest
from harness import DEADLINE_S, assert_one_line, thread_states, wait_until
from terminal import Terminal

CONVOY = ("ledger_lock", "held by", "throttle")


@pytest.fixture
def convoy(lab):
    return lab.start(lab.build("mutex_queue.c"), "sleep", ready=True)


@pytest.fixture
def terminal(lab):
    return Terminal(lab)


def pid_of_top(terminal):
    shell = int(terminal.tmux("display", "-p", "#{pane_pid}"))
    return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())


def test_keys_lead_from_a_convoy_to_its_stacks(terminal, convoy):
    terminal.top("-p", convoy.pid)
    terminal.expect(*CONVOY, "live", "history", "▃")
    terminal.press("Enter")
    terminal.expect("Stack of", "paused")
    terminal.press("End")
    terminal.expect("the holder")
    terminal.press("Escape")
    terminal.expect("live")
    terminal.press("2", "s")
    terminal.expect("by total", "post_entries", "throttle", without=["pool_thread"])
    terminal.press("i")
    terminal.expect("pool_thread")
    terminal.press("/", "THROT", "Enter")
    terminal.expect("Only rows with THROT", "throttle  mutex_queue", without=["post_entries  mutex_queue"])
    terminal.press("Escape")
    terminal.expect("post_entries")
    terminal.press("i", "Tab")
    terminal.expect("its callees", "- post_entries")
    terminal.press("Left")
    terminal.expect("its callees", without=["post_entries  mutex_queue", "- post_entries"])
    terminal.press("Right")
    terminal.expect("post_entries")
    terminal.press("4", "Down", "Enter")
    terminal.expect("Stack of", "post_entries")
    terminal.press("?")
    terminal.expect("sampling goes on")
    terminal.press("q", "q")
    terminal.expect_shell()


def test_a_saved_window_is_what_the_screen_showed(lab, terminal, convoy):
    (lab.directory / "wallprof-1.data").write_text("mine")
    terminal.top("-p", convoy.pid)
    terminal.expect(*CONVOY)
    terminal.press("p", "w")
    screen = terminal.expect("paused", "wallprof report wallprof-2.data").splitlines()
    assert (lab.directory / "wallprof-1.data").read_text() == "mine"
    report = lab.wallprof("report", "wallprof-2.data", env={**os.environ, "COLUMNS": "80"}).stdout
    assert screen[1:3] == report.splitlines()[:2]
    assert next(line for line in screen if "ledger_lock" in line) in report

    terminal.press("q")
    terminal.expect_shell()
    terminal.top("wallprof-2.data")
    terminal.expect(*CONVOY, "recording", screen[2])


def test_it_follows_the_size_of_the_terminal(terminal, convoy):
    terminal.top("-p", convoy.pid)
    terminal.expect(*CONVOY)
    for width, height in (20, 5), (2, 2), (41, 9):
        terminal.resize(width, height)
        terminal.press("4", "End", "Enter", "3", "NPage", "?", "1")
        terminal.expect("?")
    terminal.resize(132, 40)
    # A frame reaches tmux in several writes, and its last row comes last.
    rows = terminal.expect(*CONVOY, " " * 70 + "live", "? help").splitlines()
    assert len(rows[0]) == 132 and "? help" in rows[39]


def test_ctrl_z_frees_the_terminal_and_the_target(terminal, convoy):
    terminal.top("--stop", "always", "-F", 20, "-p", convoy.pid)
    terminal.expect("ledger_lock")
    terminal.press("C-z")
    terminal.expect_shell(128 + signal.SIGTSTP)
    assert "t" not in thread_states(convoy.pid).values()
    terminal.type("fg")
    terminal.expect("ledger_lock", "live")
    terminal.press("C-c")
    terminal.expect_shell()


@pytest.mark.parametrize(
    "number, status", [(signal.SIGTERM, 0), (signal.SIGQUIT, 0), (signal.SIGABRT, 128 + signal.SIGABRT)]
)
def test_a_signal_leaves_the_terminal_as_it_was(lab, terminal, number, status):
    terminal.top("-p", lab.start_sleeper().pid, environment="ulimit -c 0;")
    terminal.expect("1 waits")
    os.kill(pid_of_top(terminal), number)
    terminal.expect_shell(status)


def test_a_poor_terminal_gets_plain_marks_and_the_last_screen_stays(terminal, convoy):
    terminal.top("-p", convoy.pid, environment="TERM=no-such-terminal LC_ALL=C NO_COLOR=1")
    assert terminal.expect(*CONVOY, "====").isascii()
    assert not re.search(r"[\[;]3[0-7]m", terminal.screen("-e"))
    convoy.kill()
    terminal.expect("The target has exited", "ledger_lock")
    terminal.press("2")
    terminal.expect("by self", "ended")


def test_names_and_output_stay_text_and_the_output_is_kept(lab, terminal):
    script = r"printf 'a\033[2Jb' >/proc/$$/comm; printf 'one\033[1m\n'; echo two >&2; sleep 0.3; exit 3"
    terminal.top("--", "sh", "-c", script)
    terminal.expect("exited with status 3", r"a\x1b[2Jb", without=["two"])
    terminal.press("5")
    terminal.expect("two\n" + r"one\x1b[1m")
    terminal.press("q")
    assert "one\ntwo\n" in terminal.expect_shell(3)
    assert not list(lab.directory.glob("wallprof-output-*"))


def test_a_command_is_ended_only_on_request(lab, terminal):
    terminal.top("--", "sleep", 600)
    terminal.expect("5 output")
    terminal.press("q", "t")
    terminal.expect_shell(128 + signal.SIGTERM)

    os.mkfifo(lab.directory / "go")
    terminal.top("--", "sh", "-c", "read line <go; echo later")
    terminal.expect("5 output")
    terminal.press("q")
    terminal.expect("still runs")
    terminal.press("q")
    terminal.expect("is left running", "output is in")
    (lab.directory / "go").write_text("\n")
    (log,) = lab.directory.glob("wallprof-output-*")
    wait_until(lambda: log.read_text() == "later\n", "the command writes")


def test_without_a_terminal_it_prints_summaries_from_segment_to_segment(lab, convoy):
    output = lab.wallprof("top", "-p", convoy.pid, "--window", 1, "-d", 5.2).stdout
    summaries = re.split(r"^mutex_queue \(pid", output, flags=re.MULTILINE)[1:]
    assert len(summaries) >= 2 and "\033" not in output
    assert all(part in summaries[-1] for part in (*CONVOY, "105 threads"))


def test_the_whole_run_can_be_recorded_too(lab):
    lab.wallprof("top", "-o", "all.data", "--", "sh", "-c", "sleep 0.3; exit 4", status=4)
    assert lab.report("all.data")["duration_s"] > 0.2


def test_a_run_of_several_segments_is_recorded_as_one(lab, convoy):
    lab.wallprof("top", "-p", convoy.pid, "--window", 1, "-d", 4.2, "-o", "all.data")
    summary = lab.wallprof("report", "all.data").stdout
    assert all(part in summary for part in (*CONVOY, "105 threads"))
    assert lab.report("all.data")["duration_s"] > 4


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([], 2, "nothing to profile"),
        (["missing.data"], 1, "missing.data"),
        (["a.data", "b.data"], 2, "one recording"),
        (["a.data", "--", "true"], 2, "no target"),
        (["--window", "0", "--", "true"], 2, "--window"),
    ],
)
def test_bad_input_gets_one_line(lab, arguments, status, message):
    assert_one_line(lab.wallprof("top", *arguments, status=status), message)


def test_it_stays_off_the_screen_in_the_background_and_ends_with_its_terminal(lab, terminal):
    terminal.top("-p", lab.start_sleeper().pid, environment="trap '' HUP;")
    terminal.expect("nanosleep")
    top = pid_of_top(terminal)
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.type("bg")
    wait_until(lambda: "T" not in thread_states(top).values(), "top runs again")
    terminal.expect_shell()
    terminal.type("fg")
    terminal.expect("nanosleep", "live")
    with open(os.pidfd_open(top)) as exit_signal:
        terminal.tmux("respawn-pane", "-k", "cat")
        assert select.select([exit_signal], [], [], DEADLINE_S)[0]
