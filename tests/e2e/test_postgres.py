"""PostgreSQL's waits and blockers are what it says they are. POSTGRES_BIN may name another installation."""

import json
import re
import signal
from collections import Counter

import pytest
from harness import require, thread_states, wait_until, wait_until_asleep
from servers import POSTGRES_BIN, Postgres, children_of

pytestmark = pytest.mark.alone

EVENT = "wait_event_type || ':' || wait_event"
NEVER_WAKE = ["-c", "deadlock_timeout=1h"]


def start_waiting(postgres, sql, event, state="active"):
    """Returns the backend of a session that has run `sql` up to that wait."""
    backend = postgres.start_session(sql)
    condition = f"pid = {backend} and state = '{state}' and {EVENT} = '{event}' and query !~ '^begin'"
    wait_until(lambda: postgres.query(f"select 1 from pg_stat_activity where {condition}"), f"{sql} waits")
    wait_until_asleep(backend)
    return backend


def start_transaction(postgres, sql):
    return start_waiting(postgres, f"begin; {sql}", "Client:ClientRead", "idle in transaction")


def chief_wait(report, backend):
    return next(wait for wait in report["waits"] if backend in wait["tids"])


def test_a_helper_of_an_unknown_kind_is_idle_and_a_stuck_backend_is_not(user_lab):
    """No rule names pg_prewarm's worker, or the I/O workers of PostgreSQL 18."""
    postgres = Postgres(user_lab, "-c", "shared_preload_libraries=pg_prewarm")
    backend = postgres.start_session("select pg_sleep(600);")
    sleeping = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
    wait_until(lambda: postgres.query(sleeping) == "1", "the backend sleeps")

    def titles():
        return user_lab.run("ps", "-o", "args=", *children_of(postgres.pid), status=None).stdout

    wait_until(lambda: "autoprewarm" in titles(), "the worker starts")
    user_lab.wallprof("record", "-d", 1, "-p", postgres.pid)
    report = user_lab.report()
    assert [thread["idle"] for thread in report["threads"] if "autoprewarm" in thread["process"]] == [True]
    assert [wait["tids"] for wait in report["waits"] if not wait["idle"] and wait["seconds"] > 0.5] == [
        [backend]
    ]


def test_each_blocker_is_the_one_that_postgres_names(user_lab):
    postgres = Postgres(user_lab, *NEVER_WAKE)
    postgres.query("create table stock as select 0 as n; create table orders(); create table prices()")
    # This one holds the tables too, in a mode that blocks only the ALTER.
    start_transaction(postgres, "select from stock, orders, prices;")
    start_transaction(postgres, "update stock set n = 1;")
    start_transaction(postgres, "lock orders in share mode;")
    waiters = {
        start_waiting(postgres, sql, lock): lock
        for sql, lock in [
            ("update stock set n = 2;", "Lock:transactionid"),
            ("update stock set n = 3;", "Lock:tuple"),
            ("insert into orders default values;", "Lock:relation"),
            ("alter table prices add n int;", "Lock:relation"),
            ("select from prices;", "Lock:relation"),  # it is only queued behind the ALTER
        ]
    }

    user_lab.wallprof("record", "-d", 0.5, "-p", postgres.pid)
    threads = json.loads(user_lab.wallprof("stacks", "--json", "-p", postgres.pid).stdout)["threads"]
    for waiter, lock in waiters.items():
        seen = next(thread for thread in threads if thread["pid"] == waiter)
        assert (seen["kind"], seen["resource"], seen["wait_event"]) == ("lock", lock, lock)
        assert postgres.query(f"select pg_blocking_pids({waiter})") == f"{{{seen['holder']['pid']}}}"
    first, second = user_lab.report()["findings"][:2]
    assert first["kind"] == "lock" and first["pid"] in waiters
    assert "idle in transaction." in second["text"] and "Its client is psql" in second["text"]


def test_only_a_backend_between_statements_is_idle(user_lab):
    postgres = Postgres(user_lab)
    postgres.query("create table stock(n int)")
    resting = start_waiting(postgres, "", "Client:ClientRead", "idle")
    holding = start_transaction(postgres, "select;")
    copying = start_waiting(postgres, "copy stock from stdin;", "Client:ClientRead")
    sleeping = start_waiting(postgres, "select pg_sleep(600);", "Timeout:PgSleep")
    flooding = start_waiting(
        postgres, "copy (select generate_series(1, 1e9)) to stdout;", "Client:ClientWrite"
    )
    reader = postgres.sessions[flooding]
    reader.send_signal(signal.SIGSTOP)
    wait_until(lambda: thread_states(reader.pid)[reader.pid] == "T", "its client stops reading")
    wait_until_asleep(flooding)

    threads = json.loads(user_lab.wallprof("stacks", "--json", "-p", postgres.pid).stdout)["threads"]
    seen = {it["pid"]: (it["wait_event"], it["kind"], it["idle"], it["remark"]) for it in threads}
    assert seen[resting] == ("Client:ClientRead", "poll", True, "")
    assert seen[holding] == ("Client:ClientRead", "network", True, "idle in transaction")
    assert seen[copying] == ("Client:ClientRead", "network", False, "")
    assert seen[sleeping] == ("Timeout:PgSleep", "sleep", False, "")
    assert seen[flooding] == ("Client:ClientWrite", "network", False, "")


