"""-e on Debian's own kernels. The arm64 guest's cycle counter takes the path of real hardware."""

import pytest
from harness import assert_one_line

PAGES = 3000


def event_report(guest, event):
    """The event's total, and its heaviest user stack."""
    counts = {}
    for line in guest.wallprof("export", "--format", "folded", "--event", event).stdout.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = tuple(frame for frame in stack.split(";") if not frame.endswith("_[k]"))
        counts[frames] = counts.get(frames, 0) + int(count)
    placed = [frames for frames in counts if frames[-1] != "[no stack]"]
    return sum(counts.values()), max(placed, key=counts.get)


def test_page_faults_land_in_the_function_that_touches_fresh_memory(guest):
    target = guest.start(guest.build("fresh_memory.c"), "burst", PAGES, ready=True)
    recorder = guest.start_recording("-e", "page-faults", "-p", target.pid)
    target.send("x")
    assert target.read_line() == "done"
    guest.finish_recording(recorder)
    total, stack = event_report(guest, "page-faults")
    assert PAGES <= total < PAGES + 100
    assert stack[2] == "_start" and {"main", "burst"} <= set(stack)


@pytest.mark.only_on("aarch64")
def test_cycles_land_in_the_function_that_computes(guest):
    chain = guest.start(guest.build("chain.c"), ready=True)
    guest.be_nice(chain.pid)
    # QEMU can add 2^31 cycles to any thread that runs, so the blocked one must not be woken.
    guest.wait_for_state(chain.pid, "S")
    recorder = guest.start_recording("-e", "cycles", "--stop", "never", "-p", chain.pid)
    guest.wait_until_recorded(";compute", event="cycles")
    guest.finish_recording(recorder)
    total, stack = event_report(guest, "cycles")
    assert total > 1e6 and stack[-2:] == ("worker", "compute")


def test_a_counter_that_the_guest_lacks_gets_the_list_of_those_it_has(guest):
    result = guest.wallprof("record", "-e", "cache-misses", "--", "true", status=1)
    assert_one_line(result, "no counter for cache-misses", "page-faults")
    assert ("cycles" in result.stderr) == (guest.cpu == "aarch64")
