"""--heap exact, against known counts, under each allocator."""

import re
import sys

import pytest

from harness import servers
from harness.heap import EXACT, FAMILY, LIVE, MMAPS, assert_exactly, assert_includes, attached
from harness.heap import known_totals, launched, site, totals
from harness.paths import PERFBPF, workload
from harness.probes import churning
from harness.processes import run
from harness.profiler import profile_of, profiling
from harness.stacks import FAST, marked_line, staged

# The program, what is preloaded, and the allocator's name. The IFUNC one is of no known make.
BUILDS = {
    "glibc": ("heap", None, "glibc"),
    "glibc_static": ("heap_static", None, "glibc"),
    "musl": ("heap_musl", None, "musl"),
    "musl_static": ("heap_musl_static", None, "musl"),
    "ifunc": ("heap", "ifunc", None),
}
for name in "jemalloc", "tcmalloc", "mimalloc":
    BUILDS[f"{name}_preloaded"] = ("heap", name, name)
    BUILDS[f"{name}_linked"] = (f"heap_{name}", None, name)
    BUILDS[f"{name}_prefixed"] = (f"heap_{name[:2]}", None, name)

NEW = {
    "by_new": {48: 100},
    "by_new_array": {900: 90},
    "by_nothrow_new": {48: 80},
    "by_nothrow_new_array": {100: 70},
    "by_aligned_new": {256: 60},
    "by_aligned_new_array": {2048: 50},
}


def assert_line(row, source, mark):
    assert row["file"].endswith(source)
    assert row["line"] == marked_line(source, mark)


@pytest.mark.parametrize("build", BUILDS)
def test_the_whole_family_is_counted_once_at_its_caller(build):
    program, preload, allocator = BUILDS[build]
    profile = attached("family", *EXACT, program=program, preload=preload)

    assert_exactly(profile, FAMILY)
    assert_line(site(profile, "by_malloc"), "heap.c", "malloc")
    assert_line(site(profile, "by_calloc"), "heap.c", "calloc")
    mmaps = totals(profile["heap"]["mmaps"])
    assert mmaps.get("by_mmap") == known_totals(MMAPS)["by_mmap"]
    assert "by_mmap_of_a_file" not in mmaps
    assert profile["heap"]["mode"] == "exact"
    assert allocator is None or allocator in profile["heap"]["allocator"]
    assert not any(profile["lost"].values()), profile["lost"]


@pytest.mark.parametrize("build", ["glibc", "musl_static", "jemalloc_preloaded", "ifunc"])
def test_a_command_is_counted_from_its_start_and_the_same_twice(build):
    program, preload, _ = BUILDS[build]
    first, second = (launched("family", *EXACT, program=program, preload=preload) for _ in "12")

    assert_includes(first, FAMILY)
    assert totals(first["heap"]["sites"]) == totals(second["heap"]["sites"])
    for member in "count", "bytes", "size_classes":
        assert first["heap"][member] == second["heap"][member]


# libstdc++'s new calls malloc; the others have their own, which does not.
@pytest.mark.parametrize("preload", [None, "tcmalloc", "jemalloc", "mimalloc"])
def test_new_is_counted_once_at_its_caller(preload):
    profile = attached("new", *EXACT, program="heap_new", preload=preload)

    assert_exactly(profile, NEW)
    assert_line(site(profile, "by_new"), "heap_new.cc", "new")


def test_the_site_is_the_caller_of_the_wrappers():
    profile = attached("wrappers", *EXACT)

    assert_exactly(profile, {"through_one_wrapper": {40: 300}, "through_two_wrappers": {72: 200}})
    assert_line(site(profile, "through_one_wrapper"), "heap.c", "xmalloc")
    assert_line(site(profile, "through_two_wrappers"), "heap.c", "zmalloc")


@pytest.mark.parametrize("without", ["", "uprobe_multi"])
def test_every_thread_is_counted_and_no_stranger(monkeypatch, without):
    if without:
        monkeypatch.setenv("PERFBPF_WITHOUT", without)
    command = (workload("heap"), "threads", "staged")
    with staged(*command) as target, staged(*command) as stranger:
        with profiling(target.pid, *EXACT) as profile:
            stranger.play()
            target.play()
            run(workload("heap"), "family")

    assert_includes(profile, {"by_malloc": {24: 1500}})
    assert "by_calloc" not in totals(profile["heap"]["sites"])


def test_a_child_is_counted_with_a_note_that_it_was_probed_late():
    profile = launched("child", *EXACT)

    assert_includes(profile, {"by_malloc": {24: 500}})
    assert any(re.search(r"\bprobed\b", note) for note in profile["notes"]), profile["notes"]


@pytest.mark.parametrize("options", [EXACT, ("--heap-budget", 1)], ids=["exact", "sampled"])
def test_children_too_brief_to_be_probed_leave_the_total_unknown(options):
    profile = launched("brief_children", *options)

    assert (profile["heap"]["count"], profile["heap"]["bytes"]) == (None, None)
    assert profile["heap"]["unprobed_cpu_share"] > 0.25
    assert "new processes" in profile["unavailable"]["heap.count"]
    assert all(row["count_error"] is None for row in profile["heap"]["sites"])


def test_a_program_with_its_own_allocator_behind_a_launcher_is_whole_or_unknown():
    whole = launched("family", *EXACT, program="heap_static")["heap"]["count"]
    heap = profile_of(*EXACT, "--", "env", workload("heap_static"), "family")["heap"]

    assert heap["count"] is None or heap["count"] >= whole


def test_off_measures_nothing_and_says_so():
    profile = launched("family", "--heap", "off")

    heap = profile["heap"]
    assert (heap["mode"], heap["count"], heap["sites"]) == ("off", None, [])
    assert profile["unavailable"]["heap.count"]


def test_the_count_of_a_real_program_agrees_with_heaptrack(tmp_path):
    settings = ("env", "PYTHONMALLOC=malloc", "PYTHONHASHSEED=0")
    command = (sys.executable, "-S", "-B", "-c", "table = {str(i): [i] for i in range(3000)}")
    peer = run(*settings, "heaptrack", "-o", tmp_path / "trace", *command)
    expected = int(re.search(r"^\s*allocations:\s*(\d+)", peer.stdout + peer.stderr, re.M)[1])

    profile = profile_of(*EXACT, "--", *command, under=settings)

    assert expected > 10000
    # heaptrack adds to the environment, which the program copies.
    assert profile["heap"]["count"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("start, runtime", [(servers.go, r"\bGo\b"), (servers.java, "JVM|Java")])
def test_a_runtime_with_its_own_heap_gets_a_note(start, runtime):
    with start() as server:
        profile = profile_of("-p", server.pid, "-d", 0.3)

    notes = [note for note in profile["notes"] if re.search(runtime, note) and "heap" in note]
    assert len(notes) == 1, profile["notes"]


def test_a_refused_live_profile_does_not_suggest_a_mode_that_is_refused_too(tmp_path):
    run("strip", "-o", tmp_path / "nameless", workload("heap_static"))

    result = run(PERFBPF, "--heap", "live", "--", tmp_path / "nameless", check=False)

    assert result.returncode == 3
    assert "stripped" in result.stderr and "Try --heap sampled" in result.stderr


@pytest.mark.alone
def test_the_kernels_page_for_probes_is_not_taken_for_a_jit():
    with churning(pause_us=0) as patient:
        profile = profile_of("-p", patient.pid, "-d", 2, *LIVE, *FAST)
    modules = {frame["module"] for frame in profile["frames"]}

    assert "[uprobes]" in modules and "[jit]" not in modules
