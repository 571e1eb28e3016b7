"""What is read from a JVM is what `jcmd Thread.print` says."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from harness import WORKLOADS, require, seconds_under, thread_states, wait_until
from stacks import line_of, x86_64_only
from versions import versions_of

pytestmark = [x86_64_only, pytest.mark.alone]

ACCEPTING = "43", "7"  # accept, and the poll before it in release 8
STUCK = "monitor", "deadlock", "monitors", "compiled"
# The sleeper's methods are compiled, and inlined, before its last call.
COMPILING = "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=1000"


def build_java(java, classes):
    """Compiles the workloads into `classes`. Returns the command that runs one."""
    require(java, f"{java}c")
    sources = [WORKLOADS / "Depot.java", WORKLOADS / "Mill.java"]
    subprocess.run([f"{java}c", "-J-XX:-UsePerfData", "-d", classes, *sources], check=True)
    return [java, "-XX:-UsePerfData", "-Dfile.encoding=UTF-8", "-cp", classes]


@pytest.fixture(scope="module", params=versions_of("java", "java"))
def java(request, tmp_path_factory):
    return build_java(request.param, tmp_path_factory.mktemp("classes"))


def start_depot(lab, java, *arguments, options=()):
    pid = lab.start(*java, *options, "Depot", *arguments, ready=True).pid

    def is_at_rest():
        if set(thread_states(pid).values()) != {"S"}:
            return False
        with suppress(FileNotFoundError, ProcessLookupError):  # compiler threads come and go
            return any(
                path.read_text().split()[0] in ACCEPTING
                for path in Path(f"/proc/{pid}/task").glob("*/syscall")
            )

    wait_until(is_at_rest, "every thread waits")
    return pid


def own_stacks(lab, java, pid):
    """By thread name: each frame's function and line, as the JVM gives them."""
    lab.cleanups.append(lambda: Path(f"/tmp/.java_pid{pid}").unlink(missing_ok=True))
    dump = lab.run(re.sub("java$", "jcmd", java[0]), "-J-Dfile.encoding=UTF-8", pid, "Thread.print").stdout
    stacks = {}
    for paragraph in dump.split("Found one Java-level deadlock")[0].split("\n\n"):
        frames = re.findall(r"\tat (\S+?)(?:(?<=\$\$Lambda)\S*(\.\w+))?\(.*?(?::(\d+))?\)", paragraph)
        if frames:
            stacks[paragraph.split('"')[1]] = [
                (name + method, int(line or 0)) for name, method, line in frames
            ]
    return stacks


def java_frames(thread):
    return [(frame["function"], frame["line"]) for frame in thread["stack"] if frame["language"] == "java"]


def lasting(stacks):
    return {name: frames for name, frames in stacks.items() if not name.startswith("ForkJoinPool")}


def record(lab, pid, *options):
    lab.wallprof("record", "-p", pid, "-d", 0.5, *options)
    return lab.report()


def place(function, mark):
    return f"{function} Depot.java:{line_of('Depot.java', mark)}"


def test_blocked_stacks_and_names_are_the_jvms_own(lab, java):
    pid = start_depot(lab, java, *STUCK, options=COMPILING)
    own = own_stacks(lab, java, pid)
    assert {"transfer-to-chèque-€", "compiled-sleeper", "main"} <= set(own)

    threads = json.loads(lab.wallprof("stacks", "--json", "-p", pid).stdout)["threads"]
    read = {thread["name"]: java_frames(thread) for thread in threads if java_frames(thread)}
    # In release 8 an idle worker of a ForkJoinPool ends after two seconds.
    assert lasting(read) == lasting(own)


def test_a_monitor_held_across_a_read_is_the_finding(lab, java):
    finding = record(lab, start_depot(lab, java, "monitor"))["findings"][0]
    assert (finding["kind"], finding["resource"]) == ("lock", "monitor of Depot$Ledger")
    assert "held by ledger-posting-thread-0" in finding["text"]
    screen = " ".join(lab.wallprof("report").stdout.split())
    assert re.search(r"wait for a monitor of Depot\$Ledger at Depot\$Ledger.post Depot.java:\d+", screen)
    assert re.search(
        r"waiting for tcp .* at " + re.escape(place("Depot$Ledger.post", "holds the monitor")), screen
    )


def test_threads_that_await_a_class_are_found_at_the_line_that_needs_it(lab, java):
    finding = record(lab, start_depot(lab, java, "class"))["findings"][0]
    assert (finding["kind"], finding["resource"]) == ("lock", "class being loaded or initialised")
    assert re.search(r"3 quoter.* at " + re.escape(place("Depot.quote", "needs the class")), finding["text"])


def test_deadlocks_on_both_kinds_of_lock(lab, java):
    report = record(lab, start_depot(lab, java, "deadlock", "monitors"))
    text = report["findings"][0]["text"]
    assert report["findings"][0]["kind"] == "deadlock" and "There are 2 such cycles" in text
    screen = lab.wallprof("report", "--view", "waits").stdout
    assert "waits for ReentrantLock, held by" in screen and "waits for monitor of Object, held by" in screen
    assert place("Depot.transfer", "waits for the other lock") in screen


def test_idle_pools_are_no_finding_and_reading_can_be_turned_off(lab, java):
    pid = start_depot(lab, java)
    report = record(lab, pid)
    assert [finding["kind"] for finding in report["findings"]] == ["none"]
    assert not [note for note in report["quality"]["notes"] if re.search("Java|Virtual|Generated", note)]
    assert seconds_under(lab.folded("--idle", "show"), "java.util.concurrent.ThreadPoolExecutor.getTask") > 0
    record(lab, pid, "--no-runtimes")
    assert seconds_under(lab.folded("--idle", "show"), "java.util.concurrent.ThreadPoolExecutor.getTask") == 0


def test_virtual_threads_get_a_note(lab, java):
    """Before release 21 there are none, and no note."""
    release = int(re.search(r'version "(\d+)', lab.run(java[0], "-version").stderr)[1])
    pid = start_depot(lab, java, *["virtual"] * (release >= 21))
    assert any("Virtual threads" in note for note in record(lab, pid)["quality"]["notes"]) == (release >= 21)


@pytest.mark.statistical
def test_running_shares_while_the_compiler_and_the_collector_work(lab, java):
    methods = "grind", "sift", "pack"
    result = lab.wallprof("record", "-F", 499, "--", *java, "-Xmx64m", "Mill", 10)
    own = json.loads(result.stdout.splitlines()[1])
    folded = lab.folded("--thread", "main")
    seconds = {method: seconds_under(folded, f"Mill.{method}") for method in methods}
    shares = {method: 100 * seconds[method] / sum(seconds.values()) for method in methods}
    truth = {method: 100 * own[method] / sum(own[each] for each in methods) for method in methods}
    complete = lab.report("--thread", "main")["quality"]["complete_stacks"]
    print(shares, truth, complete)
    assert shares == pytest.approx(truth, abs=3) and complete >= 0.99
    waits = lab.wallprof("report", "--view", "waits", "--thread", "main", "--min-percent", 0).stdout
    assert "by the garbage collector" in waits
