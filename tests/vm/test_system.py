"""`-a` on a whole machine, which only a guest can offer: kernel threads, and a frozen filesystem."""

import json
import re

from guest import wait_until


def start_frozen_writer(guest):
    disk = guest.mount_disk()
    writer = guest.start(guest.build("appender.c"), disk / "log", ready=True)
    guest.freeze(disk)
    writer.send("x")
    guest.wait_for_state(writer.pid, "D")
    return writer, disk / "log"


def test_a_process_on_a_frozen_filesystem_comes_first(guest):
    writer, log = start_frozen_writer(guest)
    summary = guest.run("env", "COLUMNS=80", guest.wallprof_path, "-a", "-d", 2, "-F", 20).stdout

    lines = summary.splitlines()
    assert len(lines) < 24 and lines[0].startswith("whole system"), summary
    first = [line.strip() for line in lines[lines.index("Uninterruptible waits") + 1 :]]
    assert first[0].split()[-3:] == ["disk", "write", str(log)], summary
    assert first[1].startswith(f"appender (pid {writer.pid}): append_record appender.c:"), summary
    assert first[2].startswith("in the kernel: the file system is frozen: percpu_rwsem_wait"), summary
    assert re.search(r"^CPU +busy hard irq soft irq", summary, re.M) and "namespace" not in summary

    report = guest.report()
    assert max(report["waits"], key=lambda wait: wait["uninterruptible_s"])["tids"] == [writer.pid]
    assert report["quality"]["stops"] == 0
    assert len(report["cpus"]) == guest.read("/proc/cpuinfo").count("processor")
    names = [thread["name"] for thread in report["threads"]]
    assert {"kthreadd", "ksoftirqd/0"} <= set(names) and "wallprof" not in names
    workers = [name for name in names if name.startswith("kworker/")]
    assert workers and not any(re.match(r"kworker/u?\d.*[-+]", name) for name in workers)
    kthreadd = next(wait for wait in report["waits"] if 2 in wait["tids"] and wait["seconds"] > 1)
    assert (
        kthreadd["idle"] and not kthreadd["stack"] and kthreadd["kernel_stack"][0]["function"] == "kthreadd"
    )

    snapshot = guest.wallprof("stacks", "-a").stdout
    assert snapshot.index(f"appender (tid {writer.pid})") < snapshot.index("Idle: ")
    assert "in the kernel: percpu_rwsem_wait, uninterruptible" in snapshot

    guest.drop_privileges()
    seen = json.loads(guest.wallprof("stacks", "-a", "--json").stdout)
    assert next(thread for thread in seen["threads"] if thread["tid"] == writer.pid)["uninterruptible"]
    assert seen["notes"] == [
        "No stacks of the kernel, of running threads or of other users' processes; use sudo."
    ]


def test_a_kernel_thread_that_computes_has_its_stack(guest):
    """The loop driver copies in a worker what is read from its device."""
    disk = guest.mount_disk()
    device = guest.shell(f"awk '$2 == \"{disk}\" {{ print $1 }}' /proc/mounts").stdout.strip()
    guest.start("sh", "-c", f"while dd if={device} of=/dev/null bs=16M iflag=direct; do :; done")

    def sees_the_worker():
        guest.wallprof("record", "-a", "-d", 1)
        running = guest.folded("--state", "running", "--focus", "^loop_process_work$")
        return [frames for frames, _ in running if frames[0].startswith("kworker/")]

    for frames in wait_until(sees_the_worker, "a worker is sampled"):
        assert all(frame.endswith("_[k]") for frame in frames[2:]), frames
