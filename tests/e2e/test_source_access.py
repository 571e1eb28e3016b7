"""Root sees only the source that a program's user could read, or that --source-dir allows."""

import os
import shutil

import pytest
from harness import NOBODY, ROOT, needs_root, read_line, wait_until_asleep

pytestmark = needs_root
SECRET = "the-secret-text"
STAFF = 4242
STRANGER = {"user": NOBODY, "group": NOBODY, "extra_groups": [STAFF]}


def write_file(lab, name, mode=0o600, folder_mode=0o755, owner=(0, 0)):
    path = lab.directory / name
    path.parent.mkdir(exist_ok=True, parents=True)
    path.parent.chmod(folder_mode)
    path.write_text(f"{SECRET}\n" * 20)
    path.chmod(mode)
    os.chown(path, *owner)
    return path


def build(lab, claimed, *flags):
    return lab.build("claims_source.c", f'-DCLAIMED="{claimed}"', *flags)


def record(lab, *command, **identity):
    target = lab.start(*command, ready=True, **identity)
    wait_until_asleep(target.pid)
    lab.wallprof("record", "-d", 0.05, "-p", target.pid)


def lines(lab, *options, **run_options):
    return lab.wallprof("report", "--view", "lines", *options, **run_options).stdout


def assert_withheld(text, reason):
    assert SECRET not in text
    assert f"(Withheld: {reason}" in text and "--source-dir" in text and "in main" in text


@pytest.mark.parametrize(
    "permissions, is_shown",
    [
        ({"mode": 0o600}, False),
        ({"mode": 0o644}, True),
        ({"mode": 0o644, "folder_mode": 0o700}, False),
        ({"mode": 0o600, "owner": (NOBODY, 0)}, True),
        ({"mode": 0o640, "owner": (0, STAFF)}, True),
        ({"mode": 0o604, "owner": (0, STAFF)}, False),
        ({"mode": 0o640, "owner": (0, STAFF // 10)}, False),
    ],
)
def test_a_file_is_shown_exactly_if_the_kernel_lets_the_user_read_it(lab, permissions, is_shown):
    path = write_file(lab, "folder/a.c", **permissions)
    assert (lab.run("cat", path, status=None, **STRANGER).returncode == 0) == is_shown
    record(lab, build(lab, path), **STRANGER)
    if is_shown:
        assert SECRET in lines(lab)
    else:
        assert_withheld(lines(lab), f"user {NOBODY} may not read it")
    assert SECRET in lines(lab, "--source-dir", "folder")


def test_the_readers_own_directory_does_not_open_a_private_folder(lab):
    path = write_file(lab, "private/a.c", 0o644, folder_mode=0o700)
    (path.parent / "inner").mkdir()
    shutil.copy(path, path.parent / "inner")
    record(lab, build(lab, "/proc/self/cwd/a.c"), **STRANGER)
    assert_withheld(lines(lab, lab.directory / "wallprof.data", cwd=path.parent / "inner"), "user")


@pytest.mark.parametrize("claimed", ["/gone/../private/a.c", "/gone/link.c", "/gone/linked/a.c"])
def test_no_path_leads_out_of_a_source_dir(lab, claimed):
    path = write_file(lab, "private/a.c")
    (lab.directory / "priv").mkdir()
    (lab.directory / "priv/link.c").symlink_to(path)
    (lab.directory / "priv/linked").symlink_to(path.parent)
    record(lab, build(lab, claimed), **STRANGER)
    assert_withheld(lines(lab, "--source-dir", "priv"), "it leads out of --source-dir")


def test_a_recording_counts_for_no_more_than_those_who_could_write_it(lab):
    record(lab, build(lab, write_file(lab, "private/a.c")))
    assert SECRET in lines(lab)
    recording = lab.directory / "wallprof.data"
    recording.chmod(0o666)
    assert_withheld(lines(lab), "not every user")
    recording.chmod(0o600)
    os.chown(recording, NOBODY, NOBODY)
    assert_withheld(lines(lab), f"user {NOBODY}")


def test_a_program_that_drops_its_privileges_loses_roots_files(lab):
    target = lab.start(build(lab, write_file(lab, "private/a.c")), NOBODY, ready=True)
    recorder = lab.start_recording("-d", 2.2, "-p", target.pid)
    target.stdin.write(b"x")
    target.stdin.flush()
    assert read_line(target) == "ready" and recorder.wait() == 0
    assert_withheld(lines(lab), f"user {NOBODY}")


def test_root_in_a_container_is_not_root_here(lab):
    path = write_file(lab, "private/a.c")
    (lab.directory / "jail").mkdir()
    shutil.copy(build(lab, path, "-static"), lab.directory / "jail/program")
    record(lab, "/usr/sbin/chroot", "jail", "/program")
    assert_withheld(lines(lab), "not every user")


def test_a_recording_without_users_shows_what_its_owner_or_everyone_may_read(lab):
    recording = shutil.copy(ROOT / "tests/recordings/version1.data", lab.directory / "wallprof.data")
    recording.chmod(0o600)
    source = write_file(lab, "tmp/ledger/ledger.c", owner=(NOBODY, NOBODY))
    source.parents[1].chmod(0o755)

    def old_lines():
        """The recording names /var/tmp/ledger/ledger.c."""
        script = 'mount --bind tmp /var/tmp && exec "$0" report --view lines --lines ledger.c:1-99'
        return lab.run("unshare", "--mount", "sh", "-c", script, lab.wallprof_path).stdout

    assert SECRET not in old_lines() and "(Withheld: not every user" in old_lines()
    source.chmod(0o644)
    assert SECRET in old_lines()
    source.chmod(0o600)
    os.chown(recording, NOBODY, NOBODY)
    assert SECRET in old_lines()


def test_a_library_loaded_after_a_drop_of_privileges_is_not_roots(lab):
    library = build(lab, write_file(lab, "a.c"), "-shared", "-fPIC")
    script = (
        f"import ctypes, os, time; time.sleep(0.1); os.setuid({NOBODY}); ctypes.CDLL('{library}').main(1)"
    )
    record = f'sleep 0.5 | {lab.wallprof_path} record -- /usr/bin/python3 -c "$0"'
    lab.run("sh", "-c", record, script)
    assert_withheld(lines(lab), "")
