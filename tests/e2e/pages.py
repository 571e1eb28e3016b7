"""What the tests of the HTML page share. A file gets the fixtures by naming this one in `pytest_plugins`.

PYTEST_DONT_REWRITE: it is imported before pytest sees that name, which would draw a warning.
"""

import shutil

import pytest
from browser import Browser
from harness import ROOT, require

RECORDINGS = ROOT / "tests" / "recordings"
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
    chromium.url = None  # a test that is skipped opens nothing
    chromium.resize(1280, 900)
    chromium.prefer("light")
    yield chromium
    assert chromium.errors() == [], chromium.errors()
    assert set(chromium.requests()) == {chromium.url} - {None}, chromium.requests()


def show(lab, browser, *filters):
    lab.wallprof("export", "--format", "html", "-o", "page.html", *filters)
    browser.open(lab.directory / "page.html")


@pytest.fixture
def page(lab, browser, awkward_recording):
    (lab.directory / "wallprof.data").write_bytes(awkward_recording)
    show(lab, browser, "--idle", "show")
    return browser


@pytest.fixture
def turns(lab, browser):
    """The page of tests/recordings/turns.c in a pipeline."""
    shutil.copy(RECORDINGS / "turns.data", lab.directory / "wallprof.data")
    show(lab, browser)
    return browser


def go(page, **view):
    address = "&".join(f"{name.rstrip('_')}={value}" for name, value in view.items())
    page.evaluate(
        f"new Promise(done => {{ addEventListener('popstate', () => done()); location.hash = '{address}' }})"
    )


def close_to(seconds):
    """The page's data is in whole microseconds."""
    return pytest.approx(seconds, abs=0.0002)


def reported(lab, *filters):
    threads = lab.report(*filters)["threads"]
    return [sum(thread[f"{state}_s"] for thread in threads) for state in STATES]


def budget(page):
    return page.seconds("#budget button")
