"""`--view stalls` finds the spikes that a program measured for itself."""

import os
from datetime import datetime, timedelta, timezone

import pytest
from first_screen import functions_of
from harness import assert_one_line, read_line

pytestmark = pytest.mark.calm

SPIKE_MS = 500

# Each end is good to a tick, but only while the sampler gets a CPU. A noisy machine can keep it waiting.
MARGIN_S = 0.2


def record_spikes(lab, shape):
    """Returns the Unix time and the length of each spike."""
    target = lab.start(lab.build("spikes.c"), shape, SPIKE_MS, ready=True)
    recorder = lab.start_recording("-p", target.pid, "-F", 99)
    os.write(target.stdin.fileno(), b"x")
    spikes = [tuple(map(float, line.split())) for line in iter(lambda: read_line(target), "done")]
    lab.finish_recording(recorder)
    assert len(spikes) == 2
    return spikes


def stalls_in(lab, function, *options):
    print(lab.wallprof("report", "--view", "stalls", *options).stdout)
    found = lab.report("--view", "stalls", *options)["stalls"]
    return [stall for stall in found if function in functions_of(stall)]


def unix_time(text):
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


def stall_during(stalls, start, length):
    middle = start + length / 2
    (stall,) = [each for each in stalls if 0 < middle - unix_time(each["started_at"]) < each["seconds"]]
    return stall


@pytest.mark.parametrize(
    "shape, function, kinds",
    [
        ("call", "call_backend", ["sleep"]),
        ("lock", "append_log", ["lock"]),
        ("loop", "handle_event", ["computing", "cpu"]),
    ],
)
def test_both_spikes_are_found_with_their_time_and_length(lab, shape, function, kinds):
    spikes = record_spikes(lab, shape)
    stalls = stalls_in(lab, function, "--longer-than", "100ms")
    for start, length in spikes:
        stall = stall_during(stalls, start, length)
        assert stall["seconds"] == pytest.approx(length, abs=MARGIN_S)
        assert stall["kind"] in kinds
        assert stall["in_event_loop"] == (shape == "loop")
        assert (stall["holder"] is not None) == (shape == "lock")


def test_a_time_of_day_chooses_a_spike_in_the_readers_zone(lab):
    first, second = record_spikes(lab, "call")
    zone = {"env": {**os.environ, "TZ": "XXX-5:30"}}

    def clock(seconds):
        return datetime.fromtimestamp(seconds, timezone(timedelta(hours=5.5))).strftime("%H:%M:%S.%f")

    middle = second[0] + second[1] / 2
    window = ["--from", clock(middle), "--to", clock(middle + 0.01)]
    text = lab.wallprof("report", "--view", "stalls", *window, **zone).stdout
    assert f", 10 ms from {clock(middle)[:8]}," in text.splitlines()[0]
    assert text.count("call_backend") == 1

    too_early = lab.wallprof("report", "--to", clock(first[0] - 3600), **zone)
    assert_one_line(too_early, "the recording runs from")
    assert_one_line(lab.wallprof("report", "--from", "25:00", status=2), "time of day", "'25:00'")
    assert_one_line(lab.wallprof("report", "--longer-than", "3w", status=2), "ms, s, m, h or d", "'3w'")
