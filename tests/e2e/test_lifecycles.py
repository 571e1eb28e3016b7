"""Threads and processes that come, go and change while they are profiled."""

import json
import os
import resource
import signal
from pathlib import Path

import pytest
from harness import DEADLINE_S, needs_root, read_line, require, seconds_under, thread_states
from harness import wait_until, wait_until_asleep

pytestmark = pytest.mark.alone


def start(lab, *scenario):
    return lab.start(lab.build("lifecycles.c"), *scenario, ready=True)


def thread_named(report, name):
    [thread] = [thread for thread in report["threads"] if thread["name"] == name]
    return thread


def wait_for_recorded_second(lab):
    """Returns once the recording holds a second more than it did."""

    def recorded_s():
        result = lab.wallprof("report", "--json", status=None)
        return json.loads(result.stdout)["duration_s"] if result.returncode == 0 else 0

    before = recorded_s()
    wait_until(lambda: recorded_s() > before, "a second is recorded")


def test_a_wait_that_outlasts_the_recording_gets_all_of_it(lab):
    waiter = start(lab, "wait")
    wait_until_asleep(waiter.pid)
    lab.wallprof("record", "-d", 0.5, "-p", waiter.pid)
    report = lab.report()
    [wait] = report["waits"]
    assert wait["seconds"] == pytest.approx(report["duration_s"], abs=0.02)
    assert wait["syscall"] == "read" and "pipe" in wait["wchan"]
    assert {"hold_still", "main"} <= {frame["function"] for frame in wait["stack"]}
    assert report["quality"]["stops"] == 0


def test_a_name_finds_every_process_that_has_it(lab):
    program = lab.directory / f"a-long-name-of-{os.getpid()}"
    program.symlink_to(lab.build("lifecycles.c"))
    pids = {lab.start(program, "wait", ready=True).pid for _ in range(2)}
    start(lab, "wait")
    lab.wallprof("record", "-d", 0.1, "-n", program.name)
    assert {thread["pid"] for thread in lab.report()["threads"]} == pids


def test_existing_children_are_included_unless_told_otherwise(lab):
    shell = lab.start("sh", "-c", f"sh -c '{lab.build('lifecycles.c')} wait; :'; :", ready=True)
    lab.wallprof("record", "-d", 0.1, "-p", shell.pid)
    assert sorted(thread["name"] for thread in lab.report()["threads"]) == ["lifecycles", "sh", "sh"]
    lab.wallprof("record", "-d", 0.1, "--no-children", "-p", shell.pid)
    assert [thread["pid"] for thread in lab.report()["threads"]] == [shell.pid]


def test_wallprof_leaves_itself_out_of_its_parents_profile(lab):
    lab.run("sh", "-c", f"{lab.wallprof_path} record -d 0.1 -p $$; :")
    assert [thread["name"] for thread in lab.report()["threads"]] == ["sh"]


def test_awkward_thread_names_keep_their_names_and_states(lab):
    names = ["a) R (b", "worker 1", 'x;y"z', "<b>", "", "line\nbreak"]
    cut_character = os.fsdecode("naïve €".encode()[:-1])
    process = start(lab, "names", *names, cut_character)
    wait_until_asleep(process.pid)
    lab.wallprof("record", "-d", 0.2, "-p", process.pid)

    threads = [thread for thread in lab.report()["threads"] if thread["tid"] != process.pid]
    reported = [thread["name"] for thread in sorted(threads, key=lambda thread: thread["tid"])]
    assert set(names[:-1]) <= set(reported) and any(name.startswith("naïve ") for name in reported)
    assert all(thread["blocked_s"] == thread["wall_s"] > 0 for thread in threads)
    sleepers = [frames for frames, _ in lab.folded() if "sleep_for_ever" in frames]
    assert len(sleepers) == len(names) + 1
    assert len({frames.index("sleep_for_ever") for frames in sleepers}) == 1


