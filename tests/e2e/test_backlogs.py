"""What is pending on sockets, and what event loops wait for."""

import os
import select
import socket
import struct
import time
from collections import namedtuple
from collections.abc import Iterator
from contextlib import ExitStack
from shutil import copy

import pytest
from harness import (
    NOBODY,
    WORKLOADS,
    Lab,
    needs_root,
    read_line,
    require,
    thread_states,
    wait_until,
    wait_until_asleep,
)
from servers import Nginx, Redis

pytestmark = pytest.mark.alone  # in a second, holders are found only if the naming thread keeps up

PYTHON = "/usr/bin/python3"
NEVER = 3600
TcpInfo = namedtuple("TcpInfo", "retransmits backoff unacked")


@pytest.fixture
def sockets() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


def start_script(lab: Lab, name: str, *arguments: object) -> tuple[int, ...]:
    """Returns its PID, and the numbers that it prints."""
    process = lab.start(PYTHON, copy(WORKLOADS / name, lab.directory), *arguments)
    return process.pid, *map(int, read_line(process).split())


def record(lab: Lab, *pids: int, seconds: float = 1) -> dict:
    lab.wallprof("record", "-d", seconds, "-p", ",".join(map(str, pids)))
    return lab.report()


def backlogs_of(report: dict, pid: int) -> dict[str, dict]:
    return {backlog["type"]: backlog for backlog in report["backlogs"] if backlog["pid"] == pid}


def chief_wait(report: dict, tid: int) -> dict:
    return next(wait for wait in report["waits"] if tid in wait["tids"])


def pending_on(lab: Lab, held: socket.socket) -> dict[str, dict]:
    """The backlogs of a process that has the socket open, and never touches it."""
    sleeper = lab.start_sleeper(stdin=held)
    return backlogs_of(record(lab, sleeper.pid, seconds=0.3), sleeper.pid)


def listen(sockets: ExitStack, lab: Lab, family: str, backlog: int = 8) -> tuple[socket.socket, str]:
    """Returns a listener and its resource."""
    listener = sockets.enter_context(socket.socket(socket.AF_UNIX if family == "unix" else socket.AF_INET))
    listener.bind(str(lab.directory / "shop.sock") if family == "unix" else ("127.0.0.1", 0))
    listener.listen(backlog)
    name = listener.getsockname()
    return listener, f"unix {name}" if family == "unix" else f"tcp 127.0.0.1:{name[1]}"


def connect(sockets: ExitStack, listener: socket.socket) -> socket.socket:
    client = sockets.enter_context(socket.socket(listener.family))
    client.connect(listener.getsockname())
    return client


def tcp_info(connection: socket.socket) -> TcpInfo:
    return TcpInfo(
        *struct.unpack("2xBxB19xI", connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 28))
    )


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_a_full_accept_queue_is_counted_though_nobody_accepts(user_lab, sockets, family):
    listener, resource = listen(sockets, user_lab, family, backlog=2)
    assert list(pending_on(user_lab, listener)) == ["none"]
    for _ in range(3):
        connect(sockets, listener)
    queue = pending_on(user_lab, listener)["accepts"]
    assert (queue["resource"], queue["most_count"], queue["limit"]) == (resource, 3, 2)
    assert queue["full_share"] == 1


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_a_request_is_unread_and_then_unanswered_and_then_no_longer_pending(user_lab, sockets, family):
    listener, resource = listen(sockets, user_lab, family)
    client = connect(sockets, listener)
    accepted = sockets.enter_context(listener.accept()[0])
    client.send(b"request")
    assert pending_on(user_lab, accepted)["unread"]["resource"] == resource
    assert list(pending_on(user_lab, client)) == ["replies"]
    accepted.recv(100)
    assert list(pending_on(user_lab, accepted)) == ["unanswered" if family == "tcp" else "none"]
    accepted.send(b"reply")
    client.recv(100)
    assert list(pending_on(user_lab, accepted)) == list(pending_on(user_lab, client)) == ["none"]


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_a_peer_that_does_not_read_fills_the_window(user_lab, sockets, family):
    listener, resource = listen(sockets, user_lab, family)
    connect(sockets, listener)
    accepted = sockets.enter_context(listener.accept()[0])
    accepted.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            accepted.send(bytes(1 << 16))
    if family == "tcp":
        wait_until(lambda: (info := tcp_info(accepted)).backoff and not info.unacked, "it probes the window")
    assert pending_on(user_lab, accepted)["window"]["resource"] == resource


@needs_root
def test_another_network_namespace_has_backlogs_for_root_and_none_that_are_guessed_for_a_user(lab):
    require("ip", "unshare", "setpriv")
    script = (
        "import socket, time; listener = socket.create_server(('127.0.0.1', 0));"
        "client = socket.create_connection(listener.getsockname());"
        "print('ready', flush=True); time.sleep(600)"
    )
    prefix = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    server = lab.start(*prefix, *user, PYTHON, "-c", script, ready=True)
    assert list(backlogs_of(record(lab, server.pid, seconds=0.3), server.pid)) == ["accepts"]
    lab.drop_privileges()
    assert record(lab, server.pid, seconds=0.3)["backlogs"] == []


def test_a_syn_that_a_full_queue_drops_is_retransmitted(user_lab, sockets):
    listener, _ = listen(sockets, user_lab, "tcp", backlog=0)
    connect(sockets, listener)
    select.select([listener], [], [])
    client = sockets.enter_context(socket.socket())
    client.setblocking(False)
    client.connect_ex(listener.getsockname())
    wait_until(lambda: tcp_info(client).retransmits, "the SYN is sent again")
    pending = pending_on(user_lab, client)
    assert sorted(pending) == ["replies", "retransmits"]
    assert pending["retransmits"]["resource"] == f"tcp 127.0.0.1 -> 127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("no_delay", [0, 1])
