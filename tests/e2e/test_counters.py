"""-e and --event: counted events, with their stacks."""

import ctypes
import json
import os
import platform
import re
import resource
import signal
import struct
from pathlib import Path

import pytest
from harness import assert_one_line, needs_root, read_line, thread_states, wait_until, wait_until_asleep

WORKER_PAGES = 200  # what each of the workload's threads and children touches
SLACK = 20  # perf and /proc/PID/stat disagree about a fault that is retried
VIEWS = "summary waits tree callers flat threads processes modules kernel lines loops".split()


def can_count(kind):
    """Asks the kernel, not wallprof, for the first event of a perf type, in user code."""
    attributes = ctypes.create_string_buffer(struct.pack("IIQQQQQ", kind, 64, 0, 0, 0, 0, 0b1100001), 64)
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    fd = ctypes.CDLL(None).syscall(number, attributes, 0, -1, -1, 0)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


HAS_HARDWARE = can_count(0)
pytestmark = pytest.mark.skipif(not can_count(1), reason="perf events are refused here")


def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def become_ordinary(lab):
    if paranoia() != 2:
        pytest.skip("needs perf_event_paranoid 2")
    lab.drop_privileges()


def counts(lab, event, *filters):
    lines = lab.wallprof("export", "--format", "folded", "--event", event, *filters).stdout.splitlines()
    return [(stack.split(";"), int(count)) for stack, _, count in (line.rpartition(" ") for line in lines)]


def count_under(folded, *functions):
    return sum(count for frames, count in folded if all(name in frames for name in functions))


def total(lab, event="page-faults"):
    return next(entry for entry in lab.report()["events"] if entry["event"] == event)


def count_lost(lab, folded):
    """Only a recorder that is kept from its CPU loses samples, and it says so."""
    return count_under(folded, "[no stack]") if total(lab)["lost_samples"] else 0


