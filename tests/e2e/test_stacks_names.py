"""Frames get the names of the build that runs, from wherever those are kept, and never another's."""

import gzip
import http.server
import os
import random
import re
import signal
import threading
from pathlib import Path

import pytest
from harness import NOBODY, needs_root, read_line, require, wait_until, wait_until_asleep
from servers import children_of
from stacks import (
    assert_complete,
    assert_lines,
    frames_now,
    functions_of,
    install,
    record_stacks,
    recorded_stacks,
    stacks_with,
    start_blocked,
    wait_until_blocked,
    x86_64_only,
)

CHAIN_LINES = {name: name for name in ["block", "inlined", "hidden", "main"]}
OTHER_BUILD = "-DBLOCK=wrong"
NO_BUILD_ID = "-Wl,--build-id=none"


@pytest.fixture(params=["as this user", "unprivileged"])
def any_lab(request, lab):
    if request.param == "unprivileged":
        lab.drop_privileges()
    return lab


def frames_of(lab, program, **options):
    return frames_now(lab, start_blocked(lab, program, "block").pid, **options)


def assert_unnamed(frames):
    own = [frame["function"] for frame in frames if frame["module"] == "program"]
    assert len(own) == 4 and all(re.fullmatch(r"program\+0x[0-9a-f]+", function) for function in own), own


def split_debug_file(lab, program, debug_file, *options):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    lab.run("objcopy", "--only-keep-debug", *options, program, debug_file)


def strip(lab, program, link=None):
    lab.run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={link}"] if link else []), program)


def build_id_of(lab, program):
    return re.search(r"Build ID: (\w+)", lab.run("readelf", "-n", program).stdout)[1]


def start_in_namespaces(lab, script):
    """Runs a shell script as PID 1, with mounts of its own. Returns its PID here once it has blocked."""
    require("unshare", "mount")
    outer = lab.start("unshare", "--mount", "--pid", "--fork", "sh", "-ec", script, ready=True)
    (pid,) = children_of(outer.pid)
    wait_until_blocked(pid)
    return pid


def build_plugin(lab, name, *flags):
    return lab.build("plugin.c", "-shared", "-fPIC", f"-DWAIT={name}", *flags)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_deleted_or_replaced_program_keeps_its_names(any_lab, replaced):
    program = install(any_lab, any_lab.build("chain.c"))
    chain = start_blocked(any_lab, program, "block")
    program.unlink()
    if replaced:
        install(any_lab, any_lab.build("chain.c", OTHER_BUILD))
    frames = frames_now(any_lab, chain.pid)
    assert_lines(frames, "chain.c", CHAIN_LINES)
    assert frames[-1]["module"] == "program"


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID, "-fuse-ld=gold", "-Wl,--hash-style=sysv")])
def test_a_replaced_library_keeps_its_names(any_lab, flags):
    library = install(any_lab, build_plugin(any_lab, "wait_in_a", *flags), "a.so")
    host = start_blocked(any_lab, any_lab.build("plugin_host.c"), library)
    install(any_lab, build_plugin(any_lab, "wait_in_b", *flags), "b.so").rename(library)
    assert_complete(record_stacks(any_lab, host.pid, seconds=0.05), "main;plugin_run;wait_in_a")


def record_pathless_library(lab, how):
    """As an ordinary user. The function that waits is not exported."""
    (lab.directory / "exports").write_text("{ global: plugin_run; local: *; };")
    plugin = build_plugin(lab, "wait_in_a", f"-Wl,--version-script={lab.directory / 'exports'}")
    lab.drop_privileges()
    library = lab.directory / "outer/inner/a.so"
    lab.run("install", "-D", plugin, library)
    lab.cleanups.append(lambda: (lab.directory / "outer").chmod(0o755))
    return record_stacks(
        lab, start_blocked(lab, lab.build("pathless_host.c"), how, library).pid, seconds=0.05
    )


@pytest.mark.parametrize("how", ["memfd", "open", "cwd", "folder"])
def test_a_library_with_no_path_is_read_through_what_its_process_has_open(lab, how):
    assert_complete(record_pathless_library(lab, how), "main;plugin_run;wait_in_a;await_input")


def test_a_library_out_of_all_reach_has_its_exported_names_and_a_note(lab):
    stacks_with(record_pathless_library(lab, "closed"), "main;plugin_run;a.so+0x")
    assert any("exported functions of a.so" in note for note in lab.report()["quality"]["notes"])


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)])
def test_libraries_loaded_at_one_address_keep_their_own_names(any_lab, flags):
    names = ["wait_in_a", "wait_in_b"]
    host = start_blocked(
        any_lab, any_lab.build("plugin_host.c"), *(build_plugin(any_lab, name, *flags) for name in names)
    )
    recorder = any_lab.start_recording("-p", host.pid, "-F", 499)
    for name in names:
        wait_until(
            lambda: name in any_lab.wallprof("export", "--format", "folded", status=None).stdout,
            f"{name} is recorded",
        )
        host.stdin.write(b"x")
        host.stdin.flush()
    assert host.wait() == 0 and recorder.wait() == 0
    for name in names:
        assert_complete(recorded_stacks(any_lab), f"main;plugin_run;{name}")


