"""Forks a child that prints its PID, and that tells Python of the fork only once it is sent a byte."""

import ctypes
import os
import time


def serve():
    time.sleep(600)


ctypes.pythonapi.PyOS_BeforeFork()
if ctypes.PyDLL(None).fork():
    ctypes.pythonapi.PyOS_AfterFork_Parent()
    os.wait()
else:
    print(os.getpid(), flush=True)
    os.read(0, 1)
    ctypes.pythonapi.PyOS_AfterFork_Child()
    serve()
