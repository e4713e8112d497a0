"""The default mode, held to --heap exact on Redis."""

import subprocess
from collections import Counter

import pytest
from pytest import approx

from harness import servers
from harness.heap import EXACT
from harness.processes import CLIENT_CPU, SERVER_CPU, run, spawn, wait_until
from harness.profiler import profile_of

pytestmark = pytest.mark.alone


def by_function(profile, member):
    found = Counter()
    for row in profile["heap"]["sites"]:
        found[row["function"]] += row[member]
    return found


def main_sites(profile):
    """Those that every request passes, and not those of Redis's timers."""
    counts = by_function(profile, "count")
    return {function for function, count in counts.items() if count > counts.total() / 20}


@pytest.fixture(scope="module")
def redis():
    """Under a steady load of SETs, whose connections are made already."""
    with servers.redis(cpu=SERVER_CPU) as server:
        target = ("-h", servers.HOST, "-p", server.port)
        load = ("redis-benchmark", *target, "-t", "set", "-n", 10**7, "-c", 4, "-d", 100, "-q")
        with spawn(*load, cpu=CLIENT_CPU, stdout=subprocess.DEVNULL):
            wait_until(lambda: run("redis-cli", *target, "dbsize").stdout == "1\n", "the load")
            yield server


@pytest.fixture(scope="module")
def exact(redis):
    return profile_of("-p", redis.pid, "-d", 0.5, *EXACT)


@pytest.fixture(scope="module")
def sampled(redis):
    return profile_of("-p", redis.pid, "-d", 6)


def test_redis_has_jemalloc_and_sites_past_its_wrappers(exact):
    assert "jemalloc" in exact["heap"]["allocator"]
    assert not [
        name for name in main_sites(exact) if name.startswith(("zmalloc", "ztry", "zcalloc"))
    ]
    # SET has three arguments, and each becomes an object.
    assert exact["heap"]["per_request"] >= 3
    assert exact["heap"]["per_request"] == approx(
        exact["heap"]["count"] / exact["requests"]["count"], rel=0.01
    )


def test_sampled_is_the_default_and_sees_a_small_part(sampled):
    assert sampled["heap"]["mode"] == "sampled"
    assert 0 < sampled["heap"]["observed"] < sampled["heap"]["count"] / 50


def test_lone_process_has_the_whole_estimate(redis, sampled):
    own = sampled.process(redis.pid)["heap"]
    for member in "count", "bytes", "count_error", "observed":
        assert own[member] == approx(sampled["heap"][member], rel=0.01), member


def test_sampled_finds_the_same_sites(exact, sampled):
    assert len(main_sites(exact)) >= 3
    assert main_sites(sampled) == main_sites(exact)


@pytest.mark.parametrize("member", ["count", "bytes"])
def test_the_truth_is_inside_the_error_bars(exact, sampled, member):
    """A 95% interval misses one time in twenty, and the sites miss together. Twice as wide, it
    misses one time in ten thousand; and it must be narrow enough to say something."""
    error = f"{member}_error"
    truths, estimates = by_function(exact, member), by_function(sampled, member)
    errors = by_function(sampled, error)
    rows = [(name, truths[name], estimates[name], errors[name]) for name in main_sites(exact)]
    rows.append(("all", exact["heap"][member], sampled["heap"][member], sampled["heap"][error]))

    scale = sampled["requests"]["count"] / exact["requests"]["count"]
    for name, truth, estimate, half_width in rows:
        assert estimate == approx(scale * truth, abs=2 * half_width), name
        assert 0 < half_width < scale * truth / 4, name


def test_a_larger_overhead_probes_more_calls(redis, sampled):
    generous = profile_of("-p", redis.pid, "-d", 1.5, "--heap-budget", 10)

    assert generous["heap"]["observed"] / 1.5 > 3 * sampled["heap"]["observed"] / 6


def test_without_uprobe_multi_sampling_is_skipped_with_the_reason(redis, monkeypatch):
    monkeypatch.setenv("PERFBPF_WITHOUT", "uprobe_multi")
    profile = profile_of("-p", redis.pid, "-d", 0.2)

    assert (profile["heap"]["count"], profile["heap"]["sites"]) == (None, [])
    assert "--heap exact" in profile["unavailable"]["heap.count"]
    assert profile["requests"]["count"] > 0
