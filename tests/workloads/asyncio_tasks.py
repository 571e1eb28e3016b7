"""Suspends asyncio tasks for good, each kind at a line of its own, and prints what Python says of them."""

import asyncio
import json
import socket
import sys

UPSTREAM_CALLS = 5


async def nap():
    await asyncio.sleep(1000)


async def take(lock):
    async with lock:
        await nap()


async def consume(queue):
    await queue.get()


async def feed(event):
    await event.wait()
    yield


async def iterate(event):
    async for _ in feed(event):
        pass


class Later:
    def __await__(self):
        return nap().__await__()


async def defer():
    await Later()


async def ask(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"?")
    await reader.read(1)


async def admit(listener):
    await asyncio.get_running_loop().sock_accept(listener)


def chain(task):
    """Innermost first. Python cannot see through the wrappers of `iterate` and `defer`."""
    frames, awaited = [], task.get_coro()
    while hasattr(awaited, "cr_frame"):
        frames.insert(
            0, [awaited.cr_code.co_qualname, awaited.cr_code.co_filename, awaited.cr_frame.f_lineno]
        )
        awaited = awaited.cr_await
    return frames


def report(tasks):
    chains = [chain(task) for task in tasks]
    if sum(c[0][0].endswith("_wait_for_data") for c in chains if c) < UPSTREAM_CALLS:
        asyncio.get_running_loop().call_later(0.01, report, tasks)
    else:
        print(json.dumps(chains), flush=True)


async def main(port):
    lock, event = asyncio.Lock(), asyncio.Event()
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setblocking(False)
    coroutines = [take(lock) for _ in range(21)] + [ask(port) for _ in range(UPSTREAM_CALLS)]
    coroutines += [consume(asyncio.Queue()), iterate(event), defer(), admit(listener)]
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    asyncio.get_running_loop().call_soon(report, tasks)
    await asyncio.gather(*tasks)


asyncio.run(main(int(sys.argv[1])))
