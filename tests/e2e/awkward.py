"""A recording whose functions, thread and file have names that each format must escape."""

import os

# The program's bytes, and the text that wallprof should make of them.
FUNCTIONS = {
    b"worker 3": "worker 3",
    b'say "hi"; it\'s': 'say "hi"; it\'s',
    b"line\nbreak\x1b[2J": r"line\x0abreak\x1b[2J",
    b"</script><img src=x onerror=f()>&lt;": "</script><img src=x onerror=f()>&lt;",
    b"bad\xff\xfeutf8": r"bad\xff\xfeutf8",
    b"back\\N\\slash\\": "back\\N\\slash\\",
    b"(1) ns::f<int>(char)": "(1) ns::f<int>(char)",
    "数据 <!--".encode(): "数据 <!--",
}
THREAD = r'<b>"a;b\x0a\xff 7'
FIFO = r'fifo "<i>\x0a\ 1'


def raw(text):
    return os.fsdecode(text.encode().replace(rb"\x0a", b"\n").replace(rb"\xff", b"\xff"))


def record(lab):
    """Returns the recording's path."""
    image = lab.build("awkward_names.c").read_bytes()
    for number, name in enumerate(FUNCTIONS):
        placeholder = f"placeholder_{number}_with_room_for_any_awkward_name".encode()
        assert placeholder in image and len(name) <= len(placeholder)
        image = image.replace(placeholder, name.ljust(len(placeholder), b"\0"))
    program = lab.directory / 'odd "app"; 1'
    program.write_bytes(image)
    program.chmod(0o755)
    lab.wallprof("record", "--", program, raw(THREAD), raw(FIFO))
    return lab.directory / "wallprof.data"
