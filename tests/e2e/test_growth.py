"""wallprof lets go of what its targets no longer use, and what they can make it allocate has a limit."""

import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import DEADLINE_S, Lab, descriptor_targets, needs_root, read_line, seconds_under, wait_until
from stacks import x86_64_only


def maps_file(process: subprocess.Popen, path: Path) -> bool:
    return str(path) in Path(f"/proc/{process.pid}/maps").read_text()


def send(process: subprocess.Popen, text: str) -> None:
    process.stdin.write(text.encode())
    process.stdin.flush()


def start_shell(lab: Lab, *wrapper: str) -> subprocess.Popen:
    """It runs each line that it is sent. A program that reads one byte takes the next empty line."""
    return lab.start(
        *wrapper, "sh", "-c", 'echo ready; while read -r line; do eval "$line"; done', ready=True
    )


def programs_in(lab: Lab, function: str) -> set[str]:
    lines = lab.wallprof("export", "--format", "folded", status=None).stdout.splitlines()
    return {line.split(";")[0].split()[0] for line in lines if f";{function};" in line}


@pytest.mark.parametrize("options", [[], ["-e", "page-faults"]], ids=["time", "events"])
def test_deleted_programs_are_let_go_and_keep_their_names(lab: Lab, options: list[str]) -> None:
    program = lab.build("passing_program.c")
    shell = start_shell(lab)
    recorder = lab.start_recording(*options, "-p", shell.pid)
    for name in ("first", "second"):
        copy = Path(shutil.copy(program, lab.directory / name))
        send(shell, f"{copy}\n")
        assert read_line(shell) == "ready"
        wait_until(lambda: name in programs_in(lab, "plugin_run"), "the program is in the recording")
        assert maps_file(recorder, copy)
        send(shell, "\n")
        copy.unlink()
        wait_until(lambda: not maps_file(recorder, copy), "wallprof has let go of the program")
    lab.finish_recording(recorder)
    assert programs_in(lab, "plugin_run") == {"first", "second"}


def test_a_library_that_is_unloaded_and_deleted_is_let_go(user_lab: Lab) -> None:
    lab = user_lab
    library = Path(shutil.copy(lab.build("passing_program.c", "-shared", "-fPIC"), lab.directory / "job.so"))
    host = lab.start(lab.build("passing_host.c"), library, ready=True)
    recorder = lab.start_recording("-p", host.pid)
    wait_until(lambda: maps_file(recorder, library), "wallprof has walked the library's stack")
    send(host, "\n")
    assert read_line(host) == "ready"
    library.unlink()
    wait_until(lambda: not maps_file(recorder, library), "wallprof has let go of the library")
    lab.finish_recording(recorder)
    assert seconds_under(lab.folded(), "plugin_run") > 0


def holds_a_root(process: subprocess.Popen) -> bool:
    return "/" in descriptor_targets(process.pid)


@needs_root
def test_a_container_is_not_held_after_its_last_process(lab: Lab) -> None:
    program, neighbour = lab.build("passing_program.c", "-static"), lab.start_sleeper()
    contained = lab.start("unshare", "--mount", program, ready=True)
    recorder = lab.start_recording("-p", f"{neighbour.pid},{contained.pid}")
    wait_until(lambda: maps_file(recorder, program) and holds_a_root(recorder), "the root is held")
    send(contained, "\n")
    wait_until(lambda: not holds_a_root(recorder), "the root is let go")
    wait_until(lambda: not maps_file(recorder, program), "its program is let go")
    lab.finish_recording(recorder)


def status_kib(process: subprocess.Popen, field: str) -> int:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition(f"{field}:")[2].split()[0])


@pytest.mark.unsanitized
def test_running_out_of_memory_leaves_a_whole_recording(lab: Lab) -> None:
    shell = start_shell(lab)
    recorder = lab.start_recording("-p", shell.pid, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: seconds_under(lab.folded("--idle", "show")) > 0.5, "a second is in the file")
    resource.prlimit(recorder.pid, resource.RLIMIT_DATA, (4096, 4096))
    send(shell, "for i in $(seq 500); do sleep 600 & done\n")
    assert recorder.wait(DEADLINE_S) == 1
    assert "wallprof: out of memory, so the recording ends here" in recorder.stderr.read()
    report = lab.report()
    notes = " ".join(report["quality"]["notes"])
    assert report["duration_s"] > 0.5 and "ran out of memory" in notes and "is cut" not in notes


@x86_64_only
@pytest.mark.unsanitized
def test_a_huge_perf_map_costs_little_memory_and_its_latest_lines_count(lab: Lab) -> None:
    target = lab.start(lab.build("generated_x86_64.c"), ready=True)
    path = Path(f"/tmp/perf-{target.pid}.map")
    lab.cleanups.append(path.unlink)
    real_line = path.read_text().splitlines()[1]
    with path.open("w") as file:
        file.seek(1 << 30)
        file.writelines(f"{address:x} 1 f\n" for address in range(1_500_000))
        file.write(real_line + "\n")
    recorder = lab.start_recording("-p", target.pid)
    wait_until(lambda: programs_in(lab, "made at run time"), "the code has its name")
    assert status_kib(recorder, "RssAnon") < 128 << 10
    lab.finish_recording(recorder)
    assert any("only its latest lines" in note for note in lab.report()["quality"]["notes"])
