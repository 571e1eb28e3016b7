"""How long a large recording takes to report, to export and to open in a browser."""

import time

from browser import Browser
from commands import require, usage_of
from harness import BUILT_WALLPROF
from table import alternate, show

FORMATS = ("folded", "pprof", "speedscope", "trace", "callgrind", "dot", "html")
MILLION_SAMPLES = 8.5  # the percentage of threads awake on each tick that makes so many


def make_recording(lab, percent_awake):
    lab.run(BUILT_WALLPROF.parent / "tools" / "long_recording", "wallprof.data", 600, 200, percent_awake)
    return f"10 minutes, 200 threads, {lab.report()['quality']['samples']:,} samples"


def reports(bench):
    lab = bench.lab
    title = make_recording(lab, MILLION_SAMPLES)
    commands = {
        "report": ["report"],
        "report --view tree": ["report", "--view", "tree"],
        **{f"export {name}": ["export", "--format", name, "-o", "/dev/null"] for name in FORMATS},
        "diff": ["diff", "wallprof.data", "wallprof.data"],
    }
    contenders = {
        name: lambda words=words: [usage_of(lab, lab.wallprof_path, *words)]
        for name, words in commands.items()
    }
    results = alternate(contenders, bench.rounds)
    show(f"Time: {title}", "s", results, lambda usage: usage.wall_s)
    show(f"Peak memory: {title}", "MiB", results, lambda usage: usage.memory_mib)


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


BENCHMARKS = [reports, html]
