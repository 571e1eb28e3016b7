"""Threads that block under many kinds of call. It prints its PID and Python's own view of their stacks, by
TID, as one line of JSON. With `fork`, all this happens in the child of a thread. It runs on 3.8 and later."""

import asyncio
import contextlib
import json
import os
import sys
import threading
import time

NEVER, _ = os.pipe()


def block(*_):
    os.read(NEVER, 1)


class Pool:
    def __init__(self):
        self.size

    @property
    def size(self):
        return self[0]

    def __getitem__(self, _):
        def nested():
            return [block() for _ in range(1)]

        return nested()


class Warm:
    def __init__(self, last):
        if last:
            block()


def specialized():
    for turn in range(1000):
        Warm(turn == 999)


def through_c():
    sorted(
        [1],
        key=lambda _: list(map(block, [1])),
    )


def generators():
    def inner():
        yield block()

    def outer():
        yield from inner()

    for _ in outer():
        pass


def coroutines():
    async def fetch():
        await asyncio.sleep(0)
        block()

    async def handle():
        await fetch()

    asyncio.run(handle())


def handlers():
    @contextlib.contextmanager
    def guard():
        try:
            yield
        finally:
            block()

    with guard():
        raise KeyError


def destructor():
    class Doomed:
        __del__ = block

    doomed = Doomed()  # noqa: F841


def recursion(depth=300):
    return recursion(depth - 1) if depth else block()


def wide_names():
    source = "def é(): 待()\ndef 待():" + "\n" * 5000 + " 𠀀()\ndef 𠀀(): block()\né()"
    exec(compile(source, "/nowhere/" + "long" * 100 + "/fiché.py", "exec"), {"block": block})


def stack_of(frame):
    code = frame.f_code
    place = [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]
    return [place] + (stack_of(frame.f_back) if frame.f_back else [])


def report(tids, names):
    while True:
        frames = sys._current_frames()
        stacks = {tid: stack_of(frames[ident]) for ident, tid in tids.items()}
        if all(
            stack[0] == ["block", __file__, block.__code__.co_firstlineno + 1] for stack in stacks.values()
        ):
            return print(json.dumps({"pid": os.getpid(), "stacks": stacks, "names": names}), flush=True)
        time.sleep(0.005)


def main():
    tids = {threading.get_ident(): threading.get_native_id()}
    names = {}
    for shape in (
        Pool,
        specialized,
        through_c,
        generators,
        coroutines,
        handlers,
        destructor,
        recursion,
        wide_names,
    ):
        thread = threading.Thread(target=shape, name=f"thread für {shape.__name__}")
        if len(tids) % 2:
            vars(thread)  # which gives it a real dict
        thread.start()
        names[thread.native_id] = thread.name
        tids[thread.ident] = thread.native_id
    threading.Thread(target=report, args=[tids, names]).start()
    block()


if sys.argv[1:] == ["fork"]:
    threading.Thread(target=lambda: os.wait() if os.fork() else main()).start()
    block()
main()
