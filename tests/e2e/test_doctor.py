"""`wallprof doctor` finds what is refused and why, and `record` says the same."""

import re
from pathlib import Path

import pytest
from harness import NOBODY, assert_one_line, needs_root, require, wait_until

UNDUMPABLE = "import ctypes, sys; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); sys.stdin.read()"


def setting(name, default):
    path = Path("/proc/sys/kernel", name)
    return int(path.read_text()) if path.exists() else default


needs_no_yama = pytest.mark.skipif(setting("yama/ptrace_scope", 0) > 0, reason="Yama is on")


def findings(output):
    """By probe: None if it works, else "CAUSE; FIX"."""
    found = {}
    for verdict, name, details in re.findall(r"^(ok|NO)  (.*?)  .*\n((?: .*\n)*)", output, re.MULTILINE):
        problem = "; ".join(line.split(":  ", 1)[1] for line in details.splitlines())
        assert bool(problem) == (verdict == "NO")
        found[name] = found.get(problem.removeprefix("the same as for "), problem or None)
    return found


def assert_both_refuse(lab, pid, *parts, prefix=()):
    problem = findings(lab.run(*prefix, lab.wallprof_path, "doctor", "-p", pid, status=1).stdout)["memory"]
    assert_one_line(lab.run(*prefix, lab.wallprof_path, "record", "-p", pid, status=1), problem, *parts)


@needs_root
def test_root_can_do_what_a_profile_needs(lab):
    found = findings(lab.wallprof("doctor").stdout)
    for name in ("memory", "ptrace", "schedstat", "perf", "perf in kernel", "kernel stacks", "kallsyms"):
        assert found[name] is None
    for source in ("kprobe", "uprobe"):
        assert (found[f"{source}s"] is None) == Path("/sys/bus/event_source/devices", source).exists()
    assert "hardware counters" in found


@needs_no_yama
def test_a_user_is_told_what_needs_root_and_record_agrees(user_lab):
    sleeper = user_lab.start_sleeper()
    found = findings(user_lab.wallprof("doctor", "-p", sleeper.pid).stdout)
    assert found["memory"] is None and found["ptrace"] is None
    assert "sudo" in found["kernel stacks"]
    paranoid = setting("perf_event_paranoid", 2)
    assert (found["perf"] is None) == (paranoid <= 2)
    assert ("perf_event_paranoid=1" in (found["perf in kernel"] or "")) == (paranoid >= 2)
    assert found["kernel stacks"] in user_lab.wallprof("record", "-d", 0.05, "-p", sleeper.pid).stderr


@needs_no_yama
def test_the_target_is_never_woken(lab):
    sleeper = lab.start_sleeper()
    schedstat = Path(f"/proc/{sleeper.pid}/schedstat")
    before = schedstat.read_text()
    assert f"can profile process {sleeper.pid}" in lab.wallprof("doctor", "-p", sleeper.pid).stdout
    assert schedstat.read_text() == before


@needs_root
def test_another_users_process(lab):
    sleeper = lab.start_sleeper()
    lab.drop_privileges()
    assert_both_refuse(lab, sleeper.pid, "another user (uid 0)", "sudo")


def test_a_process_that_is_not_dumpable(user_lab):
    target = user_lab.start("/usr/bin/python3", "-c", UNDUMPABLE, ready=True)
    assert_both_refuse(user_lab, target.pid, "not dumpable", "sudo")


@needs_root
def test_a_containers_root_lacks_a_capability(lab):
    sleeper = lab.start_sleeper(user=NOBODY)
    confined = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]
    assert_both_refuse(lab, sleeper.pid, "--cap-add SYS_PTRACE", prefix=confined)


@pytest.fixture
def pid_namespace(lab):
    prefix = ["unshare", "--pid", "--fork"]
    if lab.run(*prefix, "--mount-proc", "true", status=None).returncode != 0:
        pytest.skip("cannot make a PID namespace here")
    return prefix


@pytest.mark.parametrize("command", ["doctor", "record"])
def test_a_proc_that_hides_other_users(lab, pid_namespace, command):
    as_nobody = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
    script = f"mount -o remount,hidepid=2 /proc && {as_nobody} {lab.wallprof_path} {command} -p $$; exit $?"
    assert_one_line(lab.run(*pid_namespace, "--mount-proc", "sh", "-c", script, status=1), "hidepid", "sudo")


@pytest.mark.parametrize("command", [["doctor"], ["record", "--", "true"]])
def test_the_proc_of_another_namespace_is_not_believed(lab, pid_namespace, no_leak_check, command):
    result = lab.run(*pid_namespace, lab.wallprof_path, *command, status=1)
    assert_one_line(result, "another PID namespace", "--mount-proc")


@needs_no_yama
def test_a_process_that_a_debugger_holds(lab):
    require("strace")
    sleeper = lab.start_sleeper()
    strace = lab.start("strace", "-qq", "-o", "/dev/null", "-p", sleeper.pid)
    status = Path(f"/proc/{sleeper.pid}/status")
    wait_until(lambda: f"TracerPid:\t{strace.pid}\n" in status.read_text(), "strace has attached")
    found = findings(lab.wallprof("doctor", "-p", sleeper.pid).stdout)
    assert found["memory"] is None
    assert f"traced by PID {strace.pid}" in found["ptrace"]


@needs_no_yama
@pytest.mark.parametrize("call", ["ptrace", "perf"])
@pytest.mark.parametrize("verdict", ["refuse", "kill"])
def test_a_seccomp_filter_is_named(lab, no_leak_check, call, verdict):
    found = findings(lab.run(lab.build("forbid.c"), call, verdict, lab.wallprof_path, "doctor").stdout)
    assert "seccomp" in found[call]
    assert found["memory"] is None


def test_record_works_without_perf_and_says_why(lab):
    confined = [lab.build("forbid.c"), "perf", "refuse", lab.wallprof_path]
    problem = findings(lab.run(*confined, "doctor").stdout)["perf"]
    assert problem in lab.run(*confined, "record", "--", "sleep", 0.1).stderr
    assert "nanosleep" in lab.report()["waits"][0]["syscall"]
