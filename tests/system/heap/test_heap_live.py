"""--heap live: the census, and leaks."""

import signal

import pytest
from pytest import approx

from harness.heap import FAMILY, LIVE, assert_exactly, attached, launched, site, size_classes
from harness.paths import workload
from harness.processes import read_line
from harness.profiler import profiling
from harness.stacks import staged

LEAK_BYTES_PER_S = 100_000
LEAK_S = 2


@pytest.fixture(scope="module")
def leaky():
    return launched("leak", *LIVE)


def test_a_planted_leak_ranks_first_and_alone(leaky):
    heap = leaky["heap"]

    assert [heap["sites"][index]["function"] for index in heap["leaks"]] == ["leaking"]
    assert [row["function"] for row in heap["sites"] if row["leak"]] == ["leaking"]
    assert site(leaky, "leaking")["growth_bytes_per_s"] == approx(LEAK_BYTES_PER_S, rel=0.1)


def test_the_census_has_what_each_site_holds(leaky):
    known = {
        "leaking": (200, 200_000, 200_000),
        "filling_once": (20, 1_000_000, 1_000_000),
        "replacing": (10, 300_000, 300_000),
        "by_malloc": (0, 0, 4000),
    }
    members = ("live_count", "live_bytes", "peak_bytes")

    assert {name: tuple(site(leaky, name)[key] for key in members) for name in known} == known
    assert (leaky["heap"]["live_count"], leaky["heap"]["live_bytes"]) == (230, 1_500_000)
    assert size_classes(leaky["heap"], "live_count") == {1024: 200, 32768: 10, 65536: 20}
    assert size_classes(site(leaky, "leaking"), "live_bytes") == {1024: 200_000}
    assert site(leaky, "by_malloc")["count"] == 8000


def test_the_census_has_ages(leaky):
    assert site(leaky, "leaking")["oldest_age_s"] == approx(LEAK_S, rel=0.25)
    assert site(leaky, "leaking")["mean_age_s"] == approx(LEAK_S / 2, rel=0.4)
    assert site(leaky, "replacing")["oldest_age_s"] < LEAK_S / 4


@pytest.mark.parametrize("program", ["heap", "heap_musl", "heap_jemalloc", "heap_tc", "heap_mi"])
def test_every_way_to_free_leaves_nothing_live(program):
    profile = attached("family", *LIVE, program=program)

    assert_exactly(profile, FAMILY)
    rows = profile["heap"]["sites"]
    assert {row["function"]: row["live_count"] for row in rows} == dict.fromkeys(FAMILY, 0)
    for function, blocks in FAMILY.items():
        assert site(profile, function)["peak_bytes"] == max(blocks), function
    assert profile["heap"]["leaks"] == []


def test_sigusr1_prints_the_census_and_the_profile_goes_on():
    with staged(workload("heap"), "brief_leak", "staged") as stage:
        with profiling(stage.pid, *LIVE) as profile:
            stage.play()
            profile.profiler.send_signal(signal.SIGUSR1)
            while "leaking" not in (line := read_line(profile.profiler.stderr)):
                assert line, "perfbpf ended without a census"
            stage.play()

    assert "20" in line.split()
    assert site(profile, "leaking")["live_count"] == 40


def test_sigusr1_does_not_end_a_profile_that_has_no_census():
    with staged(workload("heap"), "family", "staged") as stage:
        with profiling(stage.pid, "--heap", "exact") as profile:
            profile.profiler.send_signal(signal.SIGUSR1)
            stage.play()

    assert_exactly(profile, FAMILY)
