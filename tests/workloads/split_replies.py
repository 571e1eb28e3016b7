"""Calls a server in a child process, which writes each reply in two parts. The argument is the server's
TCP_NODELAY. It prints the child's PID and port."""

import os
import socket
import sys
import time

listener = socket.create_server(("127.0.0.1", 0))
server = os.fork()
if not server:
    connection = listener.accept()[0]
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, int(sys.argv[1]))
    while connection.recv(1):
        connection.send(b"head")
        connection.send(b"body")
    sys.exit()

client = socket.create_connection(listener.getsockname())
print(server, listener.getsockname()[1], flush=True)
while True:
    client.send(b"?")
    client.recv(8, socket.MSG_WAITALL)
    time.sleep(0.001)
