"""The target does its worst."""

import os
import resource
import signal
import subprocess
import time

from pytest import approx

from harness.heap import site
from harness.processes import TIMEOUT_S, spawn
from harness.truth import cpu_s, life_s
from ordeal import SCALE, losses, profiling, resume, stop


def thread_count(profile):
    return sum(thread["count"] for thread in profile.threads)


def test_two_runs_both_count_every_task_of_fork_and_thread_storms(storm):
    forks, threads = 1000 * SCALE, 5000 * SCALE
    with profiling(storm.pid) as first, profiling(storm.pid) as second:
        storm.do("forks", forks)
        storm.do("threads", threads)
        for profile in first.finish(), second.finish():
            assert thread_count(profile) == 1 + forks + threads
            assert profile["lost"]["threads"] == profile["lost"]["thread_exits"] == 0


def test_a_task_that_exits_as_the_window_closes_is_reported_once(storm):
    for kind in ["forks", "threads"] * 2 * SCALE:
        with profiling(storm.pid, "--heap", "off") as profiler:
            storm.start(kind, 1500 if kind == "forks" else 8000)
            time.sleep(0.02)
            profile = profiler.finish()
            storm.wait()
        tids = [thread["tid"] for thread in profile.threads if thread["tid"]]
        assert len(tids) == len(set(tids)) > 1
        assert profile["lost"]["thread_exits"] == 0


def test_switches_at_the_machines_top_rate_keep_their_time(storm):
    yields, handovers = 600_000 * SCALE, 20_000 * SCALE
    with profiling(storm.pid, "--syscalls", "exact") as profiler:
        before_s = cpu_s(storm.pid)
        storm.do("yields", yields)
        storm.do("handovers", handovers)
        used_s = cpu_s(storm.pid) - before_s
        profile = profiler.finish()
    assert profile.syscalls["sched_yield"]["count"] == yields
    assert profile["cpu"]["seconds"] == approx(used_s, rel=0.02)
    (main,) = [thread for thread in profile.threads if thread["tid"] == storm.pid]
    assert life_s(main) == approx(profile["window"]["seconds"], rel=0.01)
    assert thread_count(profile) == 10


def test_full_tables_keep_the_totals_or_state_the_loss(storm):
    sleeps, blocks = 10_000 * SCALE, 110_000 * SCALE  # the long form fills the table of blocks
    with profiling(storm.pid, "--heap", "live", "--syscalls", "exact") as profiler:
        storm.do("causes", sleeps)
        storm.do("blocks", blocks)
        profile = profiler.finish()
    waits = [wait for wait in profile["waits"] if wait["reason"] == "sleep"]
    assert profile.syscalls["clock_nanosleep"]["count"] == sleeps
    assert sum(wait["seconds"] for wait in waits) == approx(
        profile["time"]["blocked_by_s"]["sleep"], rel=0.02
    )
    assert site(profile, "blocks")["count"] == blocks
    assert site(profile, "blocks")["live_count"] == 0
    assert profile["lost"]["live_blocks"] >= blocks - 2**20


def test_a_mix_of_stressors_passes_its_own_checks(tmp_path):
    stressors = "cpu switch futex pipe fork pthread signal mmap malloc sem nanosleep".split()
    mix = [word for name in stressors for word in (f"--{name}", 1)]
    bounds = ["--mmap-bytes", "4m", "--malloc-bytes", "4k", "--malloc-max", 1024]
    bounds += ["--pthread-max", 32, "--timeout", SCALE]
    held = ["sh", "-c", 'read -r go; exec "$@"', "sh", "stress-ng", "--verify", *mix, *bounds]
    with spawn(*held, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as target:
        with profiling(target.pid) as profiler:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            said = target.communicate(b"\n", TIMEOUT_S)[1].decode()
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            profile = profiler.result()
    assert target.returncode == 0 and " successful run" in said, said
    used_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert profile["window"]["ended_by"] == "exit"
    assert profile["cpu"]["seconds"] == approx(used_s, rel=0.1)
    assert profile["lost"]["thread_exits"] == 0


def test_a_target_that_is_stopped_and_then_killed_in_a_storm_keeps_its_time(storm):
    with profiling(storm.pid) as profiler:
        before_s = cpu_s(storm.pid)
        storm.start("yields", 10**9)
        for _ in range(3 * SCALE):
            time.sleep(0.05)
            stop(storm.pid)
            time.sleep(0.05)
            resume(storm.pid)
        os.kill(storm.pid, signal.SIGKILL)
        profile = profiler.result()
    assert profile["window"]["ended_by"] == "exit"
    assert profile["cpu"]["seconds"] == approx(cpu_s(storm.pid) - before_s, rel=0.02)
    assert thread_count(profile) == 9
    assert not losses(profile)
