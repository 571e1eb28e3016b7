"""`make install`, `deb` and `static`. Nothing is installed outside the test's own folder."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness import ROOT, needs_root, require, seconds_under
from stacks import frames_now, functions_of, start_blocked
from terminal import Terminal

pytestmark = pytest.mark.slow

MANUAL = {"README.md", *(f"docs/{page.name}" for page in (ROOT / "docs").iterdir())}
EVERYWHERE = {
    "bin/wallprof",
    "share/bash-completion/completions/wallprof",
    *(f"share/doc/wallprof/{page}" for page in MANUAL),
}


def make(*arguments):
    subprocess.run(["make", "-s", "-C", ROOT, *arguments], check=True)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def needed_libraries(lab, program):
    return re.findall(r"NEEDED.*\[(.*)\]", lab.run("readelf", "--dynamic", program).stdout)


def test_uninstall_removes_what_install_added_and_no_more(lab):
    require("scdoc")
    stage = lab.directory / "a stage"
    prefix = stage / "opt" / "tools"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin" / "neighbour").touch()
    places = [f"DESTDIR={stage}", "PREFIX=/opt/tools"]

    make("install", *places)
    added = {*EVERYWHERE, "share/man/man1/wallprof.1", "share/zsh/site-functions/_wallprof"}
    assert files_under(prefix) == {"bin/neighbour", *added}
    version = lab.run(prefix / "bin" / "wallprof", "--version").stdout.strip()
    assert f'"{version}"' in (prefix / "share/man/man1/wallprof.1").read_text()

    make("uninstall", *places)
    assert files_under(stage) == {"opt/tools/bin/neighbour"}
    assert not list(stage.rglob("*wallprof*"))


@pytest.fixture(scope="module")
def package():
    require("scdoc", "dpkg-shlibdeps")
    make("deb")
    return max((ROOT / "build").glob("wallprof_*.deb"), key=os.path.getmtime)


@pytest.fixture
def unpacked(lab, package):
    lab.run("dpkg-deb", "--raw-extract", package, "unpacked")
    return lab.directory / "unpacked"


def test_the_package_holds_the_program_and_its_manual(lab, package, unpacked):
    assert files_under(unpacked / "usr") == {
        *EVERYWHERE,
        "share/man/man1/wallprof.1.gz",
        "share/zsh/vendor-completions/_wallprof",
        "share/doc/wallprof/changelog.gz",
        "share/doc/wallprof/copyright",
    }
    for line in lab.run("dpkg-deb", "--contents", package).stdout.splitlines():
        mode, owner, *_, name = line.split()
        assert owner == "root/root"
        assert mode[1:] == ("rwxr-xr-x" if name.endswith(("/", "bin/wallprof")) else "rw-r--r--"), name
    sums = {name: hashlib.md5((unpacked / name).read_bytes()).hexdigest() for name in files_under(unpacked)}
    listed = {f"{digest}  {name}" for name, digest in sums.items() if name.startswith("usr/")}
    assert set((unpacked / "DEBIAN" / "md5sums").read_text().splitlines()) == listed


def test_the_package_depends_on_each_library_that_it_loads(lab, package, unpacked):
    program = unpacked / "usr/bin/wallprof"
    patterns = [f"*-linux-gnu/{library}" for library in needed_libraries(lab, program)]
    owners = {line.split(":")[0] for line in lab.run("dpkg-query", "--search", *patterns).stdout.splitlines()}
    depends = lab.run("dpkg-deb", "--field", package, "Depends").stdout
    assert {entry.split()[0] for entry in depends.split(",")} == owners
    assert {"libc6", "libjson-c5"} <= owners
    version = lab.run("dpkg-deb", "--field", package, "Version").stdout
    assert lab.run(program, "--version").stdout == f"wallprof {version}"


def test_the_packaged_program_names_the_same_frames(lab, unpacked):
    target = start_blocked(lab, lab.build("chain.c"), "only blocks")
    expected = frames_now(lab, target.pid)
    lab.wallprof_path = unpacked / "usr/bin/wallprof"
    assert frames_now(lab, target.pid) == expected


@pytest.fixture(scope="module")
def static_file():
    try:
        make("static")
    except subprocess.CalledProcessError:
        if "eu_tsearch" not in (ROOT / "build" / "static" / "link.log").read_text():
            raise
        pytest.skip("this system's libdw.a is incomplete")
    return ROOT / "build" / "static" / "wallprof"


@pytest.fixture
def in_empty_root(lab, static_file):
    """The command that runs the static file where there is nothing else but /proc."""
    require("unshare", "mount")
    (lab.directory / "empty" / "proc").mkdir(parents=True)
    shutil.copy(static_file, lab.directory / "empty")
    prefix = ["unshare", "--mount-proc=/proc", "--root=empty"]
    if lab.run("unshare", "--mount-proc", "true", status=None).returncode != 0:
        pytest.skip("cannot mount in a namespace here")
    return [*prefix, "/wallprof"]


def test_the_static_file_loads_no_library(lab, static_file):
    assert "INTERP" not in lab.run("readelf", "--program-headers", static_file).stdout
    environment = {**os.environ, "DEBUGINFOD_URLS": f"file://{lab.directory}"}
    command = [static_file, "--json", "--debuginfod", "-d", 0.1, "-p", lab.start_sleeper().pid]
    notes = json.loads(lab.run(*command, env=environment).stdout)["quality"]["notes"]
    assert any("a static wallprof cannot" in note for note in notes)


@needs_root
def test_in_an_empty_root_the_static_file_names_the_same_frames(lab, in_empty_root):
    require("g++")
    target = start_blocked(lab, lab.build("templates.cpp", compiler="g++"))
    threads = json.loads(lab.run(*in_empty_root, "stacks", "--json", "-p", target.pid).stdout)["threads"]
    frames = next(thread["stack"] for thread in threads if thread["tid"] == target.pid)
    assert frames == frames_now(lab, target.pid)
    assert any(name.startswith("shop::Queue") for name in functions_of(frames))


@needs_root
def test_in_an_empty_root_the_static_file_records_and_reports(lab, in_empty_root):
    target = start_blocked(lab, lab.build("chain.c"))
    assert "Where it computes" in lab.run(*in_empty_root, "-d", 1.5, "-p", target.pid).stdout
    folded = lab.folded("empty/wallprof.data")
    assert seconds_under(folded, "main", "hidden", "inlined", "block") > 0
    assert seconds_under(folded, "worker", "compute") > 0
    own_export = lab.run(*in_empty_root, "export", "--format", "html").stdout
    assert own_export == lab.wallprof("export", "--format", "html", cwd=lab.directory / "empty").stdout


@needs_root
def test_in_an_empty_root_the_static_file_draws_top(lab, in_empty_root):
    convoy = lab.start(lab.build("mutex_queue.c"), "sleep", ready=True)
    terminal = Terminal(lab)
    terminal.type(shlex.join([*in_empty_root, "top", "-p", str(convoy.pid)]))
    terminal.expect("ledger_lock", "history")
    terminal.press("q")
    terminal.expect_shell()
