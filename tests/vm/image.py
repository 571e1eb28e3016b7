"""What a guest boots: Debian's kernel, and a RAM disk with Debian's libraries, BusyBox and our programs."""

import io
import lzma
import os
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from debian_archive import Archive
from harness import ROOT

HERE = Path(__file__).resolve().parent
BOOT_MODULES = ["virtio_pci", "virtio_console"]
UNWANTED = {"doc", "man", "locale", "gconv"}


def make(*arguments):
    command = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "-C", ROOT, *arguments]
    subprocess.run(command, check=True)


class Image:
    def __init__(self, cpu, kernel=()):
        """`kernel` is a Debian suite and a package in it, if the machine's own suite is not to be used."""
        self.cpu = cpu
        self.is_native = cpu == platform.machine()
        self.compiler = "cc" if self.is_native else f"{cpu}-linux-gnu-gcc"
        self.archive = Archive(cpu)
        self.kernel_archive = Archive(cpu, *kernel)

    def kernel(self):
        return next(self.kernel_archive.kernel().glob("boot/vmlinuz-*"))

    def make(self, *targets):
        """Builds targets such as "wallprof" or "unit/test_format" for the guest, and returns their paths."""
        directory = Path("build") if self.is_native else Path("build", self.cpu)
        goals = [str(directory / target) for target in targets]
        make(*(goals if self.is_native else ["cross", f"CROSS_GOALS={' '.join(goals)}"]))
        return [ROOT / goal for goal in goals]

    def modules(self, *names):
        """The code of these kernel modules by name, each after those that it needs."""
        files = self.kernel_archive.kernel().rglob("*.ko*")
        paths = {path.name.partition(".")[0].replace("-", "_"): path for path in files}
        listing = next(self.kernel_archive.kernel().rglob("modules.builtin")).read_text()
        built_in = {Path(line).stem.replace("-", "_") for line in listing.split()}
        found = {}

        def add(name):
            if name in built_in:
                return
            code = paths[name].read_bytes()
            code = lzma.decompress(code) if paths[name].suffix == ".xz" else code
            for needed in re.findall(r"[^,]+", re.search(rb"\0depends=([^\0]*)", code)[1].decode()):
                add(needed.replace("-", "_"))
            found.setdefault(name, code)

        for name in names:
            add(name)
        return found

    def additions(self, tree):
        """A tar archive of the files in a tree of packages that the RAM disk lacks."""
        base = self.archive.base()
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            for path in tree.rglob("*"):
                name = path.relative_to(tree)
                if UNWANTED.isdisjoint(name.parts) and not os.path.lexists(base / name):
                    archive.add(path, name, recursive=False)
        return buffer.getvalue()

    def write_ram_disk(self, path):
        root = path.with_suffix(".d")
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        shutil.copytree(
            self.archive.base(), root, symlinks=True, ignore=lambda *_: UNWANTED, dirs_exist_ok=True
        )
        shutil.copy(HERE / "init.sh", root / "init")
        (root / "modules").mkdir()
        for index, (name, code) in enumerate(self.modules(*BOOT_MODULES).items()):
            (root / "modules" / f"{index:02}-{name}.ko").write_bytes(code)
        flags = ["-O1", "-D_GNU_SOURCE", f"-I{ROOT}"]
        subprocess.run([self.compiler, *flags, "-o", root / "bin/agent", HERE / "agent.c"], check=True)
        with open(path, "wb") as disk:
            command = "find . | cpio --quiet --create --format=newc --owner=0:0"
            subprocess.run(command, shell=True, cwd=root, stdout=disk, check=True)
