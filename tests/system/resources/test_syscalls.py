"""Syscall counts, errors and time."""

import platform

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop
from harness.paths import workload
from harness.processes import batch
from harness.profiler import profile_of, profiling

BARE_PROGRAMS = ["bare", "bare32"] if platform.machine() == "x86_64" else ["bare"]


@pytest.mark.parametrize("program", BARE_PROGRAMS)
def test_counts_and_errors_are_exact_from_the_first_instruction(program):
    profile = profile_of("--", workload(program))
    assert profile["syscalls_mode"] == "exact"
    counts = {row["name"]: (row["count"], row["errors"]) for row in profile["syscalls"]}
    unknown = [counts.pop(name) for name in list(counts) if "unknown" in name]
    assert [sum(column) for column in zip(*unknown)] == [20, 20]
    # The execve that starts the program straddles the window's edge.
    assert counts.pop("execve", (1, 0)) == (1, 0)
    assert counts == {"getppid": (1000, 0), "close": (100, 100), "exit_group": (1, 0)}


@pytest.mark.timed
def test_exact_mode_on_a_running_process():
    with batch() as job, batch() as stranger, profiling(job.pid, "--syscalls", "exact") as profile:
        job.do("getppid", 12_345)
        stranger.do("getppid", 1000)
        job.do("sleep", 300)
    assert profile["syscalls_mode"] == "exact"
    assert profile["syscalls"][0]["name"] == "getppid"
    assert profile.syscalls["getppid"]["count"] == 12_345
    assert profile.syscalls["clock_nanosleep"]["count"] == 1
    assert profile.syscalls["clock_nanosleep"]["total_s"] == approx(0.3, rel=0.1)


@pytest.mark.timed
def test_sampled_mode_estimates_the_rate_of_calls():
    with batch() as job:
        job.start("steadily")
        profile = profile_of("-p", job.pid, "-d", 3, "--syscalls", "sampled")
    assert profile["syscalls_mode"] == "sampled"
    per_second = profile.syscalls["getppid"]["count"] / profile["window"]["seconds"]
    assert per_second == approx(10_000, rel=0.15)  # two of its 15 bursts


@pytest.mark.timed
def test_off_mode_has_no_table_and_still_sees_requests():
    with servers.known() as server, profiling(server.pid, "--syscalls", "off") as profile:
        load = closed_loop(server.address, b"sleep 10000\n", each=30)
    assert profile["syscalls_mode"] == "off"
    assert not profile["syscalls"]
    assert profile["requests"]["count"] == load.count
    assert (profile["verdict"]["kind"], profile.leading_phase) == ("blocked", "sleep")


def test_counts_are_exact_inside_a_time_namespace():
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "count=1000", "status=none"]
    profile = profile_of("--", *copy, under=["unshare", "--time", "--monotonic=9999", "--fork"])
    assert profile.syscalls["write"]["count"] == 1000
