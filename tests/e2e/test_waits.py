"""What a program waits for and who holds it up, as an ordinary user sees it on the first screen."""

import json
import os
import shutil
from pathlib import Path
from subprocess import DEVNULL

import pytest

from harness import WORKLOADS, needs_root, read_line, require, wait_until, wait_until_asleep
from servers import Postgres, Redis, children_of

pytestmark = pytest.mark.calm

SCREEN_LINES = 24
PYTHON = "/usr/bin/python3"


def first_screen(output):
    screen = "\n".join(output.splitlines()[:SCREEN_LINES])
    print(screen)
    return screen


def record(lab, *pids, seconds=1):
    """Returns the first screen of the report."""
    lab.wallprof("record", "-d", seconds, "-p", ",".join(map(str, pids)))
    return first_screen(lab.wallprof("report").stdout)


def snapshot(lab, pid):
    """The first screen of `stacks`, and its JSON."""
    text = lab.wallprof("stacks", "-p", pid).stdout
    return first_screen(text), json.loads(lab.wallprof("stacks", "-p", pid, "--json").stdout)


def marked_line(source, mark):
    """FILE:LINE of the workload's line that has the comment "mark: MARK"."""
    lines = (WORKLOADS / source).read_text().splitlines()
    return f"{source}:{next(i for i, line in enumerate(lines, 1) if f'mark: {mark} ' in line)}"


def functions(entry):
    return [frame["function"] for frame in entry["stack"]]


def active_waits(lab):
    return [wait for wait in lab.report()["waits"] if not wait["idle"]]


def share(waits, condition):
    return sum(wait["seconds"] for wait in waits if condition(wait)) / sum(wait["seconds"] for wait in waits)


def assert_shows(screen, *texts):
    assert [text for text in map(str, texts) if text not in screen] == [], screen


def require_disk(lab):
    if lab.run("stat", "-f", "-c", "%T", ".").stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("files in /var/tmp are not on a disk")


def in_namespaces(lab, *options):
    """The start of a command line that runs the rest in new namespaces, without root."""
    require("unshare")
    prefix = ["unshare", "--map-root-user", *options]
    if lab.run(*prefix, "true", status=None).returncode != 0:
        pytest.skip("user namespaces are not allowed")
    return prefix


@pytest.mark.alone
def test_redis_that_syncs_every_write_shows_its_append_only_file(user_lab):
    require_disk(user_lab)
    redis = Redis(user_lab, "--appendonly", "yes", "--appendfsync", "always")
    redis.start_load()
    screen = record(user_lab, redis.pid, seconds=2)

    (path,) = user_lab.directory.glob("appendonlydir/*.incr.aof")
    assert_shows(screen, "fdatasync", path)
    top = active_waits(user_lab)[0]
    assert (top["kind"], top["syscall"], top["resource"]) == ("disk", "fdatasync", str(path))


@pytest.mark.parametrize("mode, holder_function", [("sleep", "throttle"), ("sync", "flush_journal")])
def test_a_queue_on_a_mutex_shows_the_lock_the_line_and_the_holder(user_lab, mode, holder_function):
    require_disk(user_lab)
    target = user_lab.start(user_lab.build("mutex_queue.c"), mode, ready=True)
    screen = record(user_lab, target.pid)

    assert_shows(screen, "ledger_lock", marked_line("mutex_queue.c", "queue"), holder_function)
    waits = active_waits(user_lab)
    assert (waits[0]["kind"], waits[0]["resource"]) == ("lock", "ledger_lock")
    assert holder_function in functions(waits[0]["holder"])
    assert not any("pool_thread" in functions(wait) for wait in waits)


def test_a_chain_of_holders_is_followed_to_its_end(user_lab):
    target = user_lab.start(user_lab.build("mutex_queue.c"), "chain", ready=True)
    wait_until_asleep(target.pid)
    chain = ["ledger_lock", "consult_archive", "archive_lock", "compact_archive"]
    assert_shows(record(user_lab, target.pid, seconds=0.3), *chain)

    screen, answer = snapshot(user_lab, target.pid)
    assert_shows(screen, *chain)
    assert answer["deadlocks"] == []
    queued = [thread for thread in answer["threads"] if thread["resource"] == "ledger_lock"]
    (middle,) = [thread for thread in answer["threads"] if thread["resource"] == "archive_lock"]
    assert [thread["holder"]["tid"] for thread in queued] == [middle["tid"]] * 3
    assert "compact_archive" in functions(middle["holder"])


def start_deadlock(lab, *command):
    """Returns the process and the TIDs that its two members printed."""
    target = lab.start(*command)
    members = sorted(int(read_line(target)) for _ in range(2))
    for pid in [target.pid, *children_of(target.pid)]:
        wait_until_asleep(pid)
    return target, members


