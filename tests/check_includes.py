"""Holds each folder to what it may include. Usage: check_includes.py [ROOT]"""

import os
import re
import sys
from pathlib import Path

MAY_INCLUDE = {
    "base": set(),
    "proc": {"base"},
    "recording": {"base"},
    "unwind": {"base", "proc"},
    "kernel-syms": {"base"},
    "sampler": {"base", "proc", "recording", "unwind", "kernel-syms"},
    "analysis": {"base", "recording"},
    "cli": {"base", "proc", "recording", "unwind", "kernel-syms", "sampler", "analysis"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(root, source, name):
    """The top folder of the file that the compiler would find, or None if that is not one of ours."""
    for directory in (source.parent, root):
        path = Path(os.path.normpath(directory / name))
        if path.is_file() and path.is_relative_to(root):
            return path.relative_to(root).parts[0]
    return None


def violations(root):
    for folder, allowed in MAY_INCLUDE.items():
        for source in sorted((root / folder).rglob("*.[ch]")):
            for number, line in enumerate(source.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and folder_of(root, source, match[1]) not in {None, folder, *allowed}:
                    yield f"{source.relative_to(root)}:{number}: {folder}/ may not include {match[1]}"


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1]).resolve()
    sys.exit("\n".join(violations(root)) or None)
