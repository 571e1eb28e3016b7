"""On a kernel that freezes a throttled thread when its /proc/PID/syscall is read, every thread runs on."""

import pytest
from guest import machine_or_skip, wait_until
from harness import NOBODY, seconds_under

KERNEL = ("bookworm-backports", "linux-image-6.12.43+deb12-cloud-amd64")
ROOT = "/sys/fs/cgroup"
POD = f"{ROOT}/pod"
MODES = ["auto", "always", "never"]
SECONDS = 3


@pytest.fixture(scope="module", params=["x86_64"])
def machine(request):
    yield from machine_or_skip(request.param, KERNEL)


@pytest.fixture
def pool(guest):
    """The workload, one level below a fifth of a CPU. It belongs to an ordinary user."""
    if not guest.exists(POD):
        guest.shell(
            f"mount -t cgroup2 none {ROOT} && echo +cpu > {ROOT}/cgroup.subtree_control"
            f" && mkdir -p {POD}/container && echo 20000 100000 > {POD}/cpu.max"
        )
    pool = guest.start(guest.build("bursty_pool.c"), ready=True, user=NOBODY)
    guest.write(f"{POD}/container/cgroup.procs", pool.pid)
    return pool


def assert_runs_on(guest, pool):
    tids = set(guest.run("ls", f"/proc/{pool.pid}/task").stdout.split()) - {str(pool.pid)}

    def runs():
        return {tid: guest.read(f"/proc/{tid}/schedstat").split()[2] for tid in tids}

    before = runs().items()
    assert len(before) == 10
    try:
        wait_until(lambda: before.isdisjoint(runs().items()), "every thread has run again", deadline_s=20)
    except AssertionError:
        guest.machine.halt()  # nothing else ends such a thread
        raise


@pytest.mark.parametrize("mode", MODES)
def test_record_stacks_and_top_freeze_nobody(guest, pool, mode):
    target = ["--stop", mode, "-p", pool.pid]
    outputs = []
    for command in (
        ["record", "-F", 999, "-d", SECONDS],
        ["top", "-F", 999, "-d", SECONDS],
        *[["stacks"]] * 3,
    ):
        result = guest.wallprof(*command, *target)
        outputs.append(result.stdout + result.stderr)
        assert_runs_on(guest, pool)
    assert all("6.12.57" in output for output in outputs)
    assert seconds_under(guest.folded("--state", "blocked"), "serve", "nap") > 0


def test_a_user_without_perf_gets_the_stacks_of_waits_by_stops(guest, pool):
    guest.sysctl("kernel.perf_event_paranoid", 3)
    guest.drop_privileges()
    recorder = guest.start_recording("-p", pool.pid)
    guest.wait_until_recorded("serve;nap;")
    guest.finish_recording(recorder)
    assert_runs_on(guest, pool)


def test_a_quota_that_a_cgroup_namespace_hides_is_allowed_for(guest, pool):
    guest.install("util-linux")
    inside = f"echo $$ > {POD}/container/cgroup.procs && exec /usr/bin/unshare --cgroup --mount sh -c"
    # wallprof itself leaves the quota, or it would take minutes to start.
    remount = f"echo $$ > {ROOT}/cgroup.procs && umount {ROOT} && mount -t cgroup2 none {ROOT}"
    summary = guest.shell(f"{inside} '{remount} && wallprof -d {SECONDS} -p {pool.pid}'").stdout
    assert_runs_on(guest, pool)
    assert "may be under a CPU quota" in " ".join(summary.split())


def test_a_process_without_a_quota_loses_nothing_and_doctor_knows_which(guest, pool):
    sleeper = guest.start_sleeper()
    guest.wallprof("record", "-d", 0.2, "-p", sleeper.pid)
    report = guest.report()
    assert report["waits"][0]["syscall"] == "clock_nanosleep" and report["quality"]["stops"] == 0
    assert not any("freeze" in note for note in report["quality"]["notes"])

    assert "ok  system calls" in guest.wallprof("doctor", "-p", sleeper.pid).stdout
    for arguments in ([], ["-p", pool.pid]):
        diagnosis = guest.wallprof("doctor", *arguments).stdout
        assert "NO  system calls" in diagnosis and "6.12.57" in diagnosis
    assert_runs_on(guest, pool)
