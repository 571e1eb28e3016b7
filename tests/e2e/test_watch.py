"""`wallprof watch`: its folder, its triggers and its pushing. tests/soak/watch.py has the long scenario."""

import fcntl
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from first_screen import functions_of
from harness import (
    DEADLINE_S,
    NOBODY,
    ROOT,
    assert_one_line,
    descriptor_targets,
    needs_root,
    read_line,
    require,
    seconds_under,
    wait_until,
    wait_until_asleep,
)
from parsers import name_processes_of, parsers_of
from pyroscope import STALL, Pyroscope

# The folder's tests are not about stalls, and a sleeper is one.
NO_STALLS = ["--stall", "10m"]


def files(lab, kind):
    return sorted((lab.directory / "w").glob(f"{kind}-*.data"))


def start_watch(lab, *arguments, **options):
    """Returns once it takes signals."""
    command = [lab.wallprof_path, "watch", "--dir", "w", *arguments]
    watch = lab.start(*command, stderr=subprocess.PIPE, text=True, **options)
    await_message(watch, "watching")
    return watch


def await_message(watch, part):
    errors = type("Errors", (), {"stdout": watch.stderr})
    while part not in (line := read_line(errors)):
        print(line)
    return line


def finish(watch, status=0):
    watch.send_signal(signal.SIGTERM)
    output, errors = watch.communicate(timeout=DEADLINE_S)
    assert watch.returncode == status, errors
    return output, errors


def test_a_new_watch_carries_on_after_a_kill_and_deletes_only_its_own_files(lab):
    target = lab.start_sleeper()
    killed = start_watch(lab, "-p", target.pid, *NO_STALLS)
    wait_until(lambda: files(lab, "segment") and lab.report("w")["duration_s"], "a second is written")
    assert_one_line(lab.wallprof("watch", "-p", target.pid, "--dir", "w", status=1), "another")
    killed.kill()
    killed.wait()

    lab.wallprof("watch", "-p", target.pid, "--dir", "w", "-d", 0.1, *NO_STALLS)
    parts = [lab.report(segment) for segment in files(lab, "segment")]
    whole = lab.report("w")
    assert len(parts) == 2 and len(whole["threads"]) == 1 and "incomplete" not in whole
    assert whole["threads"][0]["wall_s"] == pytest.approx(sum(part["duration_s"] for part in parts), abs=0.01)
    assert "no watch wrote" in lab.wallprof("top", "w").stdout

    lab.wallprof("record", "-p", target.pid, "-d", 0.01, "-o", "w/segment-00000007.data")
    (lab.directory / "w" / "segment-00000008.data").write_text("notes")
    for path in files(lab, "segment"):
        os.utime(path, (0, 0))
    lab.wallprof("watch", "-p", target.pid, "--dir", "w", "-d", 0.1, *NO_STALLS)
    assert [int(path.stem[-8:]) for path in files(lab, "segment")] == [7, 8, 9]


@needs_root
def test_another_user_chooses_neither_the_folder_nor_what_a_command_gets(lab):
    folder, link = lab.directory / "w", lab.directory / "link"
    folder.mkdir()
    link.symlink_to(folder)
    watch = ["watch", "-p", lab.start_sleeper().pid, "-d", 0.01, "--dir"]
    os.lchown(link, NOBODY, NOBODY)
    for path in "link", "link/", "link/below":
        assert_one_line(lab.wallprof(*watch, path, status=1), "another user made")
    for owner, mode in (NOBODY, 0o700), (0, 0o777):
        os.chown(folder, owner, owner)
        folder.chmod(mode)
        assert_one_line(lab.wallprof(*watch, "w", "--exec", "true", status=1), "could replace")
    assert not list(folder.iterdir())
    os.lchown(link, 0, 0)
    lab.wallprof(*watch, "link")
    assert files(lab, "segment")


