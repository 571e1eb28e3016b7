"""Whatever shows a cut or damaged recording says so."""

import base64
import gzip
import json
import re

import pytest
from terminal import Terminal

FORMATS_WITHOUT_A_PLACE = {"folded", "speedscope"}


@pytest.fixture(params=["cut", "damaged"])
def notice(request, lab):
    """Leaves whole.data, and broken.data, which lacks only the last chunk. Returns what has to be said."""
    lab.wallprof("record", "-o", "whole.data", "-d", 1.2, "-p", lab.start_sleeper().pid)
    whole = (lab.directory / "whole.data").read_bytes()
    last = b"" if request.param == "cut" else bytes([whole[-1] ^ 1])
    (lab.directory / "broken.data").write_bytes(whole[:-1] + last)
    return f"The recording is {request.param}"


def listed(lab, command, heading):
    """The names in one of the program's tables, from its help."""
    table = lab.wallprof(command, "--help").stdout.partition(f"{heading}:\n")[2].partition("\n\n")[0]
    names = re.findall(r"^  (\w+)", table, re.MULTILINE)
    assert len(names) > 5
    return names


def unpacked(name, written):
    if name == "html":
        return gzip.decompress(base64.b64decode(re.search(rb"H4sI[\w+/=]+", written)[0]))
    return gzip.decompress(written) if name == "pprof" else written


def test_every_view_says_so_first(lab, notice):
    for view in listed(lab, "report", "Views"):
        text = lab.wallprof("report", "broken.data", "--view", view).stdout
        assert text.startswith(notice) and text.count(notice) == 1, view
        assert notice in lab.report("broken.data", "--view", view)["incomplete"]
        assert "The recording is" not in lab.wallprof("report", "whole.data", "--view", view).stdout
        assert "incomplete" not in lab.report("whole.data", "--view", view)
    assert notice in lab.wallprof("report", "broken.data", "--from", 1.15).stderr


def test_every_export_says_so(lab, notice):
    for name in listed(lab, "export", "Formats"):
        assert notice in lab.wallprof("export", "broken.data", "--format", name, "-o", name).stderr
        written = unpacked(name, (lab.directory / name).read_bytes())
        said = "The recording is cut or damaged" if name == "dot" else notice
        assert (said.encode() in written) != (name in FORMATS_WITHOUT_A_PLACE), name


def test_diff_and_top_say_so(lab, notice):
    for name in ["text", "html"]:
        written = lab.wallprof("diff", "whole.data", "broken.data", "--format", name).stdout.encode()
        assert notice.encode() in unpacked(name, written)
    diff = json.loads(lab.wallprof("diff", "broken.data", "whole.data", "--json").stdout)
    assert notice in diff["before"]["incomplete"] and "incomplete" not in diff["after"]

    assert notice in lab.wallprof("top", "broken.data").stdout
    terminal = Terminal(lab)
    terminal.top("broken.data")
    terminal.expect(notice)
