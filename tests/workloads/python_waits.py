"""Threads that wait for ever, each on another of Python's objects. With `gil`, threads that only compute."""

import os
import queue
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

lock = threading.Lock()


def on_lock() -> None:
    lock.acquire()


def on_queue() -> None:
    queue.Queue().get()


def on_simple_queue() -> None:
    queue.SimpleQueue().get()


def on_event() -> None:
    threading.Event().wait()


def on_condition() -> None:
    with (condition := threading.Condition()):
        condition.wait()


def on_future() -> None:
    Future().result()


def stuck_job() -> None:
    queue.Queue().get()


def hog() -> None:
    while True:
        sum(range(10000))


if sys.argv[1:] == ["gil"]:
    targets = [hog] * 3
else:
    lock.acquire()
    targets = [on_lock, on_queue, on_simple_queue, on_event, on_condition, on_future]
    busy, idle = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    busy.submit(stuck_job)
    idle.submit(int).result()
for target in targets:
    threading.Thread(target=target, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
os._exit(0)  # without waiting for the stuck job
