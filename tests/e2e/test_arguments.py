"""`--args` records command lines, and nothing else does."""

import json

import pytest
from harness import require, wait_until_asleep

pytestmark = pytest.mark.alone

SHELL = ["sh", "-c", "echo ready; read line"]


def start(lab, *words):
    target = lab.start(*SHELL, *words, ready=True)
    wait_until_asleep(target.pid)
    return target.pid


def recorded_arguments(lab):
    return [process["arguments"] for process in lab.report("--view", "processes")["processes"]]


def test_arguments_are_kept_only_when_asked_for(user_lab):
    pid = start(user_lab, "--password=hunter2")
    user_lab.wallprof("record", "-d", 0.1, "-p", pid)
    assert recorded_arguments(user_lab) == [""]
    assert "hunter2" not in user_lab.wallprof("stacks", "--json", "-p", pid).stdout

    line = "sh -c 'echo ready; read line' --password=hunter2"
    user_lab.wallprof("record", "--args", "-d", 0.1, "-p", pid)
    assert recorded_arguments(user_lab) == [line]
    assert line in user_lab.wallprof("report", "--view", "processes").stdout
    assert line in user_lab.wallprof("stacks", "--args", "-p", pid).stdout
    (thread,) = json.loads(user_lab.wallprof("stacks", "--args", "--json", "-p", pid).stdout)["threads"]
    assert thread["arguments"] == line


def test_arguments_stay_text_and_a_long_line_keeps_its_ends(user_lab):
    pid = start(user_lab, "\033[2J\n", *["-Iinclude"] * 5000, "last.c")
    user_lab.wallprof("record", "--args", "-d", 0.1, "-p", pid)
    (line,) = recorded_arguments(user_lab)
    assert r" '\x1b[2J\x0a' " in line and line.endswith(" last.c") and "..." in line and len(line) < 4200
    assert "\033" not in user_lab.wallprof("report", "--view", "processes").stdout


def test_each_compiler_of_a_build_has_its_file(user_lab):
    require("make")
    sources = [f"part{number}.c" for number in range(4)]
    for source in sources:
        functions = (
            f"int f{n}(int x) {{ while (x % {n + 2}) x = x * 3 + 1; return x; }}" for n in range(150)
        )
        (user_lab.directory / source).write_text("\n".join(functions))
    objects = [source.replace(".c", ".o") for source in sources]
    user_lab.wallprof("record", "--args", "--", "make", "-j2", "CFLAGS=-O2", *objects)
    compilers = [line.split() for line in recorded_arguments(user_lab) if "/cc1 " in line]
    assert {word for words in compilers for word in words if word in sources} == set(sources)


def test_a_count_of_processes_that_may_have_missed_some_says_so(user_lab):
    loop = "for i in $(seq 100); do sleep 0.005; done"
    assert "processes sampled" in user_lab.wallprof("-F", 50, "--", "sh", "-c", loop).stdout.splitlines()[0]
