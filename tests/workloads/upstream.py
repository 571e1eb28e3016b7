"""Answers each request after the seconds in its first argument, or at once if it says "quick". With
"threads" as the second, each connection has a thread; with "loop" one thread serves all, beside a main
thread that waits on a condition. It prints its port and the TID of the thread that listens."""

import asyncio
import socket
import sys
import threading
import time

delay_s, style = float(sys.argv[1]), sys.argv[2]
listener = socket.create_server(("127.0.0.1", 0), backlog=512)
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def answer(connection: socket.socket) -> None:
    with connection:
        while request := connection.recv(4096):
            if request != b"quick":
                time.sleep(delay_s)
            connection.send(REPLY)


class Answerer(asyncio.Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def data_received(self, request: bytes) -> None:
        asyncio.get_running_loop().call_later(
            0 if request == b"quick" else delay_s, self.transport.write, REPLY
        )


async def serve_in_loop() -> None:
    await asyncio.get_running_loop().create_server(Answerer, sock=listener, backlog=512)
    print(listener.getsockname()[1], threading.get_native_id(), flush=True)
    await asyncio.Event().wait()


if style == "loop":
    threading.Thread(target=asyncio.run, args=[serve_in_loop()]).start()
    threading.Thread(target=threading.Event().wait).start()
    threading.Event().wait()
print(listener.getsockname()[1], threading.get_native_id(), flush=True)
while True:
    threading.Thread(target=answer, args=[listener.accept()[0]]).start()
