"""Makes code, sleeps in it, frees it, and makes the next. All has one shape, so Python gives it the same
addresses. Its file is named like the function that made it."""

import time


def run(stem):
    eval(compile("time.sleep(0.005)", stem + ".py", "eval"), {"time": time})


def ping():
    run("ping")


def pong():
    run("pong")


print("ready", flush=True)
while True:
    ping()
    pong()
