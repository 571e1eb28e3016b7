"""The command line takes what people type."""

import json
import re
import shutil
import subprocess

import pytest
from harness import ROOT, assert_one_line, wait_until_asleep

PLAIN = ROOT / "tests" / "recordings" / "plain.data"


@pytest.fixture
def recorded(lab):
    shutil.copy(PLAIN, lab.directory / "wallprof.data")
    return lab


def seconds(lab, *filters):
    threads = lab.report(*filters)["threads"]
    return sum(thread["running_s"] + thread["runnable_s"] + thread["blocked_s"] for thread in threads)


@pytest.mark.parametrize(
    "arguments",
    ["record -d 2m", "count --interval 500ms -d 1h", "top --window 2m", "report --longer-than 5ms --to 1d"],
)
def test_durations_take_units(lab, arguments):
    assert lab.wallprof(*arguments.split(), "--version").stdout.startswith("wallprof ")


@pytest.mark.parametrize(
    "command",
    [
        "report {} --json",
        "export {} --format folded -o -",
        "diff wallprof.data {} --format json",
        "top {} --thread teller",
    ],
)
def test_a_dash_reads_standard_input(recorded, command):
    def shown(name, **options):
        text = recorded.wallprof(*command.format(name).split(), **options).stdout
        return re.sub(r'"(-|wallprof.data)"|Next: .*', "", text)

    feeder = recorded.start("cat", "wallprof.data")
    assert shown("-", stdin=feeder.stdout, input=None) == shown("wallprof.data") != ""


def test_standard_input_is_named_and_read_once(recorded):
    assert_one_line(recorded.wallprof("report", "-", status=1), "standard input", "empty")
    assert_one_line(recorded.wallprof("diff", "-", "-", status=2), "only one")
    assert "'nobody'" in recorded.wallprof("report", "--rules", "-", input="idle thread nobody\n").stderr


@pytest.mark.parametrize("form", [["record"], ["--json"]])
def test_a_recording_has_standard_output_to_itself(lab, form):
    with open(lab.directory / "out", "wb") as out:
        result = lab.wallprof(*form, "-o", "-", "--", "sh", "-c", "echo hello", stdout=out)
    assert "hello\n" in result.stderr and ('"threads"' in result.stderr) == ("--json" in form)
    assert "cut" not in lab.wallprof("report", "out").stderr and not (lab.directory / "-").exists()


@pytest.mark.parametrize(
    "command", ["report --view WAITS", "export --format Folded", "diff {0} {0} --format JSON"]
)
def test_names_take_any_letter_case(recorded, command):
    command = command.format("wallprof.data")
    assert recorded.wallprof(*command.split()).stdout == recorded.wallprof(*command.lower().split()).stdout


def test_spaces_part_pids(lab):
    pids = {lab.start_sleeper().pid for _ in range(3)}
    threads = json.loads(lab.wallprof("stacks", "-p", *pids, "--json").stdout)["threads"]
    assert {thread["pid"] for thread in threads} == pids


@pytest.mark.parametrize("before", ["", "-d 1", "record", "stacks", "top", "doctor", "count syscall:read"])
def test_a_bare_pid_is_told_about_p(lab, before):
    assert_one_line(lab.wallprof(*before.split(), 4194305, status=2), "-p 4194305")


def test_one_step_takes_a_view_and_filters(lab):
    options = ("--view", "flat", "--kind", "sleep", "--from", "10ms", "--min-percent", 0)
    shown = lab.wallprof("-p", lab.start_sleeper().pid, "-d", "500ms", *options).stdout
    assert "nanosleep" in shown and shown == lab.wallprof("report", *options).stdout


def test_one_step_records_elsewhere_if_its_folder_cannot_be_written(user_lab, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(user_lab.directory))
    result = user_lab.wallprof("-p", user_lab.start_sleeper().pid, "-d", 0.5, cwd="/")
    (path,) = user_lab.directory.glob("wallprof-*/wallprof.data")
    assert str(path) in result.stderr and f"Next: wallprof report {path}" in result.stdout
    assert "Permission denied" in user_lab.wallprof("record", "--", "true", cwd="/", status=1).stderr


def test_a_report_that_shares_the_output_of_a_command_is_warned_of(lab):
    def run(script, *options):
        with open(lab.directory / "out", "w") as out:
            errors = lab.wallprof("--json", *options, "--", "sh", "-c", script, stdout=out).stderr
        return (lab.directory / "out").read_text(), "--report-to" in errors

    output, warns = run("echo data")
    assert warns and output.startswith("data\n") and '"threads"' in output
    assert not run(":")[1]
    assert run("ls -A", "--report-to", "report", "-o", "/dev/null") == (
        "out\nwallprof.data\nwallprof.data.old\n",
        False,
    )
    assert '"threads"' in (lab.directory / "report").read_text()
    assert "same pipe" not in lab.run("sh", "-c", '"$0" -- true 2>&1', lab.wallprof_path).stdout
    assert "same pipe" in lab.wallprof("--", "true").stderr
    assert "--report-to" not in lab.wallprof("--", "true", stdout=subprocess.DEVNULL).stderr