@pytest.mark.parametrize("when", ["before the attach", "midway"])
@pytest.mark.parametrize("mode", ["auto", "always"])
def test_workers_are_sampled_after_the_main_thread_has_exited(lab, when, mode):
    process = start(lab, "main-exits")
    recorder = lab.start_recording("--stop", mode, "-p", process.pid) if when == "midway" else None
    process.stdin.close()
    wait_until(lambda: thread_states(process.pid)[process.pid] == "Z", "the main thread exits")
    if recorder:
        wait_for_recorded_second(lab)
        lab.finish_recording(recorder)
    else:
        lab.wallprof("record", "--stop", mode, "-d", 0.5, "-p", process.pid)
    assert seconds_under(lab.folded(), "work_and_nap") > 0.9 * lab.report()["duration_s"]


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_a_steady_thread_keeps_its_time_among_threads_that_live_a_millisecond(user_lab, mode):
    process = start(user_lab, "churn")
    user_lab.wallprof("record", "--stop", mode, "-F", 499, "-d", 1, "-p", process.pid)
    report = user_lab.report()
    assert len(report["threads"]) > 20
    assert thread_named(report, "steady")["wall_s"] == pytest.approx(report["duration_s"], abs=0.03)
    assert seconds_under(user_lab.folded(), "work_and_nap") > 0.9 * report["duration_s"]
    assert not [note for note in report["quality"]["notes"] if "lifecycles" in note]


@pytest.mark.slow
def test_a_hundred_short_children_add_up(lab):
    times = lab.wallprof("record", "--", lab.build("lifecycles.c"), "children").stdout.split()
    assert len(times) == 100
    assert seconds_under(lab.folded(), "child_work") == pytest.approx(sum(map(float, times)), rel=0.1)


@pytest.mark.parametrize("scenario", ["fork-exec", "thread-exec"])
def test_each_side_of_an_exec_has_its_own_program_and_names(lab, scenario):
    programs = [lab.build("lifecycles.c", "-no-pie"), scenario, lab.build("successor.c", "-no-pie")]
    lab.wallprof("record", "-F", 499, "--", *programs)
    folded = lab.folded()
    for program, function in (("lifecycles", "before_exec"), ("successor", "after_exec")):
        assert {frames[0] for frames, _ in folded if function in frames} == {program}
        assert seconds_under(folded, function) > 0.2


