"""Each test that takes `guest` runs once per CPU. A guest boots once, and again only if a test kills it."""

import pytest

pytest.register_assert_rewrite("harness", "guest")

from guest import Guest, machine_or_skip  # noqa: E402
from machine import BOARDS  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--cpu", choices=BOARDS, help="run only the tests in this guest")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(cpu): for the guest with this CPU")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        cpu = item.callspec.params["machine"]
        return config.option.cpu in (None, cpu) and all(
            cpu in mark.args for mark in item.iter_markers("only_on")
        )

    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session", params=BOARDS)
def machine(request):
    yield from machine_or_skip(request.param)


@pytest.fixture(autouse=True)
def guest(machine):
    if needs_boot := not machine.is_up:
        machine.boot()
    guest = Guest(machine)
    if needs_boot:
        guest.install_wallprof()
    yield guest
    print(f"The guest's console:\n{machine.console()}")  # shown if the test failed
    try:
        guest.close()
    except BaseException:
        machine.halt()  # its state is unknown
        raise
