"""Memory that grows: a leak, fragmentation, or nothing to worry about."""

import subprocess
import time
from contextlib import ExitStack

import pytest
from pytest import approx

from harness.heap import LIVE
from harness.paths import workload
from harness.processes import read_line, spawn
from harness.profiler import profiling
from harness.stacks import marked_line

BYTES_PER_S = 6_000_000
SECONDS = 3.75  # the cache is full after 2.9, and RSS is read every 0.2 to 0.3
SCENES = {"fragment": (), "pool": (), "turnover": (), "job": (270,), "cache": ()}

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def profiles():
    """All scenes play at once, each under its own perfbpf."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as targets, ExitStack() as profilers:
        processes = {
            scene: targets.enter_context(spawn(workload("growing"), scene, *ticks, **pipes))
            for scene, ticks in SCENES.items()
        }
        assert all(read_line(process.stdout) == "ready\n" for process in processes.values())
        found = {}
        # The last to start is the first to end, so the cache's window is the one of SECONDS.
        for scene, process in processes.items():
            window = profiling(process.pid, *LIVE, until_exit=scene == "job")
            found[scene] = profilers.enter_context(window)
            process.stdin.close()
        time.sleep(SECONDS)
    return found


def growth_findings(profile):
    rows = [row for row in profile["findings"] if row["id"] in ("leak", "fragmentation")]
    return [(row["id"], row["function"]) for row in rows]


def test_fragmentation_ranks_above_the_tiny_leak_and_names_the_blocks_in_the_way(profiles):
    profile = profiles["fragment"]

    assert growth_findings(profile) == [("fragmentation", "fragment"), ("leak", "fragment")]
    (finding,) = [row for row in profile["findings"] if row["id"] == "fragmentation"]
    assert finding["line"] == marked_line("growing.c", "pin")
    # The buffers grow, by up to a quarter in the window.
    assert profile["heap"]["fragmentation_bytes_per_s"] == approx(1.1 * BYTES_PER_S, rel=0.2)
    assert "Fragments" in profile.stdout


def test_an_old_block_that_is_being_touched_is_not_fragmentation(profiles):
    profile = profiles["pool"]

    assert profile["heap"]["fragmentation_bytes_per_s"] == 0
    assert growth_findings(profile) == [("leak", ""), ("leak", "keep")]


def test_a_full_cache_that_replaces_its_entries_hides_no_leak_and_is_none(profiles):
    assert growth_findings(profiles["turnover"]) == [("leak", "keep")]


@pytest.mark.parametrize("scene", ["cache", "job"])
def test_a_cache_that_has_just_filled_and_a_finished_job_raise_no_alarm(profiles, scene):
    profile = profiles[scene]
    sizes = [sample["rss_bytes"] for sample in profile["memory"]["samples"]]

    assert max(sizes) - min(sizes) > 2 * BYTES_PER_S
    assert profile["memory"]["hours_to_limit"] == -1, profile["memory"]["samples"]
    assert profile["heap"]["leaks"] == [] and growth_findings(profile) == []
