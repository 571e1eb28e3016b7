"""Calls that a torn reading would mix up: a function whose name begins with `a` only calls others that do,
and likewise `b`. With `slow`, each lasts about a millisecond, and input makes it print the share of `a`."""

import select
import sys
import time


def a2():
    return 1


def b2(x=1, y=2):
    z = x + y
    return z


def a1():
    return a2()


def b1():
    return b2()


def a_items():
    yield a2()
    yield a2()


def b_key(_):
    return b2()


def a():
    a1()
    for _ in a_items():
        pass


def b():
    b1()
    min((1, 2), key=b_key)


def a_slow():
    for _ in range(6000):
        a()


def b_slow():
    for _ in range(2500):
        b()


def tiny():
    while True:
        a()
        b()


def slow():
    in_a = in_b = 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        start = time.perf_counter()
        a_slow()
        middle = time.perf_counter()
        b_slow()
        in_a, in_b = in_a + middle - start, in_b + time.perf_counter() - middle
    print(in_a / (in_a + in_b), flush=True)


print("ready", flush=True)
slow() if sys.argv[1:] == ["slow"] else tiny()
