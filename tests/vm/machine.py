"""A guest under QEMU's software emulation, with no network, and the line to the agent in it."""

import contextlib
import os
import shutil
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from debian_archive import Unavailable
from image import Image

# Emulation on a busy host is very slow at times.
DEADLINE_S = 180

# QEMU's options and the console. Its own way to sign pointers is much quicker to emulate than ARM's.
BOARDS = {
    "x86_64": ("-machine pc -cpu qemu64,+rdrand", "ttyS0"),
    "aarch64": ("-machine virt -cpu max,pauth-impdef=on,sve=off", "ttyAMA0"),
}
# With a thread per CPU, QEMU 7.2 can hang when the kernel patches its own code, which perf makes it do.
PROCESSORS = "-accel tcg,thread=single -smp 2"
KERNEL_OPTIONS = "quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check tsc=reliable"

# In the order of the table in agent.c.
START, WAIT, SIGNAL, READ, WRITE = range(5)


class Machine:
    def __init__(self, cpu, directory, kernel):
        self.cpu = cpu
        self.directory = directory
        self.image = Image(cpu, kernel)
        self.emulator = f"qemu-system-{cpu}"
        self.qemu = None
        self.is_up = False

    def prepare(self):
        for program in (self.emulator, self.image.compiler, "cpio"):
            if not shutil.which(program):
                raise Unavailable(f"{program} is not installed")
        self.image.write_ram_disk(self.directory / "initrd")

    def boot(self):
        self.halt()
        board, console = BOARDS[self.cpu]
        self.line, far_end = socket.socketpair()
        self.line.settimeout(DEADLINE_S)
        command = [
            *("setpriv", "--pdeathsig", "KILL", self.emulator, *board.split()),
            *PROCESSORS.split(),
            *"-m 1024 -nodefaults -nic none -display none -no-reboot -serial stdio".split(),
            *("-kernel", self.image.kernel(), "-initrd", self.directory / "initrd"),
            *("-append", f"console={console} {KERNEL_OPTIONS}"),
            *("-chardev", f"socket,id=agent,fd={far_end.fileno()}"),
            *(
                "-device",
                "virtio-serial-pci,max_ports=2",
                "-device",
                "virtserialport,chardev=agent,name=agent",
            ),
        ]
        with far_end, open(self.directory / "console", "wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.qemu = subprocess.Popen(command, pass_fds=[far_end.fileno()], **streams)
        self.copies = {}  # the guest's path of each host file that it has
        self._answer()

    def halt(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
            self.line.close()
        self.qemu = None
        self.is_up = False

    def console(self):
        return (self.directory / "console").read_text(errors="replace")

    def ask(self, verb, number=0, *words, content=b""):
        """The agent's result and data. Raises OSError for the guest's errno."""
        assert self.is_up, "the guest has stopped answering"
        self.is_up = False  # until the whole answer is in, or the next one would be misread
        text = b"".join(os.fsencode(str(word)) + b"\0" for word in words) + content
        self.line.sendall(struct.pack("<iii", verb, number, len(text)) + text)
        result, data = self._answer()
        if result < 0:
            raise OSError(-result, os.strerror(-result), *words[:1])
        return result, data

    def _answer(self):
        data = bytearray()
        while size := self._number():
            data += self._receive(size)
        result = self._number()
        self.is_up = True
        return result, bytes(data)

    def _number(self):
        return struct.unpack("<i", self._receive(4))[0]

    def _receive(self, size):
        data = bytearray()
        while len(data) < size:
            try:
                piece = self.line.recv(size - len(data))
            except (TimeoutError, ConnectionError):
                piece = b""
            assert piece, f"the {self.cpu} guest has died or hangs. Its console:\n{self.console()}"
            data += piece
        return data


@contextlib.contextmanager
def prepared_machine(cpu, kernel=()):
    with tempfile.TemporaryDirectory(prefix="wallprof-guest-") as name:
        machine = Machine(cpu, Path(name), kernel)
        machine.prepare()
        try:
            yield machine
        finally:
            machine.halt()
