"""How long a large recording takes to report, to export and to open in a browser."""

import time
from typing import Any

from browser import Browser
from commands import require, usage_of
from harness import BUILT_WALLPROF
from table import alternate, show

TOOL = BUILT_WALLPROF.parent / "tools" / "long_recording"
VIEWS = ("summary", "waits", "tree", "callers", "flat", "threads", "kernel", "lines")
FORMATS = ("pprof", "speedscope", "trace", "callgrind", "dot", "html")
MILLION_SAMPLES = 8.5  # the percentage of threads awake on each tick that makes so many


def make_recording(lab, percent_awake, stacks=5000):
    lab.run(TOOL, "wallprof.data", 600, 200, percent_awake, stacks)
    return f"10 minutes, 200 threads, {stacks:,} stacks, {lab.report()['quality']['samples']:,} samples"


def export(name):
    return ["export", "--format", name, "-o", "/dev/null"]


def compare(lab, title, commands, rounds):
    contenders = {
        name: lambda words=words: [usage_of(lab, lab.wallprof_path, *words)]
        for name, words in commands.items()
    }
    results = alternate(contenders, rounds)
    show(f"Time: {title}", "s", results, lambda usage: usage.wall_s)
    show(f"Peak memory: {title}", "MiB", results, lambda usage: usage.memory_mib)


def reports(bench):
    commands = {view: ["report", "--view", view] for view in VIEWS} | {"folded": export("folded")}
    compare(bench.lab, make_recording(bench.lab, MILLION_SAMPLES), commands, bench.rounds)
    compare(bench.lab, make_recording(bench.lab, MILLION_SAMPLES, stacks=50_000), commands, bench.long_rounds)


def hour(bench: Any) -> None:
    """Each thread wakes 18 times a second, as one that sleeps for 10 to 100 ms does."""
    commands = {"all of it": ["report"], "ten seconds": ["report", "--from", 1800, "--to", 1810]}
    for stacks in (200, 5000):
        bench.lab.run(TOOL, "wallprof.data", 3600, 100, 18, stacks)
        compare(bench.lab, f"an hour, 100 waking threads, {stacks:,} stacks", commands, bench.long_rounds)


def exports(bench):
    commands = {name: export(name) for name in FORMATS} | {"diff": ["diff", "wallprof.data", "wallprof.data"]}
    compare(bench.lab, make_recording(bench.lab, MILLION_SAMPLES), commands, bench.long_rounds)


def measure_page(bench, browser, percent_awake):
    lab = bench.lab
    title = make_recording(lab, percent_awake)
    page = lab.directory / "page.html"
    lab.wallprof("export", "--format", "html", "-o", page)

    def until_painted(action):
        began = time.monotonic()
        action()
        browser.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return [time.monotonic() - began]

    actions = {
        "open": lambda: until_painted(lambda: browser.open(page)),
        "select half the time": lambda: until_painted(lambda: browser.drag("#lanes", start=0.2, end=0.7)),
    }
    results = alternate(actions, bench.rounds)
    show(f"The HTML page, of {page.stat().st_size / 1e6:.1f} MB: {title}", "s", results)


def html(bench):
    require("chromium")
    browser = Browser(bench.lab.directory / "chromium")
    bench.lab.cleanups.append(browser.close)
    for percent_awake in (MILLION_SAMPLES, 100):
        measure_page(bench, browser, percent_awake)


BENCHMARKS = [reports, hour, exports, html]
