"""One thread sleeps with an RLock that a second wants. A third then sleeps with the GIL, which a fourth
wants. A fifth joins the first. It prints their TIDs as JSON."""

import ctypes
import json
import os
import threading
import time

lock = threading.RLock()


def keep_lock():
    with lock:
        os.read(os.pipe()[0], 1)


def want_lock():
    while lock.acquire(blocking=False):
        lock.release()
        time.sleep(0.005)
    with lock:
        pass


def join_keeper():
    threads[0].join()


def want_gil():
    while True:
        time.sleep(0.005)


tids = {"keep_gil": threading.get_native_id()}
threads = []
for work in keep_lock, want_lock, want_gil, join_keeper:
    threads.append(threading.Thread(target=work))
    threads[-1].start()
    tids[work.__name__] = threads[-1].native_id
print(json.dumps(tids), flush=True)
os.read(0, 1)
ctypes.PyDLL(None).pause()
