"""Stacks, kernel modules and permissions on Debian's own kernels."""

import json
import re

import pytest
from guest import wait_until
from harness import assert_one_line
from stacks import assert_complete, recorded_stacks

BLOCKED = "main;hidden;inlined;block;await_input;read"
COMPUTING = "worker;compute"
IN_KERNEL = "main;reread;pread"
SYSCALL_ENTRY = {"x86_64": "entry_SYSCALL_64_after_hwframe_[k]", "aarch64": "el0t_64_sync_[k]"}


def start_chain(guest, *flags):
    chain = guest.start(guest.build("chain.c", *flags), ready=True)
    guest.wait_for_state(chain.pid, "S")
    guest.be_nice(chain.pid)
    return chain


def wait_until_often_stopped(guest, chain_pid):
    """Only a stop makes the computing thread give up its CPU."""
    worker = max(map(int, guest.run("ls", f"/proc/{chain_pid}/task").stdout.split()))

    def stops():
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", guest.read(f"/proc/{worker}/status"))[1])

    wait_until(lambda: stops() >= 20, "the computing thread has been stopped often")


def assert_enters_kernel(guest, folded, caller, *functions):
    """Each kernel stack through `functions` begins at the kernel's entry, under `caller`."""
    stacks = [frames for frames, _ in folded if all(f"{name}_[k]" in frames for name in functions)]
    assert stacks, folded
    for frames in stacks:
        assert frames[frames.index(caller) + 1] == SYSCALL_ENTRY[guest.cpu], frames
        assert "[kernel]_[k]" not in frames


@pytest.mark.parametrize("mode", ["auto", "always", "never"])
def test_each_stop_mode_gives_whole_user_and_kernel_stacks(guest, mode):
    chain = start_chain(guest)
    rereader = guest.start(guest.build("rereader.c"), "/dev/urandom", ready=True)
    guest.be_nice(rereader.pid)
    recorder = guest.start_recording("--stop", mode, "-p", f"{chain.pid},{rereader.pid}")
    guest.wait_until_recorded(";pipe_read", ";compute", ";get_random_bytes_user")
    guest.finish_recording(recorder)

    stacks = recorded_stacks(guest)
    for chain_of_calls in (BLOCKED, COMPUTING, IN_KERNEL):
        assert_complete(stacks, chain_of_calls)
    folded = guest.folded()
    assert_enters_kernel(guest, folded, "read", "vfs_read", "pipe_read")
    assert_enters_kernel(guest, folded, "pread", "vfs_read", "get_random_bytes_user")
    if mode != "auto":
        assert (guest.report()["quality"]["stops"] > 0) == (mode == "always")
    chain.send("x")
    assert chain.wait() == 0


def test_a_wait_in_a_kernel_module_is_named_with_its_module(guest):
    guest.load_module("mousedev")
    reader = guest.start("dd", "if=/dev/input/mice")
    wait_until(lambda: guest.read(f"/proc/{reader.pid}/wchan") == "mousedev_read", "dd waits for a mouse")

    (thread,) = json.loads(guest.wallprof("stacks", "--json", "-p", reader.pid).stdout)["threads"]
    modules = {frame["function"]: frame["module"] for frame in thread["kernel_stack"]}
    assert (modules["mousedev_read"], modules["vfs_read"]) == ("[mousedev]", "[kernel]")


def test_work_in_a_kernel_module_is_named_even_if_that_was_loaded_during_the_recording(guest):
    # On wallprof's CPU, the reader would be seen only where this kernel lets it be preempted.
    script = 'taskset 2 "$0" /dev/zero & read -r go; kill $!; taskset 2 "$0" /dev/ram0'
    shell = guest.start("sh", "-c", script, guest.build("rereader.c"), ready=True)
    recorder = guest.start("taskset", 1, guest.wallprof_path, "record", "-p", shell.pid)
    guest.wait_until_recorded(";read_zero")  # so the kernel's names have been loaded
    guest.load_module("brd")
    shell.send("go\n")
    guest.wait_until_recorded(";brd_submit_bio")
    guest.finish_recording(recorder)

    nodes = guest.report("--view", "tree", "--kernel", "--min-percent", 0)["nodes"]
    modules = {node["function"]: node["module"] for node in nodes}
    assert (modules["brd_submit_bio"], modules["vfs_read"]) == ("[brd]", "[kernel]")


def test_a_user_who_may_not_use_perf_gets_a_full_profile_through_ptrace(guest):
    guest.sysctl("kernel.perf_event_paranoid", 3)
    guest.drop_privileges()
    chain = start_chain(guest, "-O0")
    recorder = guest.start_recording("-p", chain.pid)
    wait_until_often_stopped(guest, chain.pid)
    guest.finish_recording(recorder)

    report = guest.report()
    stacks = recorded_stacks(guest)
    assert_complete(stacks, BLOCKED)
    assert_complete(stacks, COMPUTING)
    assert report["quality"]["stops"] > 0 and report["quality"]["disturbed_calls"] == 0
    assert [(wait["syscall"], wait["wchan"]) for wait in report["waits"]][0] == ("read", "pipe_read")
    assert any("perf_event_paranoid is 3" in note for note in report["quality"]["notes"])


def test_yama_allows_a_launch(guest):
    guest.sysctl("kernel.yama.ptrace_scope", 1)
    guest.sysctl("kernel.perf_event_paranoid", 3)
    guest.drop_privileges()
    recorder = guest.start_recording("--", guest.build("chain.c", "-O0"))
    assert recorder.read_line() == "ready"
    guest.wait_until_recorded(BLOCKED, COMPUTING)
    recorder.send("x")
    assert recorder.wait() == 0
    assert guest.report()["quality"]["stops"] > 0


def test_yama_forbids_an_attach_and_the_advice_says_what_works(guest):
    guest.sysctl("kernel.yama.ptrace_scope", 1)
    guest.drop_privileges()
    sleeper = guest.start_sleeper()
    advice = ("kernel.yama.ptrace_scope is 1", "sudo", "wallprof -- COMMAND", "kernel.yama.ptrace_scope=0")

    for command in ("record", "stacks"):
        assert_one_line(guest.wallprof(command, "-p", sleeper.pid, status=1), *advice)
    diagnosis = guest.wallprof("doctor", "-p", sleeper.pid, status=1).stdout
    assert all(part in diagnosis for part in advice), diagnosis

    guest.wallprof("doctor", "-p", sleeper.pid, user=0)
    guest.sysctl("kernel.yama.ptrace_scope", 0)
    guest.wallprof("doctor", "-p", sleeper.pid)
