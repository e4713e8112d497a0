"""Very cheap requests are all counted, though only some are timed."""

import statistics

import pytest
from pytest import approx

from harness import servers
from harness.loads import redis_benchmark
from harness.paths import workload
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


def load_until_sampled(profile, load):
    """Sampling starts after a trial and a stall can end it, so the load lasts until it has held.

    Returns what each call of `load` returned.
    """
    sampling, results = [], []

    def has_held():
        results.append(load())
        sampling.append(is_sampling(profile.profiler))
        return sampling[-2:] == [True, True]

    wait_until(has_held, "timing to be sampled")
    return results


def sampled_profile(redis, *later_loads):
    def load(count=MANY, *options):
        redis_benchmark(redis, count, *options, cpu=CLIENT_CPU)
        return 1 + count

    with profiling(redis.pid) as profile:
        counts = load_until_sampled(profile, load) + [load(*later) for later in later_loads]
    assert profile["requests"]["count"] == approx(sum(counts), rel=0.001)
    assert profile["requests"]["untimed"] > MANY / 4
    return profile


def test_sampled_timing_counts_every_request(redis):
    sampled = sampled_profile(redis)
    assert any("--timing exact" in note for note in sampled["notes"])
    assert sum(row["requests"]["count"] for row in sampled["intervals"] if row["requests"]) == (
        approx(sampled["requests"]["count"], abs=1)
    )
    assert_trustworthy(sampled)


def test_exact_timing_times_every_request(redis):
    with profiling(redis.pid, "--timing", "exact") as exact:
        redis_benchmark(redis, MANY, cpu=CLIENT_CPU)
    assert (exact["requests"]["count"], exact["requests"]["untimed"]) == (1 + MANY, 0)


def test_sampled_timing_gives_the_time_that_the_client_waited():
    """The server is the slower side, so its queue is steady and holds nearly all of that time.

    Redis and redis-benchmark take turns at being the slower, which moves R tenfold.
    """

    def mean_ms():
        output = run(workload("client"), server.port, 16, 3000, "compute 10", cpu=CLIENT_CPU).stdout
        return float(dict(map(str.split, output.splitlines()))["mean_ms"])

    with servers.known("loop", cpu=SERVER_CPU) as server, profiling(server.pid) as profile:
        waited_ms = statistics.fmean(load_until_sampled(profile, mean_ms))
    requests = profile["requests"]
    assert requests["untimed"] > requests["count"] / 4
    assert 2 / 3 < requests["response_ms"]["p50"] / waited_ms < 3 / 2


def test_connections_that_come_and_go_between_bursts_are_counted(redis):
    profile = sampled_profile(redis, (2000, "-c", 20), (1000, "-k", 0, "-c", 4))
    assert not any(profile["lost"].values())


def test_traffic_that_tcp_cannot_count_is_all_timed(redis, public_dir):
    over_unix = ["redis-benchmark", "-s", public_dir / "socket", "-t", "set", "-n", MANY]
    with profiling(redis.pid) as profile:
        run(*over_unix, cpu=CLIENT_CPU)
    assert profile["requests"]["count"] == 1 + MANY
    assert profile["requests"]["untimed"] == 0
