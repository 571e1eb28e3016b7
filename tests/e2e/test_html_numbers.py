"""The HTML page, in a real browser, gives the numbers of `report` and `diff` with the same filters."""

import json
import os
import re

import awkward
import pytest
from harness import read_line, wait_until_asleep
from pages import RECORDINGS, STATES, budget, close_to, go, reported, show

pytest_plugins = ["pages"]


def chosen_range(page):
    begin, end = page.all("#from, #to", "value")
    return "--from", begin, "--to", end


def test_it_opens_with_the_budget_of_the_report(lab, page):
    assert budget(page) == close_to(reported(lab))
    assert page.seconds("#details") == close_to([sum(reported(lab))])


def test_zoom_and_search_match_focus(lab, page):
    page.click(".box", "descend")
    assert page.all("#details b") == ["descend"]
    assert page.seconds("#details") == close_to([sum(reported(lab, "--focus", "descend"))])
    assert page.on(".box", "descend", "it.style.width") == "100%"
    assert not any(name.startswith("worker 3") for name in page.all(".box"))

    page.click("#unzoom")
    for pattern in ("^(worker|descend)", "sleep"):
        page.type("#search", pattern)
        assert page.seconds("#found") == close_to([sum(reported(lab, "--focus", pattern))])
        assert page.all(".box.match")
    page.type("#search", "(1")
    assert page.seconds("#found") == close_to([sum(reported(lab, "--focus", r"\(1"))])


def test_a_dragged_range_matches_from_and_to(lab, page):
    for start, end in ((0.1, 0.6), (0.95, 0.2), (0.01, 0.03)):
        page.drag("#lanes", start=start, end=end)
        filters = chosen_range(page)
        duration = lab.report()["duration_s"]
        assert float(filters[1]) == pytest.approx(min(start, end) * duration, abs=0.02 * duration)
        assert budget(page) == close_to(reported(lab, *filters))
        page.type("#search", "^main$")
        assert sum(page.seconds("#found")) == close_to(sum(reported(lab, *filters, "--focus", "^main$")))
    page.click("#lanes")
    assert budget(page) == close_to(reported(lab))


@pytest.mark.slow
def test_ranges_match_where_threads_compete_for_a_cpu(lab, browser):
    program = lab.build("regression.c", "-DREGRESSED")
    script = f"for i in 1 2 3 4; do {program} 20 & done; wait"
    lab.wallprof("record", "--", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script)
    show(lab, browser, "--idle", "show")
    for start, end in ((0, 1), (0.3, 0.7), (0.5, 0.52)):
        browser.drag("#lanes", start=start + 0.001, end=end - 0.001)
        for state in STATES:
            browser.choose("#state", state)
            for function in ("compute", "back_off"):
                browser.type("#search", function)
                filters = (*chosen_range(browser), "--state", state, "--focus", function)
                assert sum(browser.seconds("#found")) == close_to(sum(reported(lab, *filters)))


def test_a_thread_a_state_and_a_wait_each_filter_the_rest(lab, page):
    tid = next(thread["tid"] for thread in lab.report()["threads"] if thread["name"] == awkward.THREAD)
    page.click("#names button", awkward.THREAD)
    assert budget(page) == close_to(reported(lab, "--thread", tid))
    assert "main" not in page.all(".box") + page.all("#tree button")

    page.click("#reset")
    page.click("#budget button", "running")
    assert page.seconds("#wall") == close_to([sum(reported(lab, "--state", "running"))])

    page.click("#reset")
    page.on("#waits button > :last-child", "pipe", "it.click()")
    (wait,) = (wait for wait in lab.report()["waits"] if wait["kind"] == "pipe")
    assert page.seconds("#wall") == close_to([wait["seconds"]])
    assert awkward.FIFO in page.all("#entry")[0] and "descend" not in page.all(".box")


def test_the_filters_of_the_export_hold_in_the_page(lab, page):
    filters = ("--state", "blocked", "--from", "0.3141", "--ignore", "descend", "--idle", "show")
    show(lab, page, *filters)
    page.click("#budget button", "running")
    assert budget(page) == close_to(reported(lab, *filters))

    show(lab, page, "--thread", "none")
    assert page.all("#budget") == ["No time matches the filters."]


