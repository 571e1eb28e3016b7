"""The first screen names what a stuck or slow program waits for, and passes over its timers."""

import re
import signal
import socket

import pytest
from first_screen import findings_for, play, text_of
from harness import DEADLINE_S, read_line, require, thread_states, wait_until, wait_until_asleep
from servers import QUIET, MariaDb, children_of

pytestmark = pytest.mark.calm


@pytest.mark.parametrize("timer", ["ticking", "quiet"])
def test_requests_that_wait_for_a_drained_pool_are_not_idle(user_lab, timer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = user_lab.start(user_lab.build("drained_pool.c"), timer, stdin=listener)
        clients = [socket.create_connection(listener.getsockname()) for _ in range(4)]
    for client in clients:
        user_lab.cleanups.append(client.close)
        client.sendall(b"?")
    assert read_line(server) == "ready"
    first = findings_for(user_lab, server.pid)[0]
    assert (first["kind"], first["function"], first["pid"]) == ("condition", "take_session", server.pid)
    assert re.search(r"\b4\b", first["text"])


@pytest.mark.alone
def test_the_thread_that_computes_outranks_ten_that_sleep(user_lab):
    program = play(user_lab, "compressor")
    found = findings_for(user_lab, program.pid)
    assert (found[0]["kind"], found[0]["tid"]) == ("computing", program.pid)
    assert re.search("deflate|libz", found[0]["text"])
    assert "sleep" not in [finding["kind"] for finding in found]


@pytest.mark.alone
def test_fio_that_syncs_each_write_waits_for_the_disk(user_lab):
    require("fio")
    job = ["--name=job", "--size=4M", "--rw=randwrite", "--fsync=1", "--time_based", "--runtime=60"]
    fio = user_lab.start("fio", *job, **QUIET)

    def stop():
        """Its worker leaves the process group."""
        fio.terminate()
        fio.wait(DEADLINE_S)

    user_lab.cleanups.append(stop)
    data = user_lab.directory / "job.0.0"
    wait_until(lambda: children_of(fio.pid) and data.exists(), "the worker starts")
    found = findings_for(user_lab, fio.pid)
    assert (found[0]["kind"], found[0]["resource"]) == ("disk", str(data)) and "fsync" in found[0]["text"]
    assert [finding["kind"] for finding in found].count("disk") == 1


def test_a_rust_mutex_is_a_lock(user_lab):
    program = user_lab.build_rust("turnstile.rs", "-g")
    first = findings_for(user_lab, user_lab.start(program, ready=True).pid)[0]
    assert (first["kind"], first["function"]) == ("lock", "turnstile::pass_gate")


def test_sessions_that_wait_for_a_mariadb_row_come_first(user_lab):
    mariadb = MariaDb(user_lab)
    mariadb.query("create database shop; create table shop.stock(n int); insert into shop.stock values (0)")
    assert read_line(mariadb.start_session("begin; update shop.stock set n = 1; select 'held';")) == "held"
    for _ in range(3):
        mariadb.start_session("update shop.stock set n = 2;")
    waiting = "show status like 'Innodb_row_lock_current_waits'"
    wait_until(lambda: mariadb.query(waiting).split()[1] == "3", "three sessions wait")
    first = findings_for(user_lab, mariadb.pid)[0]
    assert first["pid"] == mariadb.pid and re.search("mysql_update|ha_rnd_next", first["text"])
    assert re.search(r"\b3\b", first["text"])


def test_sqlite_that_sleeps_and_retries_waits_for_the_holder_of_its_database(user_lab):
    database = user_lab.directory / "stock.db"
    play(user_lab, "migration", database)
    clerk = play(user_lab, "clerk", database)
    found = findings_for(user_lab, clerk.pid)
    assert (found[0]["kind"], found[0]["pid"]) == ("lock", clerk.pid)
    assert str(database) in found[0]["resource"] and "migration" in text_of(found)


def test_a_mutex_that_was_locked_at_the_fork_is_said_to_be(user_lab):
    parent = user_lab.start(user_lab.build("inherited_lock.c"), ready=True)
    (child,) = children_of(parent.pid)
    wait_until_asleep(child)
    found = findings_for(user_lab, parent.pid)
    assert (found[0]["kind"], found[0]["function"], found[0]["pid"]) == ("lock", "read_cache", child)
    assert "cache_lock" in found[0]["resource"] and "fork" in text_of(found)


def test_a_daemon_that_keeps_the_pipes_open_is_named(user_lab):
    launcher = play(user_lab, "launcher")
    found = findings_for(user_lab, launcher.pid)
    assert re.search(r"\bsleep\b", found[0]["text"])
    assert re.search(r"launcher[^.]* waits [^.]*\bsleep\b", text_of(found))


def test_a_stopped_process_shows_the_signal(user_lab):
    sleeper = user_lab.start_sleeper()
    sleeper.send_signal(signal.SIGSTOP)
    wait_until(lambda: thread_states(sleeper.pid) == {sleeper.pid: "T"}, "it stops")
    first = findings_for(user_lab, sleeper.pid)[0]
    assert (first["kind"], first["pid"]) == ("stopped", sleeper.pid)
    assert "SIGSTOP" in first["text"]


def test_small_waits_that_are_left_out_are_counted(user_lab):
    findings_for(user_lab, user_lab.start(user_lab.build("many_places.c"), ready=True).pid)
    assert re.search(r"and \d+ more places", user_lab.wallprof("report").stdout)


@pytest.mark.alone
def test_a_users_rules_overrule_the_first_screen(user_lab):
    program = play(user_lab, "compressor")
    rules = user_lab.directory / "rules"
    rules.write_bytes(b"active function *nanosleep*  # ours matter\r\nidle thread nobody\r\n")
    findings_for(user_lab, program.pid)
    assert "sleep" in [finding["kind"] for finding in user_lab.report("--rules", rules)["findings"]]
    now = user_lab.wallprof("stacks", "--json", "--rules", rules, "-p", program.pid)
    assert '"background"' not in now.stdout and "'nobody' matches nothing" in now.stderr

    rules.write_text("idle nobody\n")
    assert "rules, line 1: " in user_lab.wallprof("report", "--rules", rules, status=2).stderr
    assert "No such file" in user_lab.wallprof("report", "--rules", "absent", status=2).stderr
