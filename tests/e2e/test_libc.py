"""What differs between C libraries and their releases. `make test-distros` runs these on real ones."""

import os
import re
import shutil

import pytest
from harness import needs_root, require, seconds_under, wait_until_asleep
from stacks import frames_now, functions_of, x86_64_only
from test_waits import assert_deadlock, start_deadlock

UNKNOWN_LIBRARY = "the C library is not one of glibc"
WITHOUT_DEBUG_FILES = [
    "unshare",
    "--mount",
    "sh",
    "-ec",
    'mount -t tmpfs tmpfs /usr/lib/debug; exec "$@"',
    "sh",
]

LIBRARIES = [
    "shared",
    "static",
    pytest.param("imitation", marks=x86_64_only),
    pytest.param("stripped imitation", marks=x86_64_only),
]
TAIL_CALLS = [
    pytest.param(f"{library} with a tail call", marks=x86_64_only)
    for library in ("imitation", "stripped imitation")
]


def start(lab, situation, library="shared"):
    program = lab.build("libc_waits.c", *(["-static"] if library == "static" else []))
    environment = dict(os.environ)
    if "imitation" in library:
        flags = ["-shared", "-fPIC", *(["-s"] if "stripped" in library else [])]
        flags += ["-DTAIL_CALL"] if "tail call" in library else []
        flags += ["-DFALSE_SIZE"] if "false size" in library else []
        imitation = shutil.copy(lab.build("cancellable_x86_64.c", *flags), lab.directory / "libc.so.6.41")
        environment["LD_PRELOAD"] = str(imitation)
    return lab.start(program, situation, ready=True, env=environment)


def notes_on(lab, pid):
    wait_until_asleep(pid)
    lab.wallprof("record", "-d", 0.1, "-p", pid)
    return [note for note in lab.report()["quality"]["notes"] if UNKNOWN_LIBRARY in note]


@pytest.mark.parametrize("flags", [[], ["-s", "-static"]], ids=["dynamic", "static"])
def test_a_deadlock_through_a_join_is_found(user_lab, flags):
    target, members = start_deadlock(user_lab, user_lab.build("libc_waits.c", *flags), "join")
    assert_deadlock(user_lab, target.pid, members, "thread exit")


@pytest.mark.parametrize("library", LIBRARIES + TAIL_CALLS)
def test_a_blocking_call_ends_in_its_own_name(lab, library):
    target = start(lab, "pool", library)
    wait_until_asleep(target.pid)
    names = functions_of(frames_now(lab, target.pid))
    assert re.fullmatch(r"(__libc_|__)?read", names[0]) and names[1:3] == ["await_input", "main"], names


@x86_64_only
def test_a_function_that_claims_to_be_endless_is_not_searched_for_ever(lab):
    target = start(lab, "pool", "imitation with a false size")
    wait_until_asleep(target.pid)
    assert functions_of(frames_now(lab, target.pid))[:2] == ["__syscall_cancel", "await_input"]


@needs_root
def test_blocking_calls_end_in_their_own_names_without_libcs_debug_files(lab):
    require("unshare", "mount")
    target = lab.start(*WITHOUT_DEBUG_FILES, lab.build("libc_waits.c"), "pool", ready=True)
    wait_until_asleep(target.pid)
    lab.run(*WITHOUT_DEBUG_FILES, lab.wallprof_path, "record", "-d", 0.1, "-p", target.pid)
    stacks = [";".join(name for name in frames if not name.endswith("_[k]")) for frames, _ in lab.folded()]
    endings = r";await_input;read$|;await_job;pthread_cond_wait(;libc.so.6\+\w+)?$"
    assert stacks and all(re.search(endings, stack) for stack in stacks), stacks


@pytest.mark.parametrize("library", ["shared", "static"])
def test_an_idle_pool_is_named_after_its_own_function(lab, library):
    target = start(lab, "pool", library)
    wait_until_asleep(target.pid)
    assert "Idle: 3 threads in await_job" in lab.wallprof("-d", 0.3, "-p", target.pid).stdout
    resources = {wait["resource"] for wait in lab.report("--idle", "show")["waits"]}
    assert "has_job" in resources


@pytest.mark.alone
@pytest.mark.parametrize("library", LIBRARIES)
def test_an_ordinary_user_sees_a_thread_in_the_kernel_under_its_call(user_lab, library):
    target = start(user_lab, "zeros", library)
    user_lab.wallprof("record", "-F", 499, "-d", 1, "--stop", "never", "-p", target.pid)
    running = user_lab.folded("--state", "running")
    in_call = [(frames, seconds) for frames, seconds in running if frames[-3:-2] == ["read_zeros"]]
    assert seconds_under(in_call, "[kernel]_[k]") > 0.5 * seconds_under(running), running


def test_a_known_library_gets_no_note_for_a_wait_that_has_no_name(lab):
    assert notes_on(lab, start(lab, "barrier").pid) == []


def test_an_unknown_release_of_glibc_is_noted(lab):
    program = lab.build("libc_waits.c")
    for name, path in re.findall(r"(lib(?:c|pthread)\.so\.\d) => (\S+)", lab.run("ldd", program).stdout):
        with open(path, "rb") as original:
            future = re.sub(rb"release version 2\.\d\d", b"release version 2.99", original.read())
        (lab.directory / name).write_bytes(future)
    target = lab.start(program, "barrier", ready=True, env={"LD_LIBRARY_PATH": str(lab.directory)})
    assert len(notes_on(lab, target.pid)) == 1


def test_another_c_library_is_noted(lab):
    require("musl-gcc")
    target, _ = start_deadlock(lab, lab.build("libc_waits.c", compiler="musl-gcc"), "join")
    assert len(notes_on(lab, target.pid)) == 1
