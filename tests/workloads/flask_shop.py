"""A Flask application with a different fault behind each path. BACKEND is PostgreSQL's socket folder."""

import contextlib
import os
import queue
import re
import socket
from typing import Any, Iterator

import flask
import psycopg2

app = flask.Flask(__name__)
pool: queue.Queue = queue.Queue()
pool.put(None)  # its one connection is made on first use


def take_connection() -> Any:
    connection = pool.get()  # line: pool
    return connection or psycopg2.connect(host=os.environ["BACKEND"], user="postgres")


@contextlib.contextmanager
def pooled_cursor() -> Iterator[Any]:
    connection = take_connection()
    with connection, connection.cursor() as cursor:
        yield cursor
    pool.put(connection)


@app.route("/catalog")
def catalog() -> flask.Response:
    """This one is healthy. Its one write lets a benchmark count requests."""
    os.write(1, b"catalog\n")
    return flask.jsonify([{"item": item, "name": f"item {item}"} for item in range(50)])


@app.route("/prices")
def prices() -> str:
    with pooled_cursor() as cursor:
        for item in range(100_000):
            cursor.execute("select price(%s)", [item])  # line: price
    return "ok"


def charge_card(port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as bank:
        bank.sendall(b"?")
        bank.recv(1)  # line: bank


@app.route("/checkout/<int:port>")
def checkout(port: int) -> str:
    with pooled_cursor():
        charge_card(port)
    return "ok"


@app.route("/leak")
def leak() -> str:
    take_connection()
    return "ok"


@app.route("/reserve")
def reserve() -> str:
    with pooled_cursor() as cursor:
        cursor.execute("update stock set n = n - 1")  # line: update
    return "ok"


@app.route("/validate")
def validate() -> str:
    return str(re.fullmatch("(a+)+", "a" * 99 + "!"))  # line: match
