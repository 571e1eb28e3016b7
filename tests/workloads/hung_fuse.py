"""Mounts a FUSE file system with one file, and stops answering at the first read. Needs a mount namespace."""

import ctypes
import os
import signal
import stat
import struct

LOOKUP, GETATTR, OPEN, READ, INIT = 1, 3, 14, 15, 26
ROOT, FILE = 1, 2
ENOSYS = 38


def attributes(node):
    mode = stat.S_IFDIR | 0o755 if node == ROOT else stat.S_IFREG | 0o644
    return struct.pack("6Q10I", node, 4096, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(operation, node):
    """No attribute may be cached, so a plain stat has to ask."""
    return {
        INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
        LOOKUP: struct.pack("4Q2I", FILE, 0, 0, 0, 0, 0) + attributes(FILE),
        GETATTR: struct.pack("Q2I", 0, 0, 0) + attributes(node),
        OPEN: struct.pack("Q2I", 0, 1, 0),
    }.get(operation)


device = os.open("/dev/fuse", os.O_RDWR)
os.mkdir("remote")
options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
assert ctypes.CDLL(None).mount(b"hung", b"remote", b"fuse", 0, options.encode()) == 0
reader = os.fork()
if reader == 0:
    os.close(device)
    os.read(os.open("remote/report.csv", os.O_RDONLY), 1)
    os._exit(0)

while True:
    _, operation, unique, node = struct.unpack_from("2I2Q", os.read(device, 1 << 17))
    if operation == READ:
        print(reader, flush=True)
        signal.pause()
    body = answer(operation, node)
    os.write(
        device, struct.pack("IiQ", 16 + len(body or b""), 0 if body else -ENOSYS, unique) + (body or b"")
    )
