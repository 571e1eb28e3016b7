"""Counted events on Debian's own kernels. QEMU gives the arm64 guest a hardware cycle counter."""

import pytest


def count_in(guest, event, function):
    return guest.report("--event", event, "--focus", f"^{function}$")["count"]


def test_page_faults_land_in_the_function_that_touches_fresh_memory(guest):
    guest.wallprof("record", "-e", "faults", "--", guest.build("fresh_memory.c"), "trickle", 500)
    assert 300 <= count_in(guest, "faults", "trickle") <= guest.report()["events"][0]["count"] < 1000


@pytest.mark.only_on("aarch64")
def test_cycles_land_in_the_function_that_computes(guest):
    guest.wallprof("record", "-e", "cycles", "--", guest.build("fresh_memory.c"), "compute", 1500)
    assert count_in(guest, "cycles", "compute") > 3e7
