"""What arm64 does its own way. The workloads sign their return addresses there."""

import pytest

from guests import ARM64
from harness.heap import FAMILY, assert_includes, site
from harness.stacks import CHAIN, assert_share, marked_line, samples

pytestmark = pytest.mark.scene("arm64", on=ARM64)


def samples_of_scene(played, index):
    profile = played.profile("sampled")
    pids = sorted(row["pid"] for row in profile["processes"] if row["name"] == "stacks")
    return [row for row in samples(profile) if row.pid == pids[index]]


@pytest.mark.parametrize(
    "index, names",
    [
        (0, (*CHAIN, "handler", "raise", "interrupted", "main", "_start")),
        (1, ("reading_the_clock", "main", "_start")),
        (2, (*CHAIN, "a_name_that_is_long_enough_to_overwrite")),
        (3, (*CHAIN, "jit", "main", "_start")),
    ],
    ids=["signal", "vdso", "thread", "jit"],
)
def test_stacks_are_whole(played, index, names):
    assert_share(samples_of_scene(played, index), lambda row: row.whole and row.passes(*names), 0.8)


def test_a_leaf_has_its_caller_and_each_frame_its_line(played):
    lines = [marked_line("stacks.c", name) for name in CHAIN]

    def has_lines(row):
        return [frame["line"] for frame in row.user[:3]] == lines

    assert_share(samples_of_scene(played, 2), has_lines, 0.8)


def test_the_vdso_keeps_its_caller(played):
    rows = [row for row in samples_of_scene(played, 1) if row.passes("__kernel_clock_gettime")]
    assert rows
    assert all(row.whole and row.names[1] == "clock_gettime" for row in rows)


def test_sampled_allocations_have_their_site(played):
    row = site(played.profile("sampled"), "by_malloc")
    assert [size_class["up_to_bytes"] for size_class in row["size_classes"]] == [4096]
    assert row["count_share"] > 0.5


def test_every_block_is_followed_to_its_free(played):
    profile = played.profile("glibc")
    assert_includes(profile, FAMILY)
    for function, blocks in FAMILY.items():
        row = site(profile, function)
        assert (row["live_count"], row["peak_bytes"]) == (0, max(blocks)), function


def test_the_site_is_the_caller_of_the_wrappers(played):
    profile = played.profile("jemalloc")
    assert profile["heap"]["allocator"] == "jemalloc"
    assert_includes(profile, {"through_one_wrapper": {40: 300}, "through_two_wrappers": {72: 200}})
    row = site(profile, "through_two_wrappers")
    assert row["line"] == marked_line("heap.c", "zmalloc")
    assert (row["live_count"], row["peak_bytes"]) == (0, 72)


def test_a_call_that_never_returns_is_not_counted(played):
    assert played.profile("sampled")["requests"]["count"] == 11


def test_a_marker_and_the_heap_probes_share_a_program(played):
    assert played.profile("glibc")["requests"]["count"] == 90
