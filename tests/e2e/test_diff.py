"""`wallprof diff` on real runs. tests/unit/test_diff.c has the exact numbers."""

import json

import pytest


def build(lab, name, *flags):
    program = lab.directory / name
    program.write_bytes(lab.build("regression.c", *flags).read_bytes())
    program.chmod(0o755)
    return program


def diff(lab, *arguments, status=0):
    return json.loads(lab.wallprof("diff", "--json", "--fail-above", 5, *arguments, status=status).stdout)


def assert_blames_the_sleep(document):
    first, *others = document["changes"]
    assert (first["function"], first["kind"], first["verdict"]) == ("back_off", "sleep", "grew")
    assert first["fails"] and document["failed"] and first["before"]["wall_s"] == 0
    assert "grew" not in [change["verdict"] for change in others]


@pytest.mark.alone
@pytest.mark.slow
def test_a_command_passes_against_itself_and_fails_with_an_added_sleep(lab):
    old, new = build(lab, "old"), build(lab, "new", "-DREGRESSED", "-O1")
    for name, program in (("first", old), ("second", old), ("slower", new)):
        lab.wallprof("record", "-o", name, "--", program, 50)

    assert diff(lab, "first", "second")["measure"] == "total"
    document = diff(lab, "first", "slower", status=1)
    assert_blames_the_sleep(document)
    assert ("main", "knock-on") in [(change["function"], change["verdict"]) for change in document["changes"]]
    assert diff(lab, "slower", "first")["total"]["verdict"] == "shrank"
    diff(lab, "first", "slower", "--ignore", "back_off|^main$")

    result = lab.wallprof("diff", "first", "slower", "--fail-above", 5, status=1)
    assert "in back_off" in result.stdout.partition("Grew\n")[2].splitlines()[0]
    assert "in back_off grew by" in result.stderr and result.stderr.count("\n") == 1
    assert lab.wallprof("diff", "first", "slower").stdout == result.stdout


@pytest.mark.alone
@pytest.mark.slow
def test_windows_of_different_lengths_are_compared_by_rate(lab):
    old, new = build(lab, "old"), build(lab, "new", "-DREGRESSED")
    for name, program, seconds in (("short", old, 1), ("long", old, 2), ("slower", new, 1.5)):
        server = lab.start(program, 10**6, ready=True)
        lab.wallprof("record", "-o", name, "-p", server.pid, "-d", seconds)
        server.kill()

    assert diff(lab, "short", "long")["measure"] == "rate"
    assert_blames_the_sleep(diff(lab, "long", "slower", status=1))
    assert diff(lab, "short", "long", "--measure", "total", status=1)["total"]["fails"]


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["a"], 2, "give two recordings"),
        (["a", "a", "a"], 2, "unexpected argument"),
        (["a", "a", "--fail-above", "nan"], 2, "takes a percentage"),
        (["a", "a", "--fail-above", "-1"], 2, "takes a percentage"),
        (["a", "a", "--measure", "share"], 2, "total or rate"),
        (["a", "a", "--format", "svg"], 2, "text, json or html"),
        (["a", "a", "-o", "./a"], 2, "one of the recordings"),
        (["a", "missing"], 1, "missing"),
        (["a", "a", "--from", "1000"], 1, "a ends before --from"),
        (["a", "a", "--thread", "none"], 0, "nothing matches the filters"),
    ],
)
def test_bad_input_gets_one_line(lab, awkward_recording, arguments, status, message):
    (lab.directory / "a").write_bytes(awkward_recording)
    errors = lab.wallprof("diff", *arguments, status=status).stderr
    assert message in errors and errors.count("\n") == 1


def test_a_command_that_outlasts_its_recording_is_compared_by_rate(lab):
    lab.wallprof("record", "-o", "part", "-d", 0.05, "--", "sleep", 1)
    assert diff(lab, "part", "part")["measure"] == "rate"


def test_a_check_of_nothing_does_not_pass(lab, awkward_recording):
    (lab.directory / "a").write_bytes(awkward_recording)
    lab.wallprof("diff", "a", "a", "--fail-above", 5)
    errors = lab.wallprof("diff", "a", "a", "--fail-above", 5, "--focus", "misspelt", status=1).stderr
    assert "nothing to check" in errors
