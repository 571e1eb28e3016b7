"""Under tight limits, or on a kernel that lacks something, wallprof works or names the real cause."""

import shutil
import subprocess

import pytest
from harness import Lab, assert_one_line, needs_root, seconds_under, wait_until_asleep
from stacks import TOOLS

LONE_USER = {"user": 54321, "group": 54321, "extra_groups": []}


def limited(lab, limit):
    return ["prlimit", limit, lab.wallprof_path]


@pytest.mark.parametrize("descriptors", [5, 8, 12, 20])
def test_too_few_descriptors_are_refused(lab, no_leak_check, descriptors):
    result = lab.run(*limited(lab, f"--nofile={descriptors}"), "-p", lab.start_sleeper().pid, status=1)
    assert_one_line(result, "ulimit -n")


@pytest.mark.alone
@pytest.mark.parametrize("limit", ["--nofile=24", "--nofile=8:1024"])
def test_the_fewest_descriptors_that_are_accepted_suffice(lab, limit):
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    lab.run(*limited(lab, limit), "-d", 0.5, "-p", spinner.pid)
    assert seconds_under(lab.folded(), "spin_for_ever") > 0.4


@pytest.mark.unsanitized
@pytest.mark.parametrize("option, advice", [("--as", "ulimit -v"), ("--data", "ulimit -d")])
def test_too_little_memory_is_refused_and_the_least_that_is_accepted_suffices(lab, option, advice):
    waiter = lab.start(lab.build("lifecycles.c"), "wait", ready=True)
    wait_until_asleep(waiter.pid)
    assert_one_line(lab.run(*limited(lab, f"{option}={50 << 20}"), "-p", waiter.pid, status=1), advice)
    summary = lab.run(*limited(lab, f"{option}={128 << 20}"), "-d", 0.1, "-p", waiter.pid).stdout
    assert "hold_still" in summary and "limited to 128 MiB" in summary


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "command",
    ["report --json", "export --format html -o out", "diff wallprof.data wallprof.data --format html -o out"],
)
def test_running_out_of_memory_is_a_message_whose_fix_works(lab: Lab, command: str) -> None:
    lab.run(TOOLS / "long_recording", "wallprof.data", 8, 150, 100, 5000)
    files = set(lab.directory.iterdir())
    failures: dict[int, str] = {}
    for mib in (8, 12, 18, 27, 40, 60, 90, 1000):
        words = [*limited(lab, f"--data={mib << 20}"), *command.split()]
        result = subprocess.run(words, cwd=lab.directory, capture_output=True, text=True, timeout=180)
        if result.returncode == 0:
            break
        assert result.returncode == 1 and "wallprof: out of memory" in result.stderr
        assert not result.stdout and set(lab.directory.iterdir()) == files
        failures[mib] = result.stderr
    assert result.returncode == 0
    assert "--from and --to" in failures[max(failures)]
    lab.run(*limited(lab, f"--data={max(failures) << 20}"), *command.split(), "--from", 5, "--to", 5.1)


@pytest.mark.unsanitized
def test_a_million_samples_are_reported_in_little_memory(lab: Lab) -> None:
    lab.run(TOOLS / "long_recording", "wallprof.data", 600, 100, 18, 200)
    in_memory = lab.run("env", "TMPDIR=/nonexistent", lab.wallprof_path, "report").stdout
    # Packed, they take 17 MB. They stay in memory if the disk is nearly full.
    mib = 24 if shutil.disk_usage(lab.directory).free > 2 << 30 else 64
    spooled = lab.run("env", f"TMPDIR={lab.directory}", *limited(lab, f"--data={mib << 20}"), "report").stdout
    assert spooled == in_memory and "handle_step" in spooled


@needs_root
@pytest.mark.unsanitized
def test_too_few_threads_are_named(lab):
    lab.directory.chmod(0o777)
    lab.identity = LONE_USER
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    assert_one_line(lab.run(*limited(lab, "--nproc=2"), "-p", spinner.pid, status=1), "ulimit -u")
    assert_one_line(lab.run(*limited(lab, "--nproc=3"), "--", "touch", "ran", status=1), "ulimit -u")
    assert not (lab.directory / "ran").exists()

    lab.run(*limited(lab, "--nproc=3"), "record", "--stop", "always", "-d", 0.2, "-p", spinner.pid)
    assert any("ulimit -u" in note for note in lab.report()["quality"]["notes"])


@pytest.mark.alone
def test_without_schedstat_the_samples_give_the_times(lab, no_leak_check):
    spinner = lab.start(lab.build("lifecycles.c"), "spin", ready=True)
    waiter = lab.start(lab.build("lifecycles.c"), "wait", ready=True)
    wait_until_asleep(waiter.pid)
    wallprof = [lab.build("no_schedstat.c"), lab.wallprof_path]
    assert "schedstat" in lab.run(*wallprof, "-d", 0.5, "-p", f"{spinner.pid},{waiter.pid}").stdout
    duration_s = lab.report()["duration_s"]
    assert seconds_under(lab.folded("--state", "running"), "spin_for_ever") > 0.9 * duration_s
    assert seconds_under(lab.folded("--state", "blocked"), "hold_still") > 0.9 * duration_s
    assert "NO  schedstat" in lab.run(*wallprof, "doctor").stdout