@pytest.mark.slow
def test_wait_events_have_the_shares_of_a_sampled_pg_stat_activity(user_lab):
    """Four clients take turns at one row, so the shares hardly vary from one moment to the next."""
    postgres = Postgres(user_lab, "-c", "fsync=off")
    postgres.query("create table stock as select 0 as n; create table seen(event text)")
    script = user_lab.directory / "order.sql"
    script.write_text("begin;\nupdate stock set n = n + 1;\nselect pg_sleep(0.1);\nend;\n\\sleep 100 ms\n")
    postgres.start_load("--file", script)
    clients = "from pg_stat_activity where application_name = 'pgbench'"
    wait_until(lambda: int(postgres.query("select n from stock")) >= 4, "they have fallen into step")
    backends = postgres.query(f"select pid {clients}").split()

    recorder = user_lab.start_recording("-p", ",".join(backends))
    look = f"insert into seen select {EVENT} {clients}; perform pg_stat_clear_snapshot(), pg_sleep(0.01);"
    postgres.query(f"do $$ begin for i in 1..300 loop {look} end loop; end $$")
    user_lab.finish_recording(recorder)

    # Shares of the time with an event, since a machine that stands still also stops the loop above.
    expected = Counter(postgres.query("select event from seen where event is not null").split())
    found = Counter()
    for wait in user_lab.report("--idle", "show")["waits"]:
        found[wait["wait_event"]] += wait["seconds"]
    assert found.pop("", 0) < sum(found.values())
    assert {"Lock:transactionid", "Timeout:PgSleep", "Client:ClientRead"} <= set(expected)
    for event in {*expected, *found}:
        difference = found[event] / sum(found.values()) - expected[event] / sum(expected.values())
        assert abs(difference) < 0.05, (found, expected)


def test_an_application_alone_shows_the_chain_and_no_query(user_lab):
    postgres = Postgres(user_lab, *NEVER_WAKE)
    postgres.query("create table stock as select 'none' as owner")
    blocker = start_transaction(postgres, "update stock set owner = 'zqxjkv';")
    backend = start_waiting(postgres, "update stock set owner = 'vkjxqz';", "Lock:transactionid")
    application = postgres.sessions[backend]

    user_lab.wallprof("record", "-d", 0.5, "-p", application.pid)
    screen = " ".join(user_lab.wallprof("report").stdout.split())
    assert re.search(
        rf"pid {backend}\b.*the lock Lock:transactionid.*pid {blocker}\b.*idle in transaction", screen
    )
    link = chief_wait(user_lab.report(), application.pid)["holder"]
    assert (link["pid"], link["wait_event"]) == (backend, "Lock:transactionid")
    assert (link["holder"]["pid"], link["holder"]["remark"]) == (blocker, "idle in transaction")
    assert link["holder"]["process"].endswith("idle in transaction")

    user_lab.wallprof("record", "-d", 0.2, "-p", f"{application.pid},{postgres.pid}")
    assert not re.search(b"zqxjkv|vkjxqz", (user_lab.directory / "wallprof.data").read_bytes())


@pytest.mark.parametrize("claim", ["unknown", "another layout"])
def test_a_server_that_is_not_what_it_claims_gets_no_wait_events(user_lab, claim):
    require(POSTGRES_BIN / "postgres")
    original = (POSTGRES_BIN / "postgres").read_bytes()
    banner = re.search(rb"postgres \(PostgreSQL\) \d\d", original)[0]
    major = b"99" if claim == "unknown" else b"18" if banner.endswith(b"13") else b"13"
    program = user_lab.directory / "copy" / "postgres"
    program.parent.mkdir()
    (user_lab.directory / "lib").symlink_to(POSTGRES_BIN.parent / "lib")  # for an RPATH of $ORIGIN/../lib
    program.write_bytes(original.replace(banner, banner[:-2] + major))
    program.chmod(0o755)
    postgres = Postgres(user_lab, *NEVER_WAKE, program=program)
    start_transaction(postgres, "select pg_advisory_lock(1);")
    waiter = start_waiting(postgres, "select pg_advisory_lock(1);", "Lock:advisory")

    threads = json.loads(user_lab.wallprof("stacks", "--json", "-p", postgres.pid).stdout)["threads"]
    assert not any(thread["wait_event"] for thread in threads)
    assert [(it["idle"], it["holder"]) for it in threads if it["pid"] == waiter] == [(False, None)]
