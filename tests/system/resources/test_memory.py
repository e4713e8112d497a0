"""Resident memory and its forecast, against /proc and workloads of a known shape."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness.paths import workload
from harness.processes import read_line, spawn
from harness.profiler import profile_of
from pytest import approx

MB = 1 << 20
LEAK_MB_PER_HOUR = 10 * 3600


@contextmanager
def shaped(shape, *under):
    with spawn(*under, workload("memory"), shape, stdout=subprocess.PIPE) as process:
        assert read_line(process.stdout) == "ready\n"
        yield process.pid


def proc_bytes(path, label):
    return int(re.search(rf"{label}:\s+(\d+) kB", Path("/proc", path).read_text())[1]) * 1024


@pytest.fixture
def limited_cgroup():
    """An unlimited cgroup inside one of 512 MB."""
    root, limit = Path("/sys/fs/cgroup/memory"), "memory.limit_in_bytes"
    if not root.is_dir():
        root, limit = root.parent, "memory.max"
    else:
        root /= re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())[1]
    inner = root / f"perfbpf-test-{os.getpid()}" / "inner"
    inner.mkdir(parents=True)
    try:
        (inner.parent / limit).write_text(str(512 * MB))
        yield inner
    finally:
        inner.rmdir()
        inner.parent.rmdir()


def assert_forecasts_the_leak(memory, pid, limit_bytes):
    assert memory["limit_bytes"] == limit_bytes
    assert memory["trend_mb_per_hour"] == approx(LEAK_MB_PER_HOUR, rel=0.1)
    left_mb = (limit_bytes - proc_bytes(f"{pid}/status", "VmRSS")) / MB
    assert memory["hours_to_limit"] == approx(left_mb / LEAK_MB_PER_HOUR, rel=0.1)


def test_rss_is_the_kernels_and_an_older_peak_is_left_out():
    with shaped("shrunk") as pid:
        profile = profile_of("-p", pid, "-d", 0.5)
        rss = proc_bytes(f"{pid}/status", "VmRSS")
        assert proc_bytes(f"{pid}/status", "VmHWM") > 120 * MB
    for memory in profile["memory"], profile.process(pid)["memory"]:
        assert memory["rss_bytes"] == approx(rss, rel=0.02)
        assert memory["peak_bytes"] == approx(rss, rel=0.02)
    assert rss < profile["memory"]["limit_bytes"] <= proc_bytes("meminfo", "MemTotal")


def test_a_command_keeps_its_last_rss_and_the_peak_just_before_its_exit():
    memory = profile_of("--", workload("memory"), "spike")["memory"]
    assert 16 * MB <= memory["rss_bytes"] <= memory["peak_bytes"]
    assert memory["peak_bytes"] == approx(129 * MB, rel=0.03)


def test_memory_that_workers_share_counts_once():
    with shaped("workers") as pid:
        profile = profile_of("-p", pid, "-d", 1)
    assert len(profile.pids) == 5
    assert sum(row["memory"]["rss_bytes"] for row in profile["processes"]) > 300 * MB
    for sample in profile["memory"]["samples"]:
        assert sample["rss_bytes"] == approx((32 + 32 + 4 * 8) * MB, rel=0.05)


def test_workers_that_a_command_forks_share_its_memory():
    memory = profile_of("--", "timeout", 1.5, workload("memory"), "workers")["memory"]
    assert memory["peak_bytes"] == approx((32 + 32 + 4 * 8) * MB, rel=0.1)


def test_a_leak_is_forecast_against_the_given_limit():
    with shaped("leak") as pid:
        memory = profile_of("-p", pid, "-d", 2.5, "--memory-limit", 1024 * MB)["memory"]
        assert_forecasts_the_leak(memory, pid, 1024 * MB)
    assert memory["limit_source"] == "option"


def test_a_leak_is_forecast_against_the_limit_of_an_outer_cgroup(limited_cgroup):
    enter = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', limited_cgroup / "cgroup.procs"]
    with shaped("leak", *enter) as pid:
        memory = profile_of("-p", pid, "-d", 2.5)["memory"]
        assert_forecasts_the_leak(memory, pid, 512 * MB)
    assert memory["limit_source"] == "cgroup"


def test_a_limit_that_is_passed_leaves_no_hours():
    with shaped("flat") as pid:
        memory = profile_of("-p", pid, "-d", 0.3, "--memory-limit", 16 * MB)["memory"]
    assert memory["hours_to_limit"] == 0


@pytest.mark.parametrize("shape", ["noise", "sawtooth", "step"])
def test_memory_that_moves_without_leaking_never_reaches_the_limit(shape):
    with shaped(shape) as pid:
        memory = profile_of("-p", pid, "-d", 3)["memory"]
    sizes = [sample["rss_bytes"] for sample in memory["samples"]]
    assert max(sizes) - min(sizes) > MB
    assert memory["hours_to_limit"] == -1
