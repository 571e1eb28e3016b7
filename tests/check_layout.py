"""Holds the source to its layout. Usage: check_layout.py [ROOT]

Each top folder includes only what it may, no folders include each other in a circle, no folder is crowded,
no type name is defined twice, and only one file starts threads.
"""

import graphlib
import os
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

MAY_INCLUDE = {
    "base": set(),
    "proc": {"base"},
    "recording": {"base"},
    "unwind": {"base", "proc"},
    "runtime": {"base", "proc", "unwind"},
    "kernel-syms": {"base"},
    "sampler": {"base", "proc", "recording", "unwind", "runtime", "kernel-syms"},
    "analysis": {"base", "recording"},
    "cli": {"base", "proc", "recording", "unwind", "runtime", "kernel-syms", "sampler", "analysis"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
TYPE_NAME = re.compile(r"^(?:\} |typedef [\w ]+?[ *]\(?\*?)([A-Z]\w+)[;()]", re.MULTILINE)
THREAD_START = re.compile(r"\b(pthread_create|g_thread_(try_|pool_)?new)\(")
MOST_FILES = 32


def sources(root):
    return sorted(path.relative_to(root) for top in MAY_INCLUDE for path in (root / top).rglob("*.[ch]"))


def includes(root):
    """Each source, line number and file of ours that the compiler would find there."""
    for source in sources(root):
        for number, line in enumerate((root / source).read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            for directory in ((root / source).parent, root) if match else ():
                path = Path(os.path.normpath(directory / match[1]))
                if path.is_file() and path.is_relative_to(root):
                    yield source, number, path.relative_to(root)
                    break


def forbidden_includes(root):
    for source, number, header in includes(root):
        top = source.parts[0]
        if header.parts[0] not in {top, *MAY_INCLUDE[top]}:
            yield f"{source}:{number}: {top}/ may not include {header}"


def circles(root):
    needs = defaultdict(set)
    for source, _, header in includes(root):
        needs[source.parent] |= {header.parent} - {source.parent}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield "folders include each other: " + " < ".join(f"{folder}/" for folder in error.args[1])


def crowded_folders(root):
    for folder, count in Counter(source.parent for source in sources(root)).items():
        if count > MOST_FILES:
            yield f"{folder}/ holds {count} files; split it by job"


def repeated_types(root):
    """The files for two CPUs are never compiled together."""
    places = defaultdict(set)
    for source in sources(root):
        for name in TYPE_NAME.findall((root / source).read_text()):
            places[name].add(re.sub("x86_64|aarch64", "CPU", str(source)))
    for name, files in places.items():
        if len(files) > 1:
            yield f"{name} is defined in {' and '.join(sorted(files))}"


def stray_threads(root):
    for source in sources(root):
        if source != Path("base/own_thread.c") and THREAD_START.search((root / source).read_text()):
            yield f"{source} starts a thread with no signal stack; use base/own_thread.h"


def violations(root):
    for check in (forbidden_includes, circles, crowded_folders, repeated_types, stray_threads):
        yield from check(root)


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1]).resolve()
    sys.exit("\n".join(violations(root)) or None)
