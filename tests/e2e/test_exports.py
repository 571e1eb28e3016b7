"""Each export is read by the tool that it is for, which must find our names and our totals in it."""

import json
import os
import pty
import re
import resource
import subprocess
import tarfile
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

import awkward
import jsonschema
import pytest
from harness import ROOT, require

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SPEEDSCOPE_VERSION = "1.25.0"
STATES = ("running", "runnable", "blocked")
NAMES = set(awkward.FUNCTIONS.values())
SVG = "{http://www.w3.org/2000/svg}"

with_filters = pytest.mark.parametrize(
    "filters",
    [(), ("--state", "blocked", "--from", "0.1", "--to", "0.6"), ("--focus", "^main$", "--ignore", "bad")],
    ids=["all", "state-and-range", "stacks"],
)


@pytest.fixture
def lab(lab, awkward_recording):
    (lab.directory / "wallprof.data").write_bytes(awkward_recording)
    return lab


def export(lab, format, *filters):
    assert lab.wallprof("export", "--format", format, "-o", "out", *filters).stdout == ""
    return lab.directory / "out"


def read_with(lab, *command):
    result = lab.run(*command)
    assert result.stderr == ""
    return result.stdout


def reported_ns(lab, *filters):
    """By state, and "wall"."""
    threads = lab.report(*filters)["threads"]
    times = {key: sum(round(thread[f"{key}_s"] * 1e9) for thread in threads) for key in ("wall", *STATES)}
    assert times["wall"] > 0
    return times


def pprof(lab, *options):
    require("go")
    return read_with(lab, "go", "tool", "pprof", "-symbolize=none", "-unit=ns", *options, "out")


def pprof_total(lab, *options):
    top = pprof(lab, "-top", "-nodefraction=0", *options)
    return int(re.search(r"accounting for (\d+)", top)[1])


@with_filters
def test_pprof_has_our_totals(lab, filters):
    export(lab, "pprof", *filters)
    times = reported_ns(lab, *filters)
    assert pprof_total(lab) == times["wall"]
    assert pprof_total(lab, "-sample_index=cpu") == times["running"]
    assert pprof_total(lab, "-tagfocus=state=blocked") == times["blocked"]
    assert (
        pprof_total(lab, "-sample_index=samples", "-unit=count") == lab.report(*filters)["quality"]["samples"]
    )


def test_pprof_has_our_names_labels_and_inlined_frames(lab):
    assert export(lab, "pprof").read_bytes().startswith(b"\x1f\x8b")
    traces = pprof(lab, "-traces")
    assert traces.startswith('File: odd "app"; 1\n')
    for name in NAMES:
        assert f" {name}\n" in traces
    assert re.search(r" inlined_nap \(inline\)\n +descend\n", traces)
    for label in (f"thread:  {awkward.THREAD}", awkward.FIFO, "wait:  pipe", "syscall:  read"):
        assert f"{label}\n" in traces


def annotate(lab, *options):
    """The rows that callgrind_annotate prints, as {name: [wall, running, runnable, blocked]}."""
    require("callgrind_annotate")
    text = read_with(lab, "callgrind_annotate", "--auto=no", "--threshold=100", *options, "out")
    rows = re.findall(r"^((?: *[\d,]+(?: \( *[\d.]+%\))?){4}) +([^\d ].*)$", text, re.MULTILINE)
    return {
        name: [int(cost.replace(",", "")) for cost in re.sub(r"\(.*?\)", "", costs).split()]
        for costs, name in rows
    }


@with_filters
def test_callgrind_annotate_has_our_totals(lab, filters):
    export(lab, "callgrind", *filters)
    rows = annotate(lab)
    assert rows.pop("PROGRAM TOTALS") == list(reported_ns(lab, *filters).values())
    assert [sum(column) for column in zip(*rows.values())] == list(reported_ns(lab, *filters).values())


def test_callgrind_annotate_has_our_names_and_counts_recursion_once(lab):
    export(lab, "callgrind")
    rows = annotate(lab, "--inclusive=yes")
    for name in (*NAMES, "descend", "main"):
        (costs,) = (costs for row, costs in rows.items() if f".c:{name} [" in row)
        assert costs == list(reported_ns(lab, "--focus", f"^\\Q{name}\\E$").values())


