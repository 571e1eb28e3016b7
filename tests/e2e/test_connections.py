"""The addresses and peers of TCP connections that are short, or that MPTCP carries."""

import shutil
import socket

import pytest
from harness import WORKLOADS, needs_root, read_line, require, wait_until_asleep

pytestmark = pytest.mark.calm


def start_calls(lab, host, protocol, delay_s, others=0, prefix=()):
    """Returns the client's PID, and the server's PID and port."""
    script = shutil.copy(WORKLOADS / "short_calls.py", lab.directory)
    client = lab.start(*prefix, "/usr/bin/python3", script, host, protocol, delay_s, others)
    return client.pid, *map(int, read_line(client).split())


def named_share(lab, pid, resource, peer, after_s=0):
    lab.wallprof("record", "-d", after_s + 1.5, "--no-children", "-p", pid)
    waits = [wait for wait in lab.report("--from", after_s)["waits"] if wait["syscall"] == "recvfrom"]
    named = [wait for wait in waits if wait["resource"] == resource]
    holders = {wait["holder"]["pid"] for wait in named if wait["holder"]}
    # Only a search of all processes finds a client, and a short connection is over before that.
    assert holders <= {peer} if "<-" in resource else holders == {peer}
    return sum(wait["seconds"] for wait in named) / sum(wait["seconds"] for wait in waits)


@needs_root
@pytest.mark.parametrize(
    "host, text, side", [("127.0.0.1", "127.0.0.1", "client"), ("::1", "[::1]", "server")]
)
@pytest.mark.alone
def test_short_connections_have_their_address_where_a_dump_is_too_slow_for_each(lab, host, text, side):
    require("ip", "unshare")
    prefix = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    client, server, port = start_calls(lab, host, socket.IPPROTO_TCP, 0.004, others=6000, prefix=prefix)
    sides = {
        "client": (client, f"tcp {text} -> {text}:{port}", server),
        "server": (server, f"tcp {text}:{port} <- {text}", client),
    }
    # The first dump has to wait for the naming thread, which starts by loading symbols.
    assert named_share(lab, *sides[side], after_s=1.5) > 0.8


@pytest.fixture
def mptcp():
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_MPTCP).close()
    except OSError:
        pytest.skip("this kernel has no MPTCP")
    return socket.IPPROTO_MPTCP


@pytest.mark.parametrize("host, text", [("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")])
def test_an_mptcp_connection_has_its_address_and_peer(user_lab, mptcp, host, text):
    client, server, port = start_calls(user_lab, host, mptcp, 0.05)
    assert named_share(user_lab, client, f"tcp {text} -> {text}:{port}", server) > 0.8


@pytest.mark.parametrize("client_protocol", [socket.IPPROTO_TCP, socket.IPPROTO_MPTCP], ids=["tcp", "mptcp"])
def test_an_mptcp_server_shows_its_listener_and_its_client(lab, mptcp, client_protocol):
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, mptcp) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        port = listener.getsockname()[1]
        with socket.socket(socket.AF_INET, socket.SOCK_STREAM, client_protocol) as client:
            client.connect(listener.getsockname())
            caller = lab.start_sleeper(stdin=client)
        with listener.accept()[0] as connection:
            script = "import socket; print('ready', flush=True); socket.socket(fileno=0)."
            reader = lab.start("/usr/bin/python3", "-c", script + "recv(1)", stdin=connection, ready=True)
        acceptor = lab.start("/usr/bin/python3", "-c", script + "accept()", stdin=listener, ready=True)
    wait_until_asleep(reader.pid)
    wait_until_asleep(acceptor.pid)

    lab.wallprof("record", "-d", 0.5, "-p", f"{reader.pid},{acceptor.pid}")
    waits = {wait["resource"]: wait for wait in lab.report()["waits"]}
    assert waits[f"tcp 127.0.0.1:{port}"]["idle"]
    assert waits[f"tcp 127.0.0.1:{port} <- 127.0.0.1"]["holder"]["pid"] == caller.pid
