"""What the tests of the first screen share."""

import shutil
import socket

from harness import WORKLOADS

RECORD_S = 1.5


def play(lab, role, *arguments, **options):
    """Starts a part of workloads/roles.py."""
    script = lab.directory / "roles.py"
    if not script.exists():
        shutil.copy(WORKLOADS / script.name, script)
    return lab.start("/usr/bin/python3", script, role, *arguments, ready=True, **options)


def serve(lab, role, *arguments):
    """Starts a part that listens, and returns its process and its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return play(lab, role, *arguments, stdin=listener), listener.getsockname()[1]


def start_upstream(lab, least_s, most_s=None):
    return serve(lab, "upstream", least_s, most_s or least_s)[1]


def findings_for(lab, *pids):
    lab.wallprof("record", "-d", RECORD_S, "-p", ",".join(map(str, pids)))
    return findings(lab)


def findings_for_command(lab, *command, options=()):
    lab.wallprof("record", *options, "--", *command)
    return findings(lab)


def findings(lab):
    """The findings of the last recording. Prints its summary, which pytest shows if the test fails."""
    summary = lab.wallprof("report").stdout
    print(summary)
    found = lab.report()["findings"]
    assert 1 <= len(found) <= 3
    assert " ".join(found[0]["text"].split()) in " ".join(summary.partition("\nWhere it")[0].split())
    # On a busy machine a lack of CPU is true of any program, and may come first.
    return [finding for finding in found if finding["kind"] != "cpu"] or found


def text_of(found):
    return " ".join(finding["text"] for finding in found)


def causes(lab):
    return lab.report("--view", "causes")["causes"]


def functions_of(item):
    return [frame["function"] for frame in item["stack"]]
