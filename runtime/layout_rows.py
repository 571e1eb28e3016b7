"""What each make_layouts.py shares: it asks the C compiler where a runtime's headers put each field."""

import subprocess
import tempfile
from pathlib import Path

HEADING = "/* Made by make_layouts.py from each version's headers; `make test-versions` compares. */"


def at(structure, member):
    return f"offsetof({structure}, {member})"


def compile_row(program, fields, options):
    """A C initializer. `fields` has an expression for each name, and `program` a %s where it prints them."""
    statements = [f'printf("    .{name} = %d,\\n", (int)({value}));' for name, value in fields.items()]
    with tempfile.TemporaryDirectory() as folder:
        printer = Path(folder) / "printer"
        source = program % "\n".join(statements)
        subprocess.run(["cc", "-w", *options, "-xc", "-", "-o", printer], input=source, text=True, check=True)
        return "{\n" + subprocess.check_output([printer], text=True) + "},"
