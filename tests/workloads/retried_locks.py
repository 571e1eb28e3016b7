"""Holds a lock on a file, or sleeps between attempts to get it. The argument names the function to run."""

import fcntl
import os
import socket
import sqlite3
import sys
import threading
import time


def ready() -> None:
    print("ready", flush=True)


def hold_database() -> None:
    database = sqlite3.connect("stock.db", isolation_level=None)
    database.execute("create table item(n)")
    database.execute("begin immediate")
    ready()
    sys.stdin.read()


def tick() -> None:
    while True:
        time.sleep(0.05)


def retry_database() -> None:
    database = sqlite3.connect("stock.db", timeout=600)
    threading.Thread(target=tick, daemon=True).start()
    ready()
    database.execute("insert into item values (1)")


def tick_beside_database() -> None:
    """It was refused once, and has given up."""
    database = sqlite3.connect("stock.db", timeout=0)
    try:
        database.execute("insert into item values (1)")
    except sqlite3.OperationalError:
        ready()
        tick()


def hold_flock() -> None:
    with open("stock.db", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        ready()
        sys.stdin.read()


def retry_flock() -> None:
    with open("stock.db", "w") as file:
        ready()
        while True:
            try:
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)


def poll_beside_inherited_lock() -> None:
    """The child's errno is EAGAIN too, but from a pipe."""
    with open("master.pid", "w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        if os.fork():
            os.wait()
        empty, _ = os.pipe2(os.O_NONBLOCK)
        ready()
        while True:
            try:
                os.read(empty, 1)
            except BlockingIOError:
                time.sleep(0.05)


def retry_connect() -> None:
    """Beside a listener, which makes the first thread look like a timer."""
    listener, closed = socket.create_server(("127.0.0.1", 0)), socket.socket()
    closed.bind(("127.0.0.1", 0))
    threading.Thread(target=listener.accept, daemon=True).start()
    ready()
    while True:
        with socket.socket() as client:
            client.connect_ex(closed.getsockname())
        time.sleep(0.2)


globals()[sys.argv[1]]()
