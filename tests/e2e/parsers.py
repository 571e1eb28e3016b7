"""The processes in which a watch parses symbols. They are not its children, but have its command line."""

import contextlib
from pathlib import Path


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def name_processes_of(watch):
    """The status of each by PID."""
    command_line = b"".join(f"{word}\0".encode() for word in watch.args)
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = status_of(folder.name)
            is_helper = status["Name"] == "wallprof-names" and status["State"][0] != "Z"
            if is_helper and (folder / "cmdline").read_bytes() == command_line:
                found[int(folder.name)] = status
    return found


def parsers_of(watch):
    """The same without the process that forks the others."""
    found = name_processes_of(watch)
    return {pid: status for pid, status in found.items() if int(status["PPid"]) in found}
