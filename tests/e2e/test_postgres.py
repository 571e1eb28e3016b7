"""PostgreSQL's helpers at rest do not hide a backend that is held up, and a lock's holder is found."""

import pytest
from harness import wait_until
from servers import Postgres, children_of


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


@pytest.mark.parametrize(
    "held, wanted, lock",
    [
        ("update stock set count = 1", "update stock set count = 2", "Lock:transactionid"),
        ("lock stock in share mode", "insert into stock values (3)", "Lock:relation"),
    ],
)
def test_the_holder_of_a_lock_is_the_one_that_postgres_names(user_lab, held, wanted, lock):
    postgres = Postgres(user_lab)
    postgres.query("create table stock as select 0 as count")
    in_transaction = (
        "select count(*) from pg_stat_activity where state = 'idle in transaction' and query ~ 'stock'"
    )
    # This one holds the table too, in a mode that blocks nobody.
    postgres.start_session("begin; select from stock;")
    holder = postgres.start_session(f"begin; {held};")
    wait_until(lambda: postgres.query(in_transaction) == "2", "both have their locks")
    waiter = postgres.start_session(f"{wanted};")
    wait_until(
        lambda: postgres.query(f"select pg_blocking_pids({waiter})") == f"{{{holder}}}", "it is blocked"
    )

    user_lab.wallprof("record", "-d", 1, "-p", postgres.pid)
    report = user_lab.report()
    wait = next(wait for wait in report["waits"] if wait["tids"] == [waiter])
    assert (wait["kind"], wait["resource"], wait["holder"]["pid"]) == ("lock", lock, holder)
    finding = report["findings"][0]
    assert (finding["kind"], finding["pid"]) == ("lock", waiter)
    assert "idle in transaction" in finding["text"]
