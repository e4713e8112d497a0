"""Syscall counts, errors and time."""

import json
import platform
import re

import pytest
from pytest import approx

from harness import servers
from harness.calls import SAMPLED, counting_calls, sample_flurries, sample_server
from harness.loads import closed_loop, redis_benchmark
from harness.paths import PERFBPF, workload
from harness.processes import batch, run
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
    assert {row["count_error"] for row in profile["syscalls"]} == {0}
    assert "getppid 12,345 calls" in profile.view()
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


def test_sampled_reads_and_writes_of_a_saturated_redis_are_not_low():
    with counting_calls(servers.redis()) as (redis, counts):
        calls = sample_server(redis, counts, lambda: redis_benchmark(redis, 100_000, "-c", 50))
    for call in calls["read"], calls["write"]:
        assert call.count == approx(call.truth, rel=0.01)
        assert call.holds


@pytest.mark.alone
def test_sampled_counts_are_marked_and_a_missed_call_is_not_called_absent(tmp_path):
    profile, writes = sample_flurries("write", 50, 0, 600)
    assert writes.holds and writes.error > 0
    assert re.search(r"Syscalls +write ~[\d,]+ calls", profile.view())
    (tmp_path / "saved").write_text(json.dumps(profile))
    view = run(PERFBPF, "report", tmp_path / "saved", "--view", "syscalls").stdout
    assert re.search(r"write +~[\d,]+ ±\S+% +~", view) and "can be missing" in view

    with batch() as job, profiling(job.pid, *SAMPLED) as profile:
        job.do("sleep", 500)
    sleeps = profile.syscalls["clock_nanosleep"]
    assert abs(sleeps["count"] - 1) <= sleeps["count_error"]


@pytest.mark.alone
def test_calls_before_and_after_the_change_to_sampling_add_up():
    profile, writes = sample_flurries("write", 50, 0, 1000, options=("--heap", "off"))
    assert profile["syscalls_mode"] == "sampled"
    assert writes.count == approx(writes.truth, abs=100)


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