def test_a_library_truncated_in_use_does_not_end_the_recording(lab):
    library = install(lab, build_plugin(lab, "wait_in_a"), "a.so")
    host = start_blocked(lab, lab.build("plugin_host.c"), library)
    recorder = lab.start_recording("-p", host.pid, "--stop", "always")
    wait_until(
        lambda: "wait_in_a" in lab.wallprof("export", "--format", "folded", status=None).stdout,
        "it is recorded",
    )
    os.truncate(library, 0)
    wait_until(lambda: "[truncated]" in lab.wallprof("export", "--format", "folded").stdout, "it is noticed")
    lab.finish_recording(recorder)


@needs_root
def test_names_come_from_the_targets_mount_namespace(lab):
    install(lab, lab.build("chain.c"), "real")
    program = install(lab, lab.build("chain.c", OTHER_BUILD))
    pid = start_in_namespaces(lab, f"mount --bind real {program}; exec {program} block")
    assert_lines(frames_now(lab, pid), "chain.c", CHAIN_LINES)


@needs_root
def test_a_user_gets_a_librarys_names_from_the_targets_mount_namespace(lab):
    install(lab, build_plugin(lab, "wait_in_a"), "real")
    library = install(lab, build_plugin(lab, "wait_in_b"), "a.so")
    as_nobody = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
    pid = start_in_namespaces(
        lab, f"mount --bind real a.so; exec {as_nobody} {lab.build('plugin_host.c')} {library}"
    )
    lab.drop_privileges()
    frames = frames_now(lab, pid)
    assert [frame["file"].endswith("plugin.c") for frame in frames if frame["function"] == "wait_in_a"] == [
        True
    ]


@needs_root
@x86_64_only
def test_a_perf_map_is_found_by_the_inner_pid(lab):
    program = install(lab, lab.build("generated_x86_64.c"))
    pid = start_in_namespaces(lab, f"mount -t tmpfs tmpfs /tmp; exec {program}")
    assert_complete(record_stacks(lab, pid, seconds=0.05), "main;made at run time;block")


@x86_64_only
@pytest.mark.parametrize("fault", ["missing", "old", "fifo", pytest.param("foreign", marks=needs_root)])
def test_generated_code_without_its_own_map_is_unnamed_and_noted(lab, fault):
    pid = start_blocked(lab, lab.build("generated_x86_64.c")).pid
    path = f"/tmp/perf-{pid}.map"
    if fault == "old":
        os.utime(path, (1e9, 1e9))
    elif fault == "foreign":
        os.chown(path, NOBODY, NOBODY)
    else:
        os.unlink(path)
    if fault == "fifo":
        os.mkfifo(path)
    if fault != "missing":
        lab.cleanups.append(lambda: os.unlink(path))
    (stack,) = stacks_with(record_stacks(lab, pid, seconds=0.05), ";block")
    assert re.match(r"_start;.*;main;\[jit\]\+0x\w+;block;", stack)
    assert any("/tmp/perf-PID.map" in note for note in lab.report()["quality"]["notes"])


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("cc", ["-gz"]),
        ("cc", ["-gz=zlib-gnu"]),
        ("cc", ["-gdwarf-4"]),
        ("cc", ["-gsplit-dwarf"]),
        ("cc", ["-flto"]),
        ("cc", ["-ffunction-sections", "-Wl,--gc-sections"]),
        ("clang", []),
    ],
)
def test_every_form_of_debug_info_gives_the_same_lines(lab, compiler, flags):
    assert_lines(frames_of(lab, lab.build("chain.c", *flags, compiler=compiler)), "chain.c", CHAIN_LINES)


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)])
@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug"])
def test_a_debug_link_is_followed_only_to_the_same_build(lab, flags, place):
    program, debug_file = install(lab, lab.build("chain.c", *flags)), lab.directory / place
    split_debug_file(lab, program, debug_file, "--compress-debug-sections")
    strip(lab, program, debug_file)
    assert_lines(frames_of(lab, program), "chain.c", CHAIN_LINES)

    split_debug_file(lab, lab.build("chain.c", OTHER_BUILD, *flags), debug_file)
    assert_unnamed(frames_of(lab, program))

    debug_file.unlink()
    os.mkfifo(debug_file)
    assert_unnamed(frames_of(lab, program))


