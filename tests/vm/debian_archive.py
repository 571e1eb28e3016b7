"""Unpacks Debian packages of any architecture into build/debian/, from this machine's own apt sources.

It needs no root and leaves apt's own state alone.
`debian_archive.py CPU sysroot|kernel|base` prints a path.
"""

import contextlib
import fcntl
import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

STORE = Path(__file__).resolve().parents[2] / "build" / "debian"
DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}

BUILD_PACKAGES = """
    libglib2.0-dev libdw-dev libelf-dev libunwind-dev liblz4-dev libjson-c-dev zlib1g-dev liblzma-dev
    libbz2-dev libzstd-dev libcapstone-dev libncurses-dev libiberty-dev libcmocka-dev
""".split()
# Those also depend on tools, and through them on Python. The cross compiler brings the C library.
LIBRARY = re.compile(r"(?!libc6|.*-bin$)z?lib")

APT_SETTINGS = """
#clear APT::Architectures;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Architecture "{architecture}";
APT::Architectures {{ "{architecture}"; }};
APT::Install-Recommends "false";
Acquire::Languages "none";
Acquire::Retries "5";
Dir::State "{state}";
Dir::State::status "/dev/null";
Dir::Cache "{state}";
Dir::Cache::pkgcache "packages.bin";
"""
OWN_SOURCES = """
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "/dev/null";
"""


class Unavailable(Exception):
    """This machine has no way to get Debian's packages."""


def debian_mirror():
    """The address from which this machine gets Debian's own packages."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(command, capture_output=True, text=True).stdout.split()
    if not mirrors:
        raise Unavailable("this machine's apt sources name no Debian mirror; try `apt-get update`")
    return mirrors[0]


class Archive:
    """The packages for one CPU. Each method returns a directory, and fetches only if that is missing.

    With `suite`, they come from that suite of this machine's Debian mirror, for the sake of `kernel_package`.
    """

    def __init__(self, cpu, suite=None, kernel_package=None):
        self.architecture = DEBIAN_NAMES[cpu]
        self.suite = suite
        self.directory = STORE / "-".join(filter(None, [self.architecture, suite]))
        self.state = self.directory / "apt"
        self.kernel_package = kernel_package or f"linux-image-cloud-{self.architecture}"
        self.updated = False

    def sysroot(self):
        return self._tree(BUILD_PACKAGES, self._libraries)

    def kernel(self):
        return self._tree([self.kernel_package], list if self.suite else self._direct_dependencies)

    def base(self):
        """BusyBox, and the shared libraries of wallprof and its tests."""

        def resolve(packages):
            shared = [name for name in self._libraries(packages) if not name.endswith("-dev")]
            return self._all_dependencies([packages[0], *shared])

        return self._tree(["busybox-static", *BUILD_PACKAGES], resolve)

    def programs(self, *packages):
        """The packages and all that they depend on."""
        return self._tree(packages, self._all_dependencies)

    def _direct_dependencies(self, packages):
        return re.findall(r"Depends: (\S+)", self._apt("apt-cache", "depends", *packages))

    def _libraries(self, packages):
        """The libraries among the packages, and those that they depend on."""
        found = set()
        while new := set(filter(LIBRARY.match, packages)) - found:
            found |= new
            packages = self._direct_dependencies(new)
        return found

    def _all_dependencies(self, packages):
        return re.findall(r"^Inst (\S+)", self._apt("apt-get", "install", "--simulate", *packages), re.M)

    def _tree(self, packages, resolve):
        key = hashlib.sha1(" ".join(packages).encode()).hexdigest()[:8]
        tree = self.directory / f"{packages[0]}-{key}"
        if not tree.exists():
            with self._lock():
                if not tree.exists():
                    self._update()
                    self._fetch(resolve(packages), tree)
        return tree

    @contextlib.contextmanager
    def _lock(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        with open(self.directory / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _update(self):
        if self.updated:
            return
        if not shutil.which("apt-get"):
            raise Unavailable("there is no apt to fetch Debian's packages with")
        (self.state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        settings = APT_SETTINGS
        if self.suite:
            (self.state / "sources.list").write_text(f"deb {debian_mirror()} {self.suite} main\n")
            settings += OWN_SOURCES
        (self.state / "apt.conf").write_text(settings.format(**vars(self)))
        # A third party's source may fail, or lack this architecture, at no loss to us.
        complaints = self._run("apt-get", "update", "-qq").stderr
        if not self._run("apt-cache", "show", self.kernel_package).stdout:
            raise Unavailable(
                f"this machine's apt sources offer no {self.kernel_package}\n{complaints}".strip()
            )
        self.updated = True

    def _fetch(self, packages, tree):
        """The tree appears whole or not at all."""
        scratch = self.directory / "partial"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        self._apt("apt-get", "download", "-qq", *packages, cwd=scratch)
        for package in sorted(scratch.glob("*.deb")):
            subprocess.run(["dpkg-deb", "--extract", package, scratch / "tree"], check=True)
        (scratch / "tree").rename(tree)
        shutil.rmtree(scratch)

    def _run(self, program, *arguments, **options):
        command = ["env", "LC_ALL=C", program, "-c", self.state / "apt.conf", *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def _apt(self, *command, **options):
        result = self._run(*command, **options)
        if result.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
        return result.stdout


if __name__ == "__main__":
    try:
        print(getattr(Archive(sys.argv[1]), sys.argv[2])())
    except (Unavailable, RuntimeError) as error:
        sys.exit(str(error))
