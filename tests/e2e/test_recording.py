"""The recording stays whole, private and readable, whatever happens to the recorder or the file."""

import os
import random
import resource
import shutil
import stat
import struct

import pytest
from harness import DEADLINE_S, ROOT, assert_one_line, needs_root, seconds_under, wait_until

SPINNER = ["sh", "-c", "while :; do :; done"]


@pytest.fixture
def recording(lab):
    return lab.directory / "wallprof.data"


def notes(report):
    return " ".join(report["quality"]["notes"])


def test_a_killed_recorder_leaves_what_it_had_with_a_note(lab, recording):
    sleeper = lab.start_sleeper()
    recorder = lab.start_recording("-p", sleeper.pid)
    wait_until(
        lambda: recording.stat().st_size > 200 and lab.report()["duration_s"] >= 1, "a second is on disk"
    )
    recorder.kill()
    recorder.wait()

    report = lab.report()
    assert "The recording is cut" in notes(report)
    assert report["threads"][0]["blocked_s"] == pytest.approx(report["duration_s"], rel=0.1)
    assert seconds_under(lab.folded(), "sleep") > 0.9
    assert "The recording is cut" in lab.wallprof("report").stdout
    assert "The recording is cut" in lab.wallprof("export", "--format", "folded").stderr


def test_an_interrupted_recorder_leaves_a_whole_private_file(lab, recording):
    lab.finish_recording(lab.start_recording("-p", lab.start_sleeper().pid, umask=0))
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600
    assert "The recording is" not in notes(lab.report())
    assert list(lab.directory.iterdir()) == [recording]


@needs_root
@pytest.mark.slow
def test_a_full_disk_ends_the_recording_with_one_error_and_a_readable_file(lab):
    spinner = lab.start(*SPINNER)
    script = f"""
        mkdir disk && mount -t tmpfs -o size=16k tmpfs disk || exit 77
        {lab.wallprof_path} record -F 499 -o disk/out -p {spinner.pid}
        status=$?
        cp disk/out wallprof.data
        exit $status
    """
    result = lab.run("unshare", "--mount", "sh", "-c", script, status=None)
    if "Operation not permitted" in result.stderr or result.returncode == 77:
        pytest.skip("cannot mount in a namespace here")
    assert result.returncode == 1
    assert result.stderr.count("cannot write disk/out: No space left on device; free some space") == 1
    report = lab.report()
    assert "The recording is cut" in notes(report)
    assert report["threads"][0]["running_s"] > 0
    assert spinner.poll() is None


def test_a_file_size_limit_is_an_error_and_not_a_crash(lab):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    result = lab.wallprof("record", "-d", 0.2, "-p", lab.start_sleeper().pid, preexec_fn=limit, status=1)
    assert result.stderr.count("File too large; raise `ulimit -f`") == 1
    assert "The recording is cut" in notes(lab.report())


@pytest.mark.parametrize("failure", [["--", "no-such-program"], ["-p", 2**22 + 1], ["-F", 0, "--", "true"]])
def test_a_failed_start_loses_no_earlier_recording(lab, failure):
    earlier = {"wallprof.data": "last", "wallprof.data.old": "before last"}
    for name, content in earlier.items():
        (lab.directory / name).write_text(content)
    assert lab.wallprof("record", *failure, status=None).returncode != 0
    assert {path.name: path.read_text() for path in lab.directory.iterdir()} == earlier


def test_an_earlier_recording_becomes_old_without_following_a_planted_link(lab, recording):
    victim, old = lab.directory / "victim", lab.directory / "wallprof.data.old"
    victim.write_text("precious")
    old.symlink_to(victim)
    recording.write_text("earlier")
    lab.wallprof("record", "--", "true")
    assert (old.read_text(), victim.read_text()) == ("earlier", "precious")


@pytest.mark.parametrize("target", ["victim", "absent"])
def test_a_planted_link_is_not_written_through(lab, recording, target):
    (lab.directory / "victim").write_text("precious")
    recording.symlink_to(target)
    assert_one_line(lab.wallprof("record", "--", "true", status=1), "symbolic link", "remove it")
    assert (lab.directory / "victim").read_text() == "precious"
    assert not (lab.directory / "absent").exists()


def test_dev_null_is_written_in_place(user_lab):
    assert "sleep" in user_lab.wallprof("-o", "/dev/null", "--", "sleep", 0.1).stdout


def test_a_recording_can_go_through_a_fifo(lab):
    os.mkfifo(lab.directory / "fifo")
    reporter = lab.start(lab.wallprof_path, "report", "fifo")
    lab.wallprof("record", "-o", "fifo", "--", "sleep", 0.1)
    assert b"nanosleep" in reporter.communicate(timeout=DEADLINE_S)[0]
    assert (lab.directory / "fifo").is_fifo()


def test_it_opens_after_the_program_is_gone_and_holds_no_environment(lab, recording):
    program = shutil.copy(shutil.which("sleep"), lab.directory / "napper")
    lab.wallprof("record", "--", program, 0.1, env={**os.environ, "SECRET": "Zq8#Lw2%Xv"})
    before = lab.folded()
    os.unlink(program)
    assert lab.folded() == before and seconds_under(before, "napper") > 0.05
    assert b"Zq8#" not in recording.read_bytes()


def test_a_kept_recording_of_version_1_still_tells_its_story(lab):
    report = lab.report(ROOT / "tests" / "recordings" / "version1.data")
    assert report["duration_s"] == pytest.approx(1.102456, abs=1e-6)
    assert sorted(thread["name"] for thread in report["threads"]) == ["ledger", "teller", "teller", "teller"]
    assert {"ledger_lock", "/var/tmp/ledger/ledger.log"} <= {wait["resource"] for wait in report["waits"]}
    assert report["quality"]["stops"] == 19


def test_a_newer_version_says_so(lab, recording):
    recording.write_bytes(b"WALLPROF" + struct.pack("<I", 2) + bytes(100))
    assert_one_line(lab.wallprof("report", status=1), "newer format version 2", "upgrade")


def test_damage_anywhere_gives_a_note_or_one_line(lab, recording):
    lab.wallprof("record", "--", "sleep", 0.1)
    whole = recording.read_bytes()
    for offset in [12, 30, len(whole) - 1, *random.Random(1).sample(range(12, len(whole)), 10)]:
        recording.write_bytes(whole[:offset] + bytes([whole[offset] ^ 0x10]) + whole[offset + 1 :])
        result = lab.wallprof("report", status=None)
        assert result.returncode in (0, 1)
        assert "is damaged" in result.stdout + result.stderr
