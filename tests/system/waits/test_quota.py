"""A CPU quota limits the cores, and the time that it takes away is a state of its own."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from pytest import approx

from harness import servers
from harness.cgroups import cgroup
from harness.loads import closed_loop
from harness.processes import SERVER_CPU, batch, neighbours
from harness.profiler import profile_of, profiling

QUOTA = 0.2
PERIOD_US = 50_000


@contextmanager
def throttle_meter(group):
    """Sets `.seconds` to what cpu.stat has counted during the block."""
    meter = SimpleNamespace(seconds=None)
    before = group.throttled_s()
    yield meter
    time.sleep(3 * PERIOD_US / 1e6)  # for the last spell to end
    meter.seconds = group.throttled_s() - before


@pytest.mark.timed
def test_a_saturated_server_is_throttled_and_its_ceiling_is_its_throughput():
    with cgroup("cpu") as group, servers.known("loop", cpu=SERVER_CPU) as server:
        group.add(server.pid)
        group.set_quota(QUOTA, PERIOD_US)
        with profiling(("--cgroup", group.folder)) as profile, throttle_meter(group) as kernel:
            started = time.monotonic()
            load = closed_loop(server.address, b"compute 1000\n", 100, clients=4)
            throughput = load.count / (time.monotonic() - started)
    assert profile["requests"]["count"] == load.count
    assert profile["verdict"]["kind"] == "throttled"
    assert profile["cpu"]["cores"] == approx(QUOTA)
    assert profile["time"]["throttled_s"] == approx(kernel.seconds, rel=0.1)
    assert profile["capacity"]["limited_by"] == "quota"
    assert profile["capacity"]["ceiling"] == approx(throughput, rel=0.15)


@pytest.mark.timed
def test_a_server_stopped_on_its_way_out_of_epoll_wait_is_throttled_not_idle():
    """With one client and cheap requests, the quota runs out around the wait for the next."""
    with cgroup("cpu") as group, servers.known("loop", cpu=SERVER_CPU) as server:
        group.add(server.pid)
        group.set_quota(0.04, PERIOD_US)
        with profiling(server.pid) as profile, throttle_meter(group) as kernel:
            end = time.monotonic() + 1.5
            while time.monotonic() < end:
                closed_loop(server.address, b"compute 20\n", 100)
    assert kernel.seconds > 0.5
    assert profile["time"]["throttled_s"] == approx(kernel.seconds, rel=0.25)
    assert profile["verdict"]["kind"] == "throttled"


@pytest.mark.timed
def test_the_tightest_quota_up_the_tree_throttles_a_job():
    with cgroup("cpu") as parent, batch(SERVER_CPU) as job:
        middle = parent.child("middle")
        middle.child("leaf").add(job.pid)
        parent.set_quota(QUOTA, PERIOD_US)
        with profiling(job.pid) as profile, throttle_meter(parent) as kernel:
            job.do("spin", 300)
    assert profile["cpu"]["cores"] == approx(QUOTA)
    assert profile["verdict"]["kind"] == "throttled"
    assert profile["time"]["throttled_s"] == approx(kernel.seconds, rel=0.1)


@pytest.mark.timed
def test_waiting_for_a_cpu_within_the_quota_is_not_throttling():
    """In the tests' own group, the neighbours would lose weight to its work on other CPUs."""
    with cgroup("cpu") as group, cgroup("cpu") as theirs, batch(SERVER_CPU) as job:
        group.add(job.pid)
        group.set_quota(1.5)
        with neighbours(2, SERVER_CPU, theirs), profiling(job.pid) as profile:
            job.do("spin", 100)
        assert group.throttled_s() == 0
    assert profile["cpu"]["cores"] == 1  # by its affinity
    assert profile["time"]["throttled_s"] == 0
    assert profile["time"]["runnable_s"] > 0.05


def test_siblings_share_their_parents_quota_and_add_their_own():
    with cgroup("cpu") as top, batch() as first, batch() as second, batch() as third:
        shared, own = top.child("shared"), top.child("own")
        shared.child("first").add(first.pid)
        shared.child("second").add(second.pid)
        own.add(third.pid)
        shared.set_quota(0.5)
        own.set_quota(0.25)
        profile = profile_of("--cgroup", top.folder, "-d", "50ms")
    assert profile["cpu"]["cores"] == approx(0.75)
    assert profile.process(second.pid)["cpu"]["cores"] == approx(0.5)


def test_childrens_quotas_add_up_to_no_more_than_their_parents():
    with cgroup("cpu") as top, batch() as first, batch() as second:
        top.set_quota(0.5)
        for job in first, second:
            child = top.child(str(job.pid))
            child.add(job.pid)
            child.set_quota(0.4)
        profile = profile_of("--cgroup", top.folder, "-d", "50ms")
    assert profile["cpu"]["cores"] == approx(0.5)
    assert profile.process(second.pid)["cpu"]["cores"] == approx(0.4)


def test_a_quota_that_changes_is_noted_and_the_last_one_counts():
    with cgroup("cpu") as group, batch() as job:
        group.add(job.pid)
        group.set_quota(QUOTA)
        with profiling(("-p", job.pid)) as profile:
            group.set_quota(2 * QUOTA)
            job.do("spin", 300)
    assert profile["cpu"]["cores"] == approx(2 * QUOTA)
    assert sum("quota" in note and "changed" in note for note in profile["notes"]) == 1
