"""`wallprof count` of functions that begin with an instruction that kernels refuse or get wrong."""

import os
from pathlib import Path

import pytest
from counts import count, counts_in
from harness import assert_one_line, needs_root

CALLS = 200
pytestmark = [
    needs_root,
    pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs x86-64 with AVX2"),
]


def test_the_count_is_exact_and_the_results_are_right(lab):
    probes = ["user:like_outsb", "user:like_a_jump", "user:loops_later"]
    assert count(lab, *probes, "--", lab.build("vector_entries.c")) == dict.fromkeys(probes, CALLS)


@pytest.mark.parametrize("name", ["loops_at_once", "loops_by_pointer", "shares_its_body", "has_two_entries"])
def test_a_function_with_no_place_that_each_call_passes_once_is_refused(lab, name):
    run = lab.wallprof("count", f"user:{name}", "--", lab.build("vector_entries.c"), status=1)
    assert_one_line(run, "may corrupt", "count its callers")


@pytest.mark.parametrize("without", ["", "-AVX512VL", "-AVX512VL,-AVX2"])
def test_string_functions_are_counted_whichever_variant_the_cpu_gets(lab, without):
    def calls(*arguments):
        environment = {**os.environ, "GLIBC_TUNABLES": f"glibc.cpu.hwcaps={without}"}
        command = ["user:strchr", "user:strrchr", "--", lab.build("vector_entries.c"), *arguments]
        return counts_in(lab.wallprof("count", "--json", *command, env=environment).stdout)

    assert calls() == {probe: at_start + CALLS for probe, at_start in calls("no calls").items()}
