"""Real huge pages have to be reserved, which only a guest may do."""

from stacks import assert_lines, frames_now


def test_code_moved_onto_a_huge_page_keeps_its_names(guest):
    guest.sysctl("vm.nr_hugepages", 2)
    program = guest.build("moved_code.c", "-no-pie", "-fno-toplevel-reorder", f"-DALIGNMENT={2 << 20}")
    process = guest.start("env", "MOVE=page", "ONTO=huge", program, ready=True)
    guest.wait_for_state(process.pid, "S")
    assert "anon_hugepage" in guest.read(f"/proc/{process.pid}/maps")
    frames = frames_now(guest, process.pid)
    assert_lines(frames, "moved_code.c", {"block": "block", "plugin_run": "plugin_run"})
