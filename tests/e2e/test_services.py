"""Targets that are not a PID: daemons, cgroups and programs that restart. tests/vm has units
and containers."""

import json
import os
import shutil
import signal

import pytest
from harness import DEADLINE_S, assert_one_line, read_line, require, wait_until, wait_until_asleep
from servers import NGINX, NGINX_CONFIG, children_of, free_port

# It forks twice, leaves its session, says its PID, and lives until its input ends.
DAEMON = "exec 3<&0; (setsid sh -c 'echo $$; read _' <&3 &); exit 3"


def recorded_pids(lab):
    """Also of a recording that is under way."""
    output = lab.wallprof("report", "--json", status=None).stdout
    return {thread["pid"] for thread in json.loads(output)["threads"]} if output else set()


def await_recorded(lab, *pids):
    wait_until(lambda: set(pids) <= recorded_pids(lab), f"{pids} are recorded")


def own_program(lab):
    """A `sleep` with a name that no other process has."""
    return shutil.copy(shutil.which("sleep"), lab.directory / f"nap{os.getpid()}")


def test_with_a_duration_the_recording_lasts_as_long_as_the_daemon(lab):
    recorder = lab.start_recording("-d", 600, "--", "sh", "-c", DAEMON)
    daemon = int(read_line(recorder))
    stranger = lab.start_sleeper()
    await_recorded(lab, daemon)
    recorder.stdin.close()
    assert recorder.wait(DEADLINE_S) == 3
    assert stranger.pid not in recorded_pids(lab)
    assert lab.report()["ended_by"] == "target_exit"


def test_without_one_it_ends_with_the_command_and_names_the_daemon(lab):
    script = "exec 3<&0; (setsid sh -c 'echo $$; exec >&-; read _' <&3 &) | cat"
    recorder = lab.start_recording("--", "sh", "-c", script)
    daemon = int(read_line(recorder))
    assert recorder.wait(DEADLINE_S) == 0
    report = lab.report()
    assert report["ended_by"] == "command_exit"
    assert any(f"left sh (pid {daemon}) running; with -d" in note for note in report["quality"]["notes"])


def test_a_report_says_why_the_recording_ended(lab):
    sleeper = lab.start_sleeper()
    assert "Ended by -d." in lab.wallprof("-p", sleeper.pid, "-d", 0.05).stdout
    assert lab.report()["ended_by"] == "duration"
    lab.finish_recording(lab.start_recording("-p", sleeper.pid))
    assert lab.report()["ended_by"] == "signal"
    recorder = lab.start_recording("-p", sleeper.pid)
    await_recorded(lab, sleeper.pid)
    assert lab.report()["ended_by"] == "cut"
    sleeper.kill()
    assert recorder.wait(DEADLINE_S) == 0
    assert lab.report()["ended_by"] == "target_exit"
    assert "Ended when the target exited" in lab.wallprof("report").stdout


def test_a_followed_name_is_awaited_and_picked_up_again(lab):
    program = own_program(lab)
    recorder = lab.start_recording("-n", program.name, "--follow")
    stacks = lab.start(lab.wallprof_path, "stacks", "--json", "-n", program.name, "--follow")
    restart = lab.start("sh", "-c", f"read _; exec {program} 600")
    first = lab.start(program, 600)
    assert [thread["pid"] for thread in json.load(stacks.stdout)["threads"]] == [first.pid]
    await_recorded(lab, first.pid)
    first.kill()
    first.wait()
    restart.stdin.close()
    await_recorded(lab, restart.pid)
    lab.finish_recording(recorder)
    assert recorded_pids(lab) == {first.pid, restart.pid}


def test_a_cgroup_gives_what_is_in_it_now_or_later_and_nothing_else(cgroup, lab):
    parent = lab.start("sh", "-c", "sleep 600 & echo $!; read _; sleep 600 & echo $!; wait")
    outside_child = int(read_line(parent))
    cgroup.add(parent.pid)
    recorder = lab.start_recording("--cgroup", cgroup.path)
    parent.stdin.close()
    child = int(read_line(parent))
    newcomer = lab.start_sleeper()
    cgroup.add(newcomer.pid)
    await_recorded(lab, parent.pid, child, newcomer.pid)
    lab.finish_recording(recorder)
    assert recorded_pids(lab) == {parent.pid, child, newcomer.pid}

    shown = json.loads(lab.wallprof("stacks", "--json", "--cgroup", cgroup.path.name).stdout)["threads"]
    assert {thread["pid"] for thread in shown} == {parent.pid, child, newcomer.pid}
    assert f"(pid {outside_child})" not in lab.wallprof("top", "-d", 0.1, "--cgroup", cgroup.path).stdout


@pytest.mark.parametrize(
    "arguments, status, parts",
    [
        (["--follow", "-p", 1], 2, ["--follow waits for what -n"]),
        (["--follow", "-n", "a", "-e", "page-faults"], 2, ["give no --follow"]),
        (["--unit", "a", "-p", 1], 2, ["--unit takes just what is in the cgroup"]),
        (["--unit", "a", "--", "true"], 2, ["--unit takes just"]),
        (["--container", ""], 2, ["--container takes a name"]),
    ],
)
def test_options_that_do_not_go_together_are_refused(lab, arguments, status, parts):
    result = lab.wallprof("record", *arguments, status=status)
    assert all(part in result.stderr for part in parts)


def test_an_empty_or_missing_cgroup_is_explained(cgroup, lab):
    assert_one_line(lab.wallprof("stacks", "--cgroup", cgroup.path, status=1), "no process; --follow waits")
    assert_one_line(lab.wallprof("--cgroup", cgroup.path / "none", status=1), "there is no cgroup")
    assert "had no process before" in lab.wallprof("--cgroup", cgroup.path, "-d", 0.05).stderr


def daemon_command(lab, server):
    if server == "nginx":
        require(NGINX)
        config = NGINX_CONFIG.format(workers=2, port=free_port(), location="return 200;")
        (lab.directory / "nginx.conf").write_text(
            config.replace("daemon off;", "").replace("nginx.pid", "pid")
        )
        return [NGINX, "-p", lab.directory, "-e", "errors", "-c", "nginx.conf"]
    require("redis-server")
    return ["redis-server", "--port", 0, "--unixsocket", "socket", "--daemonize", "yes", "--pidfile", "pid"]


@pytest.mark.statistical
@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$@"; exit', "sh"]], ids=["alone", "under a shell"])
@pytest.mark.parametrize("server", ["nginx", "redis"])
def test_a_daemonising_server_is_followed_every_time_and_no_stranger(lab, server, launcher):
    lab.start("sh", "-c", "while :; do (setsid sleep 0.1 &); sleep 0.05; done")
    pid_file = lab.directory / "pid"
    for _ in range(20):
        lab.wallprof("record", "-d", 0.7, "--", *launcher, *daemon_command(lab, server))
        pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the daemon has started"))
        wait_until_asleep(pid)
        family = {pid, *children_of(pid)}
        os.kill(pid, signal.SIGTERM)
        wait_until(lambda: not pid_file.exists(), "the daemon has ended")
        report = lab.report()
        assert report["ended_by"] == "duration"
        assert family <= {thread["pid"] for thread in report["threads"]}
        assert not {"sleep", "setsid"} & {thread["name"] for thread in report["threads"]}
