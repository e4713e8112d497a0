"""Names, inlined frames, files and lines in each language."""

import re

import pytest

from harness.paths import workload
from harness.processes import run
from harness.profiler import profiling
from harness.stacks import CHAIN, FAST, assert_share, jit_map, marked_line, profile_scene
from harness.stacks import samples, staged

# Patterns for the three functions of the chain. C++ names may come with their parameters.
C = ("stacks.c", CHAIN)
CXX = (
    "stacks_cxx.cc",
    [rf"shop::{name}(\(.*\))?" for name in ("Cart<long( int)?>::hot", *CHAIN[1:])],
)
RUST = ("stacks_rust.rs", [f"stacks_rust::shop::{name}" for name in CHAIN])
GO = ("stacks_go.go", [rf"main\.{name}" for name in CHAIN])
BUILDS = {
    "stacks": C,
    "stacks_fp": C,
    "stacks_cxx": CXX,
    "stacks_cxx_fp": CXX,
    "stacks_rust": RUST,
    "stacks_rust_fp": RUST,
    "stacks_go": GO,
    "stacks_go_stripped": GO,
}


@pytest.fixture(scope="module", params=BUILDS)
def chain(request):
    return samples(profile_scene("chain", program=request.param, ms=500)), *BUILDS[request.param]


def is_at(frame, pattern, source, line):
    return (
        re.fullmatch(pattern, frame["function"])
        and frame["file"].endswith(source)
        and frame["line"] == line
    )


def test_the_hot_function_has_its_name_file_and_line_on_a_whole_stack(chain):
    rows, source, (hot, _, outer) = chain
    line = marked_line(source, "hot")

    def right(row):
        called = any(re.fullmatch(outer, name) for name in row.names)
        return row.whole and called and is_at(row.user[0], hot, source, line)

    assert_share(rows, right, 0.85)


def test_an_inlined_caller_has_a_frame_and_callers_have_the_line_of_the_call(chain):
    rows, source, patterns = chain
    lines = [marked_line(source, mark) for mark in CHAIN]

    def right(row):
        return [frame["inlined"] for frame in row.user[:3]] == [False, True, False] and all(
            is_at(frame, pattern, source, line)
            for frame, pattern, line in zip(row.user, patterns, lines)
        )

    assert_share(rows, right, 0.85)


def node(folder, *flags):
    return staged(
        "node", "--no-turbo-inlining", *flags, workload("stacks_node.js"), 500, cwd=folder
    )


def java():
    flags = ["-XX:-UsePerfData", "-XX:+PreserveFramePointer", "-XX:-Inline"]
    return staged("java", *flags, "-cp", workload("StacksJava.class").parent, "StacksJava", 500)


@pytest.fixture
def unread(monkeypatch):
    """As for a version whose memory perfbpf cannot read, where the map is all that there is."""
    monkeypatch.setenv("PERFBPF_WITHOUT", "runtimes")


def assert_named_by_the_map(profile, hot, outer):
    def right(row):
        names = row.names
        return row.whole and len(names) > 1 and hot in names[0] and row.user[0]["module"] == "[jit]"

    rows = samples(profile)
    assert_share(rows, right, 0.7)
    assert_share(rows, lambda row: any(re.search(outer, name) for name in row.names[1:]), 0.7)


def assert_hint(profile, *words):
    (note,) = [note for note in profile["notes"] if all(word in note for word in words)]
    assert words[0] in profile.view(), note
    assert_share(samples(profile), lambda row: row.user and "+0x" in row.names[0], 0.7)


def test_node_is_named_by_its_map(tmp_path, unread):
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
    with node(tmp_path, *flags) as stage, jit_map(stage.pid):
        profile = stage.profile()
    assert_named_by_the_map(profile, "hotScript", "outerScript")
    assert not any("--perf-basic-prof" in note for note in profile["notes"])


def test_node_without_a_map_is_told_the_flag(tmp_path, unread):
    with node(tmp_path) as stage:
        assert_hint(stage.profile(), "--perf-basic-prof")


def test_java_is_named_by_its_map(unread):
    with java() as stage, jit_map(stage.pid):
        run("jcmd", stage.pid, "Compiler.perfmap")
        with profiling(stage.pid, *FAST) as profile:
            stage.play()
    assert_named_by_the_map(profile, "StacksJava.hot", r"StacksJava\.outer|Interpreter")
    assert not any("Compiler.perfmap" in note for note in profile["notes"])


def test_java_without_a_map_is_told_the_command(unread):
    with java() as stage:
        assert_hint(stage.profile(), "Compiler.perfmap", "jcmd")
