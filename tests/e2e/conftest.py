import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILT_WALLPROF, Lab  # noqa: E402


@pytest.fixture(scope="session")
def programs():
    """wallprof and the workloads, where any user can run them."""
    with tempfile.TemporaryDirectory(prefix="wallprof-programs-") as name:
        Path(name).chmod(0o755)
        shutil.copy(BUILT_WALLPROF, Path(name) / "wallprof")
        yield Path(name)


@pytest.fixture
def lab(programs):
    # /var/tmp is on a disk where /tmp may not be, and syncs have to wait.
    with tempfile.TemporaryDirectory(prefix="wallprof-", dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        lab = Lab(Path(name), programs)
        yield lab
        lab.close()


@pytest.fixture
def user_lab(lab):
    """A lab whose processes, wallprof included, have no privileges."""
    lab.drop_privileges()
    return lab
