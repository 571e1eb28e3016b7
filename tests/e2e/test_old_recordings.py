"""Recordings made by commit 266b195 keep their text views, JSON and exports. JSON may gain fields.

expected.json.xz has the output of each command on each recording. After a change of output that is meant,
write it anew: python3 tests/e2e/test_old_recordings.py build/wallprof
"""

import base64
import gzip
import json
import lzma
import os
import re
import subprocess
import sys

import pytest
from harness import BUILT_WALLPROF, ROOT

FOLDER = ROOT / "tests" / "recordings"
EXPECTED = FOLDER / "expected.json.xz"
NAMES = ["plain", "events", "system", "unprivileged", "python"]
VIEWS = "summary waits tree callers flat threads processes modules kernel lines loops stalls".split()
FORMATS = "folded pprof speedscope trace callgrind dot html".split()


def commands(name):
    for option in ["", " --event page-faults"] if name == "events" else [""]:
        for view in VIEWS:
            yield f"report {name}.data --view {view}{option}"
            if view not in ("waits", "threads"):  # their JSON is the summary's
                yield f"report {name}.data --view {view} --json{option}"
        for form in FORMATS:
            if not (option and form in ("trace", "html")):  # a timeline cannot show an event
                yield f"export {name}.data --format {form}{option}"
    yield f"report {name}.data --idle show"
    yield f"diff plain.data {name}.data"
    yield f"diff plain.data {name}.data --json"


def output_of(wallprof, command):
    kept = {key: value for key, value in os.environ.items() if key.endswith("SAN_OPTIONS")}
    result = subprocess.run(
        [os.path.abspath(wallprof), *command.split()],
        cwd=FOLDER,
        env={**kept, "TZ": "UTC", "COLUMNS": "100"},
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr
    if "pprof" in command:
        return gzip.decompress(result.stdout).decode("latin-1")
    text = result.stdout.decode()
    if "html" in command:  # only the data, not the page's own code
        packed = re.search(r'<script id="data"[^>]*>([^<]*)', text)[1]
        return gzip.decompress(base64.b64decode(packed)).decode("latin-1")
    return json.loads(text) if "--json" in command else text


def without_new_fields(found, expected):
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: without_new_fields(found[key], expected[key]) for key in found if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [without_new_fields(*pair) for pair in zip(found, expected)]
    return found


@pytest.mark.parametrize("name", NAMES)
def test_an_old_recording_gives_the_same_output(name):
    outputs = json.loads(lzma.decompress(EXPECTED.read_bytes()))[name]
    assert list(outputs) == list(commands(name))
    for command, expected in outputs.items():
        assert without_new_fields(output_of(BUILT_WALLPROF, command), expected) == expected, command


def test_an_idle_wait_names_its_rule_and_no_other_wait_does():
    waits = output_of(BUILT_WALLPROF, "report system.data --json")["waits"]
    rules = {wait["resource"]: wait["idle_rule"] for wait in waits}
    assert rules["pipe from mixed"] == "server-control-pipe"
    assert rules["queue_filled"] == "parked-helper"
    assert rules["unix bus, pipe"] == "system-poll"
    assert rules["ledger_lock"] is None
    assert all(wait["idle"] == (wait["idle_rule"] is not None) for wait in waits)


if __name__ == "__main__":
    new = {name: {command: output_of(sys.argv[1], command) for command in commands(name)} for name in NAMES}
    EXPECTED.write_bytes(lzma.compress(json.dumps(new).encode(), preset=6 | lzma.PRESET_EXTREME))
