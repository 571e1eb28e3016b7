"""Stacks of real programs: complete under load, and equal to eu-stack's at rest."""

import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT, needs_root, require, wait_until_asleep
from servers import Nginx, Postgres, Redis, children_of
from stacks import TOOLS, recorded_stacks

pytestmark = [pytest.mark.slow, pytest.mark.alone]

SECONDS = float(os.environ.get("STACKS_SECONDS", 3))

PYTHON_LOAD = """
import hashlib, json, re, threading, time, zlib
def work():
    while True:
        text = json.dumps([{"key": str(i) * 20} for i in range(2000)])
        re.findall(r"\\d+", text), json.loads(text)
        hashlib.sha256(zlib.compress(text.encode())).digest()
        time.sleep(0.001)
threading.Thread(target=work).start()
print("ready", flush=True)
work()
"""

SQLITE_LOAD = """
create table t(a primary key, b);
with recursive n(i) as (select 1 union all select i + 1 from n)
insert or replace into t select abs(random()) % 50000, hex(randomblob(50)) from n;
"""


def loaded(server):
    server.start_load()
    return ["-p", server.pid, "-d", SECONDS]


def python_under_load(lab):
    return ["-p", lab.start("/usr/bin/python3", "-c", PYTHON_LOAD, ready=True).pid, "-d", SECONDS]


def sqlite_under_load(lab):
    require("sqlite3")
    return ["-p", lab.start("sqlite3", "test.db", SQLITE_LOAD).pid, "-d", SECONDS]


def make_under_load(lab):
    tree = lab.directory / "tree"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", ".git"))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    make = lab.start("make", "-s", "-j2", "-C", tree, env=environment, stderr=subprocess.DEVNULL)
    return ["-p", make.pid, "-d", 3 * SECONDS]


LOADS = {
    "redis": lambda lab: loaded(Redis(lab, "--appendonly", "yes")),
    "postgres": lambda lab: loaded(Postgres(lab)),
    "nginx": lambda lab: loaded(Nginx(lab)),
    "python": python_under_load,
    "sqlite": sqlite_under_load,
    "make": make_under_load,
}


def assert_nearly_all_complete(lab, what):
    share = lab.report()["quality"]["complete_stacks"]
    print(f"{what}: {share:.2%} of stacks complete")
    cut = {stack: seconds for stack, seconds in recorded_stacks(lab).items() if stack.startswith("[")}
    assert share >= 0.995, cut


@pytest.mark.parametrize("program", LOADS)
def test_stacks_are_complete_under_load(lab, program):
    target = LOADS[program](lab)
    lab.wallprof("record", "-F", 499, *target)
    assert_nearly_all_complete(lab, program)


@needs_root
def test_stacks_are_complete_without_libcs_debug_files(lab):
    require("unshare", "mount")
    hidden = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmpfs /usr/lib/debug; exec "$@"', "sh"]
    timed_load = ["timeout", "--foreground", SECONDS, "/usr/bin/python3", "-c", PYTHON_LOAD]
    lab.run(*hidden, lab.wallprof_path, "record", "-F", 499, "--", *timed_load, status=124)
    assert_nearly_all_complete(lab, "python without debug files")
    assert any(re.search(r";libc(\.so\.6|-2\.\d+\.so)\+0x", stack) for stack in recorded_stacks(lab))


def python_at_rest(lab):
    script = (
        "import threading; threading.Thread(target=threading.Event().wait).start(); print('ready'); input()"
    )
    return lab.start("/usr/bin/python3", "-uc", script, ready=True).pid


def sqlite_at_rest(lab):
    require("sqlite3")
    return lab.start("sqlite3", "-cmd", ".shell echo ready", ready=True).pid


def make_at_rest(lab):
    (lab.directory / "Makefile").write_text("all:\n\t@echo ready; cat\n")
    return lab.start("make", "-s", ready=True).pid


def postgres_at_rest(lab):
    return Postgres(lab).start_session()


AT_REST = {
    "redis": lambda lab: Redis(lab, "--hz", 1).pid,
    "postgres": postgres_at_rest,
    "nginx": lambda lab: children_of(Nginx(lab).pid)[0],
    "python": python_at_rest,
    "sqlite": sqlite_at_rest,
    "make": make_at_rest,
}


def addresses_by_thread(lab, *command):
    threads = lab.run(*command, env={**os.environ, "DEBUGINFOD_URLS": ""}).stdout.split("TID ")[1:]
    return {
        int(text.partition(":")[0]): [int(word, 16) for word in re.findall(r"0x\w+", text)]
        for text in threads
    }


@pytest.mark.parametrize("program", AT_REST)
def test_every_address_agrees_with_eu_stack(lab, program):
    require("eu-stack")
    pid = AT_REST[program](lab)

    def agree():
        wait_until_asleep(pid)
        ours = addresses_by_thread(lab, TOOLS / "addresses", pid)
        assert all(len(addresses) > 3 for addresses in ours.values())
        return ours == addresses_by_thread(lab, "eu-stack", "-q", "-p", pid)

    # A timer may wake the program between the two looks.
    assert any(agree() for _ in range(3))
