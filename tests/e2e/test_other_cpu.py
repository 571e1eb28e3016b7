"""A recording from another kind of CPU opens here."""

from harness import ROOT, seconds_under

# Of demo/ledger.c, with signed return addresses, on Debian's arm64 kernel.
RECORDING = ROOT / "tests" / "recordings" / "aarch64.data"


def test_a_recording_from_aarch64_keeps_its_calls_locks_and_kernel_frames(lab):
    report = lab.report(RECORDING)
    assert sorted(thread["name"] for thread in report["threads"]) == ["ledger", "teller", "teller", "teller"]
    assert ("futex", "ledger_lock") in {(wait["syscall"], wait["resource"]) for wait in report["waits"]}
    assert report["quality"]["complete_stacks"] == 1
    assert seconds_under(lab.folded(RECORDING), "post_entry", "__arm64_sys_futex_[k]") > 0.5
