"""A site is the user's line, however many of the standard library's functions lie below it."""

import pytest

from harness.heap import EXACT
from harness.paths import workload
from harness.processes import spawn
from harness.profiler import profile_of
from harness.stacks import marked_line

PAIR = {"first vector": 300, "second vector": 100}
CONTAINERS = PAIR | {
    "first string": 300,
    "second string": 100,
    "map": 300,
    "unordered_map": 600,  # a node, and the buckets
    "make_shared": 300,
    "first in callback": 300,
    "second in callback": 100,
}
COLLECTIONS = PAIR | {"first box": 300, "second box": 100}
COLLECTIONS |= dict.fromkeys(["HashMap", "BTreeMap", "format", "collect", "to_string"], 300)
SOURCES = {
    "heap_containers": ("heap_containers.cc", CONTAINERS),
    "heap_collections": ("heap_collections.rs", COLLECTIONS),
}


@pytest.mark.parametrize("build", ["", "_debug"])
@pytest.mark.parametrize("program", SOURCES)
def test_each_line_of_the_user_is_a_site_with_its_own_count(program, build):
    source, known = SOURCES[program]
    sites = profile_of(*EXACT, "--", workload(program + build))["heap"]["sites"]

    counts = {(row["file"].split("/")[-1], row["line"]): row["count"] for row in sites}
    found = {mark: counts.get((source, marked_line(source, mark))) for mark in known}
    assert found == known, [(row["function"], row["line"], row["count"]) for row in sites]


@pytest.mark.parametrize("program", ["heap_containers_debug", "heap_collections"])
def test_bursts_find_the_same_lines(program):
    source, known = SOURCES[program.removesuffix("_debug")]
    with spawn(workload(program), "for ever") as target:
        sites = profile_of("-p", target.pid, "-d", 1, "--heap-budget", 10)["heap"]["sites"]

    shares = {(row["file"].split("/")[-1], row["line"]): row["count_share"] for row in sites}
    found = {mark: shares.get((source, marked_line(source, mark)), 0) for mark in known}
    assert min(found.values()) > 0 and sum(found.values()) == pytest.approx(1), shares
