"""Builds the Go workloads, and runs go_service.go."""

import http.client
import os

from harness import DEADLINE_S, WORKLOADS, read_line, require

STRIPPED = "-ldflags=-s -w"


def build_go(lab, sources, *flags, go="go", **variables):
    """Compiles the sources, which are separated by spaces, and returns the program's path."""
    require(go)
    sources = [WORKLOADS / name for name in sources.split()]
    environment = {
        **os.environ,
        "GOCACHE": os.environ.get("GOCACHE") or str(lab.built / "go-cache"),
        "GOPATH": str(lab.built / "go"),
        "GOTOOLCHAIN": "local",
        "CC": "gcc",
    }
    if any("cgo" in source.stem for source in sources):
        environment["CGO_ENABLED"] = "1"
    compiler = ["env", *map("=".join, variables.items()), go, "build", "-buildvcs=false", *flags]
    return lab.build_once(sources[0].stem, compiler, sources, env=environment, cwd=lab.built)


class GoService:
    """`upstream` is a port of 127.0.0.1, and `sleepers` a number of goroutines that only sleep."""

    def __init__(self, lab, upstream, sleepers=0, go="go"):
        self.lab = lab
        process = lab.start(build_go(lab, "go_service.go", go=go), f"127.0.0.1:{upstream}", sleepers)
        self.pid, self.port = process.pid, int(read_line(process))

    def connect(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_S)
        self.lab.cleanups.append(connection.close)
        return connection

    def get(self, path, connection):
        connection.request("GET", path)
        return connection.getresponse().read()