@needs_root
@pytest.mark.parametrize("is_same_build", [True, False])
def test_a_debug_file_is_found_by_build_id_under_the_targets_root(lab, is_same_build):
    program = install(lab, lab.build("chain.c"))
    build_id = build_id_of(lab, program)
    debug_file = lab.directory / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    split_debug_file(lab, program if is_same_build else lab.build("chain.c", OTHER_BUILD), debug_file)
    strip(lab, program)
    frames = frames_now(
        lab, start_in_namespaces(lab, f"mount --bind debug /usr/lib/debug; exec {program} block")
    )
    if is_same_build:
        assert_lines(frames, "chain.c", CHAIN_LINES)
    else:
        assert_unnamed(frames)


def test_debug_info_shared_by_dwz_is_read(lab):
    require("dwz")
    program = install(lab, lab.build("chain.c"))
    shared = lab.directory / "shared.debug"
    lab.run("dwz", "-m", shared, program, install(lab, lab.build("chain.c", OTHER_BUILD), "other"))
    assert_lines(frames_of(lab, program), "chain.c", CHAIN_LINES)

    shared.unlink()
    os.mkfifo(shared)
    assert {"block", "hidden", "main"} <= set(functions_of(frames_of(lab, program)))


def test_mini_debug_info_gives_names(lab):
    require("xz")
    program, symbols = install(lab, lab.build("chain.c")), lab.directory / "symbols"
    split_debug_file(lab, program, symbols)
    lab.run("objcopy", "--strip-debug", symbols)
    lab.run("xz", symbols)
    lab.run("objcopy", "--strip-all", "--add-section", f".gnu_debugdata={symbols}.xz", program)
    assert functions_of(frames_of(lab, program))[1:4] == ["block", "hidden", "main"]


