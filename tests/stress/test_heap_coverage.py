"""--heap sampled over repeated runs: no bias, and error bars that hold."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.paths import workload
from harness.processes import read_line, spawn
from harness.profiler import profiling
from ordeal import SCALE

SECONDS = 4
AT_ONCE = 8
BLOCK_BYTES = {"small": 32, "large": 1000}
QUIET = ("--syscalls", "off", "--pauses", "off")


def calls_so_far(target):
    target.stdin.write(b"\n")
    return map(int, read_line(target.stdout).split())


def one_run(shape, seconds=SECONDS):
    """For each figure: the truth, the estimate and its error."""
    with spawn(workload("uneven"), shape, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        assert read_line(target.stdout) == "ready\n"
        with profiling([target.pid], *QUIET) as profile:
            began, before = time.monotonic(), list(calls_so_far(target))
            time.sleep(seconds)
            ended, after = time.monotonic(), list(calls_so_far(target))
    # The window is a few milliseconds longer.
    stretch = profile["window"]["seconds"] / (ended - began)
    calls = {name: stretch * (b - a) for name, a, b in zip(BLOCK_BYTES, before, after)}
    heap = profile["heap"]
    assert heap["count"] is not None, profile["unavailable"]["heap.count"]
    size = sum(BLOCK_BYTES[name] * count for name, count in calls.items())
    figures = {
        "count": (sum(calls.values()), heap["count"], heap["count_error"]),
        "bytes": (size, heap["bytes"], heap["bytes_error"]),
    }
    rows = {row["function"]: row for row in heap["sites"]}
    for name, count in calls.items():
        row = rows.get(name, {"count": 0, "count_error": 0})
        figures[name] = (count, row["count"], row["count_error"])
    return figures


@pytest.mark.parametrize("shape, widest", [("steady", 0.5), ("phases", 6)])
def test_the_estimates_are_unbiased_and_their_bars_hold_95_times_in_100(shape, widest):
    """Each bound is 4 standard errors beyond the claim, so it tightens with STRESS_SCALE."""
    count = 2 * AT_ONCE * SCALE
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = list(pool.map(one_run, [shape] * count))

    for figure in runs[0]:
        rows = [run[figure] for run in runs]
        misses = sum(abs(estimate - truth) > error for truth, estimate, error in rows)
        ratios = [estimate / truth for truth, estimate, _ in rows]
        noise = 4 * statistics.stdev(ratios) / count**0.5
        assert misses <= 1 + 0.05 * count + 4 * (0.05 * 0.95 * count) ** 0.5, (figure, rows)
        assert statistics.mean(ratios) == pytest.approx(1, abs=0.1 + noise), (figure, rows)
    assert statistics.median(run["count"][2] / run["count"][0] for run in runs) < widest
