"""For a command, the first screen and the causes say what its elapsed time went on."""

import random
import re

import pytest
from first_screen import causes, findings_for_command
from harness import require

pytestmark = [pytest.mark.slow, pytest.mark.alone]


def assert_causes_add_up(lab):
    """The recording starts a little before the command's first sample, and ends a little after its last."""
    elapsed_s = lab.report()["duration_s"]
    assert sum(cause["seconds"] for cause in causes(lab)) == pytest.approx(elapsed_s, rel=0.05, abs=0.1)


def test_the_causes_of_a_script_are_its_steps(user_lab):
    findings_for_command(
        user_lab, "sh", "-c", "sleep 0.5 & sleep 0.5; wait; timeout 1 sha256sum /dev/zero; :"
    )
    assert_causes_add_up(user_lab)
    found = causes(user_lab)
    assert sum(cause["seconds"] for cause in found if cause["kind"] == "sleep") == pytest.approx(0.5, abs=0.2)
    assert sum(cause["seconds"] for cause in found if cause["name"] == "sha256sum") > 0.7


def test_a_pipeline_is_bound_by_its_slowest_stage(user_lab):
    require("xz")
    (user_lab.directory / "input").write_text(random.Random(1).randbytes(1 << 20).hex())
    first = findings_for_command(user_lab, "sh", "-c", "tar cf - input | xz -T1 | sha256sum")[0]
    assert first["kind"] == "computing" and re.search(r"\bxz\b", first["text"]) and "lzma" in first["text"]
    assert causes(user_lab)[0]["name"] == "xz"
    assert_causes_add_up(user_lab)


def test_a_build_names_its_slow_file(user_lab):
    loop = "int sum{0}(int *a, int n) {{ int s = 0; while (n--) s += a[n] * {0} ^ s >> 3; return s; }}\n"
    sizes = {"first": 1, "tables": 400, "second": 1, "third": 1}
    for name, functions in sizes.items():
        (user_lab.directory / f"{name}.c").write_text("".join(map(loop.format, range(functions))))
    command = ["make", "-j2", "CC=/usr/bin/gcc", "CFLAGS=-O2", *(f"{name}.o" for name in sizes)]
    first = findings_for_command(user_lab, *command, options=["--args"])[0]
    assert first["kind"] == "computing" and "cc1" in first["text"] and "tables.c" in first["text"]
    assert_causes_add_up(user_lab)


def test_threads_that_run_side_by_side_for_a_moment_do_not_outrank_the_long_step(user_lab):
    """git looks at the files with a thread for each 500, then hashes the one whose time has changed."""
    require("git")
    script = """git init -q && touch $(seq 5000) && truncate -s 128M large &&
                git update-index --add --info-only -- * && touch -d 2001-01-01 large"""
    user_lab.run("env", "HOME=.", "sh", "-c", script)
    first = findings_for_command(user_lab, "env", "HOME=.", "git", "status", "-s")[0]
    assert first["kind"] == "computing" and first["tid"] == first["pid"]
    assert_causes_add_up(user_lab)


def test_a_count_of_short_children_is_called_a_sample(user_lab):
    findings_for_command(user_lab, "sh", "-c", "for i in $(seq 1000); do /bin/true; done")
    assert re.search(r"sampled|seen|at least", user_lab.wallprof("report").stdout.splitlines()[0])
