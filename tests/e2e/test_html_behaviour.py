"""How the HTML page behaves and is laid out, in a real browser."""

import re

import awkward
import pytest
from harness import wait_until
from pages import RECORDINGS, budget, close_to, go, reported, show

pytest_plugins = ["pages"]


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
    assert len(backgrounds) == 2 and overflow <= 0


def test_the_timeline_tells_one_wait_from_many(lab, browser):
    lab.wallprof("record", "--", lab.build("naps.c"), 200, 3000, 1, 1000000)
    show(lab, browser)
    texts = browser.evaluate(
        """Array.from({ length: 400 }, (_, i) => {
               const lanes = document.querySelector('#lanes'), box = lanes.getBoundingClientRect();
               const place = { clientX: box.left + box.width * i / 400, clientY: box.top + 8 };
               lanes.dispatchEvent(new MouseEvent('mousemove', place));
               return document.querySelector('#tip').textContent; })"""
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


def test_an_interpreters_frames_are_marked(lab, browser):
    show(lab, browser, RECORDINGS / "tasks.data")
    assert (
        "BaseEventLoop.run_forever" in browser.all(".box.script") and "python" in browser.all("#languages")[0]
    )
    assert "_start" in browser.all(".box:not(.script)")


def test_the_address_holds_the_view(turns):
    def view():
        return turns.all("#filters select, #filters input, #search", "value"), turns.all(".box.above")

    views = [view()]
    for step in (
        lambda: turns.drag("#lanes", start=0.1, end=0.6),
        lambda: turns.choose("#process", "17"),
        lambda: turns.type("#search", "lock & key"),
        lambda: turns.click(".box", "waiter"),
    ):
        step()
        assert view() not in views
        views.append(view())
    turns.reload()
    turns.wait_until_drawn()
    while views:
        assert view() == views.pop()
        if views:
            turns.back()

    seconds = budget(turns)
    go(turns, from_="x", pid=1, state="<b>", entry="length", zoom="9999.x", idle="y")
    assert budget(turns) == seconds


def test_a_zoom_that_a_filter_hides_does_not_come_back(turns):
    turns.click(".box", "gzip")
    turns.choose("#process", "17")
    turns.click("#reset")
    assert not turns.all(".box.above")
    assert turns.all(":focus", "id") == ["reset"] and turns.all("#reset", "ariaDisabled") == ["true"]


def test_every_wait_can_be_reached(lab, turns):
    turns.click("#waits button", turns.all("#waits button")[-1])
    assert turns.all("#idle", "value") == ["show"] and len(turns.all("#waits [aria-pressed]")) == 4
    turns.click("#waits .more")
    total = sum(wait["seconds"] for wait in lab.report()["waits"])
    assert sum(turns.seconds("#waits")) == pytest.approx(total, abs=0.001)
    assert turns.all(":focus", "ariaExpanded") == ["true"]


def test_a_narrow_window_shortens_names_and_thins_the_axis(turns):
    turns.resize(390, 800)
    go(turns, tid=28)
    last = turns.on(
        "#tree .function",
        "storage::",
        "[it.lastChild, it.closest('td')].map(e => e.getBoundingClientRect().toJSON())",
    )
    assert last[0]["width"] > 50 and last[0]["right"] <= last[1]["right"] <= 390
    ticks = turns.boxes("#axis span")
    assert len(ticks) > 1 and all(a["right"] <= b["left"] for a, b in zip(ticks, ticks[1:]))


def test_the_timeline_stays_put_and_tells_what_is_pointed_at(turns):
    turns.on("#lanes", "", "it.scrollIntoView({block: 'center'})")
    before = turns.boxes("#lanes")
    turns.drag("#lanes", start=0.1, end=0.3)
    assert turns.boxes("#lanes") == before and turns.all("#deadlocks") == [""]
    lane = turns.on("#names button", "waiter", "it.getBoundingClientRect().toJSON()")
    turns.mouse("Moved", before[0]["x"] + 400, lane["y"] + 8)
    assert re.match(r"waiter \(tid 77\) at [\d.]+ s\nlock +futex turn_lock\n", turns.all("#tip")[0])
    assert turns.all("#tip", "hidden") == [False]


def test_the_details_leave_the_search_box_free(turns):
    turns.on("#search", "", "scrollBy(0, it.getBoundingClientRect().bottom - innerHeight + 4)")
    assert turns.boxes("#details")[0]["top"] >= turns.boxes("#search")[0]["bottom"]


def luminance(colour):
    """As WCAG 2 defines it."""
    linear = (c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour)
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_dimmed_boxes_do_not_fade_into_a_dark_page(turns):
    def painted():
        """The fill and the text of each box that has room for its name, inside its border."""
        turns.on("#boxes", "", "it.scrollIntoView({block: 'center'})")
        boxes = [box for box in turns.boxes(".box") if box["width"] > 60]
        areas = turns.colours([(box["x"] + 2, box["y"] + 2, 50, box["height"] - 4) for box in boxes])
        return [(area[0], max(area, key=lambda colour: contrast(colour, area[0]))) for area in areas]

    turns.prefer("dark")
    plain = painted()
    turns.type("#search", "no such function")
    dimmed = painted()
    [[paper]] = turns.colours([(0, 0, 4, 4)])
    assert luminance(paper) < 0.05 and len(dimmed) == len(plain) > 20
    for (fill, text), (plain_fill, _) in zip(dimmed, plain):
        assert max(fill) - min(fill) < (max(plain_fill) - min(plain_fill)) / 2, "it is greyer"
        # WCAG's least contrasts for text and for graphics.
        assert contrast(fill, text) >= 4.5 and contrast(fill, paper) >= 3


def test_a_narrow_call_tree_keeps_a_methods_own_name(lab, browser):
    browser.resize(390, 800)
    show(lab, browser, RECORDINGS / "tasks.data")
    scope, method = browser.on(
        "#tree .function",
        "BaseEventLoop.run_forever",
        "[...it.children].map(e => [e.textContent, e.scrollWidth > e.clientWidth])",
    )
    assert (scope, method) == (["BaseEventLoop", True], [".run_forever", False])


def test_a_swatch_stays_on_the_line_of_its_words(turns):
    turns.type("#search", ".")
    for width in range(320, 480, 20):
        turns.resize(width, 800)
        drops = turns.evaluate(
            """[...document.querySelectorAll('#found i')].map(swatch => {
                   const words = new Range();
                   words.selectNode(swatch.nextSibling);
                   return words.getBoundingClientRect().bottom - swatch.getBoundingClientRect().bottom; })"""
        )
        assert len(drops) > 3 and max(drops) < 10, width


def test_the_filters_of_the_export_are_named(lab, turns):
    assert turns.all("#exported", "offsetHeight") == [0]
    show(lab, turns, "--pid", 17, "--kind", "lock", "--focus", "a b|lock")
    assert turns.all("#exported") == ["Made with --pid 17 --kind lock --focus 'a b|lock'"]
    assert budget(turns) == close_to(reported(lab, "--pid", 17, "--kind", "lock"))


def test_a_cut_page_says_so(lab, turns):
    page = lab.directory / "page.html"
    page.write_bytes(page.read_bytes()[:-500])
    turns.reload()
    wait_until(lambda: "".join(turns.all("#loading")).startswith("This file is cut"), "it gives up")


def test_the_table_of_a_diff_is_in_order_and_fits_a_narrow_window(lab, browser):
    pair = [RECORDINGS / "plain.data", RECORDINGS / "turns.data"]
    lab.wallprof("diff", *pair, "--format", "html", "-o", "diff.html")
    browser.resize(390, 800)
    browser.open(lab.directory / "diff.html")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 390
    numbers = browser.boxes("#table div:not(.words, .gap) span:first-child")
    assert len({(round(box["left"]), round(box["height"])) for box in numbers}) == 1

    lines = "\n".join(browser.all("#table div"))
    grew = re.findall(r"(?m)^ +\+([\d.]+) (m?s) ", lines.split("Grew\n")[1].split("\n\n")[0])
    sizes = [float(number) / (1000 if unit == "ms" else 1) for number, unit in grew]
    assert len(sizes) > 2 and sizes == sorted(sizes, reverse=True)
