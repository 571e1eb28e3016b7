"""WSGI applications. BACKEND in the environment is an upstream's port, or PostgreSQL's socket folder."""

import functools
import os
import socket
from typing import Any, Callable


def hello(environment: dict, start_response: Callable) -> list[bytes]:
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


def quote(environment: dict, start_response: Callable) -> list[bytes]:
    with socket.create_connection(("127.0.0.1", int(os.environ["BACKEND"]))) as upstream:
        upstream.sendall(b"GET / HTTP/1.0\r\n\r\n")
        upstream.recv(4096)
    return hello(environment, start_response)


@functools.cache
def database() -> Any:
    import psycopg2

    return psycopg2.connect(host=os.environ["BACKEND"], user="postgres")


def order(environment: dict, start_response: Callable) -> list[bytes]:
    with database(), database().cursor() as cursor:
        cursor.execute("update stock set n = n + 1; select pg_sleep(0.1)")
    return hello(environment, start_response)