def assert_deadlock(lab, pid, members, *texts):
    recorded = record(lab, pid, seconds=0.3)
    now, answer = snapshot(lab, pid)
    for screen in (recorded, now):
        assert_shows(screen.lower(), "deadlock")
        assert_shows(screen, *members, *texts)
    for cycles in (lab.report()["deadlocks"], answer["deadlocks"]):
        assert [sorted(cycle) for cycle in cycles] == [members]


def test_a_deadlock_from_before_the_attach_shows_its_locks_and_lines(user_lab):
    target, members = start_deadlock(user_lab, user_lab.build("lock_cycle.c"), "mutexes")
    lines = [marked_line("lock_cycle.c", mark) for mark in ("transfer", "audit")]
    assert_deadlock(user_lab, target.pid, members, "accounts_lock", "audit_lock", *lines)


@pytest.mark.parametrize("flags", [["-s"], ["-s", "-static"]], ids=["dynamic", "static"])
def test_a_deadlock_is_found_in_a_stripped_program(user_lab, flags):
    target, members = start_deadlock(user_lab, user_lab.build("lock_cycle.c", *flags), "mutexes")
    assert_deadlock(user_lab, target.pid, members, "mutex at 0x")


@pytest.mark.parametrize("mode, texts", [("flocks", ["a.lock", "b.lock"]), ("pipe", ["pipe to", "wait4"])])
def test_a_deadlock_is_found_across_processes(user_lab, mode, texts):
    target, members = start_deadlock(user_lab, user_lab.build("lock_cycle.c"), mode)
    assert_deadlock(user_lab, target.pid, members, *texts)


def test_a_deadlock_in_another_pid_namespace_has_our_thread_ids(user_lab):
    prefix = in_namespaces(user_lab, "--pid", "--fork")
    outer, inner_members = start_deadlock(user_lab, *prefix, user_lab.build("lock_cycle.c"), "mutexes")
    assert inner_members == [2, 3]
    (pid,) = children_of(outer.pid)
    members = sorted(int(tid) for tid in os.listdir(f"/proc/{pid}/task") if int(tid) != pid)
    assert_deadlock(user_lab, pid, members, "accounts_lock", "audit_lock")


def test_the_locks_of_another_c_library_get_no_holder(user_lab):
    require("musl-gcc")
    program = user_lab.build("mutex_queue.c", "-static", compiler="musl-gcc")
    target = user_lab.start(program, "chain", ready=True)
    wait_until_asleep(target.pid)
    _, answer = snapshot(user_lab, target.pid)
    assert [thread["holder"] for thread in answer["threads"] if thread["syscall"] == "futex"] == [None] * 104
    queued = [thread for thread in answer["threads"] if thread["resource"] == "ledger_lock"]
    assert [thread["kind"] for thread in queued] == ["lock"] * 3


@pytest.mark.parametrize("way", ["popen", "system"])
@pytest.mark.alone
def test_short_children_are_named_by_their_command(user_lab, way):
    require("c++filt")
    target = user_lab.start(user_lab.build("demangler.c"), way, ready=True)
    screen = record(user_lab, target.pid, seconds=2)

    assert_shows(screen, "c++filt", marked_line("demangler.c", way))
    waits = [wait for wait in active_waits(user_lab) if f"demangle_with_{way}" in functions(wait)]
    assert "c++filt" in waits[0]["resource"]
    assert share(waits, lambda wait: "c++filt" in (wait["resource"] or "")) > 0.6
    assert "secret" not in json.dumps(user_lab.report())


def start_http(lab, delay_s, prefix=()):
    """Returns the client, and the server's PID and port."""
    script = shutil.copy(WORKLOADS / "slow_http.py", lab.directory)
    server = lab.start(*prefix, PYTHON, script, "server", delay_s)
    port = int(read_line(server))
    beside = ["nsenter", "--preserve-credentials", "-U", "-n", "-t", server.pid] if prefix else []
    return lab.start(*beside, PYTHON, script, "client", port, ready=True, stderr=DEVNULL), server.pid, port


def assert_waits_for_server(lab, client, server_pid, port):
    screen = record(lab, client.pid, seconds=1.5)
    assert_shows(screen, f"127.0.0.1:{port}", server_pid, "slow-server")
    waits = active_waits(lab)
    assert (waits[0]["kind"], waits[0]["resource"]) == ("network", f"tcp 127.0.0.1 -> 127.0.0.1:{port}")
    assert (waits[0]["holder"]["pid"], waits[0]["holder"]["name"]) == (server_pid, "slow-server")
    assert share(waits, lambda wait: wait["resource"] == waits[0]["resource"]) > 0.8


