"""Who ends the waits that have no holder."""

import os
import signal

import pytest
from first_screen import RECORD_S, causes, findings, functions_of, text_of
from harness import descriptor_targets, needs_root, read_line, wait_until
from stacks import line_of

REMEDY = "To see who ends that wait, run wallprof as root."
HOST_PID_NAMESPACE = "pid:[4026531836]"

pytestmark = [
    pytest.mark.alone,  # the search rests while the machine switches often
    pytest.mark.skipif(
        os.readlink("/proc/self/ns/pid") != HOST_PID_NAMESPACE, reason="sched_waking gives the host's TIDs"
    ),
]


def start(lab, mode, *before):
    return lab.start(*before, lab.build("handoffs.c"), mode, ready=True)


def record(lab, workload, *options):
    lab.wallprof("record", "-d", RECORD_S, *options, "-p", workload.pid)


def wait_in(lab, function):
    return next(wait for wait in lab.report()["waits"] if function in functions_of(wait))


@needs_root
def test_a_producers_line_wakes_its_consumers_and_that_is_no_finding(lab):
    workload = start(lab, "queue")
    record(lab, workload)
    wait = wait_in(lab, "consume")
    waker = wait["waker"]
    assert (waker["source"], waker["pid"], waker["name"]) == ("thread", workload.pid, "producer")
    line = line_of("handoffs.c", "signal")
    assert ("produce", line) in [(frame["function"], frame["line"]) for frame in waker["stack"]]
    assert wait["holder"] is None
    shown = " ".join(lab.wallprof("report", "--view", "waits", "--idle", "show").stdout.split())
    assert f"by producer (tid {waker['tid']}) at produce handoffs.c:{line}" in shown
    assert "consume" not in text_of(findings(lab))


@needs_root
def test_a_queue_on_a_condition_leads_to_what_its_head_does(lab):
    record(lab, start(lab, "turns"))
    assert "pass_turn" in functions_of(wait_in(lab, "acquire_turn")["waker"])
    first = causes(lab)[0]
    # Three threads wait behind each that sleeps.
    assert "use_turn" in functions_of(first) and first["seconds"] > 2 * first["own_s"]
    text = text_of(findings(lab))
    assert "acquire_turn" in text and "use_turn" in text


@needs_root
def test_a_timer_is_not_blamed_on_the_thread_that_it_interrupts(lab):
    record(lab, start(lab, "timeout", "taskset", "-c", min(os.sched_getaffinity(0))))
    waker = wait_in(lab, "time_out")["waker"]
    assert (waker["source"], waker["tid"], waker["stack"], waker["share"]) == ("timer", 0, [], 1)


@needs_root
def test_a_process_that_was_not_asked_for_is_named_but_has_no_stack(lab):
    workload = start(lab, "outside")
    child = int(read_line(workload))
    record(lab, workload, "--no-children")
    waker = wait_in(lab, "await_posts")["waker"]
    assert (waker["pid"], waker["name"], waker["stack"]) == (child, "handoffs", [])


@needs_root
def test_a_pause_lets_go_of_the_tracepoint(lab):
    recorder = lab.start_recording("-p", start(lab, "queue").pid)

    def events():
        return descriptor_targets(recorder.pid).count("anon_inode:[perf_event]")

    wait_until(lambda: events() > 2 * os.cpu_count() + 1, "the tracepoint is open")
    recorder.send_signal(signal.SIGUSR1)
    wait_until(lambda: events() == 0, "all events are closed")
    lab.finish_recording(recorder)


@needs_root
def test_a_lack_of_descriptors_is_named(lab):
    record = [lab.wallprof_path, "record", "-d", RECORD_S, "-p", start(lab, "turns").pid]
    lab.run("prlimit", "--nofile=64", *record)
    assert "To see who ends that wait, raise `ulimit -n`." in lab.wallprof("report").stdout


def test_no_wakers_finds_none_and_gives_no_advice(lab):
    record(lab, start(lab, "turns"), "--no-wakers")
    assert wait_in(lab, "acquire_turn")["waker"] is None
    assert "To see who" not in lab.wallprof("report").stdout


@needs_root
def test_without_root_a_note_comes_only_where_it_would_have_helped(user_lab):
    record(user_lab, start(user_lab, "turns"))
    assert user_lab.wallprof("report").stdout.count(REMEDY) == 1
    record(user_lab, start(user_lab, "queue"))
    assert REMEDY not in user_lab.wallprof("report").stdout