def flame_graph(lab, *filters):
    """The microseconds of each box that flamegraph.pl draws, by name."""
    if not FLAMEGRAPH.exists():
        pytest.skip("flamegraph.pl is not installed")
    svg = read_with(lab, "perl", FLAMEGRAPH, "--minwidth=0", export(lab, "folded", *filters))
    document = ElementTree.fromstring(svg.encode(errors="replace"))  # it cuts long labels inside a character
    titles = (title.text for title in document.iter(f"{SVG}title"))
    boxes = (re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title) for title in titles)
    return {box[1]: int(box[2].replace(",", "")) for box in boxes}


@with_filters
def test_flamegraph_has_our_total(lab, filters):
    assert flame_graph(lab, *filters)["all"] == (reported_ns(lab, *filters)["wall"] + 500) // 1000


def test_flamegraph_takes_no_name_for_a_separator_or_a_count(lab):
    boxes = flame_graph(lab)
    assert {"worker_3", 'say "hi": it\'s', r"line\x0abreak\x1b[2J", r"bad\xff\xfeutf8"} <= set(boxes)


@pytest.fixture(scope="module")
def speedscope_schema():
    package = ROOT / "build" / f"speedscope-{SPEEDSCOPE_VERSION}.tgz"
    if not package.exists():
        require("npm")
        command = [
            "npm",
            "pack",
            "--fetch-retries=0",
            "--fetch-timeout=20000",
            f"speedscope@{SPEEDSCOPE_VERSION}",
        ]
        if subprocess.run(command, cwd=package.parent, capture_output=True).returncode != 0:
            pytest.skip("npm cannot fetch speedscope, whose package has the schema")
    with tarfile.open(package) as archive:
        return json.load(archive.extractfile("package/dist/release/file-format-schema.json"))


@pytest.mark.parametrize("filters", [(), ("--thread", "none")], ids=["all", "nothing"])
def test_speedscope_follows_its_schema(lab, speedscope_schema, filters):
    document = json.loads(export(lab, "speedscope", *filters).read_bytes())
    jsonschema.validate(document, speedscope_schema)
    assert document["profiles"][document["activeProfileIndex"]]


@with_filters
def test_speedscope_has_our_stacks_and_totals(lab, filters):
    document = json.loads(export(lab, "speedscope", *filters).read_bytes())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    assert filters or NAMES <= set(names)
    times = Counter()
    for profile in document["profiles"]:
        assert sum(profile["weights"]) == profile["endValue"] - profile["startValue"]
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            called = [names[index] for index in stack]
            assert "descend" not in called or called.index("main") < called.index("descend")
            times.update(dict.fromkeys(["all", *called] if called else [], weight))
    assert times["all"] == reported_ns(lab, *filters)["wall"]
    assert times["main"] == reported_ns(lab, *filters, "--focus", "^main$")["wall"]


def nest(events):
    """Checks Perfetto's rules, and yields each state with the names of the slices around it."""
    tracks = defaultdict(list)
    for event in events:
        assert event["ph"] in "MX" and type(event["pid"]) is int and type(event["tid"]) is int
        if event["ph"] == "X":
            assert type(event["ts"]) is int and type(event["dur"]) is int and event["dur"] >= 0
            tracks[event["pid"], event["tid"]].append(event)
    for slices in tracks.values():
        assert slices == sorted(slices, key=lambda event: event["ts"])
        around = []
        for event in (event for event in slices if event["dur"]):
            around = [outer for outer in around if outer["ts"] + outer["dur"] > event["ts"]]
            for outer in around:
                assert event["ts"] + event["dur"] <= outer["ts"] + outer["dur"] and outer["cat"] != "state"
            assert len(around) < 255
            if event["cat"] == "state":
                yield event, [outer["name"] for outer in around]
            around.append(event)


@with_filters
def test_the_trace_nests_and_has_our_totals(lab, filters):
    events = json.loads(export(lab, "trace", *filters).read_bytes())["traceEvents"]
    assert all(stack for _, stack in nest(events))
    times = reported_ns(lab, *filters)
    states = [event for event in events if event.get("cat") == "state"]
    for state in STATES:
        assert sum(event["args"][f"{state}_ns"] for event in states) == times[state]
    if not filters:
        assert sum(event["dur"] for event in states) == pytest.approx(times["wall"] / 1000, abs=10)


