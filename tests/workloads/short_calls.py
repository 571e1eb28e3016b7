"""Calls a server in a child process, with a new connection for each request, and prints the child's PID and
port. Arguments: the host, the protocol's number, the seconds that each side takes to speak, and a number of
other connections to leave open."""

import os
import resource
import socket
import sys
import time

host, protocol, delay_s, others = sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])
BACKLOG = 1000


def new_socket():
    return socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, protocol)


def listen():
    listener = new_socket()
    listener.bind((host, 0))
    listener.listen(BACKLOG)
    return listener


def connect(listener):
    client = new_socket()
    client.connect(listener.getsockname())
    return client


def serve(listener):
    while True:
        with listener.accept()[0] as connection:
            connection.recv(1)
            time.sleep(delay_s)
            connection.send(b"x")


resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
listener = listen()
address = listener.getsockname()
server = os.fork() or serve(listener)
listener.close()

idle_listeners = [listen() for _ in range(others // BACKLOG)]
crowd = [connect(idle) for idle in idle_listeners for _ in range(BACKLOG)]
print(server, address[1], flush=True)
while True:
    with new_socket() as client:
        client.connect(address)
        time.sleep(delay_s)
        client.send(b"x")
        client.recv(1)
