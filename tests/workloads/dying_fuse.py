"""Serves a program from a FUSE file system, runs it and prints its PID. Needs a mount namespace.

It answers until it is stopped by SIGSTOP. Its exit closes /dev/fuse, which aborts the connection."""

import ctypes
import os
import stat
import struct
import sys
from pathlib import Path
from typing import Optional

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
ROOT, FILE = 1, 2
ENOSYS = 38
ASYNC_READ = 1  # of INIT
DIRECT_IO = 1  # of OPEN
HEADER_SIZE = 40
CONTENTS = Path(sys.argv[1]).read_bytes()


def attributes(node: int) -> bytes:
    mode = 0o755 | (stat.S_IFDIR if node == ROOT else stat.S_IFREG)
    return struct.pack("6Q10I", node, len(CONTENTS), 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(operation: int, node: int, request: bytes) -> Optional[bytes]:
    if operation == READ:
        _, offset, size = struct.unpack_from("2QI", request, HEADER_SIZE)
        return CONTENTS[offset:][:size]
    return {
        INIT: struct.pack("4I2HI", 7, 22, 1 << 17, ASYNC_READ, 0, 0, 4096),
        LOOKUP: struct.pack("4Q2I", FILE, 0, 0, 0, 0, 0) + attributes(FILE),
        GETATTR: struct.pack("Q2I", 0, 0, 0) + attributes(node),
        OPEN: struct.pack("Q2I", 0, DIRECT_IO, 0),
    }.get(operation)


device = os.open("/dev/fuse", os.O_RDWR)
os.mkdir("remote")
options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
assert ctypes.CDLL(None).mount(b"dying", b"remote", b"fuse", 0, options.encode()) == 0
if os.fork() == 0:
    os.close(device)
    print(os.getpid(), flush=True)
    os.execv("remote/program", ["program"])

while True:
    request = os.read(device, 1 << 17)
    _, operation, unique, node = struct.unpack_from("2I2Q", request)
    if operation not in (FORGET, BATCH_FORGET, INTERRUPT):
        body = answer(operation, node, request)
        error = -ENOSYS if body is None else 0
        os.write(device, struct.pack("IiQ", 16 + len(body or b""), error, unique) + (body or b""))
