"""Over repeated runs, sampled syscall counts are unbiased and their error bars hold."""

import random
import time

import pytest
from pytest import approx

from harness import servers
from harness.calls import counting_calls, sample_flurries, sample_server
from harness.loads import redis_benchmark
from harness.processes import CLIENT_CPU, SERVER_CPU
from ordeal import SCALE

RUNS = 3 * SCALE


def assert_bars_hold(estimates):
    """Bars that hold 95 times in 100 miss more often than this in under 1% of tests."""
    estimates = list(filter(None, estimates))
    print(*estimates, sep="\n")
    assert estimates and sum(not each.holds for each in estimates) <= 1 + RUNS // 7


def bias(estimates):
    return sum(each.count for each in estimates) / sum(each.truth for each in estimates)


def saturate(redis):
    redis_benchmark(redis, 100_000, "-c", 50, cpu=CLIENT_CPU)


def come_and_go(redis):
    for _ in range(5):
        time.sleep(random.uniform(0, 0.3))
        redis_benchmark(redis, 8000, "-c", 10, cpu=CLIENT_CPU)


@pytest.mark.parametrize("load", [saturate, come_and_go])
def test_redis(load):
    with counting_calls(servers.redis(cpu=SERVER_CPU)) as (redis, counts):
        runs = [sample_server(redis, counts, lambda: load(redis)) for _ in range(RUNS)]
    for name in "read", "write", "epoll_wait":
        assert_bars_hold([each[name] for each in runs])
    for name in "read", "write":
        seen = [each[name] for each in runs if each[name] and each[name].count]
        assert bias(seen) == approx(1, abs=0.01)


def test_a_loop_that_the_hooks_slow_by_much():
    estimates = [sample_flurries("getppid", 50, 0, 1500)[1] for _ in range(RUNS)]
    assert_bars_hold(estimates)
    assert bias(estimates) == approx(1, abs=0.35)


def test_flurries_of_a_call_that_nothing_else_counts():
    assert_bars_hold([sample_flurries("faccessat", 60, 60, 1500)[1] for _ in range(RUNS)])
