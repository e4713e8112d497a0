"""Findings on waits and limits: a program with one fault, and its mended twin."""

import os
import shlex
import subprocess
import time

import pytest

from harness import servers
from harness.cgroups import cgroup
from harness.loads import Clients, connect, round_trip, slow_disk
from harness.paths import workload, workload_source
from harness.processes import NEW_PID_NAMESPACE, SERVER_CPU, batch, neighbours, read_line, spawn
from harness.profiler import profile_of, profiling

SLEEP = ("workload.h", "nanosleep(")
SPIN = ("workload.h", "for (volatile int")


def ids(profile):
    return [finding["id"] for finding in profile["findings"]]


def first(profile, rule, place=None):
    """The top finding, which must be of that rule and at the line that holds the text."""
    # A crowded machine rightly adds starvation.
    findings = [each for each in profile["findings"] if each["id"] != "starvation"]
    findings = profile["findings"] if rule == "starvation" else findings
    assert [each["id"] for each in findings[:1]] == [rule], profile["findings"]
    finding = findings[0]
    assert finding["text"] and finding["advice"] and finding["gain"]
    assert 0 < finding["cost"] <= 1
    if place:
        file, text = place
        assert os.path.basename(finding["file"]) == file
        assert text in workload_source(file).read_text().splitlines()[finding["line"] - 1]
    return finding


def serving(server, request, each, clients=1):
    """One request goes ahead of the window, so that connections are made and caches are warm."""
    request = f"{request}\n".encode()
    with Clients(server.address, clients) as connected:
        connected.run(request, 1)
        with profiling(server.pid, "--heap", "off") as profile:
            connected.run(request, each)
    return profile


@pytest.mark.timed
def test_a_slow_upstream_is_named_until_its_answer_is_cached(tmp_path):
    with servers.known() as upstream, servers.waiting(tmp_path / "data") as server:
        faulty = serving(server, f"ask {upstream.port}", 30)
        mended = serving(server, f"ask_once {upstream.port}", 30)
    finding = first(faulty, "slow_upstream", ("waits.c", "line: upstream"))
    assert f"{servers.HOST}:{upstream.port}" in finding["text"]
    assert "long_wait" not in ids(faulty)
    assert "slow_upstream" not in ids(mended)


@pytest.mark.timed
def test_a_sleep_in_each_request_is_a_long_wait(tmp_path):
    with servers.waiting(tmp_path / "data") as server:
        faulty = serving(server, "nap 10000", 30)
        mended = serving(server, "compute 2000", 30)
    assert "sleep" in first(faulty, "long_wait", ("waits.c", "line: nap"))["advice"]
    assert "long_wait" not in ids(mended)


@pytest.mark.parametrize(
    "rule, fault, cure, mark",
    [("major_faults", "refault", "retouch", "touch"), ("long_wait", "reread", "read", "read")],
)
@pytest.mark.timed
def test_data_that_comes_from_the_disk_is_named_until_it_stays_in_memory(
    disk_dir, rule, fault, cure, mark
):
    with servers.waiting(disk_dir / "data") as server:
        with slow_disk(disk_dir):
            faulty = serving(server, f"{fault} 10", 15)
        mended = serving(server, f"{cure} 10", 15)
    assert "disk" in first(faulty, rule, ("waits.c", f"line: {mark}"))["text"]
    assert rule not in ids(mended)


def test_a_server_that_stops_answering_has_a_finding():
    with servers.known() as server, profiling(server.pid) as profile:
        with connect(server.address) as connection:
            for _ in range(20):
                round_trip(connection, b"compute 100\n")
            connection.sendall(b"sleep 30000000\n")
            time.sleep(0.5)
    assert profile["verdict"]["kind"] == "blocked"
    first(profile, "stall", SLEEP)


@pytest.mark.timed
def test_one_saturated_thread_is_named_only_while_requests_queue_for_it():
    with cgroup("cpu") as group, servers.known("loop") as server:
        group.run_before_others(server.pid)
        faulty = serving(server, "compute 20000", 12, clients=8)
        unqueued = serving(server, "compute 20000", 25)
    with servers.known("threads") as server:
        mended = serving(server, "compute 20000", 4, clients=8)
    finding = first(faulty, "saturated_thread", SPIN)
    assert finding["cost"] <= 1 - 1 / faulty["cpu"]["cores"] + 1e-3
    assert "saturated_thread" not in ids(unqueued) + ids(mended)


def spinning(job, ms):
    with profiling(job.pid, "--heap", "off") as profile:
        job.do("spin", ms)
    return profile


@pytest.mark.timed
def test_a_job_is_throttled_until_its_quota_is_raised():
    with cgroup("cpu") as group, batch(SERVER_CPU) as job:
        group.add(job.pid)
        group.set_quota(0.2, 50_000)
        faulty = spinning(job, 200)
        group.set_quota(2)
        mended = spinning(job, 200)
    assert "0.2 cores" in first(faulty, "throttling", SPIN)["text"]
    assert "throttling" not in ids(mended)


@pytest.mark.timed
def test_a_profile_of_the_machine_names_the_throttled_group():
    """Beside other tests the job may not get to use up its quota, and is then rightly starved."""
    with cgroup("cpu") as quota, cgroup(name=quota.path[1:] + "-job") as group:
        quota.set_quota(0.2, 50_000)
        job = [*group.enter, *quota.enter, workload("batch"), "spin", 60_000]
        beside = ["sh", "-c", " ".join(map(shlex.quote, map(str, job))) + ' & exec "$@"', "sh"]
        profile = profile_of("-a", "-d", 1, under=[*NEW_PID_NAMESPACE, *beside])
    assert quota.path[1:] in first(profile, "throttling")["text"]


@pytest.mark.timed
def test_a_job_is_starved_until_it_gets_priority_and_is_then_healthy():
    with cgroup("cpu") as group, batch(SERVER_CPU) as job:
        with neighbours(3, SERVER_CPU):
            faulty = spinning(job, 100)
            group.run_before_others(job.pid)
            mended = spinning(job, 300)
    preemptor = next(each for each in faulty["rivals"] if not each["in_target"])
    assert f"{preemptor['name']}, pid {preemptor['pid']}" in first(faulty, "starvation")["text"]
    assert ids(mended) == []


def collecting(requests):
    script = ["/usr/bin/python3", workload_source("pauses.py"), "serve"]
    with spawn(*script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as python:
        port = int(read_line(python.stdout).split()[1])
        python.stdin.write(b"\n")
        with connect((servers.HOST, port)) as client:
            with profiling(python.pid, "--heap", "off") as profile:
                for request in requests:
                    round_trip(client, bytes([request]), bytes([request]))
    return profile


@pytest.mark.timed
def test_collector_pauses_are_named_when_they_make_the_tail():
    finding = first(collecting((b"." * 20 + b"g") * 10), "gc_pauses")
    assert "10 collector pauses" in finding["text"] and "generation 2" in finding["text"]
    assert "gc_pauses" not in ids(collecting(b"." * 210))


def holding_90_descriptors(limit):
    command = ["prlimit", f"--nofile={limit}", workload("limits"), 90, 1, 0, 0, "main", 60_000]
    with spawn(*command, stdout=subprocess.PIPE) as process:
        assert read_line(process.stdout) == "ready\n"
        return profile_of("-p", process.pid, "-d", 0.3, "--heap", "off")


def test_a_limit_is_named_from_80_percent():
    assert "90 of 100 descriptors" in first(holding_90_descriptors(100), "fds_budget")["text"]
    assert "fds_budget" not in ids(holding_90_descriptors(120))
