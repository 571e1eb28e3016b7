"""--help is the truth about the interface: the man page and both shells have to agree with it."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILT_WALLPROF, ROOT
from shells import Shell

MAN_PAGE = (ROOT / "packaging" / "wallprof.1.scd").read_text()
SHARED_SECTIONS = ["# DESCRIPTION", "# TARGETS", "# FILTERS"]


@pytest.fixture(params=["bash", "zsh"])
def shell(lab, request):
    return Shell(lab, request.param)


@pytest.fixture(scope="module")
def helps():
    """Each command's --help, by its name."""

    def help_of(*command):
        return subprocess.check_output([BUILT_WALLPROF, *command, "--help"], text=True)

    commands = re.findall(r"(?m)^  wallprof ([a-z]+) ", help_of().split("Examples")[0])
    assert {"record", "report", "doctor"} <= set(commands)
    return {command: help_of(command) for command in commands}


def options_in(text):
    found = re.findall(r"(?m)^  (?:(-\w), |    )(--[a-z-]+)", text)
    assert ("-h", "--help") in found
    return [spelling for spellings in found for spelling in spellings if spelling]


def names_under(heading, text):
    names = re.findall(r"(?m)^  (\S+)", text.split(f"\n{heading}:\n")[1].split("\n\n")[0])
    assert names
    return names


def values_in(helps):
    """(command, option, value) for all the values that the helps list."""
    for command, text in helps.items():
        for option, choices in re.findall(r"(--[a-z-]+)=([a-z]+\|[a-z|]+)", text):
            yield from ((command, option, choice) for choice in choices.split("|"))
    yield from (("report", "--view", view) for view in names_under("Views", helps["report"]))
    yield from (("export", "--format", name) for name in names_under("Formats", helps["export"]))


def man_section(heading):
    return MAN_PAGE.split(f"\n{heading}\n")[1].split("\n#")[0]


def test_every_command_gives_the_version(lab, helps):
    version = lab.wallprof("--version").stdout
    assert re.fullmatch(r"wallprof \d+\.\d+\.\d+\n", version)
    for command in helps:
        assert lab.wallprof(command, "--version").stdout == version


def test_every_command_has_examples_that_it_accepts(lab, helps):
    for command, text in helps.items():
        examples = re.findall(r"(?m)^  wallprof (.*)", text.split("\nExamples:\n")[1])
        assert examples, command
        for example in examples:
            # Arguments are parsed in order, so this checks all before it and starts nothing.
            arguments = shlex.split(example.split(" -- ")[0])
            assert lab.wallprof(*arguments, "--version").stdout.startswith("wallprof "), example


def test_the_man_page_has_all_that_help_has(helps):
    for command, text in helps.items():
        assert f"*wallprof {command}*" in man_section("# SYNOPSIS")
        headings = [f"## wallprof {command}", *SHARED_SECTIONS]
        if command in ("top", "watch"):
            headings.append("## wallprof record")
        described = "".join(map(man_section, headings))
        assert [option for option in options_in(text) if f"*{option}*" not in described] == [], command
    for command, option, value in values_in(helps):
        if f"{option}={option[2:].upper()}" in helps[command]:
            assert f"*{value}*" in man_section(f"# {option[2:].upper()}S")
        else:
            assert re.search(rf"(?m)^\*{option}\* \S*\b{value}\b", MAN_PAGE), (option, value)


def test_the_man_page_has_the_events_that_are_completed(lab):
    events = lab.wallprof("--complete", "record", "-e", "").stdout.split()[1:]
    assert sorted(re.findall(r"\*([a-z-]+)\*", man_section("# EVENTS"))) == sorted(events)


def test_the_man_page_has_no_option_that_help_lacks(lab, helps):
    one_step = lab.wallprof("-d", 1, "--help").stdout
    known = {option for text in [one_step, *helps.values()] for option in options_in(text)}
    assert set(re.findall(r"\*(--?[a-zA-Z][a-z-]*)\*", MAN_PAGE)) == known


@pytest.mark.slow
def test_the_shell_completes_all_that_help_has(shell, helps):
    lines = [f"wallprof {command}" for command in helps]
    lines += [
        f"wallprof {command} {option}" for command, text in helps.items() for option in options_in(text)
    ]
    lines += [f"wallprof {command} {option} {value}" for command, option, value in values_in(helps)]
    for line in lines:
        # A space follows a word that is known, unless it also begins another.
        if not any(other.startswith(line) and other[len(line) :][:1].strip() for other in lines):
            assert shell.complete(line) == line + " "


def test_the_shell_completes_each_kind_of_word(lab, shell):
    (lab.directory / "before.data").touch()
    (lab.directory / "sources").mkdir()
    (lab.directory / "sources.txt").touch()
    for typed, added in [
        ("expo", "rt "),
        ("--no-p", "erf "),
        ("-d 5 --js", "on "),
        ("record --js", ""),
        ("report --view=wai", "ts "),
        ("report --view pie", ""),
        ("report --state=bl", "ocked "),
        ("report --focus --js", ""),
        ("report --view tree bef", "ore.data "),
        ("report --source-dir sou", "rces/"),
        ("record --cgroup /sys/fs/cgr", "oup/"),
        ("diff before.data bef", "ore.data "),
        ("diff --format ht", "ml "),
        ("diff --format fol", ""),
        ("export --output=bef", "ore.data "),
        ("record -o bef", "ore.data "),
        ("record -d bef", ""),
        ("record -e cycles,page-f", "aults "),
        ("report --event=major", "-faults "),
        ("count tra", "cepoint:"),
        ("count user:main syscall:fdata", "sync "),
        ("count user:", ""),
        ("count syscall:read --cal", "lers "),
        ("record --stop=never -- whoam", "i "),
        ("-- cat bef", "ore.data "),
        ("top -- wallprof report --vi", "ew "),
    ]:
        assert shell.complete(f"wallprof {typed}") == f"wallprof {typed}{added}"


def start_named(lab, name):
    shutil.copy("/bin/sleep", lab.directory / name)
    return lab.start(lab.directory / name, 600)


def test_the_shell_completes_a_list_of_process_numbers(lab, shell):
    pid = lab.start_sleeper().pid
    while list(Path("/proc").glob(f"{pid}?*")):  # it has to be the only match
        pid = lab.start_sleeper().pid
    line = f"wallprof stacks -p 1,{pid}"
    assert shell.complete(line) == line + " "


@pytest.mark.parametrize("ending", ["$(>hit)", "`>hit`", ";>hit", " *'\"\\", ": é", "!!"])
def test_the_name_of_a_process_stays_text(lab, shell, ending):
    start = lab.directory.name[-6:]
    start_named(lab, start + ending)
    line = shell.complete(f"wallprof stacks -n {start}")
    name = line.removeprefix("wallprof stacks -n ")
    assert lab.run(shell.process.args[0], "-c", f"printf %s {name}").stdout == start + ending
    assert not (lab.directory / "hit").exists()


def test_a_name_that_would_drive_the_terminal_is_not_offered(lab):
    pid = start_named(lab, "evil\033[2J\n\t").pid
    assert "evil" not in lab.wallprof("--complete", "-n", "").stdout
    assert f"{pid}\tevil\\x1b[2J\\x0a\\x09" in lab.wallprof("--complete", "-p", "").stdout.splitlines()