def serve_debug_files(lab, on_request):
    """Serves the folder `served` as debuginfod would. Returns an environment that points there."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            on_request(self.path)

    server = http.server.HTTPServer(
        ("127.0.0.1", 0), lambda *given: Handler(*given, directory=lab.directory / "served")
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    lab.cleanups += [server.shutdown, server.server_close]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
    environment["DEBUGINFOD_CACHE_PATH"] = str(lab.directory / "cache")
    return environment


@needs_root
def test_a_containers_debug_files_outlast_its_first_process(lab):
    library = install(lab, build_plugin(lab, "wait_in_a"), "root/a.so")
    build_id = build_id_of(lab, library)
    debug_files = lab.directory / "root/usr/lib/debug/.build-id"
    split_debug_file(lab, library, debug_files / build_id[:2] / f"{build_id[2:]}.debug")
    strip(lab, library)
    host = install(lab, lab.build("plugin_host.c"), "root/host")
    for needed in re.findall(r"(/\S+) \(0x", lab.run("ldd", host, library).stdout):
        install(lab, needed, f"root{needed}")

    # A download for the shell holds back all later names until the container has gone.
    asked, gone = threading.Event(), threading.Event()
    lab.cleanups.append(gone.set)
    environment = serve_debug_files(lab, lambda _: (asked.set(), gone.wait()))
    shell = install(lab, "/bin/sh", "shell")
    strip(lab, shell)
    script = "echo ready; read line; chroot root /host /a.so; echo gone; read line"
    job = start_blocked(lab, shell, "-c", script)
    options = ["--debuginfod", "--stop", "never"]
    recorder = lab.start(lab.wallprof_path, "record", "-p", job.pid, *options, env=environment)
    wait_until(asked.is_set, "the download starts")
    recorder.send_signal(signal.SIGSTOP)  # so that it first sees the library in its wait
    os.write(job.stdin.fileno(), b"\n")
    assert read_line(job) == "ready"
    wait_until_blocked(*children_of(job.pid))
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: str(library) in Path(f"/proc/{recorder.pid}/maps").read_text(), "the library is seen")
    os.write(job.stdin.fileno(), b"x")
    assert read_line(job) == "gone"
    held = lab.run("find", f"/proc/{recorder.pid}/fd", "-lname", library.parent, status=None).stdout.split()
    gone.set()
    lab.finish_recording(recorder)
    stacks_with(recorded_stacks(lab), "plugin_run;wait_in_a;await_input")
    assert len(held) == 1


def test_debuginfod_is_asked_only_on_request(lab):
    program = install(lab, lab.build("chain.c"))
    wanted = f"/buildid/{build_id_of(lab, program)}/debuginfo"
    split_debug_file(lab, program, lab.directory / "served" / wanted[1:])
    strip(lab, program)
    requests = []
    environment = serve_debug_files(lab, requests.append)
    pid = start_blocked(lab, program, "block").pid

    lab.wallprof("record", "-p", pid, "-d", 0.05, env=environment)
    assert requests == []
    lab.wallprof("record", "-p", pid, "-d", 0.05, "--debuginfod", env=environment)
    if any("libdebuginfod" in note for note in lab.report()["quality"]["notes"]):
        pytest.skip("libdebuginfod is not installed")
    assert wanted in requests
    assert_complete(recorded_stacks(lab), "main;hidden;inlined;block")


@pytest.mark.parametrize("has_section_headers", [True, False])
def test_a_stripped_function_is_never_named_after_its_neighbour(lab, has_section_headers):
    program = install(lab, lab.build("chain.c", "-rdynamic", "-fno-toplevel-reorder"))
    symbols = [line.split() for line in lab.run("nm", "-n", "--defined-only", program).stdout.splitlines()]
    position = [name for _, _, name in symbols].index("hidden")
    assert symbols[position - 1][2] == "exported_before"
    strip(lab, program)
    if not has_section_headers:
        with program.open("r+b") as file:
            for offset, size in [(40, 8), (60, 4)]:
                os.pwrite(file.fileno(), bytes(size), offset)
    start = int(symbols[position][0], 16)
    assert functions_of(frames_of(lab, program))[:4] == ["read", "block", f"program+{start:#x}", "main"]


@pytest.mark.parametrize("link, shown", [("server", "server"), ("prog", "program")])
def test_a_program_is_named_as_it_was_run(lab, link, shown):
    strip(lab, install(lab, lab.build("lifecycles.c")))
    (lab.directory / link).symlink_to("program")
    waiter = lab.start(lab.directory / link, "wait", ready=True)
    wait_until_asleep(waiter.pid)
    assert any(frame["function"].startswith(f"{shown}+0x") for frame in frames_now(lab, waiter.pid))


def test_paths_may_hold_spaces_and_parentheses(any_lab):
    program = install(any_lab, any_lab.build("plugin_host.c"), "my (old) files/the host (2)")
    library = install(any_lab, build_plugin(any_lab, "wait_in_a"), "my (old) files/a b (deleted) c.so")
    host = start_blocked(any_lab, program, library)
    modules = {frame["function"]: frame["module"] for frame in frames_now(any_lab, host.pid)}
    assert (modules["main"], modules["wait_in_a"]) == (program.name, library.name)
    assert_complete(record_stacks(any_lab, host.pid, seconds=0.05), "main;plugin_run;wait_in_a")
    for export in ["pprof", "speedscope", "trace", "callgrind", "dot"]:
        any_lab.wallprof("export", "--format", export, "-o", export)
        contents = (any_lab.directory / export).read_bytes()
        assert b"wait_in_a" in (gzip.decompress(contents) if export == "pprof" else contents), export


@needs_root
@pytest.mark.parametrize("user", [0, NOBODY])
def test_a_container_on_overlayfs_is_named(lab, user):
    install(lab, lab.build("chain.c", "-static"), "image/bin/program")
    script = f"""
        mkdir root changes; mount -t tmpfs tmpfs changes; mkdir changes/upper changes/work
        mount -t overlay overlay -o lowerdir=image,upperdir=changes/upper,workdir=changes/work root
        exec chroot --userspec={user}:{user} root /bin/program block"""
    if "overlay" not in Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no overlayfs")
    pid = start_in_namespaces(lab, script)
    if user:
        lab.drop_privileges()
    assert_lines(frames_now(lab, pid), "chain.c", CHAIN_LINES)


def sections_of(lab, program):
    rows = re.findall(r"\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)", lab.run("readelf", "-SW", program).stdout)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows}


@pytest.mark.parametrize(
    "part",
    [
        ".eh_frame",
        ".eh_frame_hdr",
        ".symtab",
        ".strtab",
        ".debug_info",
        ".debug_abbrev",
        ".debug_line",
        "headers",
    ],
)
def test_a_corrupt_file_costs_at_most_its_own_stacks(lab, part):
    original = lab.build("chain.c")
    contents = original.read_bytes()
    headers_offset = int.from_bytes(contents[40:48], "little")
    offset, size = {
        **sections_of(lab, original),
        "headers": (headers_offset, len(contents) - headers_offset),
    }[part]
    pids = [start_blocked(lab, original, "block").pid]
    for seed in range(12):
        generator, damaged = random.Random(seed), bytearray(contents)
        for _ in range(1 + size * seed // 100):
            damaged[offset + generator.randrange(size)] = generator.choice(
                [0, 0xFF, generator.randrange(256)]
            )
        program = install(lab, original, f"damaged{seed}")
        program.write_bytes(damaged)
        pids.append(start_blocked(lab, program, "block").pid)
    lab.wallprof("record", "-p", ",".join(map(str, pids)), "-d", 0.05)
    assert len(lab.report()["threads"]) == len(pids)
    assert any("main;hidden;inlined;block" in ";".join(frames) for frames, _ in lab.folded("--pid", pids[0]))
