"""The build notices libraries that are too old, or that cannot be linked statically."""

import os
import shutil

import pytest
from harness import ROOT

pytestmark = pytest.mark.slow


def test_a_library_that_is_too_old_is_named(lab):
    (lab.directory / "json-c.pc").write_text("Name: json-c\nDescription: old\nVersion: 0.13.1\n")
    script = shutil.copy(ROOT / "build.sh", lab.directory)
    errors = lab.run(script, env={**os.environ, "PKG_CONFIG_PATH": str(lab.directory)}, status=1).stderr
    assert "json-c 0.14 or later; this system has 0.13.1" in errors
    assert errors.count("or later") == 1


@pytest.mark.alone  # it copies from build/, where test_install.py writes
def test_an_incomplete_static_library_gives_a_dynamic_program(lab):
    for part in ("generated", "objects"):
        shutil.copytree(ROOT / "build" / part, lab.directory / part)
    (lab.directory / "libdw.a").write_bytes(b"!<arch>\n")
    result = lab.run("make", "-s", "-C", ROOT, f"OUT={lab.directory}", f"ARCHIVES={lab.directory}/libdw.a")
    assert "using shared libraries" in result.stdout
    assert "libdw.so" in lab.run("readelf", "--dynamic", lab.directory / "wallprof").stdout
    lab.run(lab.directory / "wallprof", "--version")
