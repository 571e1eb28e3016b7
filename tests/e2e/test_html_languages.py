"""The page shows each language's frames, finds them, and gives them the times of `report` and of the export.

Python's are in tests/recordings/, and so are tested with the rest of the page.
"""

import re

import pytest
from go_programs import build_go
from harness import WORKLOADS, read_line, require, seconds_under, wait_until_asleep
from pages import budget, close_to, reported, show
from stacks import x86_64_only
from test_java import build_java, start_depot
from test_node import start_blocked
from test_php import SYSTEM_PHP

pytest_plugins = ["pages"]
pytestmark = pytest.mark.slow


def record_and_show(lab, browser, pid):
    lab.wallprof("record", "-p", pid, "-d", 0.2)
    show(lab, browser, "--idle", "show")
    assert budget(browser) == close_to(reported(lab))


def assert_found(lab, page, function):
    """By its name as it stands, though a regular expression would read that otherwise."""
    seconds = seconds_under(lab.folded("--idle", "show"), function)
    assert seconds > 0 and sum(reported(lab, "--focus", re.escape(function))) == close_to(seconds)
    page.type("#search", function)
    assert set(page.all(".box.match")) == {function} and page.seconds("#found") == close_to([seconds])


def assert_marked(page, language, function, file):
    assert page.all("#languages") == [f"Underlined: {language}"] and function in page.all(".box.script")
    page.click(".box", function)
    assert re.fullmatch(f"{language} .*{re.escape(file)}", page.all("#details .faint")[0].strip())


@x86_64_only
def test_java(lab, browser):
    java = build_java("java", lab.directory)
    record_and_show(lab, browser, start_depot(lab, java, "monitor"))
    assert_found(lab, browser, "Depot$Ledger.post")
    assert_marked(browser, "java", "Depot$Ledger.post", "Depot.java")


def test_node(lab, browser):
    require("node")
    record_and_show(lab, browser, start_blocked(lab, "node", "interpreted")[0])
    assert_found(lab, browser, "größe名前")
    assert_marked(browser, "javascript", "größe名前", "node_blocked.js")


def test_php(lab, browser):
    require(SYSTEM_PHP)
    process = lab.start(SYSTEM_PHP, "-n", WORKLOADS / "php_blocked.php")
    read_line(process)
    wait_until_asleep(process.pid)
    record_and_show(lab, browser, process.pid)
    assert_found(lab, browser, r"Shop\Cart::totál")
    assert_marked(browser, "php", r"Shop\Cart::totál", "php_blocked.php")


def test_go(lab, browser):
    """Its threads' frames are native ones, and its parked goroutines are tasks."""
    pid = lab.start(build_go(lab, "goroutines.go"), ready=True).pid
    wait_until_asleep(pid)
    record_and_show(lab, browser, pid)
    assert_found(lab, browser, "main.main")
    browser.click("#tasks .more")
    tasks = lab.report("--view", "tasks", "--idle", "show")["tasks"]
    assert browser.seconds("#tasks") == close_to([task["seconds"] for task in tasks])
    assert "main.(*Ledger).post" in browser.all("#tasks")[0]
