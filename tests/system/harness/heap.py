"""Reading the heap of a profile, and the known answers of the workload heap.c."""

import os
from collections import Counter

from .paths import workload
from .processes import run
from .profiler import profile_of, profiling
from .stacks import staged

EXACT = ("--heap", "exact")
LIVE = ("--heap", "live")
LIBRARIES = {
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "mimalloc": "libmimalloc.so",
}

# For each site, how many blocks of each size.
FAMILY = {
    "by_malloc": {24: 100, 1000: 10},
    "by_calloc": {100: 90},
    "by_realloc_of_null": {200: 80},
    "by_realloc": {5000: 70},
    "by_posix_memalign": {300: 60},
    "by_aligned_alloc": {512: 50},
    "by_memalign": {700: 40},
    "by_valloc": {3000: 30},
    "by_reallocarray": {600: 20},
    "by_large_malloc": {2**20: 3},
}
MMAPS = {"by_mmap": {65536: 7}}


def preloading(allocator):
    """The start of a command line. The loader only warns of a missing library."""
    if allocator is None:
        return ()
    if allocator == "ifunc":
        return ("env", f"LD_PRELOAD={workload('heap_ifunc')}")
    path = run("gcc", f"-print-file-name={LIBRARIES[allocator]}").stdout.strip()
    assert os.path.isabs(path), f"{path} is missing: run scripts/install test"
    return ("env", f"LD_PRELOAD={os.path.realpath(path)}")


def launched(scene, *options, program="heap", preload=None):
    profile = profile_of(*options, "--", workload(program), scene, under=preloading(preload))
    assert profile.status == 0, profile.stderr
    return profile


def attached(scene, *options, program="heap", preload=None):
    """The window holds the scene alone, without the program's start."""
    with staged(*preloading(preload), workload(program), scene, "staged") as stage:
        with profiling(stage.pid, *options) as profile:
            stage.play()
    return profile


def site(profile, function):
    sites = profile["heap"]["sites"]
    found = [row for row in sites if row["function"] == function]
    assert len(found) == 1, f"{function} among {[row['function'] for row in sites]}"
    return found[0]


def totals(sites):
    """The count and bytes of each function."""
    found = {}
    for row in sites:
        count, size = found.get(row["function"], (0, 0))
        found[row["function"]] = (count + row["count"], size + row["bytes"])
    return found


def known_totals(known):
    return {
        function: (sum(blocks.values()), sum(size * count for size, count in blocks.items()))
        for function, blocks in known.items()
    }


def size_classes(row, member="count"):
    return {each["up_to_bytes"]: each[member] for each in row["size_classes"] if each[member]}


def known_size_classes(*sites):
    found = Counter()
    for blocks in sites:
        for size, count in blocks.items():
            found[1 << (size - 1).bit_length()] += count
    return dict(found)


def assert_includes(profile, known):
    """For a window that also holds what the runtime allocates as it starts."""
    found = totals(profile["heap"]["sites"])
    assert {name: found.get(name) for name in known} == known_totals(known), found
    for function, blocks in known.items():
        assert size_classes(site(profile, function)) == known_size_classes(blocks), function


def assert_exactly(profile, known):
    heap, expected = profile["heap"], known_totals(known)
    assert totals(heap["sites"]) == expected, (profile["notes"], profile["unavailable"])
    assert_includes(profile, known)
    assert [heap["count"], heap["bytes"]] == [sum(each) for each in zip(*expected.values())]
    assert size_classes(heap) == known_size_classes(*known.values())
    assert heap["sites"] == sorted(heap["sites"], key=lambda row: -row["bytes"])
