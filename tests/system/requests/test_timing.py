"""Very cheap requests are all counted, though only some are timed."""

import pytest
from pytest import approx

from harness import servers
from harness.loads import redis_benchmark
from harness.processes import CLIENT_CPU, SERVER_CPU, run, wait_until
from harness.profiler import profiling
from harness.truth import assert_trustworthy

pytestmark = pytest.mark.timed

MANY = 60_000


@pytest.fixture
def redis(public_dir):
    with servers.redis("--unixsocket", public_dir / "socket", cpu=SERVER_CPU) as server:
        yield server


def is_sampling(profiler):
    """The hook on TCP's states is attached only then."""
    links = run("sh", "-c", f"cat /proc/{profiler.pid}/fdinfo/*", check=False).stdout
    return "inet_sock_set_state" in links


def sampled_profile(redis, *later_loads):
    """Sampling starts after a trial and a stall can end it, so the load lasts until it has held."""
    sampling, loads = [], []

    def load(count, *options):
        redis_benchmark(redis, count, *options, cpu=CLIENT_CPU)
        loads.append(1 + count)

    def has_held():
        load(MANY)
        sampling.append(is_sampling(profile.profiler))
        return sampling[-2:] == [True, True]

    with profiling(redis.pid) as profile:
        wait_until(has_held, "timing to be sampled")
        for later in later_loads:
            load(*later)
    assert profile["requests"]["count"] == approx(sum(loads), rel=0.001)
    assert profile["requests"]["untimed"] > MANY / 4
    return profile


def test_sampled_timing_counts_every_request_and_keeps_their_times(redis):
    sampled = sampled_profile(redis)
    with profiling(redis.pid, "--timing", "exact") as exact:
        redis_benchmark(redis, MANY, cpu=CLIENT_CPU)
    requests = sampled["requests"]
    assert any("--timing exact" in note for note in sampled["notes"])
    assert (exact["requests"]["count"], exact["requests"]["untimed"]) == (1 + MANY, 0)
    assert sum(row["requests"]["count"] for row in sampled["intervals"] if row["requests"]) == (
        approx(requests["count"], abs=1)
    )
    # A few bursts of 12 ms stand for the window, and they tend to read high.
    assert 0.5 < requests["response_ms"]["p50"] / exact["requests"]["response_ms"]["p50"] < 4
    assert_trustworthy(sampled)


def test_connections_that_come_and_go_between_bursts_are_counted(redis):
    profile = sampled_profile(redis, (2000, "-c", 20), (1000, "-k", 0, "-c", 4))
    assert not any(profile["lost"].values())


def test_traffic_that_tcp_cannot_count_is_all_timed(redis, public_dir):
    over_unix = ["redis-benchmark", "-s", public_dir / "socket", "-t", "set", "-n", MANY]
    with profiling(redis.pid) as profile:
        run(*over_unix, cpu=CLIENT_CPU)
    assert profile["requests"]["count"] == 1 + MANY
    assert profile["requests"]["untimed"] == 0
