"""What perfbpf's probes do to the target is perfbpf's cost, and none of the target's waits."""

import subprocess

import pytest

from harness.paths import workload
from harness.processes import read_line, spawn
from harness.profiler import profile_of

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def profile():
    """The workload has a process on each of two CPUs, so one meets the lock that a keeper holds."""
    with spawn(workload("remapping"), stdout=subprocess.PIPE) as target:
        assert read_line(target.stdout) == "ready\n"
        return profile_of("-p", target.pid, "-d", 1.5, "--heap-budget", 1)


def test_a_wait_for_a_lock_that_perfbpf_holds_is_its_own_stall(profile):
    stalls = profile["self_cost"]["stalls"]
    wakers = {waker["name"] for wait in profile["waits"] for waker in wait["wakers"]}

    assert stalls["count"] > 0
    assert 0 < stalls["max_ms"] <= stalls["total_ms"]
    assert not [name for name in wakers if name.startswith("perfbpf")], str(profile["waits"])


def test_each_change_of_probes_is_listed_with_its_time(profile):
    changes = profile["self_cost"]["probe_changes"]
    starts = [change["at_s"] for change in changes]

    assert len(changes) >= 4
    assert starts == sorted(starts) and 0 <= starts[0] and starts[-1] < profile["window"]["seconds"]
    assert 0 < max(row["held_ms"] for row in changes) <= profile["self_cost"]["stalls"]["max_ms"]
