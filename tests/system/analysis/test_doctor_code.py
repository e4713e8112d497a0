"""Faults in a program's own code: each is found first, at its line, and not in its mended twin."""

import subprocess
import time
from contextlib import contextmanager

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop, http_get, redis_benchmark, slow_disk, wrk
from harness.paths import workload
from harness.processes import CLIENT_CPU, SERVER_CPU, read_line, spawn, wait_until
from harness.profiler import profiling
from harness.stacks import marked_line
from harness.truth import cpu_s

FAST = ("-F", 999)
# What the evidence of each must say.
EVIDENCE = {
    "lock_contention": "held by faults in update_table",
    "lock_overhead": "in pthread_rwlock_",
    "allocation_churn": "in the allocator",
    "leak": "remember (faults.c:",
    "tiny_io": "pwrite64 moves only 4 bytes",
    "sync_per_request": "1.0 times a request (fsync on",
    "connection_per_request": "accepts a connection",
    "failing_syscalls": "No such file or directory",
    "busy_polling": "poll comes back with nothing",
}


@contextmanager
def playing(scene, variant, folder):
    command = [workload("faults"), scene, variant, folder / "file"]
    with spawn(*command, cpu=SERVER_CPU, stdout=subprocess.PIPE) as process:
        yield servers.Server(process.pid, int(read_line(process.stdout)))


def let_compute(program, seconds):
    """By its own CPU time, so that a crowded machine gives as many samples as a quiet one."""
    until = cpu_s(program.pid) + seconds
    wait_until(lambda: cpu_s(program.pid) >= until, "the program to compute")


def drive(scene, variant, program, folder):
    if scene == "lock_contention":
        closed_loop(program.address, http_get(), each=40, clients=4)
    elif scene == "sync_per_request":
        with slow_disk(folder):
            closed_loop(program.address, http_get(), each=40)
    elif scene == "connection_per_request":
        wrk(program.url(), connections=1, cpu=CLIENT_CPU)
    elif scene == "leak":
        time.sleep(2.5)
    elif (scene, variant) == ("busy_polling", "mended"):
        time.sleep(0.3)
    else:
        let_compute(program, 0.3)


def profile_scene(scene, variant, folder, *options):
    with playing(scene, variant, folder) as program:
        with profiling(program.pid, *FAST, *options) as profile:
            drive(scene, variant, program, folder)
    print(*profile["findings"], sep="\n")
    return profile


def options_for(scene):
    return ("--heap", "live") if scene == "leak" else ("--syscalls", "exact")


def about_code(profile):
    return [finding for finding in profile["findings"] if finding["id"] in EVIDENCE]


def first_finding(profile):
    """On a crowded machine, any program is also rightly found to be starved."""
    return next(each for each in profile["findings"] if not each["id"].startswith("starv"))


@pytest.mark.parametrize("scene", EVIDENCE)
def test_a_fault_is_found_first_at_its_line(disk_dir, scene):
    finding = first_finding(profile_scene(scene, "faulty", disk_dir, *options_for(scene)))
    assert finding["id"] == scene
    assert finding["file"].endswith("faults.c")
    assert finding["line"] == marked_line("faults.c", scene)
    assert EVIDENCE[scene] in finding["text"]
    assert finding["advice"] and finding["gain"] and 0.05 <= finding["cost"] <= 1


@pytest.mark.parametrize("scene", EVIDENCE)
def test_its_mended_twin_is_left_alone(disk_dir, scene):
    assert about_code(profile_scene(scene, "mended", disk_dir, *options_for(scene))) == []


def test_a_leak_shows_in_resident_memory_without_the_live_mode(tmp_path):
    """Growing the heap is half of its 20 ms of CPU. At 999 Hz, that is at times a finding too."""
    (finding,) = about_code(profile_scene("leak", "faulty", tmp_path, "-F", 99))
    assert (finding["id"], finding["line"]) == ("leak", 0)
    assert "--heap live" in finding["advice"]


def test_sampled_syscalls_still_give_the_size_of_a_write(tmp_path):
    with playing("tiny_io", "faulty", tmp_path) as program:
        with profiling(program.pid, *FAST, "--syscalls", "sampled") as profile:
            let_compute(program, 1)
    writes = profile.syscalls["pwrite64"]
    assert writes["bytes"] == approx(4 * writes["count"], rel=0.1)
    assert [finding["id"] for finding in about_code(profile)] == ["tiny_io"]


def test_a_job_that_computes_and_joins_its_threads_is_healthy(tmp_path):
    assert about_code(profile_scene("computing", "mended", tmp_path)) == []


def test_redis_is_healthy():
    with servers.redis(cpu=SERVER_CPU) as redis, profiling(redis.pid, *FAST) as profile:
        redis_benchmark(redis, 20_000, "-c", 4, cpu=CLIENT_CPU)
    assert profile["requests"]["count"] >= 20_000
    assert about_code(profile) == []


def test_nginx_is_healthy():
    with servers.nginx(cpu=SERVER_CPU) as nginx, profiling(nginx.pid, *FAST) as profile:
        wrk(nginx.url(), cpu=CLIENT_CPU)
    assert profile["requests"]["count"] > 100
    assert about_code(profile) == []
