"""--max-cpu on a pool that would take several times as much to sample in full."""

import json
import math
import os
import time
from pathlib import Path

import pytest
from harness import seconds_under

pytestmark = pytest.mark.alone

THREADS = 800


def start_pool(lab, threads=THREADS):
    return lab.start(lab.build("waking_pool.c"), threads, ready=True)


def has_budget_note(report):
    return any("--max-cpu" in note for note in report["quality"]["notes"])


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.slow
def test_shares_and_totals_stay_true_under_a_budget_that_bites(lab):
    pool = start_pool(lab)
    lab.wallprof("record", "--max-cpu", 5, "-d", 6, "-p", pool.pid)
    truth = json.loads(pool.communicate(b"")[0])
    report, folded = lab.report(), lab.folded()
    quality = report["quality"]
    assert has_budget_note(report) and quality["rate_hz"] < 50
    one_thread = lab.report("--thread", report["threads"][-1]["tid"])["quality"]
    assert one_thread["sampling_error"] == pytest.approx(0.98 / math.sqrt(quality["ticks"]), rel=0.01)
    assert 0.98 / math.sqrt(99 * 7) < quality["sampling_error"] <= one_thread["sampling_error"]
    assert len(report["threads"]) == THREADS + 1
    for thread in report["threads"]:
        assert thread["wall_s"] == pytest.approx(report["duration_s"], rel=0.01)

    # The threads do not move together, so every sample counts: this is five standard deviations, and a point
    # for the naps that are under way at the end.
    tolerance = 5 * 0.5 / math.sqrt(THREADS * quality["ticks"]) + 0.01
    found = {nap: seconds_under(folded, nap) for nap in truth}
    assert sum(found.values()) > 0.95 * THREADS * report["duration_s"]
    share = found["long_nap"] / sum(found.values())
    assert share == pytest.approx(truth["long_nap"] / sum(truth.values()), abs=tolerance)


@pytest.mark.slow
def test_the_default_keeps_wallprof_to_a_tenth_of_a_cpu(lab):
    recorder = lab.start_recording("-p", start_pool(lab).pid)
    samples = []
    for _ in range(2):
        time.sleep(2.5)  # the length of the measurement, and as long before it for the start to be over
        samples.append((cpu_seconds(recorder.pid), time.monotonic()))
    lab.finish_recording(recorder)
    (first_s, began), (last_s, ended) = samples
    # Without a limit it takes half a CPU. What it may have saved up is worth 4 points here.
    assert (last_s - first_s) / (ended - began) < 0.2
    assert has_budget_note(lab.report())


def test_a_rate_that_is_asked_for_has_no_limit_unless_one_is_given(lab):
    pool = start_pool(lab, 100)
    lab.wallprof("record", "-F", 999, "-d", 1, "-p", pool.pid)
    assert not has_budget_note(lab.report())
    lab.wallprof("record", "-F", 999, "--max-cpu", "1%", "-d", 1.5, "-p", pool.pid)
    assert has_budget_note(lab.report())
