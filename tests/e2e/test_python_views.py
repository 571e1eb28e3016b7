"""Python's frames on the screen, and the waits that they explain."""

import json
import shutil

import pytest
from first_screen import functions_of
from harness import WORKLOADS, wait_until

pytestmark = pytest.mark.alone

EVALUATOR = "_PyEval_EvalFrameDefault"
OBJECTS = {
    "on_lock": ("lock", "Lock"),
    "on_queue": ("condition", "Queue"),
    "on_simple_queue": ("condition", "Queue"),
    "on_event": ("condition", "Event"),
    "on_condition": ("condition", "Condition"),
    "on_future": ("condition", "Future"),
    "stuck_job": ("condition", "Queue"),
}


def start(lab, *arguments):
    script = shutil.copy(WORKLOADS / "python_waits.py", lab.directory)
    return lab.start("/usr/bin/python3", script, *arguments, ready=True).pid


def start_and_settle(lab):
    """Returns once every thread is blocked, and none for the GIL."""
    pid = start(lab)

    def is_settled():
        threads = json.loads(lab.wallprof("stacks", "--json", "-p", pid).stdout)["threads"]
        return all(thread["state"] == "blocked" and thread["resource"] != "GIL" for thread in threads)

    wait_until(is_settled, "every thread is in its wait")
    return pid


def test_waits_are_named_for_their_objects(user_lab):
    user_lab.wallprof("record", "-d", 0.3, "-p", start_and_settle(user_lab))
    waits = user_lab.report()["waits"]
    by_function = {function: wait for wait in waits for function in functions_of(wait)}
    assert {name: (by_function[name]["kind"], by_function[name]["resource"]) for name in OBJECTS} == OBJECTS

    workers = [wait for wait in waits if "_worker" in functions_of(wait)]
    assert {"stuck_job" in functions_of(wait): wait["role"] for wait in workers} == {
        True: "active",
        False: "idle",
    }


def test_only_text_hides_the_interpreter(user_lab):
    user_lab.wallprof("record", "-d", 0.3, "-p", start_and_settle(user_lab))
    assert "on_lock python_waits.py:13" in user_lab.wallprof("report", "--view", "waits").stdout
    assert EVALUATOR not in user_lab.wallprof("report", "--view", "flat").stdout
    assert EVALUATOR in user_lab.wallprof("report", "--view", "flat", "--native").stdout
    assert "lock.acquire()" in user_lab.wallprof("report", "--view", "lines").stdout

    (stack,) = [wait["stack"] for wait in user_lab.report()["waits"] if "on_lock" in functions_of(wait)]
    languages = {frame["function"]: frame["language"] for frame in stack}
    assert (languages["on_lock"], languages[EVALUATOR]) == ("python", "")
    (frames,) = [frames for frames, _ in user_lab.folded() if "on_lock" in frames]
    assert frames.index(EVALUATOR) < frames.index("on_lock") < frames.index("__futex_abstimed_wait_common")


def test_no_runtimes_gives_native_frames(user_lab):
    text = user_lab.wallprof(
        "stacks", "--no-runtimes", "--idle", "show", "-p", start_and_settle(user_lab)
    ).stdout
    assert EVALUATOR in text and "on_lock" not in text


def test_the_gil_is_one_row_with_its_holders_line(user_lab):
    user_lab.wallprof("record", "-d", 1, "-p", start(user_lab, "gil"))
    summary = user_lab.wallprof("report").stdout
    print(summary)
    assert summary.count("futex GIL") == 1
    assert "hog python_waits.py:" in summary.partition("held by")[2]
