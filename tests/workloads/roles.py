"""`roles.py ROLE [ARG...]` takes that name and plays that part. A server's listener is standard input."""

import asyncio
import http.client
import os
import random
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import zlib
from pathlib import Path
from typing import Callable

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n"
BODY = b"ok"


def announce_ready() -> None:
    print("ready", flush=True)


def rest() -> None:
    while True:
        time.sleep(1)


def start_threads(count: int, function: Callable[[], None]) -> None:
    for _ in range(count):
        threading.Thread(target=function, daemon=True).start()


def connect(port: str) -> socket.socket:
    return socket.create_connection(("127.0.0.1", int(port)))


def upstream(least_s: str, most_s: str) -> None:
    """Answers each HTTP request after a delay in that range."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.read(4096):
            await asyncio.sleep(random.uniform(float(least_s), float(most_s)))
            writer.write(HEAD + BODY)
        writer.close()

    async def serve() -> None:
        server = await asyncio.start_server(answer, sock=socket.socket(fileno=0))
        announce_ready()
        await server.serve_forever()

    asyncio.run(serve())


def gateway(upstream_port: str) -> None:
    """An aiohttp service that keeps its upstream connections alive."""
    from aiohttp import ClientSession, web

    async def application() -> web.Application:
        session = ClientSession()

        async def forward(request: web.Request) -> web.Response:
            async with session.get(f"http://127.0.0.1:{upstream_port}/") as response:
                return web.Response(body=await response.read())

        routes = web.Application()
        routes.router.add_get("/index.html", forward)
        return routes

    web.run_app(application(), sock=socket.socket(fileno=0), print=lambda _: announce_ready())


def visitors(port: str, count: str, pause_s: str) -> None:
    """HTTP clients. They are ready when each has had an answer."""
    all_answered = threading.Barrier(int(count), action=announce_ready)

    def visit() -> None:
        connection = http.client.HTTPConnection("127.0.0.1", int(port))

        def fetch() -> None:
            connection.request("GET", "/index.html")
            response = connection.getresponse()
            assert response.read() and response.status == 200

        fetch()
        all_answered.wait()
        while True:
            time.sleep(float(pause_s))
            fetch()

    start_threads(int(count), visit)
    rest()


def caller(port: str, request: str, pause_s: str) -> None:
    """Repeats one request on one connection, and reads up to the end of a line or of BODY."""
    connection = connect(port)

    def call() -> None:
        connection.sendall(request.encode())
        while not connection.recv(4096).endswith((b"\n", BODY)):
            pass

    call()
    announce_ready()
    while True:
        time.sleep(float(pause_s))
        call()


def two_writes() -> None:
    """Sends the head and the body apart, so Nagle's algorithm holds the body until the delayed ACK."""
    announce_ready()
    connection = socket.socket(fileno=os.dup(0)).accept()[0]
    while connection.recv(4096):
        connection.sendall(b"answer: ")
        connection.sendall(BODY)


def one_by_one() -> None:
    """Serves one client at a time in a second thread, while the first ticks."""

    def serve() -> None:
        connection = socket.socket(fileno=os.dup(0)).accept()[0]
        announce_ready()
        connection.recv(4096)

    start_threads(1, serve)
    rest()


def mute(port: str) -> None:
    with connect(port):
        announce_ready()
        rest()


def compressor() -> None:
    start_threads(10, rest)
    block = os.urandom(1 << 20)
    announce_ready()
    while True:
        zlib.compress(block)


def migration(path: str) -> None:
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("create table stock(n); begin immediate")
    announce_ready()
    rest()


def clerk(path: str) -> None:
    database = sqlite3.connect(path, timeout=600)
    announce_ready()
    database.execute("insert into stock values (1)")


def launcher() -> None:
    """Collects the output of a shell that has gone, and has left a daemon behind."""
    shell = subprocess.Popen(["sh", "-c", "sleep 600 &"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT)
    announce_ready()
    shell.communicate()


def host() -> None:
    """A server that keeps a script running beside it."""
    subprocess.Popen(["sh", "-c", "while sleep 600; do :; done"], stdin=subprocess.DEVNULL)
    upstream("0", "0")


if __name__ == "__main__":
    Path("/proc/self/comm").write_text(sys.argv[1])
    globals()[sys.argv[1]](*sys.argv[2:])
