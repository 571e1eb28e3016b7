"""`wallprof count` gives exact numbers, harms nothing and leaves nothing behind."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import types
from pathlib import Path

import pytest
from counts import FAMILY_CALLS, RELAY_CALLS, ROUND, callers_in, count, counts_in, result_in
from go_programs import build_go
from harness import DEADLINE_S, assert_one_line, needs_root, read_line, require, wait_until

pytestmark = needs_root

SHAPE_CALLS = 300  # as in call_shapes.c
THREE_KINDS = ["user:counted", "syscall:getppid", "tracepoint:syscalls:sys_exit_getppid"]


@pytest.fixture(autouse=True, scope="module")
def kernel_can_count(programs):
    report = subprocess.run([programs / "wallprof", "doctor"], capture_output=True, text=True).stdout
    for need in ("tracefs", "uprobes"):
        if not re.search(f"^ok +{need}", report, re.MULTILINE):
            pytest.skip(f"this machine offers no {need}")


@pytest.fixture
def known_calls(lab):
    return lab.build("known_calls.c")


def start_count(lab, *arguments):
    """Returns once it counts."""
    counter = lab.start(lab.wallprof_path, "count", *arguments, stderr=subprocess.PIPE)
    while "counting" not in (line := read_line(types.SimpleNamespace(stdout=counter.stderr))):
        assert "missed" not in line
    return counter


def output_of(counter):
    output = counter.communicate(timeout=DEADLINE_S)[0]
    assert counter.returncode == 0
    return output.decode()


def count_to_its_end(lab, target, *arguments):
    counter = start_count(lab, "--json", *arguments)
    target.stdin.close()
    counts = counts_in(output_of(counter))
    assert target.wait(DEADLINE_S) == 0
    return counts


def probes_of(lab, counter):
    folder = "/sys/kernel/tracing"
    script = f"mountpoint -q {folder} || mount -t tracefs tracefs {folder}; cat {folder}/dynamic_events"
    listing = lab.run("unshare", "--mount", "sh", "-c", script).stdout
    return [line for line in listing.splitlines() if f"wallprof_{counter.pid}_" in line]


def code_of(pid):
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        start, end = (int(word, 16) for word in next(m for m in maps if " r-xp " in m).split()[0].split("-"))
        return os.pread(memory.fileno(), end - start, start)


def test_a_command_is_counted_from_its_exec_through_threads_children_and_execs(lab, known_calls):
    counts = count(lab, *THREE_KINDS, "syscall:execve", "--", known_calls, "family")
    assert counts == {**dict.fromkeys(THREE_KINDS, FAMILY_CALLS), "syscall:execve": 1}


def test_an_attach_counts_old_and_new_threads_of_a_user_who_may_not_probe(lab, known_calls):
    target = lab.start(known_calls, "family", ready=True, user=65534)
    bystander = lab.start(known_calls, "steady", ready=True)
    assert count_to_its_end(lab, target, *THREE_KINDS, "-p", target.pid) == dict.fromkeys(
        THREE_KINDS, FAMILY_CALLS
    )
    assert bystander.poll() is None


def test_no_children_leaves_out_children_but_no_thread(lab, known_calls):
    counts = count(lab, "--no-children", "user:counted", "syscall:getppid", "--", known_calls, "family")
    assert set(counts.values()) == {5 * ROUND}


def test_an_attach_by_name_takes_in_existing_children_once(lab, known_calls):
    name = f"calls{os.getpid()}"
    shutil.copy(known_calls, lab.directory / name)
    shutil.copy("/bin/sh", lab.directory / f"sh{name}")
    target = lab.start(f"./sh{name}", "-c", f"./{name} family; true", ready=True)
    counts = count_to_its_end(lab, target, "user:counted", "-n", f"sh{name}", "-n", name)
    assert counts == {"user:counted": FAMILY_CALLS}


def test_threads_and_children_born_during_the_attach_count_once(lab, known_calls):
    target = lab.start(known_calls, "churn", ready=True)
    counts = count_to_its_end(lab, target, *THREE_KINDS, "-p", target.pid)
    assert counts == dict.fromkeys(THREE_KINDS, int(read_line(target)))


def test_calls_are_not_lost_when_the_kernel_would_swap_events(lab, known_calls):
    assert count(lab, "user:counted", "--", known_calls, "relay") == {"user:counted": RELAY_CALLS}


def test_a_wildcard_counts_each_match_and_lists_those_that_were_called(lab, known_calls):
    counts = count(lab, "syscall:get*", "user:*_round", "syscall:getppid", "--", known_calls, "round")
    assert (counts["syscall:getppid"], counts["syscall:getpgid"], counts["user:play_round"]) == (ROUND, 0, 1)
    table = lab.wallprof("count", "syscall:get*", "syscall:sync", "--", known_calls, "round").stdout
    assert re.search(r"probe\n +1000 +[\d.]+  syscall:getppid\n", table)
    assert re.search(r" 0 +0.0  syscall:sync\n", table) and "getpgid" not in table


def test_libraries_are_searched_and_can_be_named(lab, known_calls):
    probes = ["user:getppid", "user:libc:getppid", f"user:{known_calls}:often"]
    assert list(count(lab, *probes, "--", known_calls, "round").values()) == [ROUND, ROUND, ROUND * 3 / 4]


def test_a_stripped_program_is_counted_through_its_debug_file(lab, known_calls):
    lab.run("objcopy", "--strip-all", known_calls, "bare")
    assert_one_line(lab.wallprof("count", "user:counted", "--", "./bare", "round", status=1), "is stripped")
    lab.run("objcopy", "--only-keep-debug", known_calls, "bare.debug")
    lab.run("objcopy", "--add-gnu-debuglink=bare.debug", "bare")
    assert count(lab, "user:counted", "--", "./bare", "round") == {"user:counted": ROUND}


def test_a_program_that_only_its_own_mount_namespace_has(lab, known_calls):
    (lab.directory / "inside").mkdir()
    script = f"mount -t tmpfs tmpfs inside && cp {known_calls} inside/it && exec inside/it family"
    target = lab.start("unshare", "--mount", "sh", "-c", script, ready=True)
    probes = ["user:counted", f"user:{lab.directory}/inside/it:counted"]
    assert count_to_its_end(lab, target, *probes, "-p", target.pid) == dict.fromkeys(probes, FAMILY_CALLS)


def test_a_path_whose_file_was_replaced_explains_its_zero(lab, known_calls):
    target = lab.start(shutil.copy(known_calls, lab.directory / "service"), "family", ready=True)
    os.rename(shutil.copy(known_calls, lab.directory / "upgrade"), lab.directory / "service")
    counter = start_count(lab, "--json", "user:counted", "user:./service:counted", "-p", target.pid)
    target.stdin.close()
    output = output_of(counter)
    assert counts_in(output) == {"user:counted": FAMILY_CALLS, "user:./service:counted": 0}
    assert sum("has not loaded" in note for note in result_in(output)["notes"]) == 1


def test_clones_add_up_while_fragments_aliases_and_resolvers_do_not(lab):
    names = ["cloned", "split*", "partly_inlined", "strrchr"]
    run = lab.wallprof(
        "count", "--json", *(f"user:{name}" for name in names), "--", lab.build("call_shapes.c")
    )
    assert counts_in(run.stdout) == {
        "user:cloned": 2 * SHAPE_CALLS,
        "user:split": SHAPE_CALLS,
        "user:partly_inlined": SHAPE_CALLS,
        "user:strrchr": pytest.approx(SHAPE_CALLS + 1, abs=1),  # libc's start-up may call it too
    }
    assert "user:partly_inlined: calls that were inlined, as in host, are missed" in run.stderr
    assert any("partly_inlined" in note for note in result_in(run.stdout)["notes"])


def test_cpp_names(lab):
    require("g++")
    probes = ["user:shop::Till::add", "user:_ZN4shop4Till3addEd", "user:overloads:shop::Till::receipt"]
    assert list(count(lab, *probes, "--", lab.build("overloads.cpp", compiler="g++")).values()) == [
        200,
        100,
        100,
    ]


@pytest.mark.parametrize("name", ["shop::Till::add(int)", "shop::add", "add[abi:cxx11]"])
def test_a_cpp_name_with_the_wrong_scope_or_decoration_gets_the_right_one(lab, name):
    require("g++")
    run = lab.wallprof("count", f"user:{name}", "--", lab.build("overloads.cpp", compiler="g++"), status=1)
    assert_one_line(run, "did you mean user:shop::Till::add")


def test_a_go_function_that_grows_its_stack_counts_once_a_call(lab):
    program = build_go(lab, "deep_calls.go", "-ldflags=-s -w")
    assert count(lab, "user:main.descend", "--", program) == {"user:main.descend": 10010}


def test_callers_are_named_after_the_command_has_gone(lab, known_calls):
    output = lab.wallprof("count", "--json", "--callers", *THREE_KINDS[:2], "--", known_calls, "round").stdout
    function, syscall = result_in(output)["counts"]
    assert callers_in(function) == callers_in(syscall, depth=2) == {"often": 750, "seldom": 250}
    assert (function["count"], function["callers_lost"]) == (ROUND, 0)
    assert function["callers"][0]["stack"][0]["file"].endswith("known_calls.c")
    table = lab.wallprof("count", "--callers", "user:counted", "--", known_calls, "round").stdout
    assert re.search(r"750 +75%  often < play_round < main\n +250 +25%  seldom < play_round < main\n$", table)


def test_totals_stay_exact_when_callers_are_lost(lab, known_calls):
    """The rings hold far fewer stacks than three probes give while wallprof stands still."""
    targets = [lab.start(known_calls, "family", ready=True) for _ in range(2)]
    pids = ",".join(str(target.pid) for target in targets)
    counter = start_count(lab, "--callers", *THREE_KINDS, "-p", pids)
    counter.send_signal(signal.SIGSTOP)
    for target in targets:
        target.stdin.close()
        assert target.wait(DEADLINE_S) == 0
    counter.send_signal(signal.SIGCONT)
    table = output_of(counter)
    assert re.findall(r"^ +(\d+) +[\d.]+  \w+:", table, re.MULTILINE) == [str(2 * FAMILY_CALLS)] * 3
    assert re.search(rf"This is a sample, of \d+ of the {2 * FAMILY_CALLS} calls", table)


def test_intervals_come_as_it_goes_and_add_up(lab, known_calls):
    target = lab.start(known_calls, "family", ready=True)
    counter = start_count(
        lab, "--json", "--interval", 0.02, "syscall:getppid", "-p", target.pid, "-p", lab.start_sleeper().pid
    )
    target.stdin.close()
    calls = 0
    while calls < FAMILY_CALLS:
        interval = json.loads(read_line(counter))
        assert interval["time_s"] >= interval["duration_s"] > 0
        calls += interval["counts"][0]["count"]
    counter.send_signal(signal.SIGINT)
    assert calls == counts_in(output_of(counter))["syscall:getppid"] == FAMILY_CALLS


def test_a_duration_ends_the_count_and_the_status_is_the_commands(lab):
    sleeper = lab.start_sleeper()
    output = lab.wallprof("count", "--json", "-d", 0.1, "syscall:sync", "-p", sleeper.pid).stdout
    assert json.loads(output)["duration_s"] >= 0.1
    assert count(lab, "syscall:sync", "--", "sh", "-c", "exit 7", status=7) == {"syscall:sync": 0}
    for probe in ("syscall:sync", "user:main"):
        assert_one_line(lab.wallprof("count", probe, "--", "./missing", status=127), "not found")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_leaves_no_probe_no_breakpoint_and_no_mount(lab, known_calls, number):
    target = lab.start(known_calls, "steady", ready=True)
    mounts, code = Path("/proc/self/mounts").read_text(), code_of(target.pid)
    counter = start_count(lab, "user:counted", "-p", target.pid)
    assert probes_of(lab, counter) and code_of(target.pid) != code
    assert Path("/proc/self/mounts").read_text().count("tracefs") == mounts.count("tracefs")
    os.killpg(counter.pid, number)
    counter.wait(DEADLINE_S)
    wait_until(lambda: not probes_of(lab, counter), "the probes are gone")
    assert code_of(target.pid) == code and target.poll() is None


@pytest.mark.parametrize(
    "probe, status, parts",
    [
        ("user:hots", 1, ["no such function in call_shapes", "did you mean user:host"]),
        ("user:always_inlined", 1, ["was inlined", "user:host"]),
        ("user:indirect", 1, ["IFUNC", "variants"]),
        ("user:/no/such/file:main", 1, ["/no/such/file is no"]),
        ("user:*", 1, ["the limit is 512"]),
        ("syscall:opnat", 1, ["did you mean syscall:openat"]),
        ("tracepoint:sched_switch", 1, ["did you mean tracepoint:sched:sched_switch"]),
        ("tracepoint:sched:sched_stat_runtime", 1, ["time, not calls"]),
        ("tracepoint:*", 1, ["128 tracepoints"]),
        ("malloc", 2, ["user:FUNCTION"]),
        ("user:", 2, ["is no probe"]),
    ],
)
def test_what_cannot_be_counted_gets_one_line_with_the_way_out(lab, probe, status, parts):
    assert_one_line(lab.wallprof("count", probe, "--", lab.build("call_shapes.c"), status=status), *parts)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the instructions are x86-64's")
def test_an_instruction_that_cannot_be_probed_is_refused_rather_than_counted_as_zero(lab):
    program = lab.build("call_shapes.c")
    assert_one_line(lab.wallprof("count", "user:vectorised", "--", program, status=1), "may corrupt")
    assert_one_line(lab.wallprof("count", "user:locked", "--", program, status=1), "will not probe")
    run = lab.wallprof("count", "--json", "user:call_shapes:*o*ed", "--", program)
    assert set(counts_in(run.stdout)) == {"user:call_shapes:cloned"}
    assert "vectorised is left out" in run.stderr and "user:call_shapes:locked" in run.stderr


def test_a_kernel_without_kprobes_gets_the_alternatives(lab):
    if Path("/sys/bus/event_source/devices/kprobe").exists():
        pytest.skip("this kernel has kprobes")
    assert_one_line(
        lab.wallprof("count", "kernel:vfs_read", "--", "true", status=1), "no kprobes", "syscall:"
    )


def test_an_ordinary_user_is_told_what_it_takes_and_the_command_does_not_run(user_lab):
    assert_one_line(
        user_lab.wallprof("count", "user:malloc", "--", "echo", "ran", status=1), "only root", "sudo"
    )


def test_too_few_descriptors_get_one_line(lab, known_calls):
    target = lab.start(known_calls, "family", ready=True)
    run = lab.run(
        "prlimit", "--nofile=64", lab.wallprof_path, "count", "syscall:get*", "-p", target.pid, status=1
    )
    assert_one_line(run, "out of descriptors", "ulimit")
