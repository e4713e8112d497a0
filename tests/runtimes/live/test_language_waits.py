"""Each language's own locks, with the line that waits and the function that holds."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from harness import runtimes, shops
from harness.exports import folded
from harness.loads import closed_loop, http_get
from harness.paths import PERFBPF
from harness.processes import run
from harness.profiler import profiling
from harness.runtimes import DEBIAN, each_version
from harness.stacks import marked_line, staged
from harness.waits import describe

LOCKS = {"python": "threading.Lock", "ruby": "Mutex", "java": "monitor"}
WITH_GIL = [
    version
    for version in runtimes.VERSIONS
    if version.kind in ("python", "ruby") and not version.release.endswith("t")
]


def watched(version, *arguments):
    with staged(*version.command("locks"), *arguments) as stage:
        with profiling(stage.pid) as profile:
            time.sleep(1)
    return profile


def longest(profile, construct):
    waits = [wait for wait in profile["waits"] if wait["construct"] == construct]
    assert waits, describe(profile)
    return max(waits, key=lambda wait: wait["seconds"])


def assert_queued(wait, function, line):
    """Of three threads one holds it, and one more may be pausing."""
    assert function in wait["function"] and wait["line"] == line
    assert wait["reason"] == "lock" and not wait["idle"] and wait["seconds"] > 0.8
    assert function in wait["holders"][0]["function"]
    assert wait["behind"]["waiting"] > 0.75, "its holder sleeps"


@each_version(*LOCKS)
def test_a_lock_has_its_line_and_its_holder(version):
    profile = watched(version, "book")
    assert_queued(longest(profile, LOCKS[version.kind]), "book", version.line("lock", "locks"))
    if version.kind == "java":
        line = version.line("reentrant", "locks")
        assert_queued(longest(profile, "ReentrantLock"), "reserve", line)


def assert_both_lines_wait(version):
    profile = watched(version, "transfer")
    for mark in "debit", "credit":
        line = version.line(mark, "locks")
        waits = [each for each in profile["waits"] if each["line"] == line and each["object"]]
        assert sum(wait["seconds"] for wait in waits) > 0.3, describe(profile)


@each_version(*LOCKS)
def test_two_lines_of_a_function_that_take_one_lock_are_told_apart(version):
    assert_both_lines_wait(version)


@each_version("java")
def test_two_compiled_lines_are_told_apart(version, monkeypatch):
    only = "-XX:CompileCommand=quiet -XX:CompileCommand=compileonly,"
    flags = f"-Xcomp {only}LocksJava::* {only}java.util.concurrent.locks.*::*"
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", flags)
    assert_both_lines_wait(version)


@pytest.mark.alone
@pytest.mark.parametrize("version", WITH_GIL, ids=str)
def test_the_gil_is_blamed_on_the_line_that_holds_it(version, tmp_path):
    profile = watched(version, "price")
    saved = tmp_path / "profile.json"
    saved.write_text(json.dumps(profile))
    finding = profile["findings"][0]
    assert finding["id"] == "gil_contention"
    assert finding["line"] == version.line("price", "locks")
    assert "# line: price" in run(PERFBPF, "doctor", saved).stdout
    assert any("price" in frames for frames, _ in folded(saved, "offcpu"))


GO_WAITS = {"mutex": "sync.Mutex", "channel": "channel", "select": "select", "nap": "sleep"}
GO_BUILDS = [version for version in runtimes.VERSIONS if version.kind == "go"]
GO_BUILDS += [
    replace(go, release=f"{go.release}-pie", flags=("-buildmode=pie",)) for go in GO_BUILDS
]


@pytest.mark.parametrize("version", GO_BUILDS if runtimes.FOLDER else [DEBIAN["go"]], ids=str)
def test_parked_goroutines_are_at_their_handlers_lines(version):
    (program,) = version.command("shop")
    with shops.go(program) as shop, profiling(shop.pid) as profile:

        def load(path):
            closed_loop(shop.address, http_get(f"/{path}"), 50, 4, b"ok")

        with ThreadPoolExecutor(len(GO_WAITS)) as pool:
            list(pool.map(load, GO_WAITS))
    parked = {(wait["construct"], wait["line"]) for wait in profile["waits"] if not wait["idle"]}
    assert parked >= {(kind, marked_line("shop_go.go", path)) for path, kind in GO_WAITS.items()}
    assert all(wait["idle"] for wait in profile["waits"] if "housekeeping" in wait["function"])
