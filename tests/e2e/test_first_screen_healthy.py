"""Healthy, lightly loaded services raise no false alarm."""

import pytest
from first_screen import findings_for, play, serve
from harness import read_line
from servers import Gunicorn, Memcached, Nginx, Postgres, Redis

pytestmark = pytest.mark.calm

PAUSE_S = 0.1


def assert_healthy(lab, server):
    (finding,) = findings_for(lab, server.pid)
    assert finding["kind"] == "none"
    return finding


def test_redis(user_lab):
    redis = Redis(user_lab)
    client = user_lab.start("redis-cli", "-s", redis.socket, "-r", -1, "-i", PAUSE_S, "set", "key", "value")
    assert read_line(client) == "OK"
    assert_healthy(user_lab, redis)


def test_nginx(user_lab):
    nginx = Nginx(user_lab, workers=2)
    play(user_lab, "visitors", nginx.port, 2, PAUSE_S)
    assert_healthy(user_lab, nginx)


def test_postgres(user_lab):
    postgres = Postgres(user_lab, "-c", "autovacuum=off", "-c", "fsync=off")
    postgres.start_load("--select-only", "--rate", 2 / PAUSE_S, clients=2)
    assert_healthy(user_lab, postgres)


def test_memcached_whose_housekeeping_sleeps(user_lab):
    memcached = Memcached(user_lab)
    play(user_lab, "caller", memcached.port, "get key\r\n", PAUSE_S / 4)
    assert 0 <= assert_healthy(user_lab, memcached)["share"] < 0.5


@pytest.mark.parametrize("threads", [1, 4], ids=["sync", "gthread"])
def test_gunicorn(user_lab, threads):
    gunicorn = Gunicorn(user_lab, "hello", threads=threads)
    play(user_lab, "visitors", gunicorn.port, 2, PAUSE_S)
    assert_healthy(user_lab, gunicorn)


def test_a_server_whose_sidecar_sleeps(user_lab):
    server, port = serve(user_lab, "host")
    play(user_lab, "visitors", port, 2, PAUSE_S)
    assert_healthy(user_lab, server)
    assert "sidecar" in [wait["idle_rule"] for wait in user_lab.report()["waits"]]
