"""Makes a function, blocks in it until a byte comes, frees it, and makes the next. All have one shape, so
Python gives them the same addresses. Each prints its address and its file, which is named like its caller."""

import os
import sys


def wait(address, file):
    print(address, file, flush=True)
    os.read(0, 1)


def run(file):
    names = {"wait": wait, "sys": sys}
    exec(compile("wait(id(sys._getframe().f_code), sys._getframe().f_code.co_filename)", file, "eval"), names)


def even(turn):
    run(f"even{turn:04}")


def odd(turn):
    run(f"odd{turn:05}")


for turn in range(0, 1000, 2):
    even(turn)
    odd(turn + 1)
