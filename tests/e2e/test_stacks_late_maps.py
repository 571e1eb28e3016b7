"""A process's maps are read only so often, which must not cost a long wait its stack."""

from harness import wait_until
from stacks import start_blocked


def test_a_wait_in_a_library_that_is_not_yet_in_the_maps_gets_a_second_look(lab):
    def has_whole_stack():
        return (
            "main;plugin_run;plugin_wait" in lab.wallprof("export", "--format", "folded", status=None).stdout
        )

    target = start_blocked(lab, lab.build("many_mappings.c"), lab.build("plugin.c", "-shared", "-fPIC"))
    recorder = lab.start_recording("-p", target.pid)
    target.stdin.write(b"x")
    target.stdin.flush()
    wait_until(has_whole_stack, "the wait has its stack")
    lab.finish_recording(recorder)
