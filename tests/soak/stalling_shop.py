"""A WSGI application that is quick, but for three paths that each stall for 300 ms in another way."""

import fcntl
import os
import socket
import time

STALL_S = 0.3


def back_off():
    time.sleep(STALL_S)


def lock_ledger():
    with open("ledger", "w") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)


def ask_bank():
    with socket.create_connection(("127.0.0.1", int(os.environ["BANK"]))) as bank:
        bank.sendall(b"balance?")
        bank.recv(1)


def application(environment, start_response):
    stall = {"/sleep": back_off, "/lock": lock_ledger, "/network": ask_bank}.get(environment["PATH_INFO"])
    if stall:
        stall()
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
