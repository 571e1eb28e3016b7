"""What is read from a PHP process is what PHP itself says, and other interpreters get a note."""

import fcntl
import json
import os
import re
import sys
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, read_line, require, seconds_under, wait_until, wait_until_asleep
from servers import PhpFpm
from stacks import install
from versions import versions_of

pytestmark = pytest.mark.alone

SYSTEM_PHP = "/usr/bin/php"
FILE_LEVEL = {"require", "eval"}


@pytest.fixture(params=versions_of("php", SYSTEM_PHP))
def php(request):
    require(request.param)
    return request.param


def stack_of(lab, pid):
    wait_until_asleep(pid)
    [thread] = json.loads(lab.wallprof("stacks", "--json", "-p", pid).stdout)["threads"]
    return thread["stack"]


def php_frames(stack):
    return [(f["function"], f["file"] or "", f["line"] or 0) for f in stack if f["language"] == "php"]


def outline(stack):
    return "".join("p" * (f["language"] == "php") + "E" * (f["function"] == "execute_ex") for f in stack)


def own_frames(process):
    """debug_backtrace pairs each function with the place that it was called from."""
    file, line, calls = json.loads(read_line(process))
    places = [(file, line)] + [(call.get("file", ""), call.get("line", 0)) for call in calls]
    names = ["::".join(filter(None, [call.get("class"), call["function"]])) for call in calls]
    names = ["{main}" if name in FILE_LEVEL else name for name in names] + ["{main}"]
    return [("fgets", "", 0)] + [(name, *place) for name, place in zip(names, places)]


def all_text(result):
    return " ".join((result.stdout + result.stderr).split())


def test_a_blocked_stack_is_phps_own(lab, php):
    process = lab.start(php, "-n", WORKLOADS / "php_blocked.php")
    own = own_frames(process)
    stack = stack_of(lab, process.pid)
    assert php_frames(stack) == own
    assert re.fullmatch("(p+E)+", outline(stack)), "each run of frames has one evaluator"


def test_in_a_fiber_with_opcache_and_without_root(user_lab):
    require(SYSTEM_PHP)
    script = install(user_lab, WORKLOADS / "php_blocked.php", "blocked.php")
    opcache = ["-dzend_extension=opcache", "-dopcache.enable_cli=1", "-dopcache.file_update_protection=0"]
    process = user_lab.start(SYSTEM_PHP, "-n", *opcache, script, "fiber")
    own = own_frames(process)
    stack = stack_of(user_lab, process.pid)
    assert [frame for frame in php_frames(stack) if frame[0] != "{fiber}"] == own
    assert re.fullmatch("(p+E)+ppp", outline(stack)), "what started the fiber is not on its native stack"


def test_the_layout_is_that_of_the_headers(lab, php):
    folder, config = ROOT / "runtime" / "php", Path(php).with_name("php-config")
    require(config)
    headers = lab.run(config, "--include-dir").stdout.strip()
    _, _, row = lab.run(sys.executable, folder / "make_layouts.py", headers).stdout.partition("\n")
    assert ".build_id" in row and row in (folder / "layouts.inc").read_text()


@pytest.mark.parametrize(
    "other_id, reason", [(b"API20990101", "is unknown"), (b"API20190902", "not laid out")]
)
def test_a_strange_build_gets_native_frames_and_a_note(lab, other_id, reason):
    require(SYSTEM_PHP)
    program = install(lab, SYSTEM_PHP, "php")
    program.write_bytes(re.sub(rb"API\d{8}(?=,NTS)", other_id, program.read_bytes()))
    process = lab.start(program, "-n", "-r", 'echo "ready\\n"; fgets(STDIN);', ready=True)
    assert not php_frames(stack_of(lab, process.pid))
    text = all_text(lab.wallprof("stacks", "-p", process.pid))
    assert "execute_ex" in text and reason in text


def test_an_interpreter_that_is_not_read_gets_a_note(lab):
    require("perl")
    process = lab.start("perl", "-e", '$| = 1; print "ready\\n"; <STDIN>', ready=True)
    wait_until_asleep(process.pid)
    assert all_text(lab.wallprof("stacks", "-p", process.pid)).count("Perl's own functions and lines") == 1


def test_the_first_screen_of_fpm_has_the_line_and_the_holder_of_a_file_lock(lab):
    path = lab.directory / "stock.lock"
    code = f"\nfunction reserve() {{\n flock(fopen('{path}', 'r'), LOCK_EX);\n}}\nreserve()"
    with path.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        fpm = PhpFpm(lab, code)
        fpm.front.start_load(connections=2)
        waiting = [f"-> FLOCK ADVISORY WRITE {pid} " for pid in fpm.workers()]
        wait_until(
            lambda: all(text in " ".join(Path("/proc/locks").read_text().split()) for text in waiting),
            "both workers wait",
        )
        lab.wallprof("record", "-p", fpm.pid, "-d", 0.5)
    report = lab.report()
    assert "reserve index.php:3" in report["findings"][0]["text"]
    assert report["waits"][0]["holder"]["pid"] == os.getpid()


def record_calls(lab, php, *arguments):
    process = lab.start(php, "-n", WORKLOADS / "php_calls.php", *arguments, ready=True)
    lab.wallprof("record", "-p", process.pid, "-d", 3, "-F", 999)
    return process, lab.folded()


@pytest.mark.statistical
def test_tiny_calls_are_not_put_under_the_wrong_caller(lab, php):
    paths = ["{main} tiny a a1 a2".split(), "{main} tiny b b1 b2".split()]

    def is_possible(frames):
        names = [name for name in frames if any(name in path for path in paths)]
        return any(names == path[: len(names)] for path in paths)

    _, folded = record_calls(lab, php)
    impossible = [(frames, seconds) for frames, seconds in folded if not is_possible(frames)]
    assert seconds_under(folded, "tiny") > 0.9 * seconds_under(folded)
    assert seconds_under(impossible) < 0.001 * seconds_under(folded), impossible


@pytest.mark.statistical
def test_functions_that_run_for_a_millisecond_get_their_shares(lab, php):
    process, folded = record_calls(lab, php, "slow")
    os.write(process.stdin.fileno(), b"\n")
    share = seconds_under(folded, "a_slow") / seconds_under(folded)
    three_sigma = 3 * 0.5 / lab.report()["quality"]["samples"] ** 0.5
    assert share == pytest.approx(float(read_line(process)), abs=0.025 + three_sigma)
