"""Which processes a profile holds."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop, http_get
from harness.paths import workload
from harness.processes import NEW_PID_NAMESPACE, batch, read_line, spawn, wait_until
from harness.profiler import profile_of, profiling
from harness.truth import descendants, thread_ids


def test_eight_pids_are_all_profiled():
    with ExitStack() as stack:
        jobs = [stack.enter_context(batch()) for _ in range(8)]
        pids = [job.pid for job in jobs]
        with profiling(pids) as profile:
            for rank, job in enumerate(jobs, 1):
                job.do("spin", 20 * rank)
    assert profile["target"]["pids"] == pids
    assert profile.pids == set(pids)
    spent_s = [profile.process(pid)["cpu"]["seconds"] for pid in pids]
    assert spent_s == approx([0.02 * rank for rank in range(1, 9)], rel=0.05)


def test_thread_id_means_its_process_with_a_note():
    with batch() as job:
        job.do("timers", 1)
        (tid,) = set(thread_ids(job.pid)) - {job.pid}
        with profiling(tid) as profile:
            job.do("spin", 100)
    assert profile.pids == {job.pid}
    assert profile["cpu"]["seconds"] == approx(0.1, rel=0.1)
    assert any(str(tid) in note and "thread" in note for note in profile["notes"])


def test_stranger_that_reuses_a_pid_is_left_out():
    with batch() as leaving, batch() as staying, batch() as outsider:
        with profiling([leaving.pid, staying.pid]) as profile:
            leaving.do("spin", 100)
            leaving.exit()
            outsider.do("reuse_pid", leaving.pid)
    assert profile.process(leaving.pid)["cpu"]["seconds"] == approx(0.1, rel=0.1)
    assert profile["cpu"]["seconds"] == approx(0.1, rel=0.1)


@pytest.mark.parametrize("options, processes, cpu_s", [([], 2, 0.3), (["--no-children"], 1, 0.1)])
def test_child_forked_during_the_window(options, processes, cpu_s):
    with batch() as job, profiling(job.pid, *options) as profile:
        job.do("spin", 100)
        job.do("fork", 200)
    assert len(profile["processes"]) == processes
    assert profile["cpu"]["seconds"] == approx(cpu_s, rel=0.1)


def test_no_children_leaves_present_workers_out():
    with servers.nginx() as nginx, profiling(nginx.pid, "--no-children") as profile:
        closed_loop(nginx.address, http_get(), each=100)
    assert profile.pids == {nginx.pid}
    assert profile["requests"] is None


def test_nginx_workers_forked_by_a_reload_are_included():
    with servers.nginx() as nginx, profiling(nginx.pid) as profile:
        old = set(descendants(nginx.pid))
        closed_loop(nginx.address, http_get(), each=100)
        os.kill(nginx.pid, signal.SIGHUP)
        wait_until(lambda: old.isdisjoint(descendants(nginx.pid)), "the reload")
        new = set(descendants(nginx.pid))
        closed_loop(nginx.address, http_get(), each=200)
    assert profile.pids == {nginx.pid, *old, *new}
    for workers, count in (old, 100), (new, 200):
        served = [profile.process(pid)["requests"] for pid in workers]
        assert sum(requests["count"] for requests in served if requests) == count


def test_command_in_a_pid_namespace_has_the_pid_that_it_sees():
    script = "echo pid=$$; exec $0 spin 200"
    profile = profile_of("--", "sh", "-c", script, workload("batch"), under=NEW_PID_NAMESPACE)
    pid = int(re.search(r"pid=(\d+)", profile.stdout)[1])
    assert profile.pids == {pid}
    assert [thread["tid"] for thread in profile.threads] == [pid]
    assert profile["cpu"]["seconds"] == approx(0.2, rel=0.1)


def test_same_pid_in_a_sibling_namespace_is_not_the_target():
    sibling = [*NEW_PID_NAMESPACE, "sh", "-c", "$0 spin 60000 & echo $!; wait", workload("batch")]
    beside_a_sleeper = [*NEW_PID_NAMESPACE, "sh", "-c", 'sleep 60 & exec "$@" -p $!', "sh"]
    with spawn(*sibling, stdout=subprocess.PIPE) as spinner:
        pid = int(read_line(spinner.stdout))
        profile = profile_of("-d", "500ms", under=beside_a_sleeper)
    assert [(row["pid"], row["name"]) for row in profile["processes"]] == [(pid, "sleep")]
    assert profile["cpu"]["seconds"] < 0.02