def test_inverting_puts_own_time_on_top(lab, page):
    page.click("#kernel")
    page.click("#invert")
    page.click(".box", "worker 3")
    assert page.seconds("#details") == close_to([sum(reported(lab, "--focus", "worker 3"))])
    assert page.all(".box")[:3] == ["all", "worker 3", "main"] and not page.all(".box.kernel")


def test_the_tree_and_the_neighbours_count_recursion_once(lab, page):
    seconds = close_to([sum(reported(lab, "--focus", "descend"))])
    page.click("#tree button", "descend")
    assert page.on("#tree button", "descend", "[+it.closest('tr').querySelector('data').value]") == seconds
    assert (page.all("#callers button"), page.seconds("#callers")) == (["main"], seconds)
    assert "inlined_nap" in page.all("#callees button") and [sum(page.seconds("#callees"))] == seconds

    rows = len(page.all("#tree tr"))
    page.on("#tree button", "descend", "it.previousSibling.focus()")
    page.press("Enter")
    assert len(page.all("#tree tr")) > rows
    page.press("Enter")
    assert len(page.all("#tree tr")) == rows


def test_it_opens_on_a_deadlock(lab, browser):
    target = lab.start(lab.build("lock_cycle.c"), "mutexes")
    members = [read_line(target) for _ in range(2)]
    wait_until_asleep(target.pid)
    lab.wallprof("record", "-p", target.pid, "-d", 0.3)
    show(lab, browser)
    (text,) = browser.all("#deadlocks")
    assert all(word in text for word in ("Deadlock", "accounts_lock", "audit_lock", *members))


def test_it_opens_on_a_lock_and_its_holder_without_the_idle_threads(lab, browser):
    target = lab.start(lab.build("mutex_queue.c"), "chain", ready=True)
    wait_until_asleep(target.pid)
    lab.wallprof("record", "-p", target.pid, "-d", 0.3)
    show(lab, browser)
    first = browser.all("#waits button")[0]
    assert "ledger_lock" in first and "held by" in first and "compact_archive" in first
    assert "pool_thread" not in browser.all(".box")
    for mode in ("show", "hide"):
        browser.choose("#idle", mode)
        assert budget(browser) == pytest.approx(reported(lab, "--idle", mode), rel=1e-3, abs=1e-3)


@pytest.mark.slow
def test_a_differential_flame_graph_has_the_numbers_of_the_diff(lab, browser):
    for name, flags in (("before", []), ("after", ["-DREGRESSED"])):
        lab.wallprof("record", "-o", name, "--", lab.build("regression.c", *flags), 20)
    lab.wallprof("diff", "before", "after", "--format", "html", "-o", "diff.html")
    total = json.loads(lab.wallprof("diff", "before", "after", "--json").stdout)["total"]
    browser.open(lab.directory / "diff.html")
    assert browser.seconds("#details") == close_to([total["before"]["wall_s"], total["after"]["wall_s"]])
    assert "in back_off" in browser.all("#table")[0]

    browser.click(".box", "back_off")
    assert browser.seconds("#details") == close_to([0, sum(reported(lab, "after", "--focus", "back_off"))])
    assert "--grew" in browser.on(".box", "back_off", "it.style.backgroundColor")


@pytest.mark.slow
def test_a_differential_flame_graph_of_an_event_has_counts(lab, browser):
    for name, pages in (("before", 100), ("after", 500)):
        lab.wallprof("record", "-o", name, "-e", "faults", "--", lab.build("fresh_memory.c"), "burst", pages)
    lab.wallprof(
        "diff",
        "before",
        "after",
        "--event",
        "faults",
        "--measure",
        "total",
        "--format",
        "html",
        "-o",
        "diff.html",
    )
    browser.open(lab.directory / "diff.html")
    before, after = (lab.report(name)["events"][0]["count"] for name in ("before", "after"))
    assert f"{before} page-faults before, {after} page-faults after" in browser.all("#details")[0]


def lines_of(text):
    return [" ".join(line.split()) for line in text.strip().splitlines()]


def all_waits(page):
    page.evaluate("document.querySelector('#waits .more[aria-expanded=false]')?.click()")
    return [lines_of(text) for text in page.all("#waits [aria-pressed] > :last-child", "innerText")]


def holders_in(lines):
    """The two ends of a chain, as (who, percent, doing)."""
    lead = "(?:held by|other end:|waits for|which waits for|and in the end for)"
    links = [
        found.groups() for line in lines if (found := re.fullmatch(lead + r" (.*), ([\d.]+)% (.*)", line))
    ]
    return [(who, float(share), doing) for who, share, doing in links[:1] + links[1:][-1:]]


