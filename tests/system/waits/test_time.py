"""Every second of a thread's life in the window has one state, and the right one."""

import signal
import time

import pytest
from pytest import approx

from harness.cgroups import cgroup
from harness.processes import SERVER_CPU, batch, neighbours
from harness.profiler import profile_of, profiling
from harness.truth import cpu_meter, life_s, run_queue_s, settle


def test_thread_asleep_through_the_window_is_counted_for_all_of_it():
    with batch() as job:
        job.start("sleep", 60_000)
        settle(job.pid)
        profile = profile_of("-p", job.pid, "-d", "500ms")
    (thread,) = profile.threads
    assert thread["tid"] == job.pid
    assert thread["time"]["on_cpu_s"] == 0
    waiting_s = thread["time"]["blocked_s"] + thread["time"]["idle_s"]
    assert waiting_s == approx(profile["window"]["seconds"], rel=0.01)


@pytest.mark.timed
def test_thread_running_through_the_window_is_counted_for_all_of_it():
    with batch(SERVER_CPU) as job:
        job.start("spin", 60_000)
        profile = profile_of("-p", job.pid, "-d", "500ms")
    ready_s = profile["time"]["on_cpu_s"] + profile["time"]["runnable_s"]
    assert ready_s == approx(profile["window"]["seconds"], rel=0.01)
    assert profile["verdict"]["kind"] == "busy"


@pytest.mark.timed
def test_spinning_thread_preempted_by_neighbours_is_runnable_not_blocked():
    with batch(SERVER_CPU) as job, neighbours(3, SERVER_CPU):
        with profiling(job.pid) as profile, cpu_meter(job.pid) as kernel:
            before_s = run_queue_s(job.pid)
            job.do("spin", 300)
            queued_s = run_queue_s(job.pid) - before_s
    assert profile["cpu"]["seconds"] == approx(kernel.seconds, rel=0.02)
    assert profile["time"]["runnable_s"] == approx(queued_s, rel=0.05)
    assert profile["time"]["blocked_s"] < 0.1 * queued_s
    assert profile["verdict"]["kind"] == "starved"


def test_stopped_process_still_has_a_state():
    with batch() as job, profiling(job.pid) as profile:
        job.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        job.process.send_signal(signal.SIGCONT)
        job.do("spin", 100)
    assert life_s(profile) == approx(profile["window"]["seconds"], rel=0.01)


def test_exec_from_a_thread_that_is_not_the_leader_keeps_the_time():
    with batch() as job, profiling(job.pid) as profile, cpu_meter(job.pid) as kernel:
        job.do("exec", 300)
        job.do("spin", 300)
    assert profile.pids == {job.pid}
    assert profile.process(job.pid)["cpu"]["seconds"] == approx(kernel.seconds, rel=0.02)
    assert profile["time"]["on_cpu_s"] == approx(0.6, rel=0.1)


@pytest.mark.alone
def test_the_threads_of_a_stranger_cost_no_mappings_while_perfbpf_is_held_up():
    with batch() as job, batch() as stranger, profiling(job.pid) as profile:
        profile.profiler.send_signal(signal.SIGSTOP)
        stranger.do("threads", 4000)
        profile.profiler.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        stranger.do("threads", 10)  # the kernel tells of a loss with its next record
    assert profile["lost"]["mappings"] == 0


def test_short_threads_keep_their_time_and_memory_stays_flat():
    with cgroup() as group, batch() as job:
        with profiling(job.pid) as few:
            job.do("threads", 100)
            job.do("spin", 200)  # so that this profile, too, has stacks to name
        group.add(job.pid)
        with profiling(job.pid) as many:
            job.do("threads", 10_000)
            settle(job.pid)
        kernel_s = group.cpu_s()
    assert many.pids == {job.pid}
    assert many["cpu"]["seconds"] == approx(kernel_s, rel=0.005)
    assert sum(thread["count"] for thread in many.threads) == 10_001
    assert len(many.threads) < 1000
    assert many["self_cost"]["rss_bytes"] < few["self_cost"]["rss_bytes"] + 4 * 2**20
    assert not any(many["lost"].values())
