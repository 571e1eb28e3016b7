"""The unit tests that are written for the other CPU, and so cannot run on the host."""

import platform

import pytest
from harness import ROOT
from machine import BOARDS

PROGRAMS = [
    pytest.param(path.stem, marks=pytest.mark.only_on(cpu))
    for cpu in BOARDS
    if cpu != platform.machine()
    for path in sorted(ROOT.glob(f"tests/unit/test_*{cpu}.c"))
]


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(guest, name):
    guest.run(*guest.make(f"unit/{name}"))