@pytest.mark.parametrize(
    "view",
    [
        {"from_": 1.4, "to": 1.9},
        {"from_": 0.3, "to": 1.1},
        {"from_": 1, "to": 1.9, "pid": 17},
        {"tid": 77},
        {"from_": 2.4, "state": "blocked"},
    ],
    ids=str,
)
def test_holders_deadlocks_and_idleness_follow_the_filters(lab, turns, view):
    go(turns, **view)
    options = {"from_": "--from", "tid": "--thread"}
    filters = [word for name, value in view.items() for word in (options.get(name, f"--{name}"), value)]
    text = lab.wallprof("report", "--view", "waits", *filters).stdout
    shown = all_waits(turns)
    compared = 0
    for entry in map(lines_of, text.split("\n\n")):
        head = re.match(r"[\d.]+ m?s \d+% (.*?)(?: 1 wait)?$", entry[0] if entry else "")
        if head and holders_in(entry):
            (ours,) = (lines for lines in shown if lines[0] == head[1])
            expected = [(who, pytest.approx(share, abs=4), doing) for who, share, doing in holders_in(entry)]
            assert holders_in(ours) == expected
            compared += 1
    assert compared, text
    assert ("Deadlock" in turns.all("#deadlocks")[0]) == ("Deadlock" in text)
    whole = re.search(r"100% is ([\d.]+ m?s)", text)
    assert not whole or turns.all("#wall data") == [whole[1]]


def test_a_holder_that_has_exited_is_not_named(turns):
    assert any("held by first" in line for lines in all_waits(turns) for line in lines)
    go(turns, from_=1.4, to=1.9)
    assert ["lock futex turn_lock [waiter]", "waiter turns.c:37"] + [
        "held by second (tid 50), 100% in poll",
        "at second turns.c:30",
    ] in all_waits(turns)
    assert "first" not in turns.all("#waits")[0]


def test_findings_causes_and_stalls_are_those_of_the_report(lab, turns):
    findings = [finding["text"] for finding in lab.report()["findings"]]
    assert turns.all("#findings")[0].splitlines() == findings
    assert turns.boxes("#findings")[0]["bottom"] < turns.boxes("#filters")[0]["top"]
    for view in ("causes", "stalls"):
        text = " ".join(lab.wallprof("report", "--view", view).stdout.split())
        items = turns.all(f"#{view} > :not(.more)", "innerText")
        assert len(items) == 3 and all(line in text for item in items for line in lines_of(item))

    stalls = [stall for stall in lab.report("--view", "stalls")["stalls"] if stall["unusual"]]
    assert len(turns.all("#marks .stall")) == len(stalls)
    turns.click("#stalls button")
    begin, end = map(float, turns.all("#from, #to", "value"))
    assert (begin, end - begin) == pytest.approx((stalls[0]["start_s"], stalls[0]["seconds"]), abs=0.02)
    assert "_lock" in turns.all("#stalls")[0] and "right_lock" not in turns.all("#stalls")[0]


def test_tasks_are_those_of_the_report(lab, browser):
    recording = RECORDINGS / "tasks.data"
    show(lab, browser, recording)
    browser.evaluate("document.querySelector('#tasks .more')?.click()")
    tasks = lab.report(recording, "--view", "tasks")["tasks"]
    assert browser.seconds("#tasks") == close_to([task["seconds"] for task in tasks])
    first = browser.all("#tasks .entry")[0]
    assert "7 tasks" in first and "lock" in first and "fetch" in first


def test_what_is_shown_can_be_found(lab, turns):
    turns.choose("#idle", "show")
    for text in ("GZIP+0x4710", "compactor<>::hold_", "^Waiter$"):
        turns.type("#search", text)
        assert turns.seconds("#found") == close_to([sum(reported(lab, "--focus", text))])
        assert turns.all(".box.match")


def test_processes_are_named_and_can_be_chosen(lab, turns):
    assert {"turns", "gzip", "cat"} <= set(turns.all(".box.program"))
    assert "gzip (pid 18)" in turns.all("#process option")
    go(turns, idle="show", pid=17)
    assert budget(turns) == close_to(reported(lab, "--pid", 17)) and "gzip" not in turns.all(".box")
