"""Waits that come by the hundred thousand are summed in batches, and still all counted."""

from pytest import approx

from harness.processes import batch
from harness.profiler import profiling


def test_brief_waits_are_all_counted_and_the_long_ones_among_them_stand_out():
    with batch(cpu=0) as job, profiling(job.pid) as profile:
        waits = job.ask("turns", 100_000)
    on_pipes = [wait for wait in profile["waits"] if wait["syscall"] == "read"]
    busiest = max(on_pipes, key=lambda wait: wait["count"])
    assert waits > 50_000
    assert sum(wait["count"] for wait in profile["waits"]) == approx(waits, abs=10)
    assert busiest["p50_ms"] < 0.1
    assert max(wait["max_ms"] for wait in on_pipes if wait["count"] > 1000) >= 20
    assert sum(wait["seconds"] for wait in profile["waits"]) == approx(
        profile["time"]["blocked_s"] + profile["time"]["idle_s"], rel=0.002
    )
