"""Boots a guest, runs a shell script in it as root, and prints the script's output."""

import argparse
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from debian_archive import Unavailable  # noqa: E402
from guest import Guest  # noqa: E402
from machine import BOARDS, prepared_machine  # noqa: E402


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cpu", choices=BOARDS)
    parser.add_argument("script")
    parser.add_argument("--kernel", nargs=2, default=(), metavar=("SUITE", "PACKAGE"), help="boot this one")
    for flag, name, text in [
        ("--build", "'FILE FLAG...'", "compile a file of tests/workloads/ into the script's directory"),
        ("--copy", "FILE", "copy a file into the script's directory"),
        ("--fetch", "FILE", "afterwards, copy a file from the script's directory to this one"),
        ("--module", "NAME", "load a kernel module"),
        ("--package", "NAME", "unpack a Debian package"),
    ]:
        parser.add_argument(flag, action="append", default=[], metavar=name, help=text)
    return parser.parse_args()


def run_script(guest, arguments):
    try:
        guest.install_wallprof()
    except subprocess.CalledProcessError:
        print("wallprof does not build; going on without it", file=sys.stderr)
    programs = [guest.build(*words.split()) for words in arguments.build]
    for path in programs + [guest.copy_in(path) for path in arguments.copy]:
        guest.run("cp", path, ".")
    for name in arguments.module:
        guest.load_module(name)
    if arguments.package:
        guest.install(*arguments.package)
    script = guest.start("sh", "-c", f"exec 2>&1\n{arguments.script}", input="")
    try:
        script.wait()
    finally:
        print(script.output(), guest.machine.console(), sep="", end="")
    for name in arguments.fetch:
        Path(Path(name).name).write_bytes(guest.read_bytes(name))
    return script.returncode


def main():
    arguments = parse_arguments()
    try:
        with prepared_machine(arguments.cpu, arguments.kernel) as machine:
            machine.boot()
            return run_script(Guest(machine), arguments)
    except Unavailable as reason:
        return str(reason)


if __name__ == "__main__":
    sys.exit(main())
