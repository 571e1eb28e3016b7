"""Units and containers, on real cgroup trees that are laid out as their managers lay them out."""

import json
import time

import pytest
from guest import wait_until

pytestmark = pytest.mark.only_on("x86_64")

MOUNTS = {"v1": "-t cgroup -o none,name=systemd", "v2": "-t cgroup2"}
POD = "7d1c2b3a-11aa-22bb-33cc-0123456789ab"
POD_SLICE = f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{POD.replace('-', '_')}.slice"
CONTAINERS = {
    "v1": ["docker/ID", "default/ID", "libpod_parent/libpod-ID", f"kubepods/burstable/pod{POD}/ID"],
    "v2": [
        "system.slice/docker-ID.scope",
        "system.slice/nerdctl-ID.scope",
        "machine.slice/libpod-ID.scope/container",
        f"{POD_SLICE}/cri-containerd-ID.scope",
    ],
}


class Tree:
    def __init__(self, guest, version):
        self.guest = guest
        self.root = guest.directory / "cgroup"
        guest.shell(f"mkdir {self.root} && mount {MOUNTS[version]} none {self.root}")
        guest.cleanups.append(lambda: guest.run("umount", self.root, user=0))

    def limit(self, path, file, value):
        self.guest.write(self.root / "cgroup.subtree_control", f"+{file.partition('.')[0]}")
        self.guest.run("mkdir", self.root / path)
        self.guest.write(self.root / path / file, value)

    def start(self, path, command="sleep 600"):
        folder = self.root / path
        script = f"mkdir -p {folder} && echo $$ > {folder}/cgroup.procs && echo ready && exec {command}"
        return self.guest.start("sh", "-c", script, ready=True)


def pids_in(output):
    return {thread["pid"] for thread in json.loads(output)["threads"]} if output else set()


def await_report(guest, condition, what):
    def holds():
        time.sleep(0.3)  # the recorder needs the guest's time more than we do
        return condition(guest.wallprof("report", "--json", status=None).stdout)

    wait_until(holds, what)


@pytest.mark.parametrize("version", MOUNTS)
def test_each_managers_container_is_found_and_nothing_else(guest, version):
    tree = Tree(guest, version)
    expected = {}
    for digit, layout in zip("abcd", CONTAINERS[version]):
        expected[digit * 12] = tree.start(layout.replace("ID", digit * 64)).pid
    expected[POD] = expected["d" * 12]
    tree.start(f"machine.slice/libpod-conmon-{'c' * 64}.scope")
    for name, pid in expected.items():
        assert pids_in(guest.wallprof("stacks", "--json", "--container", name).stdout) == {pid}
    offered = guest.wallprof("--complete", "stacks", "--container", "").stdout.split()[1:]
    assert sorted(offered) == sorted(expected.keys() - {POD})
    assert "use -a" in guest.wallprof("stacks", "--cgroup", "/", status=1).stderr


@pytest.mark.parametrize("version", MOUNTS)
def test_a_unit_is_awaited_and_outlasts_its_cgroup(guest, version):
    tree = Tree(guest, version)
    unit = "system.slice/shop.service"
    tree.start("system.slice/shop-admin.service")
    recorder = guest.start_recording("-F", 10, "--unit", "shop", "--follow")
    first = tree.start(unit)
    await_report(guest, lambda output: first.pid in pids_in(output), "the unit is recorded")
    guest.write(tree.root / "cgroup.procs", first.pid)
    guest.run("rmdir", tree.root / unit)
    second = tree.start(unit)
    await_report(guest, lambda output: second.pid in pids_in(output), "its restart is recorded")
    guest.finish_recording(recorder)

    report = guest.report()
    assert {thread["pid"] for thread in report["threads"]} <= {first.pid, second.pid}
    # The first lives on, outside the cgroup.
    at_the_end = guest.report("--from", f"{report['duration_s'] - 0.01:.3f}")["threads"]
    assert {thread["pid"] for thread in at_the_end} == {second.pid}


def assert_limit_is_named(guest, cgroup, remark, note):
    recorder = guest.start_recording("-F", 20, "--cgroup", cgroup)
    await_report(guest, lambda output: remark in output and note in output, f"a wait says '{remark}'")
    guest.finish_recording(recorder)


def test_a_thread_that_is_held_back_above_memory_high_says_so(guest):
    tree = Tree(guest, "v2")
    tree.limit("small", "memory.high", "8M")
    tree.start("small", "dd if=/dev/zero of=/dev/null bs=64M")
    assert_limit_is_named(guest, "small", "its cgroup is at its memory limit", "memory.high is 8.0")


def test_a_read_at_the_limit_of_io_max_says_so(guest):
    tree = Tree(guest, "v2")
    guest.load_module("loop")
    device = guest.shell("truncate -s 64M image && losetup -f && losetup -f image").stdout.strip()
    guest.cleanups.append(lambda: guest.run("losetup", "-d", device))
    number = guest.read(f"/sys/block/{device.rpartition('/')[2]}/dev").strip()
    tree.limit("slow", "io.max", f"{number} rbps=65536")
    # Seconds of reads are always queued, so that the limit is used up however slow the guest is.
    for _ in range(4):
        tree.start("slow/readers", f"dd if={device} of=/dev/null bs=64k iflag=direct")
    assert_limit_is_named(guest, "slow", "its cgroup is at its I/O limit", "io.max lets it read 64.0")