def test_the_oldest_files_make_room_and_saved_ones_get_half(lab):
    watch = ["watch", "-p", lab.start_sleeper().pid, "--dir", "w", "-d", 0.05, *NO_STALLS]
    lab.wallprof(*watch)
    (first,) = files(lab, "segment")
    for number in range(10, 40):
        shutil.copy(first, first.with_name(f"segment-000000{number}.data"))
        shutil.copy(first, first.with_name(f"stall-20260301T1200{number}.000Z.data"))
    limit = 20 * (1000 + first.stat().st_size)
    for path in first.parent.iterdir():
        os.truncate(path, limit // 20)
    lab.wallprof(*watch, "--max-size", limit)
    assert 0.9 * limit < sum(path.stat().st_size for path in first.parent.iterdir()) <= limit
    assert [int(path.name[19:21]) for path in files(lab, "stall")] == list(range(30, 40))
    numbers = [int(path.stem[-8:]) for path in files(lab, "segment")]
    assert numbers == list(range(numbers[0], 41))


def test_what_a_full_disk_held_back_is_written_once_there_is_room(lab):
    watch = start_watch(lab, "-p", lab.start_sleeper().pid, *NO_STALLS)
    usual = resource.prlimit(watch.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(watch.pid, resource.RLIMIT_FSIZE, (120, usual[1]))
    assert "ulimit -f" in await_message(watch, "cannot write")
    resource.prlimit(watch.pid, resource.RLIMIT_FSIZE, usual)
    finish(watch)
    report = lab.report("w")
    assert report["duration_s"] >= 1
    assert report["threads"][0]["wall_s"] == pytest.approx(report["duration_s"], abs=0.01)


def test_a_stall_that_never_ends_is_saved_once_and_its_text_reaches_no_shell(lab):
    with open(lab.directory / "orders", "w") as orders:
        fcntl.flock(orders, fcntl.LOCK_EX)
        target = lab.start(lab.build("stuck_request.c"), ready=True)
        os.write(target.stdin.fileno(), b"x")
        wait_until(lambda: f" {target.pid} " in open("/proc/locks").read(), "it waits for the lock")
        watch = start_watch(lab, "-p", target.pid, "--stall", "100ms", "--exec", "echo ran >>log")
        (saved,) = wait_until(lambda: files(lab, "stall"), "it is saved")
        output, _ = finish(watch)
    assert files(lab, "stall") == [saved]
    assert "store_order" in output and f"Saved w/{saved.name}" in output and "\033" not in output
    assert (lab.directory / "log").read_text() == f"ran {saved.resolve()}\n"
    assert not (lab.directory / "hacked").exists()
    (stall,) = lab.report(saved, "--view", "stalls")["stalls"]
    assert stall["kind"] == "lock" and "store_order" in functions_of(stall)


def start_deadlock(lab, program):
    target = lab.start(program, "mutexes")
    read_line(target), read_line(target)
    wait_until_asleep(target.pid)
    return target


def test_a_deadlock_and_a_signal_are_saved(lab):
    target = start_deadlock(lab, lab.build("lock_cycle.c"))
    watch = start_watch(lab, "-p", target.pid, "--stall", "100ms", "--exec", 'basename "$1" >>log; exit 3')
    (deadlock,) = wait_until(lambda: files(lab, "deadlock"), "the deadlock is saved")
    watch.send_signal(signal.SIGUSR2)
    (asked,) = wait_until(lambda: files(lab, "signal"), "the signal is obeyed")
    output, errors = finish(watch)
    assert (lab.directory / "log").read_text().split() == [deadlock.name, asked.name]
    assert "accounts_lock" in output and errors.count("ended with status 3") == 2
    for saved in deadlock, asked:
        assert lab.report(saved)["findings"][0]["kind"] == "deadlock"


def named_places(lab, recording):
    waits = lab.report(recording, "--view", "waits", "--idle", "show")["waits"]
    return {(wait["resource"], str(wait["stack"])) for wait in waits}


@pytest.mark.parametrize("packing", ["none", "separate", "gnu_debugdata"])
def test_a_watch_has_the_names_of_a_recording(lab, packing):
    program = shutil.copy(lab.build("lock_cycle.c"), lab.directory)
    if packing != "none":
        lab.run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "symbols")
        lab.run("xz", "--keep", "symbols")
        is_separate = packing == "separate"
        link = "--add-gnu-debuglink=symbols" if is_separate else "--add-section=.gnu_debugdata=symbols.xz"
        lab.run("objcopy", "--strip-all", link, program)
    target = start_deadlock(lab, program)
    lab.wallprof("record", "-p", target.pid, "-d", 0.3)
    lab.wallprof("watch", "-p", target.pid, "-d", 0.3, "--dir", "w", *NO_STALLS)
    places = named_places(lab, "w")
    assert places == named_places(lab, "wallprof.data")
    assert any("audit_lock" in resource and "transfer" in stack for resource, stack in places)


def test_a_watch_without_standard_streams_has_names_and_leaves_no_process(lab):
    target = start_deadlock(lab, lab.build("lock_cycle.c"))
    arguments = ["-p", target.pid, "-d", 0.3, "--dir", "w", "--exec", "true", *NO_STALLS]
    watch = lab.wallprof("watch", *arguments, preexec_fn=lambda: os.closerange(0, 3), status=None)
    assert any("transfer" in stack for _, stack in named_places(lab, "w"))
    wait_until(lambda: not name_processes_of(watch), "its helpers have ended")


@needs_root
def test_a_parser_has_no_privileges_and_its_crash_costs_only_its_names(lab):
    target = lab.start(lab.build("stuck_request.c"), ready=True)
    watch = start_watch(lab, "-p", target.pid, *NO_STALLS)
    wait_until(lambda: files(lab, "segment") and seconds_under(lab.folded("w"), "main"), "it has names")
    parsers = parsers_of(watch)
    for pid, status in parsers.items():
        assert set(status["Uid"].split() + status["Gid"].split()) == {str(NOBODY)} and not status["Groups"]
        assert int(status["CapPrm"], 16) == 0 and (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
        assert [file[:7] for file in descriptor_targets(pid) if file != "/dev/null"] == ["socket:"]
    (own,) = [pid for pid in parsers if target.args[0] in Path(f"/proc/{pid}/maps").read_text()]

    os.kill(own, signal.SIGKILL)
    with open(lab.directory / "orders", "w") as orders:
        fcntl.flock(orders, fcntl.LOCK_EX)
        os.write(target.stdin.fileno(), b"x")
        wait_until(lambda: seconds_under(lab.folded("w"), "flock"), "it waits for the lock")
        finish(watch)
    (frames, _), *_ = lab.folded("w", "--kind", "lock")
    assert frames[frames.index("flock") - 1].startswith("stuck_request+0x")
    assert "Frames of stuck_request lack their names" in str(lab.report("w")["quality"]["notes"])
    wait_until(lambda: not parsers_of(watch), "the parsers have ended")


def test_a_launched_command_keeps_its_status(lab):
    lab.wallprof("watch", "--dir", "w", "--exec", "true", "--", "sh", "-c", "sleep 0.1; exit 7", status=7)
    assert lab.report("w")["ended_by"] == "command_exit"


def test_a_launched_command_keeps_its_signals(lab):
    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    assert lab.wallprof("watch", "--exec", "true", *NO_STALLS, "--", *show).stdout == lab.run(*show).stdout


def push(lab, server, *options, **variables):
    """The messages of a short watch, which sends one profile as it ends."""
    arguments = ["--push", server.url, "-p", lab.start_sleeper().pid, "-d", 0.3, *NO_STALLS, *options]
    return lab.wallprof("watch", *arguments, env={**os.environ, "no_proxy": "*", **variables}).stderr


def test_a_push_has_its_labels_and_secrets_and_pprof_reads_it(lab):
    require("go")
    server = Pyroscope(lab)
    (lab.directory / "token").write_text("s3cret\n")
    labels = ["--label", "env=replaced", "--label", "env=a b&c", "--label", "host=web-1"]
    push(lab, server, *labels, WALLPROF_PUSH_TOKEN_FILE="token", WALLPROF_PUSH_TENANT="shop")
    (request,) = server.requests
    assert request.status == 200 and request.query["format"] == "pprof"
    assert request.query["name"] == "sleep{host=web-1,env=a b&c}"
    assert request.headers["Authorization"] == "Bearer s3cret" and request.headers["X-Scope-OrgID"] == "shop"
    (lab.directory / "body").write_bytes(request.body)
    raw = lab.run("go", "tool", "pprof", "-symbolize=none", "-raw", "body").stdout
    assert "kind:[sleep]" in raw and "state:[blocked]" in raw and "pid:" not in raw
    wall_ns = sum(map(int, re.findall(r"(?m)^ +\d+ +(\d+) +\d+:", raw)))
    assert wall_ns / 1e9 == pytest.approx(lab.report("wallprof-watch")["threads"][0]["wall_s"], abs=0.001)


@pytest.mark.parametrize("trouble", [401, STALL])
def test_a_push_that_fails_is_counted_and_costs_the_recording_nothing(lab, trouble):
    errors = push(lab, Pyroscope(lab, trouble), WALLPROF_PUSH_USER="me", WALLPROF_PUSH_PASSWORD="s3cret")
    assert "pushed 0 of 1 profiles; 1 dropped" in errors and "s3cret" not in errors and "\033" not in errors
    assert lab.report("wallprof-watch")["duration_s"] >= 0.3


@pytest.mark.parametrize(
    "arguments, advice",
    [
        (["--max-size", "5X"], "K, M or G"),
        (["-o", "file"], "--dir"),
        (["--push", "127.0.0.1:1"], "http://"),
        (["--push", "http://me:s3cret@127.0.0.1:1"], "WALLPROF_PUSH_PASSWORD"),
        (["--label", "env=prod"], "--push"),
        (["--label", "env=a}"], "none of"),
    ],
)
def test_a_bad_option_is_explained(lab, arguments, advice):
    result = lab.wallprof("watch", *arguments, "--", "true", status=2)
    assert_one_line(result, advice)
    assert "s3cret" not in result.stderr


@pytest.mark.unsanitized  # GCC 14's ThreadSanitizer fails any program that exits inside argp_parse
def test_the_examples_have_valid_command_lines(lab):
    examples = ROOT / "packaging" / "examples"
    unit = re.search(r"ExecStart=\S+ (.*)", (examples / "wallprof-watch@.service").read_text())[1]
    pod = re.findall(r"(?m)^ +- (watch|--.*)$", (examples / "daemonset.yaml").read_text())
    for arguments in shlex.split(unit), pod:
        # Arguments are parsed in order, so this checks all before it and starts nothing.
        assert arguments[0] == "watch" and lab.wallprof(*arguments, "--version").stdout
