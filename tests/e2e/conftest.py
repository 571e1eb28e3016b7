import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import awkward  # noqa: E402
import cgroups  # noqa: E402
from harness import BUILT_WALLPROF, DEADLINE_S, Lab  # noqa: E402


def pytest_configure():
    """A background job inherits these as ignored, and so would every process that a test signals."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # pytest may load readline, which sets this behind the back of os.environ.
    os.environ.pop("COLUMNS", None)
    os.unsetenv("COLUMNS")


def pytest_collection_modifyitems(items):
    if not os.environ.get("STATISTICAL"):
        items[:] = [item for item in items if not item.get_closest_marker("statistical")]


@pytest.fixture(scope="session")
def programs():
    """wallprof and the workloads, where any user can run them."""
    with tempfile.TemporaryDirectory(prefix="wallprof-programs-") as name:
        Path(name).chmod(0o755)
        shutil.copy(BUILT_WALLPROF, Path(name) / "wallprof")
        yield Path(name)


@pytest.fixture(autouse=True)
def no_sanitizer_report(monkeypatch):
    """Fails the test on any report, also from a wallprof whose status and output the test ignores."""
    with tempfile.TemporaryDirectory(prefix="wallprof-sanitizer-") as name:
        Path(name).chmod(0o1777)
        monkeypatch.setenv("ASAN_OPTIONS", f"log_path={name}/report")
        monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={name}/report:print_stacktrace=1")
        monkeypatch.setenv("TSAN_OPTIONS", f"log_path={name}/report")
        monkeypatch.setenv("G_SLICE", "always-malloc")
        yield
        reports = [path.read_text(errors="replace") for path in Path(name).iterdir()]
        if reports:
            pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def lab(programs):
    # /var/tmp is on a disk where /tmp may not be, and syncs have to wait.
    with tempfile.TemporaryDirectory(prefix="wallprof-", dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        lab = Lab(Path(name), programs)
        yield lab
        lab.close()


@pytest.fixture
def cgroup():
    """Name it before `lab`, whose processes have to end before it can be removed."""
    yield from cgroups.with_cpu_controller()


@pytest.fixture
def upstream():
    """A listening socket, which answers only if the test does."""
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        listener.settimeout(DEADLINE_S)
        yield listener


@pytest.fixture
def user_lab(lab):
    """A lab whose processes, wallprof included, have no privileges."""
    lab.drop_privileges()
    return lab


@pytest.fixture(scope="session")
def awkward_recording(programs, tmp_path_factory):
    """The bytes of one recording, shared by the tests that only read it."""
    lab = Lab(tmp_path_factory.mktemp("awkward"), programs)
    yield awkward.record(lab).read_bytes()
    lab.close()


@pytest.fixture
def no_leak_check(monkeypatch):
    """LeakSanitizer needs ptrace and /proc itself."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
