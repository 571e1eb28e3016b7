"""A server's event loop with connections to an upstream on the loopback. Arguments: the selector (Epoll,
Poll or Select), the upstream's port, a number of connections that fetch one answer and then rest, and a
number that then ask again and again. It prints its own port once each of them has asked."""

import selectors
import socket
import sys

selector = getattr(selectors, sys.argv[1] + "Selector")()
port, resting, asking = map(int, sys.argv[2:])
listener = socket.create_server(("127.0.0.1", 0))
selector.register(listener, selectors.EVENT_READ)


def call(request: bytes) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.send(request)
    selector.register(connection, selectors.EVENT_READ)
    return connection


for _ in range(resting):
    call(b"quick").recv(100)
for _ in range(asking):
    call(b"slow")
print(listener.getsockname()[1], flush=True)
while True:
    for key, _ in selector.select():
        key.fileobj.recv(100)
        key.fileobj.send(b"slow")
