"""Makes trees of Debian releases in build/distros/, from the archive that this machine's apt uses."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from debian_archive import Unavailable, debian_mirror

STORE = Path(__file__).resolve().parents[2] / "build" / "distros"

# Oldest first. The first that the archive still serves is tested.
OLD_RELEASES = ["bullseye", "bookworm"]
NEW_RELEASES = ["trixie", "sid"]

# Only the newer releases have gold apart from binutils; a pattern may match nothing.
PACKAGES = """
    gcc make pkg-config libc6-dev libglib2.0-dev libdw-dev libelf-dev libunwind-dev liblz4-dev libjson-c-dev
    zlib1g-dev liblzma-dev libbz2-dev libcapstone-dev libncurses-dev libiberty-dev
    libcmocka-dev python3-pytest g++ musl-tools libc6-dbg elfutils libdebuginfod1 dwz xz-utils
    mount procps ?exact-name(binutils-gold)
""".split()
UNUSED_FOLDERS = ["doc", "info", "locale", "man", "go-*/test"]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def is_served(release):
    with tempfile.TemporaryDirectory() as folder:
        address = f"{debian_mirror()}dists/{release}/InRelease"
        command = ["/usr/lib/apt/apt-helper", "download-file", address, f"{folder}/InRelease"]
        return subprocess.run(command, capture_output=True).returncode == 0


def packages_of(release):
    """Debian 11's Go 1.15 cannot build the Go workloads, so their tests skip."""
    return PACKAGES + ([] if release == "bullseye" else ["golang-go"])


def path_of(release):
    return STORE / f"{release}-{hashlib.sha1(' '.join(packages_of(release)).encode()).hexdigest()[:8]}"


def releases():
    oldest = next((name for name in OLD_RELEASES if path_of(name).exists() or is_served(name)), None)
    if not oldest:
        raise Unavailable(f"{debian_mirror()} serves none of {', '.join(OLD_RELEASES)}")
    return [oldest, *NEW_RELEASES]


def provide(release):
    """The release's tree, which appears whole or not at all."""
    tree = path_of(release)
    if tree.exists():
        return tree
    STORE.mkdir(parents=True, exist_ok=True)
    for outdated in STORE.glob(f"{release}-*"):
        shutil.rmtree(outdated)
    scratch = STORE / f"{release}-partial"
    # This machine's own settings say how its archive is reached and checked.
    settings = output_of("apt-config", "dump", "--no-empty", "Acquire").splitlines()
    options = [
        "--mode=root",
        "--variant=apt",
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in UNUSED_FOLDERS),
        *(f"--aptopt={line}" for line in settings if not line.startswith("Acquire::IndexTargets")),
        *(f"--include={package}" for package in packages_of(release)),
    ]
    command = ["unshare", "--mount", "mmdebstrap", *options, release, scratch, debian_mirror()]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        raise Unavailable(result.stderr)
    return scratch.rename(tree)
