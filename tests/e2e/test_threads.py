"""Keeps all of wallprof's threads busy with each other, above all for ThreadSanitizer to watch."""

import signal

import pytest
from harness import seconds_under, wait_until


@pytest.mark.parametrize(
    "scenario", [["churn"], ["exec-again", 50], ["children"]], ids=lambda words: words[0]
)
def test_stops_counters_and_naming_beside_tasks_that_come_and_go(lab, scenario):
    workload = ["timeout", 1, lab.build("lifecycles.c"), *scenario]
    options = ["-F", 499, "--stop", "always", "-e", "faults,context-switches"]
    assert lab.wallprof("record", *options, "--", *workload, status=None).returncode in (0, 124)
    report = lab.report()
    assert report["quality"]["stops"] > 0 and all(event["count"] > 0 for event in report["events"])


def test_pauses_in_the_midst_of_stops_and_of_searches_for_holders(lab):
    workload = lab.start(lab.build("fragile.c"), ready=True)
    recorder = lab.start_recording(
        "-F", 499, "--stop", "always", "-e", "context-switches", "-p", workload.pid
    )

    def has_recorded_a_second():
        recorder.send_signal(signal.SIGUSR1)
        return lab.wallprof("report", status=None).returncode == 0 and lab.report()["duration_s"] > 1.5

    wait_until(has_recorded_a_second, "enough has been recorded")
    lab.finish_recording(recorder)
    assert seconds_under(lab.folded("--state", "blocked")) > 0