@needs_root
def test_a_newcomer_with_the_targets_pid_stays_out_of_the_recording(lab):
    require("unshare")
    # In a PID namespace of our own, the next PID can be chosen. wallprof sleeps through the swap.
    script = f"""
        sleep 600 & target=$!
        sleep 600 & other=$!
        until grep -q sleep /proc/$target/comm && grep -q sleep /proc/$other/comm; do :; done
        {lab.wallprof_path} record -p $target,$other & recorder=$!
        sampled() {{ {lab.wallprof_path} report --view threads 2>&1 | grep -c ' sleep$'; }}
        until [ $(sampled) = 2 ]; do sleep 0.1; done
        kill -STOP $recorder; kill $target; wait $target
        sleep 0.02
        echo $((target - 1)) > /proc/sys/kernel/ns_last_pid
        {lab.build("lifecycles.c")} spin > /dev/null & [ $! = $target ] || exit 9
        kill -CONT $recorder; kill $other; wait $recorder
    """
    lab.run("unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script)
    report = lab.report()
    assert [thread["name"] for thread in report["threads"]] == ["sleep", "sleep"]
    assert not [note for note in report["quality"]["notes"] if "cut" in note]


def limit_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def test_1500_threads_fit_in_256_descriptors(lab):
    process = start(lab, "crowd", 1500)
    lab.wallprof("record", "-d", 4, "-p", process.pid, preexec_fn=limit_descriptors)
    report = lab.report()
    assert len(report["threads"]) == 1502
    assert report["quality"]["complete_stacks"] > 0.999
    folded = lab.folded()
    # The first ticks know no call site yet, and take as long as the machine needs for 1,500 walks.
    assert seconds_under(lab.folded("--from", 2), "work_and_nap") > 0.9 * (report["duration_s"] - 2)
    assert seconds_under(folded, "sleep_for_ever") == pytest.approx(1500 * report["duration_s"], rel=0.001)


def test_descriptors_do_not_grow_with_dead_threads(lab):
    process = start(lab, "churn")
    recorder = lab.start_recording("-F", 999, "-p", process.pid)
    wait_for_recorded_second(lab)
    assert len(list(Path(f"/proc/{recorder.pid}/fd").iterdir())) < 60
    lab.finish_recording(recorder)
    assert len(lab.report()["threads"]) > 60


def test_one_sleeper_among_hundreds_is_noticed_when_it_wakes(lab):
    process = start(lab, "crowd", 300)
    recorder = lab.start_recording("-p", process.pid)
    wait_for_recorded_second(lab)
    process.stdin.close()
    assert read_line(process) == "awake"
    wait_for_recorded_second(lab)
    lab.finish_recording(recorder)
    late = thread_named(lab.report(), "late")
    assert late["blocked_s"] > 0.9 and late["running_s"] > 0.1
    active_s = late["running_s"] + late["runnable_s"]
    assert seconds_under(lab.folded(), "spin_for_ever") == pytest.approx(active_s, rel=0.1)


def test_time_is_not_counted_while_sampling_is_paused(lab):
    waiter = start(lab, "wait")
    recorder = lab.start_recording("-p", waiter.pid)
    wait_for_recorded_second(lab)
    recorder.send_signal(signal.SIGUSR1)
    wait_for_recorded_second(lab)
    wait_for_recorded_second(lab)
    assert "perf_event" not in lab.run("ls", "-l", f"/proc/{recorder.pid}/fd").stdout
    recorder.send_signal(signal.SIGUSR1)
    wait_for_recorded_second(lab)
    recorder.terminate()
    assert recorder.wait(DEADLINE_S) == 0
    report = lab.report()
    assert 1.5 < report["threads"][0]["wall_s"] < report["duration_s"] - 1


def test_a_child_is_found_although_its_parent_is_gone_at_once(lab):
    lab.wallprof("record", "-F", 20, "--", "sh", "-c", f"({lab.build('successor.c')} &) | cat")
    assert seconds_under(lab.folded(), "after_exec") > 0.15


def test_many_runnable_threads_do_not_use_up_the_descriptors(lab):
    process = lab.start(
        "taskset", "-c", min(os.sched_getaffinity(0)), lab.build("lifecycles.c"), "mob", 200, ready=True
    )
    lab.wallprof("record", "-d", 1, "-p", process.pid, preexec_fn=limit_descriptors)
    report = lab.report()
    assert len(report["threads"]) == 201
    assert all(
        thread["wall_s"] == pytest.approx(report["duration_s"], rel=0.05) for thread in report["threads"]
    )
    assert any("ulimit -n" in note for note in report["quality"]["notes"])


@needs_root
def test_a_vfork_parent_is_not_given_the_exec_of_its_child(lab):
    loop = "for i in $(seq 500); do /bin/true; done"
    lab.wallprof("record", "-F", 999, "--", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", loop)
    in_clone = [frames for frames, _ in lab.folded() if "kernel_clone_[k]" in frames]
    assert in_clone and not [frames for frames in in_clone if "execve" in frames]


def test_an_orphan_that_only_shares_the_process_group_is_left_out(lab):
    script = f"""
        sleep 600 & target=$!
        {lab.wallprof_path} record -p $target & recorder=$!
        until [ -e wallprof.data ]; do :; done
        ({lab.build("successor.c")} &) | cat
        kill $target; wait $recorder
    """
    lab.run("sh", "-c", script)
    assert len({thread["pid"] for thread in lab.report()["threads"]}) == 1
    assert seconds_under(lab.folded(), "after_exec") == 0


def test_a_launched_daemon_is_followed_and_reaped(lab):
    daemon = f"(setsid {lab.build('successor.c')} & echo $! > pid) | cat"
    script = f"{daemon}; while [ -e /proc/$(cat pid) ]; do :; done"
    lab.wallprof("record", "-F", 20, "--", "sh", "-c", script)
    assert seconds_under(lab.folded(), "after_exec") > 0.15


def test_the_orphans_of_a_child_that_wallprof_inherits_are_left_out(lab):
    os.mkfifo(lab.directory / "go")
    os.mkfifo(lab.directory / "done")
    stranger = f"read _ < go; ({lab.build('successor.c')} &) | cat; echo > done"
    lab.run("sh", "-c", f"({stranger}) & exec {lab.wallprof_path} record -- sh -c 'echo > go; read _ < done'")
    assert [thread["name"] for thread in lab.report()["threads"]] == ["sh"]


@needs_root
@pytest.mark.parametrize("hides_last_pid", [False, True])
def test_short_children_are_found_although_loadavg_is_the_hosts(lab, hides_last_pid):
    (lab.directory / "loadavg").write_text("0.00 0.00 0.00 1/100 4000000\n")
    hide = "mount -t tmpfs none /proc/sys/kernel &&" if hides_last_pid else ""
    record = f"{lab.wallprof_path} record -- sh -c 'for i in $(seq 10); do sleep 0.1; done'"
    lab.run("unshare", "--mount", "sh", "-c", f"mount --bind loadavg /proc/loadavg && {hide} exec {record}")
    assert len([thread for thread in lab.report()["threads"] if thread["name"] == "sleep"]) >= 8
