"""How long a large recording takes to report, to export and to open in a browser."""

import time

from peers import compare, run_chosen, timed

from browser import Browser  # peers has put tests/e2e on the path
from harness import BUILT_WALLPROF, require

FORMATS = ("folded", "pprof", "speedscope", "trace", "callgrind", "dot", "html")
ROUNDS = 3
MILLION_SAMPLES = 8.5  # the percentage of threads awake on each tick that makes so many


def make_recording(lab, percent_awake):
    lab.run(BUILT_WALLPROF.parent / "tools" / "long_recording", "wallprof.data", 600, 200, percent_awake)
    return f"10 minutes, 200 threads, {lab.report()['quality']['samples']:,} samples"


def reports(lab):
    title = make_recording(lab, MILLION_SAMPLES)
    commands = {
        "report": ["report"],
        "report --view tree": ["report", "--view", "tree"],
        **{f"export {name}": ["export", "--format", name, "-o", "/dev/null"] for name in FORMATS},
        "diff": ["diff", "wallprof.data", "wallprof.data"],
    }
    runs = {
        name: [timed(lab, lab.wallprof_path, *words) for _ in range(ROUNDS)]
        for name, words in commands.items()
    }
    for index, (what, unit) in enumerate((("Time", "s"), ("Peak memory", "MiB"))):
        figures = {name: iter([run[index] for run in done]).__next__ for name, done in runs.items()}
        compare(f"{what}: {title}", unit, figures, ROUNDS)


def measure_page(lab, browser, percent_awake):
    title = make_recording(lab, percent_awake)
    page = lab.directory / "page.html"
    lab.wallprof("export", "--format", "html", "-o", page)

    def until_painted(action):
        began = time.monotonic()
        action()
        browser.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.monotonic() - began

    actions = {
        "open": lambda: until_painted(lambda: browser.open(page)),
        "select half the time": lambda: until_painted(lambda: browser.drag("#lanes", start=0.2, end=0.7)),
    }
    compare(f"The HTML page, of {page.stat().st_size / 1e6:.1f} MB: {title}", "s", actions, ROUNDS)


def html(lab):
    require("chromium")
    browser = Browser(lab.directory / "chromium")
    lab.cleanups.append(browser.close)
    for percent_awake in (MILLION_SAMPLES, 100):
        measure_page(lab, browser, percent_awake)


run_chosen([reports, html])
