"""The HTML page, in a real browser, gives the numbers of `report` with the same filters."""

import json
import os
import re

import awkward
import pytest
from browser import Browser
from harness import read_line, require, wait_until_asleep

STATES = ("running", "runnable", "blocked")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    require("chromium")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.events.clear()
    yield chromium
    assert chromium.errors() == []
    assert set(chromium.requests()) == {chromium.url}


def show(lab, browser, *filters):
    lab.wallprof("export", "--format", "html", "-o", "page.html", *filters)
    browser.open(lab.directory / "page.html")


@pytest.fixture
def page(lab, browser, awkward_recording):
    (lab.directory / "wallprof.data").write_bytes(awkward_recording)
    show(lab, browser, "--idle", "show")
    return browser


def close_to(seconds):
    """The page's data is in whole microseconds."""
    return pytest.approx(seconds, abs=0.0002)


def reported(lab, *filters):
    threads = lab.report(*filters)["threads"]
    return [sum(thread[f"{state}_s"] for thread in threads) for state in STATES]


def budget(page):
    return page.seconds("#budget button")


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


def test_the_keyboard_moves_and_zooms(page):
    page.on(".box", "main", "it.focus()")
    page.press("ArrowDown", "ArrowRight", "Enter")
    (name,) = page.all("#details b")
    assert name != "main" and page.all(".box.above")[-1] == "main"
    page.press("ArrowUp")
    assert page.all(".box:focus") == ["main"]
    page.press("Escape")
    assert page.all(".box:focus") == ["all"] and not page.all(".box.above")


def test_names_stay_text(page):
    shown = set(
        page.evaluate(
            "[...document.querySelectorAll('.box')].map(box => (box.focus(), "
            "document.querySelector('#details b').textContent))"
        )
    )
    assert set(awkward.FUNCTIONS.values()) <= shown
    assert any(name.startswith(awkward.THREAD) for name in page.all("#thread option"))
    assert page.all("h1")[0].startswith('odd "app"; 1') and awkward.FIFO in page.all("#waits")[0]
    assert not page.all("img, main script, #names b, #waits i:not(:empty)")


def test_it_follows_the_theme_and_fits_a_narrow_window(page):
    backgrounds = set()
    page.resize(420, 800)
    for scheme in ("dark", "light"):
        page.prefer(scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    page.resize(1280, 900)
    assert len(backgrounds) == 2 and overflow <= 0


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


def test_the_timeline_tells_one_wait_from_many(lab, browser):
    lab.wallprof("record", "--", lab.build("naps.c"), 200, 3000, 1, 1000000)
    show(lab, browser)
    texts = browser.evaluate(
        """{ const lanes = document.querySelector('#lanes'), box = lanes.getBoundingClientRect();
             Array.from({ length: 400 }, (_, i) => {
               const place = { clientX: box.left + box.width * i / 400, clientY: box.top + 8 };
               lanes.dispatchEvent(new MouseEvent('mousemove', place));
               return lanes.title; }) }"""
    )
    assert any(" waits" in text for text in texts)
    assert any(re.search(r"1 wait of ([5-9]\d\d ms|\d\.\d s)$", text) for text in texts)
    assert any(label.startswith("1 wait of") for label in browser.all("#marks .waits"))
    assert "longest" in browser.all("#waits button")[0]
    browser.choose("#state", "running")
    assert browser.all("#marks", "hidden") == [True]


def test_a_cut_recording_says_so_at_the_top(lab, page, awkward_recording):
    assert page.all("#incomplete", "offsetHeight") == [0]
    (lab.directory / "wallprof.data").write_bytes(awkward_recording[:-1])
    show(lab, page)
    assert "The recording is cut" in page.all("header + #incomplete", "innerText")[0]