@pytest.mark.parametrize("delay_s", [0.1, 0.004])
def test_a_python_client_shows_its_slow_server(user_lab, delay_s):
    assert_waits_for_server(user_lab, *start_http(user_lab, delay_s))


def test_a_client_in_another_network_namespace_gets_its_own_sockets(user_lab):
    require("ip", "nsenter")
    prefix = [*in_namespaces(user_lab, "--net"), "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    assert_waits_for_server(user_lab, *start_http(user_lab, 0.1, prefix))


def test_postgres_backends_that_wait_for_a_row_rank_above_idle_ones(user_lab):
    postgres = Postgres(user_lab)
    postgres.query("create table account as select 1 as balance")
    update = "update account set balance = balance + 1;"

    def backends(condition):
        return int(postgres.query(f"select count(*) from pg_stat_activity where {condition}"))

    postgres.start_session(f"begin; {update}")
    wait_until(
        lambda: backends("state = 'idle in transaction' and backend_xid is not null"), "the row is locked"
    )
    for sql in [update] * 2 + [""] * 8:
        postgres.start_session(sql)
    wait_until(lambda: backends("wait_event_type = 'Lock'") == 2, "two backends wait")

    assert_shows(record(user_lab, postgres.pid, seconds=1.5), "ProcSleep", "UPDATE waiting")
    waits = active_waits(user_lab)
    assert "ProcSleep" in functions(waits[0])
    assert share(waits, lambda wait: "ProcSleep" in functions(wait)) > 0.9
    assert_shows(snapshot(user_lab, postgres.pid)[0], "ProcSleep")


def start_flock(lab, script):
    """Returns a process that holds a lock by running `script`, and one that waits for the same."""
    require("flock")
    holder = lab.start("sh", "-c", script, ready=True)
    waiter = lab.start("flock", "nightly.lock", "true")
    wait_until(lambda: "lock" in Path(f"/proc/{waiter.pid}/wchan").read_text(), "the second flock waits")
    wait_until_asleep(holder.pid)
    return holder, waiter


def context_switches(pid):
    return Path(f"/proc/{pid}/schedstat").read_text().split()[2]


@pytest.mark.parametrize(
    "script, name",
    [
        ("exec flock nightly.lock sh -c 'echo ready; exec sleep 1000'", "flock"),
        ("exec 9>nightly.lock; flock 9; echo ready; read line", "sh"),
    ],
    ids=["locker", "heir"],
)
def test_a_flock_shows_its_path_and_a_holder_that_is_left_alone(user_lab, script, name):
    holder, waiter = start_flock(user_lab, script)
    switches = context_switches(holder.pid)
    path = user_lab.directory / "nightly.lock"

    assert_shows(record(user_lab, waiter.pid, seconds=0.5), path, holder.pid)
    top = active_waits(user_lab)[0]
    assert (top["kind"], top["resource"]) == ("lock", str(path))
    assert (top["holder"]["pid"], top["holder"]["name"]) == (holder.pid, name)

    screen, answer = snapshot(user_lab, waiter.pid)
    assert_shows(screen, path, holder.pid)
    assert answer["threads"][0]["holder"]["pid"] == holder.pid
    assert context_switches(holder.pid) == switches


def test_a_reused_descriptor_number_never_keeps_an_old_name(user_lab):
    target = user_lab.start(user_lab.build("reused_number.c"), ready=True)
    record(user_lab, target.pid)
    named = {
        (function, wait["resource"])
        for wait in user_lab.report()["waits"]
        for function in functions(wait)
        if function.startswith("wait_on_") and wait["syscall"] in ("poll", "ppoll") and wait["resource"]
    }
    assert named == {
        ("wait_on_first", str(user_lab.directory / "first")),
        ("wait_on_second", str(user_lab.directory / "second")),
        ("wait_on_eventfd", "eventfd"),
    }


@pytest.mark.alone
def test_a_page_fault_shows_the_mapped_file(user_lab):
    require_disk(user_lab)
    target = user_lab.start(user_lab.build("cold_mapping.c"), ready=True)
    assert_shows(
        record(user_lab, target.pid, seconds=1.5),
        "page fault",
        user_lab.directory / "table.bin",
        "scan_table",
    )


@needs_root
def test_a_hung_file_system_is_named_and_does_not_hang_wallprof(lab):
    require("unshare")
    if not os.path.exists("/dev/fuse") or lab.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("FUSE cannot be mounted")
    reader = int(read_line(lab.start("unshare", "--mount", PYTHON, WORKLOADS / "hung_fuse.py")))
    assert_shows(record(lab, reader, seconds=0.3), "disk", lab.directory / "remote/report.csv")