def test_nagles_algorithm_leaves_data_unsent(user_lab, no_delay):
    _, server, port = start_script(user_lab, "split_replies.py", no_delay)
    # Each reply is held for 40 ms, and there is little time between them.
    unsent = backlogs_of(record(user_lab, server, seconds=2), server).get("unsent", {"share": 0})
    if no_delay:
        assert unsent["share"] < 0.3
    else:
        assert unsent["share"] > 0.3 and unsent["resource"] == f"tcp 127.0.0.1:{port}"


def test_a_client_sees_what_a_local_server_holds_back(user_lab):
    client, server, _ = start_script(user_lab, "split_replies.py", 0)
    user_lab.wallprof("record", "-d", 2, "--no-children", "-p", client)
    unsent = backlogs_of(user_lab.report(), client)["unsent"]
    assert unsent["share"] > 0.3 and unsent["holder"]["pid"] == server


@pytest.mark.parametrize("selector, resting", [("Epoll", 2), ("Epoll", 60), ("Poll", 60), ("Select", 60)])
def test_an_event_loop_waits_for_the_upstream_that_owes_replies(user_lab, selector, resting):
    upstream, port, _ = start_script(user_lab, "upstream.py", NEVER, "loop")
    loop, _ = start_script(user_lab, "event_loop.py", selector, port, resting, 5)
    asked_at = time.monotonic()
    wait_until_asleep(loop)
    at_least_s = time.monotonic() - asked_at
    report = record(user_lab, loop)
    wait, replies = chief_wait(report, loop), backlogs_of(report, loop)["replies"]
    assert wait["resource"] == replies["resource"] == f"tcp 127.0.0.1 -> 127.0.0.1:{port}"
    assert not wait["idle"]
    assert wait["holder"]["pid"] == replies["holder"]["pid"] == upstream
    assert replies["most_count"] == 5 and replies["mean_count"] == pytest.approx(5)
    assert replies["longest_s"] > at_least_s - 0.01


@pytest.mark.parametrize("resting", [1, 60])
def test_an_event_loop_at_rest_does_not_wait_for_an_upstream_that_is_kept_alive(user_lab, resting):
    _, port, _ = start_script(user_lab, "upstream.py", NEVER, "loop")
    loop, own_port = start_script(user_lab, "event_loop.py", "Epoll", port, resting, 0)
    wait_until_asleep(loop)
    report = record(user_lab, loop)
    wait = chief_wait(report, loop)
    assert (wait["resource"], wait["holder"]) == (f"tcp 127.0.0.1:{own_port}", None)
    assert list(backlogs_of(report, loop)) == ["none"]


def test_the_holder_is_the_thread_that_serves_the_connection(user_lab):
    upstream, port, serving_thread = start_script(user_lab, "upstream.py", NEVER, "loop")
    loop, _ = start_script(user_lab, "event_loop.py", "Epoll", port, 1, 1)
    wait_until_asleep(upstream)
    assert chief_wait(record(user_lab, upstream, loop), loop)["holder"]["tid"] == serving_thread


def test_a_client_of_redis_waits_for_its_main_thread(user_lab):
    redis = Redis(user_lab)
    client = user_lab.start("redis-cli", "-s", redis.socket, "blpop", "jobs", 0)
    wait_until(lambda: "blocked_clients:1" in redis.cli("info", "clients"), "the client blocks")
    assert chief_wait(record(user_lab, redis.pid, client.pid), client.pid)["holder"]["tid"] == redis.pid


def test_nginx_has_fifty_connections_that_await_its_upstream(user_lab, sockets):
    upstream, port, _ = start_script(user_lab, "upstream.py", NEVER, "loop")
    nginx = Nginx(user_lab, location=f"proxy_pass http://127.0.0.1:{port};")
    (worker,) = nginx.workers()
    wait_until_asleep(worker)
    idle_descriptors = len(os.listdir(f"/proc/{worker}/fd"))
    for _ in range(50):
        sockets.enter_context(socket.create_connection(("127.0.0.1", nginx.port))).send(
            b"GET / HTTP/1.0\r\n\r\n"
        )
    wait_until(lambda: len(os.listdir(f"/proc/{worker}/fd")) >= idle_descriptors + 100, "nginx has called")
    wait_until_asleep(worker)
    report = record(user_lab, nginx.pid)
    wait, backlogs = chief_wait(report, worker), backlogs_of(report, worker)
    assert wait["resource"] == backlogs["replies"]["resource"] == f"tcp 127.0.0.1 -> 127.0.0.1:{port}"
    assert not wait["idle"] and wait["holder"]["pid"] == upstream
    assert backlogs["replies"]["most_count"] == backlogs["unanswered"]["most_count"] == 50


def test_a_chain_leads_from_the_load_through_nginx_to_the_thread_that_sleeps(user_lab):
    upstream, port, _ = start_script(user_lab, "upstream.py", NEVER, "threads")
    nginx = Nginx(user_lab, workers=2, location=f"proxy_pass http://127.0.0.1:{port};")
    load = nginx.start_load(connections=4)
    wait_until(lambda: len(thread_states(upstream)) >= 5, "every request has reached the upstream")
    report = record(user_lab, load.pid, nginx.pid, upstream)
    front = next(wait for wait in report["waits"] if wait["resource"].endswith(f"-> 127.0.0.1:{nginx.port}"))
    assert front["holder"]["pid"] in nginx.workers()
    end = front["holder"]["holder"]
    assert (end["pid"], end["kind"]) == (upstream, "sleep")
