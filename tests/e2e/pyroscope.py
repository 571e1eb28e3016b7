"""A stand-in for Pyroscope's ingest API, after its documentation. It listens on a loopback port."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

STALL = None
SERIES = re.compile(r"([\w.-]+)(?:\{((?:[\w.]+=[^,{}=]+,?)*)\})?")


class Request(NamedTuple):
    query: dict
    headers: dict
    body: bytes
    status: int


def judge(path, query):
    """The status that the documentation calls for."""
    if path != "/ingest":
        return 404
    is_whole = SERIES.fullmatch(query.get("name", "")) and query.keys() >= {"from", "until"}
    return 200 if is_whole and int(query["from"]) <= int(query["until"]) else 400


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.troubles.pop(0) if self.server.troubles else judge(address.path, query)
        self.server.requests.append(Request(query, dict(self.headers), body, status))
        if status is STALL:
            self.server.closing.wait()
            self.close_connection = True
            return
        text = b"" if status == 200 else b"no \033[2J luck\n"
        self.send_response(status)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


class Pyroscope(ThreadingHTTPServer):
    """Answers its first requests with `troubles`, each a status or STALL."""

    def __init__(self, lab, *troubles):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.troubles = list(troubles)
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        lab.cleanups += [self.closing.set, self.shutdown, self.server_close]
