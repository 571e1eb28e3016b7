"""Each mistake gets one line with the cause and the fix, and the right exit status."""

import pytest
from harness import assert_one_line, needs_root, thread_states, wait_until

UNUSED_PID = 2**22 + 1


@pytest.mark.parametrize("command", [[], ["record"], ["stacks"], ["doctor"]])
def test_no_such_process(lab, command):
    assert_one_line(
        lab.wallprof(*command, "-p", UNUSED_PID, status=1), "no such process", str(UNUSED_PID), "-n NAME"
    )
    assert not list(lab.directory.iterdir())


def test_no_such_name(lab):
    name = lab.directory.name
    assert_one_line(lab.wallprof("-n", name, status=1), f"no process is named '{name}'", "-p PID")


@pytest.mark.parametrize("command", ["record", "doctor"])
def test_a_zombie(lab, command):
    zombie = lab.start("true")
    wait_until(lambda: thread_states(zombie.pid) == {zombie.pid: "Z"}, "it has exited")
    assert_one_line(lab.wallprof(command, "-p", zombie.pid, status=1), "has exited")


@needs_root
@pytest.mark.parametrize("command", [[], ["record"], ["stacks"]])
def test_another_users_process(lab, command):
    sleeper = lab.start_sleeper()
    lab.drop_privileges()
    assert_one_line(lab.wallprof(*command, "-p", sleeper.pid, status=1), "another user", "sudo")
    assert not list(lab.directory.iterdir())


def test_a_command_that_does_not_exist(lab):
    assert_one_line(lab.wallprof("--", "no-such-program", status=127), "no-such-program", "not found", "PATH")


def test_a_command_that_cannot_be_run(lab):
    (lab.directory / "script").write_text("#!/bin/sh\n")
    assert_one_line(lab.wallprof("--", "./script", status=126), "Permission denied", "chmod +x")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--max-cpu 0", "--max-cpu takes a percentage"),
        ("--max-cpu 5x", "--max-cpu takes a percentage"),
        ("--frobnicate", "unknown option '--frobnicate'"),
        ("stacks -- true", "unexpected argument 'true'"),
        ("frobnicate", "unknown command 'frobnicate'"),
        ("record", "nothing to profile"),
        ("record -p", "-p needs a value"),
        ("record -p redis", "not 'redis'"),
        ("record -p 0", "not '0'"),
        ("record -F 0 -- true", "-F takes"),
        ("record -F 99999999999 -- true", "-F takes"),
        ("record -d -1 -- true", "-d takes"),
        ("record -d nan -- true", "-d takes"),
        ("record --stop sometimes -- true", "auto, always or never"),
        (f"record -p {UNUSED_PID} -- true", "not both"),
        ("report --view pie", "unknown view 'pie'"),
        ("report --state asleep", "asleep"),
        ("report --focus (", "not a regular expression"),
        ("report a b", "unexpected argument 'b'"),
        ("export", "--format"),
        ("export --format pie", "folded"),
        ("doctor -p redis", "not 'redis'"),
        ("doctor now", "unexpected argument 'now'"),
    ],
)
def test_a_bad_option(lab, arguments, cause):
    assert_one_line(lab.wallprof(*arguments.split(), status=2), cause, "--help")
    assert not list(lab.directory.iterdir())


@pytest.mark.parametrize(
    "output, cause, fix",
    [
        ("missing/out", "No such file or directory", "create its directory"),
        (".", "Is a directory", "-o"),
        ("/wallprof-out", "Permission denied", "-o"),
        ("/dev/fd/3", "Bad file descriptor", "-o"),
        ("x" * 300, "File name too long", "-o"),
    ],
    ids=["missing", "directory", "forbidden", "closed", "long"],
)
def test_an_output_that_cannot_be_written_keeps_the_command_from_starting(user_lab, output, cause, fix):
    assert_one_line(user_lab.wallprof("-o", output, "--", "touch", "ran", status=1), output, cause, fix)
    assert not list(user_lab.directory.iterdir())


@pytest.mark.parametrize("command", [["report"], ["export", "--format", "folded"]])
@pytest.mark.parametrize(
    "content, cause, fix",
    [
        (None, "No such file", "wallprof record"),
        (b"", "empty", "wallprof record"),
        (b"main;work 12\n", "not a wallprof recording", "wallprof record"),
        (b"PERFILE2" + bytes(96), "written by perf", "perf report"),
    ],
    ids=["missing", "empty", "text", "perf"],
)
def test_a_file_that_is_not_a_recording(lab, command, content, cause, fix):
    if content is not None:
        (lab.directory / "wallprof.data").write_bytes(content)
    assert_one_line(lab.wallprof(*command, status=1), "wallprof.data", cause, fix)


@needs_root
def test_another_users_recording(lab):
    lab.wallprof("record", "--", "true")
    lab.drop_privileges()
    assert_one_line(lab.wallprof("report", status=1), "Permission denied", "chown")


def test_a_name_in_a_message_stays_text(lab):
    assert_one_line(lab.wallprof("report", "a\n\033[2Jb", status=1), r"a\x0a\x1b[2Jb")


def test_a_full_standard_output_is_a_failure(lab):
    lab.wallprof("record", "--", "sleep", 0.1)
    with open("/dev/full", "w") as full:
        assert "No space left on device" in lab.wallprof("report", stdout=full, status=1).stderr
