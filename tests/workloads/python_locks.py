"""One thread sleeps with an RLock that a second wants. A third then sleeps with the GIL, which a fourth
wants. It prints their TIDs as JSON."""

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


def want_gil():
    while True:
        time.sleep(0.005)


tids = {"keep_gil": threading.get_native_id()}
for work in keep_lock, want_lock, want_gil:
    thread = threading.Thread(target=work)
    thread.start()
    tids[work.__name__] = thread.native_id
print(json.dumps(tids), flush=True)
os.read(0, 1)
ctypes.PyDLL(None).pause()
