"""The cost that a profile states, and how --max-overhead lowers it and keeps the totals right."""

import pytest
from pytest import approx

from harness import servers
from harness.loads import redis_benchmark
from harness.paths import PERFBPF
from harness.processes import batch, run
from harness.profiler import profiling


def spinning_profile(*options):
    with batch() as job, profiling(job.pid, *options) as profile:
        job.do("spin", 2000)
    return profile


@pytest.mark.timed
def test_the_stated_cost_of_a_marker_is_the_cpu_time_that_its_probes_add():
    def profile_with(*options):
        with profiling(redis.pid, *options) as profile:
            redis_benchmark(redis, 100_000, "-P", 100, "-c", 1)
        return profile

    with servers.redis() as redis:
        plain, marked = profile_with(), profile_with("--request", "uprobe:processCommand")
    added_s = marked["cpu"]["seconds"] - plain["cpu"]["seconds"]
    stated_s = marked["self_cost"]["target_overhead"] * marked["cpu"]["seconds"]
    assert added_s / 3 < stated_s < 3 * added_s


@pytest.mark.timed
def test_a_costly_sampling_rate_is_lowered_and_still_adds_up():
    profile = spinning_profile("-F", 4000, "--max-overhead", 2)
    assert profile["self_cost"]["thinned"]["cpu_stacks"] >= 4
    assert any("CPU sampling was reduced" in note for note in profile["notes"])
    assert profile["self_cost"]["target_overhead"] < 0.045
    assert profile["cpu_profile"]["count"] == approx(4000 * profile["cpu"]["seconds"], rel=0.2)
    assert [check["ok"] for check in profile["checks"]] == [True]


def test_a_rate_rises_again_when_the_load_falls():
    with batch() as job, profiling(job.pid, "-F", 4000, "--max-overhead", 1) as profile:
        job.do("spin", 700)
        job.do("sleep", 1500)
    assert profile["self_cost"]["thinned"]["cpu_stacks"] >= 2
    assert any("CPU sampling was reduced for" in note for note in profile["notes"])


def test_a_limit_below_the_cost_of_the_switches_is_said_to_be_broken():
    with batch(cpu=0) as job, profiling(job.pid, "--max-overhead", 0.5) as profile:
        job.ask("turns", 200_000)
    assert profile["self_cost"]["target_overhead"] > 0.02
    assert any("--max-overhead 0.5% was not kept" in note for note in profile["notes"])


def test_no_rate_is_lowered_inside_the_limit():
    assert spinning_profile("--max-overhead", "50%")["self_cost"]["thinned"] == {}


def test_probing_every_allocation_cannot_be_limited():
    result = run(PERFBPF, "--max-overhead", 1, "--heap", "exact", "--", "true", check=False)
    assert result.returncode == 2
    assert "--heap sampled" in result.stderr
