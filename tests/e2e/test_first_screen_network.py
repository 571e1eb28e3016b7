"""The first screen names the other end of the connections that hold a service up."""

import re
import socket
import urllib.request

import pytest
from first_screen import causes, findings_for, functions_of, play, serve, start_upstream, text_of
from harness import wait_until, wait_until_asleep
from servers import QUIET, Gunicorn, Nginx, PhpFpm, Postgres, Puma, Redis

pytestmark = [pytest.mark.slow, pytest.mark.calm]


def assert_waits_for(finding, port, pids):
    """An event loop with one request at a time is said to poll."""
    assert finding["kind"] in ("network", "poll") and finding["pid"] in pids
    assert f"127.0.0.1:{port}" in finding["resource"] and f"127.0.0.1:{port}" in finding["text"]


def start_proxy(lab, port):
    return Nginx(lab, location=f"proxy_pass http://127.0.0.1:{port};")


def test_a_server_that_reads_from_a_silent_client_shows_it_and_the_full_accept_queue(user_lab):
    with socket.create_server(("127.0.0.1", 0), backlog=1) as listener:
        address = listener.getsockname()
        play(user_lab, "mute", address[1])
        server = play(user_lab, "one_by_one", stdin=listener)
    with socket.create_connection(address), socket.create_connection(address):
        found = findings_for(user_lab, server.pid)
    assert_waits_for(found[0], address[1], [server.pid])
    assert found[0]["tid"] != server.pid
    assert "mute" in text_of(found) and re.search("queue.* full|full .*queue", text_of(found))


def test_nginx_counts_the_connections_that_await_its_upstream(user_lab):
    port = start_upstream(user_lab, 0.2)
    nginx = start_proxy(user_lab, port)
    play(user_lab, "visitors", nginx.port, 50, 0)
    first = findings_for(user_lab, nginx.pid)[0]
    assert_waits_for(first, port, nginx.workers())
    # More than the 32 descriptors of one look, though some clients are always between two requests.
    assert 32 < float(re.search(r"([\d.]+) connections", first["text"])[1]) <= 50


def test_an_upstream_connection_that_is_only_kept_alive_holds_nothing_up(user_lab):
    gateway, port = serve(user_lab, "gateway", start_upstream(user_lab, 0.01))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(f"http://127.0.0.1:{port}/index.html").read() == b"ok"
    wait_until_asleep(gateway.pid)
    assert [finding["kind"] for finding in findings_for(user_lab, gateway.pid)] == ["none"]


def test_an_event_loop_whose_kept_alive_connections_await_answers_shows_their_upstream(user_lab):
    upstream_port = start_upstream(user_lab, 0.2)
    gateway, port = serve(user_lab, "gateway", upstream_port)
    play(user_lab, "visitors", port, 8, 0)
    assert_waits_for(findings_for(user_lab, gateway.pid)[0], upstream_port, [gateway.pid])


def test_a_new_upstream_connection_for_each_short_request_is_one_finding(user_lab):
    port = start_upstream(user_lab, 0.002, 0.02)
    nginx = start_proxy(user_lab, port)
    play(user_lab, "visitors", nginx.port, 1, 0)
    found = findings_for(user_lab, nginx.pid)
    assert_waits_for(found[0], port, nginx.workers())
    assert len(found) == 1


def test_data_that_nagle_holds_back_is_found(user_lab):
    server, port = serve(user_lab, "two_writes")
    client = play(user_lab, "caller", port, "?", 0)
    for side in server, client:
        first = findings_for(user_lab, side.pid)[0]
        assert (
            first["kind"] == "network" and str(port) in first["resource"] and "TCP_NODELAY" in first["text"]
        )


def test_a_client_of_redis_waits_for_the_thread_that_serves_it(user_lab):
    redis = Redis(user_lab)
    client = user_lab.start("redis-cli", "-s", redis.socket, "blpop", "jobs", 0, **QUIET)
    wait_until(lambda: "blocked_clients:1" in redis.cli("info", "clients"), "the client waits")
    found = findings_for(user_lab, client.pid, redis.pid)
    assert (found[0]["kind"], found[0]["pid"]) == ("network", client.pid)
    assert "redis-server" in text_of(found) and not re.search("jemalloc|bio_", text_of(found))


def test_the_chain_from_the_front_ends_at_the_holder_of_the_row_lock(user_lab):
    postgres = Postgres(user_lab)
    postgres.query("create table stock(n int); insert into stock values (0)")
    application = Gunicorn(user_lab, "order", postgres.home, workers=4)
    nginx = start_proxy(user_lab, application.port)
    load = nginx.start_load(connections=4)
    connected = (
        "select count(*) from pg_stat_activity where query like '%pg_sleep%' and pid != pg_backend_pid()"
    )
    wait_until(lambda: postgres.query(connected) == "4", "every worker has ordered")
    found = findings_for(user_lab, load.pid, nginx.pid, application.pid, postgres.pid)
    assert "lock" in [finding["kind"] for finding in found] and "pg_sleep" in text_of(found)
    assert "pg_sleep" in functions_of(causes(user_lab)[0])


def start_gunicorn(lab, port):
    gunicorn = Gunicorn(lab, "quote", port)
    return gunicorn, gunicorn.port


def start_puma(lab, port):
    puma = Puma(lab, f"TCPSocket.open('127.0.0.1', {port}) {{ |s| s.write('?'); s.readpartial(99) }}")
    return puma, puma.port


def start_php_fpm(lab, port):
    php = PhpFpm(lab, f"$s = fsockopen('127.0.0.1', {port}); fwrite($s, '?'); fread($s, 99)")
    return php, php.front.port


@pytest.mark.parametrize("start", [start_gunicorn, start_puma, start_php_fpm])
def test_workers_that_wait_for_an_upstream_outrank_their_master(user_lab, start):
    upstream_port = start_upstream(user_lab, 0.1)
    server, port = start(user_lab, upstream_port)
    play(user_lab, "visitors", port, 2, 0)
    found = findings_for(user_lab, server.pid)
    assert_waits_for(found[0], upstream_port, server.workers())
    assert server.pid not in [finding["pid"] for finding in found]
