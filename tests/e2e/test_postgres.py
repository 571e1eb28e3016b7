"""PostgreSQL's helpers at rest do not hide a backend that is held up."""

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
