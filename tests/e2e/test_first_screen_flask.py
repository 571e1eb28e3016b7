"""Under gunicorn with Flask and PostgreSQL, the first screen gives the line and the cause of five faults.

Only gunicorn is profiled. But for the N+1 loop, each fault leaves it stuck for good before it is looked at.
"""

import json
import re
import socket

import pytest
from first_screen import findings, text_of
from harness import DEADLINE_S, WORKLOADS, wait_until
from servers import Gunicorn, Postgres

pytestmark = [pytest.mark.slow, pytest.mark.alone]

SOURCE = (WORKLOADS / "flask_shop.py").read_text().splitlines()
SCHEMA = """
create table stock as select 9 as n;
create function price(int) returns void as 'select pg_sleep(0.02)' language sql;
"""


def place(mark):
    [line] = [number for number, text in enumerate(SOURCE, 1) if text.endswith(f"# line: {mark}")]
    return f"flask_shop.py:{line}"


class Shop:
    def __init__(self, lab, database=""):
        self.lab = lab
        self.server = Gunicorn(lab, "flask_shop:app", database, workers=1, threads=4)

    def request(self, path):
        client = socket.create_connection(("127.0.0.1", self.server.port), DEADLINE_S)
        self.lab.cleanups.append(client.close)
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return client

    def await_threads(self, count, mark, resource=""):
        """Until so many are at that line. With no mark, anywhere."""

        def is_there(thread):
            places = [f"{frame['module']}:{frame['line']}" for frame in thread["stack"]]
            return (not mark or place(mark) in places) and resource in (thread["resource"] or "")

        def have_come():
            threads = json.loads(self.lab.wallprof("stacks", "--json", "-p", self.server.pid).stdout)[
                "threads"
            ]
            return sum(map(is_there, threads)) >= count

        wait_until(have_come, f"{count} threads are at {mark} {resource}")

    def findings(self, seconds=0.5):
        self.lab.wallprof("record", "-d", seconds, "-p", self.server.pid)
        return findings(self.lab)


@pytest.fixture
def postgres(user_lab):
    server = Postgres(user_lab)
    server.query(SCHEMA)
    return server


@pytest.fixture
def shop(user_lab, postgres):
    return Shop(user_lab, postgres.home)


@pytest.mark.statistical
def test_an_n_plus_one_loop(shop):
    shop.request("/prices")
    shop.await_threads(1, "price")
    first = shop.findings(seconds=2)[0]
    assert first["kind"] == "network" and f"prices {place('price')}" in first["text"]
    assert "postgres" in first["text"]
    screen = shop.lab.wallprof("report").stdout
    assert 10 < int(re.search(r"(\d+) waits", screen)[1]) <= 110
    assert "idle in transaction." not in screen


def test_a_pool_held_across_a_slow_call(shop):
    with socket.create_server(("127.0.0.1", 0)) as bank:
        port = bank.getsockname()[1]
        for _ in range(4):
            shop.request(f"/checkout/{port}")
        shop.await_threads(1, "bank", f":{port}")
        shop.await_threads(3, "pool", "Queue")
        text = text_of(shop.findings())
    # Which comes first depends on whether any thread ran, without which none is known never to have woken.
    assert re.search(f"3 [^.]* a Queue at take_connection {place('pool')}", text)
    assert f":{port} at charge_card {place('bank')} < checkout" in text


def test_a_leaked_pool(shop):
    assert b"200 OK" in shop.request("/leak").recv(99)
    for _ in range(4):
        shop.request("/reserve")
    shop.await_threads(4, "pool", "Queue")
    first = shop.findings()[0]
    assert re.match(f"All 4 .* a Queue at take_connection {place('pool')}", first["text"])


def test_a_row_lock(shop, postgres):
    blocker = postgres.start_session("begin; update stock set n = 0;")
    is_open = "select count(backend_xid) from pg_stat_activity where state = 'idle in transaction'"
    wait_until(lambda: postgres.query(is_open) == "1", "the row is locked")
    shop.request("/reserve")
    is_waiting = "select count(*) from pg_stat_activity where wait_event = 'transactionid'"
    wait_until(lambda: postgres.query(is_waiting) == "1", "the update waits")
    shop.await_threads(1, "update", "PGSQL")
    text = text_of(shop.findings())
    assert re.search(rf"reserve {place('update')}.*Lock:transactionid.*pid {blocker}\b.*in transaction", text)


def test_a_thread_that_hogs_the_gil(user_lab):
    shop = Shop(user_lab)
    shop.request("/validate")
    shop.await_threads(1, "match")
    shop.await_threads(1, None, "GIL")  # the worker's own loop, which wakes every second
    text = text_of(shop.findings())
    assert re.search(f"Python's GIL.*Its holder .*validate {place('match')}", text)
