"""`server SECONDS` answers each request that late. `client PORT` calls it in a loop, beside an idle pool."""

import http.client
import http.server
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

POOL_THREADS = 8


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(float(sys.argv[2]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def serve():
    Path("/proc/self/comm").write_text("slow-server")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


def call(port):
    pool = ThreadPoolExecutor(POOL_THREADS)
    all_started = threading.Barrier(POOL_THREADS)
    list(pool.map(lambda _: all_started.wait(), range(POOL_THREADS)))
    print("ready", flush=True)
    while True:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", "/")
        connection.getresponse().read()
        connection.close()


if sys.argv[1] == "server":
    serve()
else:
    call(int(sys.argv[2]))