def test_the_trace_has_our_names_in_time_order(lab):
    text = export(lab, "trace").read_text()
    assert "\\u" not in text.replace("\\\\", "")
    events = json.loads(text)["traceEvents"]
    assert awkward.THREAD in [event["args"]["name"] for event in events if event["name"] == "thread_name"]
    states = list(nest(events))
    assert any(state["name"].endswith(awkward.FIFO) and "await_fifo" in stack for state, stack in states)
    seen = dict.fromkeys(name for _, stack in states for name in stack if name in NAMES)
    assert list(seen) == list(awkward.FUNCTIONS.values())
    deepest = max((stack for _, stack in states), key=len)
    assert {"main", "[frames left out]", "inlined_nap"} <= set(deepest)


def test_the_trace_tells_one_sleep_from_many(lab):
    lab.wallprof("record", "--", lab.build("naps.c"), 200, 3000, 1, 1000000)
    events = json.loads(export(lab, "trace").read_bytes())["traceEvents"]
    sleeps = [event for event in events if event["name"].startswith("blocked: sleep")]
    assert any(event["name"].endswith(" waits)") for event in sleeps)
    assert [event["dur"] > 500000 for event in sleeps if event["name"] == "blocked: sleep"].count(True) == 1


def lay_out(lab, *filters):
    """The nodes by the first line that dot draws in each, and the edges."""
    require("dot")
    graph = json.loads(read_with(lab, "dot", "-Tjson", export(lab, "dot", *filters)))
    first_lines = (next(op["text"] for op in node["_ldraw_"] if op["op"] == "T") for node in graph["objects"])
    return dict(zip(first_lines, graph["objects"])), graph["edges"]


@with_filters
def test_dot_has_our_total(lab, filters):
    nodes, _ = lay_out(lab, *filters)
    (root,) = (node for node in nodes.values() if node["name"] == "n0")
    assert int(root["total_ns"]) == reported_ns(lab, *filters)["wall"]


def test_dot_draws_our_names_and_counts_recursion_once(lab):
    nodes, edges = lay_out(lab)
    assert {name for name in NAMES if "(" not in name} | {"(1) ns::f<>", "</script><>&lt;"} <= set(nodes)
    descend = nodes["descend"]
    into_descend = [int(edge["total_ns"]) for edge in edges if edge["head"] == descend["_gvid"]]
    assert [int(descend["total_ns"]), *into_descend] == [reported_ns(lab, "--focus", "descend")["wall"]] * 3


def test_binary_output_is_kept_from_a_terminal(lab):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        for output in ((), ("-o", "/dev/stdout"), ("-o", os.ttyname(theirs))):
            result = lab.wallprof("export", "--format", "pprof", *output, stdout=terminal, status=2)
            assert "binary" in result.stderr and result.stderr.count("\n") == 1
        terminal.write(b"end")
        assert screen.read(100) == b"end"


def test_the_recording_is_never_the_output(lab, awkward_recording):
    (lab.directory / "link").symlink_to("wallprof.data")
    for name in ("wallprof.data", "./link"):
        assert (
            "the recording itself" in lab.wallprof("export", "--format", "dot", "-o", name, status=2).stderr
        )
    assert (lab.directory / "wallprof.data").read_bytes() == awkward_recording


def test_a_failed_export_leaves_the_earlier_one(lab):
    earlier = export(lab, "trace").read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2,) * 2)

    result = lab.wallprof("export", "--format", "trace", "-o", "out", preexec_fn=limit_file_size, status=1)
    assert "cannot write out: File too large" in result.stderr
    lab.wallprof("export", "missing.data", "--format", "trace", "-o", "out", status=1)
    assert (lab.directory / "out").read_bytes() == earlier
    assert sorted(os.listdir(lab.directory)) == ["out", "wallprof.data"]


def test_an_export_goes_through_a_link_and_keeps_a_private_mode(lab):
    (lab.directory / "private").touch(mode=0o600)
    (lab.directory / "out").symlink_to("private")
    out = export(lab, "folded")
    assert out.is_symlink() and out.stat().st_mode & 0o777 == 0o600
    assert out.read_text() == lab.wallprof("export", "--format", "folded", "-o", "/dev/stdout").stdout
