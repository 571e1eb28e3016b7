"""The demo tells its story, and the checks on the project are themselves able to fail."""

import importlib.util
import subprocess
import sys

import pytest
from harness import ROOT, seconds_under


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.syspath_prepend(ROOT / "tests")
    spec = importlib.util.spec_from_file_location("run", ROOT / "tests" / "run.py")
    run = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(run)
    return run


@pytest.fixture
def tally(runner):
    return runner.Tally()


def check_layout(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run(
        [sys.executable, ROOT / "tests" / "check_layout.py", root], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "include, allowed",
    [
        ('"base/fd.h"', True),
        ('"sampler/run.h"', False),
        ("<sampler/run.h>", False),
        ('"../sampler/run.h"', False),
    ],
)
def test_the_include_check_keeps_analysis_away_from_the_sampler(tmp_path, include, allowed):
    result = check_layout(
        tmp_path, {"base/fd.h": "", "sampler/run.h": "", "analysis/a.c": f"#include {include}\n"}
    )
    assert result.returncode == (0 if allowed else 1)
    assert ("analysis/a.c:1: analysis/ may not include" in result.stderr) != allowed


@pytest.mark.parametrize(
    "files, complaint",
    [
        (
            {"cli/a.h": '#include "cli/top/b.h"', "cli/top/b.h": "", "cli/top/c.c": '#include "cli/a.h"'},
            "each other",
        ),
        ({f"base/{number}.c": "" for number in range(40)}, "40 files"),
        ({"base/a.h": "typedef struct Run Run;", "cli/b.c": "typedef struct {\n} Run;"}, "Run is defined"),
        ({"cli/a.c": 'g_thread_new("a", run, NULL);'}, "no signal stack"),
    ],
)
def test_the_layout_check_finds_circles_crowds_twin_names_and_stray_threads(tmp_path, files, complaint):
    result = check_layout(tmp_path, files)
    assert result.returncode == 1 and complaint in result.stderr


@pytest.mark.parametrize(
    "script, counts",
    [
        ("echo 'ok 1 - a'; echo 'not ok 2 # SKIP b'; echo '# ok - tests'", {"passed": 1, "skipped": 1}),
        ("echo 'ok 1 - a'; echo 'not ok 2 - b'; exit 1", {"passed": 1, "failed": 1}),
        ("echo 'ok 1 - a'; kill -KILL $$", {"passed": 1, "failed": 1}),
        ("true", {"failed": 1}),
    ],
)
def test_the_runner_counts_a_crash_or_silence_as_a_failure(tmp_path, runner, tally, script, counts):
    program = tmp_path / "unit_test"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    tally.side_by_side(runner.run_cmocka, [program])
    assert tally.conclude() == ("failed" in counts)
    assert tally.counts == counts


@pytest.mark.parametrize(
    "reason, outcome", [("this machine has no hardware counters", "skipped"), ("needs root", "failed")]
)
def test_in_ci_only_an_expected_skip_is_one(tmp_path, tally, monkeypatch, reason, outcome):
    monkeypatch.setenv("CI", "true")
    (tmp_path / "test_it.py").write_text(f"import pytest\ndef test_it(): pytest.skip({reason!r})\n")
    tally.pytest("it", tmp_path / "test_it.py")
    assert tally.counts == {outcome: 1}


def test_the_runner_counts_a_missing_or_failing_tool_as_a_failure(tally):
    assert not tally.check("missing", ["/nonexistent/linter"])
    assert not tally.check("failing", ["false"])
    assert tally.counts == {"failed": 2}


@pytest.mark.alone
@pytest.mark.slow
def test_the_demo_blames_the_sync(lab):
    lab.wallprof("record", "-d", 1, "--", lab.build(ROOT / "demo" / "ledger.c", "-Og"), "ledger.log")
    folded = lab.folded()
    assert seconds_under(folded, "post_entry", "write_durably") > seconds_under(folded, "checksum")
    assert seconds_under(folded, "serve_customers", "post_entry") > 0.8 * seconds_under(folded, "teller")
