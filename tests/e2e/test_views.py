"""Every view of a real recording, as a user reaches it."""

import os
import shutil

import pytest
from harness import ROOT, WORKLOADS, assert_one_line, wait_until_asleep

VIEWS = ["tree", "callers", "flat", "processes", "modules", "kernel", "lines", "loops"]


@pytest.fixture
def source(lab):
    """Records a program whose source was compiled by a relative path, and returns where that source lies."""
    path = lab.directory / "project" / "src" / "two_loops.c"
    path.parent.mkdir(parents=True)
    shutil.copy(WORKLOADS / path.name, path)
    lab.run("cc", "-O2", "-g", f"-I{ROOT}", "-o", "../two_loops", "src/two_loops.c", cwd=path.parents[1])
    target = lab.start(lab.directory / "two_loops", ready=True)
    wait_until_asleep(target.pid)
    lab.wallprof("record", "-d", 0.1, "-p", target.pid)
    return path


def test_every_view_fits_the_terminal_and_has_the_total_of_the_export(lab, source):
    total = sum(seconds for _, seconds in lab.folded())
    for view in VIEWS:
        text = lab.wallprof("report", "--view", view, env={**os.environ, "COLUMNS": "64"}).stdout
        assert text.startswith("two_loops (pid") and max(map(len, text.splitlines())) <= 64
        assert lab.report("--view", view)["wall_s"] == pytest.approx(total, abs=1e-5)
        assert lab.report("--view", view, "--ignore", "^main$")["wall_s"] == 0


def test_the_kernel_view_names_the_call_behind_a_wait(lab, source):
    longest = lab.report("--view", "kernel")["functions"][0]
    assert [frame["function"] for frame in longest["calls"][0]["stack"]][1:3] == ["await_input", "main"]
    assert longest["blocked_s"] > 0


def test_lines_finds_its_source_from_anywhere_and_after_a_move(lab, source):
    def lines(*options):
        return lab.wallprof("report", "--view", "lines", *options).stdout

    assert "await_input();" in lines()
    assert "await_input();" in lines("--lines", "./src/two_loops.c:1-99")

    (lab.directory / "project").rename(lab.directory / "elsewhere")
    assert "await_input();" not in lines() and f"{source} (No such file" in lines()
    assert "await_input();" in lines("--source-dir", "elsewhere")
    assert_one_line(lab.wallprof("report", "--source-dir", "nowhere", status=2), "'nowhere'")

    source.parent.mkdir(parents=True)
    os.mkfifo(source)
    assert "(Not a regular file)" in lines()


@pytest.mark.parametrize("flags", [["-s"], []])
def test_an_empty_range_of_lines_is_blamed_only_on_a_stripped_program(lab, flags):
    target = lab.start(lab.build("appender.c", *flags), "log", ready=True)
    wait_until_asleep(target.pid)
    lab.wallprof("record", "-p", target.pid, "-d", 0.05)
    result = lab.wallprof("report", "--lines", "appender.c:900-999")
    assert_one_line(result, "nothing matches the filters")
    assert ("appender has no line numbers; build it with -g" in result.stderr) == bool(flags)
