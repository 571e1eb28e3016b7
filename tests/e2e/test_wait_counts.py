"""Counts and lengths of waits, against a workload that counts its own."""

import pytest

pytestmark = pytest.mark.calm

# Two ticks, and as much again for a machine that is busy.
LENGTH_MARGIN_S = 0.05


def record(lab, arguments, *wrapper):
    """For each call site: its longest entry in the report, its true count and its true longest wait."""
    program = lab.build("counted_waits.c")
    output = lab.run(*wrapper, lab.wallprof_path, "record", "--", program, *arguments.split()).stdout
    waits = lab.report()["waits"]
    sites = {}
    for name, count, longest_ns in (line.split() for line in output.splitlines()):
        wait = next(wait for wait in waits if name in (frame["function"] for frame in wait["stack"]))
        sites[name] = wait, int(count), int(longest_ns) / 1e9
    return sites


def assert_count(site):
    wait, count, _ = site
    assert wait["count"] == pytest.approx(count, rel=0.2), wait


@pytest.mark.unsanitized
@pytest.mark.alone
def test_sites_that_take_turns_within_a_tick_are_told_apart(lab):
    """They have about the same time, and one has ten times the waits of the other."""
    sites = record(lab, "150 10x1000,1x12000")
    assert_count(sites["site_0"])
    assert_count(sites["site_1"])
    assert sites["site_0"][0]["count_is_estimate"]


def test_without_perf_a_loop_is_told_from_one_long_wait(lab):
    sites = record(lab, "1 400x5000 1x1000000", lab.build("forbid.c"), "perf", "refuse")
    assert_count(sites["site_0"])
    wait, _, longest_s = sites["site_4"]
    assert (wait["count"], wait["count_is_estimate"]) == (1, False)
    assert wait["longest_s"] == pytest.approx(wait["seconds"], abs=LENGTH_MARGIN_S)
    assert wait["longest_s"] == pytest.approx(longest_s, rel=0.25)
