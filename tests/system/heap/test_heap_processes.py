"""processes[].heap: each process's own allocations."""

from harness.heap import EXACT, FAMILY, LIVE, known_totals
from harness.paths import workload
from harness.profiler import profile_of, profiling
from harness.stacks import staged


def test_each_process_has_its_own_counts_and_they_add_up():
    program = workload("heap")
    with staged(program, "family", "staged") as one, staged(program, "brief_leak", "staged") as two:
        with profiling([one.pid, two.pid], *LIVE) as profile:
            one.play()
            two.play()
    known = [sum(each) for each in zip(*known_totals(FAMILY).values())]
    heap, leaky = profile.process(one.pid)["heap"], profile.process(two.pid)["heap"]
    assert [heap["count"], heap["bytes"], heap["count_error"]] == [*known, 0]
    assert heap["count"] + leaky["count"] == profile["heap"]["count"]
    assert heap["live_bytes"] == 0 < leaky["live_bytes"] == profile["heap"]["live_bytes"]
    assert f"{known[0]:,}" in profile.view("processes")


def test_process_without_a_known_allocator_has_null_and_a_reason():
    profile = profile_of(*EXACT, "--", "sh", "-c", f"{workload('bare')}; true")
    rows = {row["name"]: row["heap"] for row in profile["processes"]}
    assert rows["sh"]["count"] == rows["sh"]["observed"] > 0
    assert (rows["bare"]["count"], rows["bare"]["bytes"]) == (None, None)
    assert "allocator" in profile["unavailable"]["processes.heap"]