def faults_so_far(pid):
    """By the kernel's own books, with those of its dead threads and children."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[7:11]))


def act(target):
    target.stdin.write(b"x")
    target.stdin.flush()
    assert read_line(target) == "done"
    wait_until_asleep(target.pid)


def record_attached(lab, scenario, number, *arguments, **options):
    """Returns how many page faults there were meanwhile."""
    target = lab.start(lab.build("fresh_memory.c"), scenario, number, ready=True)
    wait_until_asleep(target.pid)
    before = faults_so_far(target.pid)
    recorder = lab.start_recording("-p", target.pid, *arguments, **options)
    act(target)
    lab.finish_recording(recorder)
    return faults_so_far(target.pid) - before


def record_launched(lab, events, scenario, number, *arguments):
    lab.wallprof("record", "-e", events, *arguments, "--", lab.build("fresh_memory.c"), scenario, number)


@pytest.mark.parametrize("ordinary", [False, True])
def test_page_faults_land_in_the_function_that_touches_fresh_memory(lab, ordinary):
    if ordinary:
        become_ordinary(lab)
    happened = record_attached(lab, "burst", 20000, "-e", "faults")
    folded = counts(lab, "page-faults")
    counted = total(lab)
    assert count_under(folded) == counted["count"]
    assert counted["count"] >= 20000 and abs(counted["count"] - happened) <= SLACK
    assert counted["user_only"] == (ordinary or (os.geteuid() != 0 and paranoia() > 1))
    assert count_under(folded, "main", "burst") + count_lost(lab, folded) >= 19500
    assert count_under(folded, "main", "burst") >= 2000


def test_a_burst_is_not_charged_with_the_quiet_faults_that_follow(lab):
    record_launched(lab, "faults", "alternate", 20)
    folded = counts(lab, "faults")
    assert 1600 - count_lost(lab, folded) <= count_under(folded, "trickle") <= 8000  # of 4,000, beside 80,000


@pytest.mark.alone
@pytest.mark.parametrize("scenario, caller", [("threads", "work"), ("children", "main")])
def test_short_lives_are_counted_and_named(lab, scenario, caller):
    happened = record_attached(lab, scenario, 30, "-e", "faults")
    # What the kernel touches for an exec is booked as a fault, but is no event.
    assert 30 * WORKER_PAGES <= total(lab)["count"] <= happened + SLACK
    folded = counts(lab, "faults")
    assert count_under(folded, caller, "burst") >= 30 * WORKER_PAGES / 3
    names = {frames[1] for frames, _ in folded if "burst" in frames}
    assert ("worker" if scenario == "threads" else "exe") in names


@pytest.mark.alone
def test_short_processes_that_are_alike_are_not_all_sampled_at_one_place(lab):
    record_launched(lab, "faults", "twins", 1000)
    folded = counts(lab, "faults")
    steps = [count_under(folded, f"{when}_step") for when in ("early", "middle", "late")]
    assert min(steps) > max(steps) / 6, steps  # they are equal


@needs_root
def test_libraries_that_had_one_address_in_turn_keep_their_own_events(lab):
    names = ["wait_in_a", "wait_in_b"]
    plugins = [lab.build("plugin.c", "-shared", "-fPIC", f"-DWAIT={name}") for name in names]
    host = lab.start(lab.build("plugin_host.c"), *plugins, ready=True)
    wait_until_asleep(host.pid)
    recorder = lab.start_recording("-p", host.pid, "-e", "cs")
    host.stdin.write(b"x")
    host.stdin.flush()
    assert read_line(host) == "ready"
    wait_until_asleep(host.pid)
    host.stdin.close()
    assert recorder.wait() == 0
    assert count_under(counts(lab, "cs"), "main", "plugin_run", "wait_in_b", "read") >= 1


@pytest.mark.alone
@needs_root
def test_the_whole_system_is_counted_without_wallprof(lab):
    if lab.run("unshare", "-pf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("cannot make a PID namespace")
    script = """(until [ -e wallprof.data ]; do sleep 0.05; done; "$1" burst 900 </dev/null; kill -INT 1) &
                exec "$0" record -a -e faults"""
    lab.run(
        "unshare", "-pf", "--mount-proc", "sh", "-c", script, lab.wallprof_path, lab.build("fresh_memory.c")
    )
    folded = counts(lab, "faults")
    assert count_under(folded, "fresh_memory", "burst") >= 450
    assert count_under(folded, "wallprof") == 0


def test_no_children_leaves_their_events_out(lab):
    record_launched(lab, "faults", "children", 10, "--no-children")
    assert 0 < total(lab)["count"] < 10 * WORKER_PAGES / 2


def test_totals_survive_a_shortage_of_descriptors(lab):
    def limit():
        # Half go to the counters: enough for the rings and every total, but for few stacks.
        descriptors = 2 * (2 * os.sysconf("SC_NPROCESSORS_CONF") + 160)
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    happened = record_attached(lab, "crowd", 100, "-e", "faults", preexec_fn=limit)
    report = lab.report()
    assert 100 * WORKER_PAGES <= report["events"][0]["count"] <= happened + SLACK
    assert any("ulimit -n" in note for note in report["quality"]["notes"])
    assert count_under(counts(lab, "faults"), "[no stack]") >= WORKER_PAGES


@pytest.mark.skipif(int(platform.release().split(".")[0]) < 6, reason="needs Linux 6.0")
def test_a_frozen_recorder_keeps_the_total_and_reports_what_it_lost(lab):
    target = lab.start(lab.build("fresh_memory.c"), "burst", 50000, ready=True)
    os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])  # so that one ring has to take it all
    recorder = lab.start_recording("-p", target.pid, "-e", "faults", "--stop", "never")
    recorder.send_signal(signal.SIGSTOP)
    wait_until(lambda: set(thread_states(recorder.pid).values()) == {"T"}, "it is frozen")
    act(target)
    recorder.send_signal(signal.SIGCONT)
    lab.finish_recording(recorder)
    assert 50000 <= total(lab)["count"] < 50100 and total(lab)["lost_samples"] > 0
    assert "samples lost" in lab.wallprof("report").stdout
    assert count_under(counts(lab, "faults"), "[no stack]") > 0


def test_nothing_is_counted_in_a_pause(lab):
    target = lab.start(lab.build("fresh_memory.c"), "burst", 5000, ready=True)
    recorder = lab.start_recording("-p", target.pid, "-e", "faults", start_new_session=False, process_group=0)
    recorder.send_signal(signal.SIGTSTP)
    wait_until(lambda: thread_states(recorder.pid)[recorder.pid] == "T", "it is suspended")
    act(target)
    recorder.send_signal(signal.SIGCONT)
    lab.finish_recording(recorder)
    assert total(lab)["count"] < 100


@needs_root
def test_context_switches_have_user_and_kernel_stacks(lab):
    record_launched(lab, "cs,migrations", "nap", 50)
    folded = counts(lab, "context-switches")
    assert count_under(folded, "main", "nap", "do_nanosleep_[k]") >= 40
    functions = lab.report("--event", "cs", "--view", "kernel")["functions"]
    assert any("nanosleep" in entry["function"] and entry["count"] >= 40 for entry in functions)
    assert [entry["event"] for entry in lab.report()["events"]] == ["context-switches", "cpu-migrations"]


def test_every_view_shows_counts_and_no_seconds(lab):
    record_launched(lab, "faults", "trickle", 300)
    whole = total(lab)["count"]
    assert f"{whole} page-faults" in lab.wallprof("report").stdout
    for view in VIEWS:
        heading, body = lab.wallprof("report", "--event", "faults", "--view", view).stdout.split("\n", 1)
        assert f"{whole} page-faults" in body and not re.search(r"\d (s|ms|us)\b|running", body), view
        text = lab.wallprof("report", "--event", "faults", "--view", view, "--json").stdout
        assert json.loads(text)["count"] == whole
        assert set(re.findall(r'"(\w+_s|seconds)":', text)) == {"duration_s"}, view
    focused = lab.report("--event", "faults", "--focus", "^trickle$")["count"]
    assert focused == count_under(counts(lab, "faults"), "trickle") and 150 <= focused < whole


def test_diff_finds_the_function_whose_faults_grew(lab):
    record_launched(lab, "faults", "trickle", 100, "-o", "before")
    record_launched(lab, "faults", "trickle", 900, "-o", "after")
    arguments = ["diff", "before", "after", "--event", "faults", "--fail-above", 50]
    result = lab.wallprof(*arguments, "--json", status=1)
    change = json.loads(result.stdout)["changes"][0]
    assert (change["kind"], change["verdict"]) == ("page-faults", "grew")
    assert "trickle" in [frame["function"] for frame in change["stack"]]
    assert "page-faults in" in result.stderr


def test_a_watch_names_the_stacks_of_its_events(lab):
    lab.wallprof("watch", "--dir", "w", "-e", "faults", "--", lab.build("fresh_memory.c"), "trickle", 100)
    assert count_under(counts(lab, "faults", "w"), "main", "trickle")


def test_even_the_shortest_command_is_counted(lab):
    assert re.search(r"[1-9]\d+ page-faults", lab.wallprof("-e", "faults", "--", "true").stdout)


def test_an_event_that_the_recording_lacks_gets_those_it_has(lab):
    lab.wallprof("record", "-e", "faults", "-e", "major-faults,page-faults", "--", "true")
    for command in (["report"], ["export", "--format", "pprof"], ["diff", "wallprof.data", "wallprof.data"]):
        result = lab.wallprof(*command, "--event", "cycles", status=1)
        assert_one_line(result, "no event 'cycles'; it has page-faults, major-faults\n")
    assert_one_line(lab.wallprof("export", "--format", "trace", "--event", "faults", status=2), "timeline")


def assert_refused(lab, event, status, *parts):
    (lab.directory / "wallprof.data").write_text("earlier")
    result = lab.wallprof("record", "-e", f"faults,{event}", "--", "touch", "started", status=status)
    assert_one_line(result, event, "page-faults, minor-faults, major-faults", *parts)
    assert sorted(path.name for path in lab.directory.iterdir()) == ["wallprof.data"]
    assert (lab.directory / "wallprof.data").read_text() == "earlier"


def test_a_misspelt_event_is_refused_before_anything_starts(lab):
    assert_refused(lab, "page-fault", 2, "unknown event")


def test_an_event_of_the_kernel_is_refused_rather_than_shown_as_zero(lab):
    become_ordinary(lab)
    assert_refused(lab, "context-switches", 1, "only in the kernel")


@pytest.mark.skipif(HAS_HARDWARE, reason="this machine has hardware counters")
def test_a_counter_that_the_machine_lacks_is_refused(lab):
    assert_refused(lab, "cycles", 1, "no counter")


@pytest.mark.skipif(not HAS_HARDWARE, reason="this machine has no hardware counters")
def test_cycles_land_in_the_function_that_computes(lab):
    record_launched(lab, "cycles,instructions", "compute", 1000)
    report = lab.report()
    assert 0.02 < report["instructions_per_cycle"] < 12
    for entry in report["events"]:
        assert count_under(counts(lab, entry["event"]), "main", "compute") > entry["count"] / 2 > 1e6