@pytest.mark.parametrize("path, status", [("missing/report", 1), ("wallprof.data", 2)])
def test_a_bad_place_for_the_report_keeps_the_command_from_starting(lab, path, status):
    assert_one_line(lab.wallprof("--report-to", path, "--", "touch", "ran", status=status), "--report-to")
    assert not list(lab.directory.iterdir())


def test_kind_and_resource_keep_those_waits(recorded):
    waits = recorded.report("--idle", "show")["waits"]
    for filters, keeps in [
        (["--kind", "Lock,pipe"], lambda wait: wait["kind"] in ("lock", "pipe")),
        (["--resource", "LEDGER|^unix"], lambda wait: re.search("ledger|^unix", wait["resource"] or "")),
        (["--kind", "poll", "--resource", "bus"], lambda w: w["kind"] == "poll" and "bus" in w["resource"]),
    ]:
        expected = sum(wait["seconds"] for wait in waits if keeps(wait))
        assert expected and seconds(recorded, *filters) == pytest.approx(expected, abs=1e-4)
    computing = seconds(recorded) - sum(wait["seconds"] for wait in waits)
    assert seconds(recorded, "--kind", "computing") == pytest.approx(computing, abs=1e-4)
    assert {stall["kind"] for stall in recorded.report("--view", "stalls", "--kind", "pipe")["stalls"]} == {
        "pipe"
    }
    assert_one_line(recorded.wallprof("report", "--kind", "slow", status=2), "'slow'", "page-fault")
    assert "page-fault\t" in recorded.wallprof("--complete", "report", "--kind", "").stdout


def test_focus_finds_what_is_shown_in_any_letter_case(recorded, awkward_recording):
    assert seconds(recorded, "--focus", "SLEEP+0x6420") == seconds(recorded, "--focus", r"sleep\+0x6420") > 0
    assert seconds(recorded, "--focus", "^Teller$") == seconds(recorded, "--focus", "^teller$") > 0
    assert "nothing matches" in recorded.wallprof("report", "--focus", "operator[]").stderr
    (recorded.directory / "wallprof.data").write_bytes(awkward_recording)
    assert seconds(recorded, "--focus", "(1) NS::f<>") == seconds(recorded, "--focus", "f<int>") > 0


def test_a_pattern_that_matches_as_written_is_not_widened(recorded):
    assert seconds(recorded, "--focus", "^teller$|^MAIN$") == seconds(recorded, "--focus", "^teller$")
    assert seconds(recorded, "--focus", "^TELLER$|^MAIN$") > seconds(recorded, "--focus", "^teller$")
    assert seconds(recorded, "--ignore", "^Teller$") == seconds(recorded)


def test_one_step_keeps_idle_threads_in_its_json(lab):
    (lab.directory / "rules").write_text("idle thread *\n")
    options = ("--json", "--rules", "rules", "--idle", "hide")
    shown = lab.wallprof("-p", lab.start_sleeper().pid, "-d", "500ms", *options).stdout
    assert len(json.loads(shown)["threads"]) == 1 and not lab.report(*options[1:])["threads"]


@pytest.mark.parametrize("view", ["waits", "causes", "stalls"])
def test_what_follows_the_kind_of_a_wait_lines_up(recorded, view):
    text = recorded.wallprof("report", "--view", view).stdout
    heads = re.findall(r"(?m)^( *[\d.]+ m?s .*?  (network|poll|pipe|lock|sleep) +)\S", text)
    assert len({kind for _, kind in heads}) > 2 and len({len(head) for head, _ in heads}) == 1


@pytest.mark.parametrize("view", ["threads", "processes"])
def test_a_long_title_keeps_both_its_ends(lab, monkeypatch, view):
    script = '$0 = "server: " . "cluster/" x 9 . " flusher"; $| = 1; print "ready\\n"; <STDIN>'
    target = lab.start("perl", "-e", script, ready=True)
    wait_until_asleep(target.pid)
    monkeypatch.setenv("COLUMNS", "80")
    shown = lab.wallprof("-p", target.pid, "-d", 0.5, "--view", view).stdout
    assert re.search(r"(?m)%  server\S*\.\.\.\S* flusher$", shown)


def test_top_filters_a_recording(recorded):
    filters = ("--pid", 14, "--kind", "lock", "--from", "100ms")
    shown = recorded.wallprof("top", "wallprof.data", *filters).stdout
    assert "ledger_lock" in shown and shown == recorded.wallprof("report", *filters).stdout
    assert_one_line(recorded.wallprof("top", "--from", 1, "--", "true", status=2), "--window")
