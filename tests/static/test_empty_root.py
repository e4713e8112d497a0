"""In a root without libraries, locales, terminfo or /dev. The targets are outside it."""

import gzip
import os
import re
import shutil

import pytest
from pytest import approx

from harness import servers
from harness.heap import EXACT, FAMILY, assert_exactly
from harness.loads import redis_benchmark
from harness.on_demand import fetch, sample, serving
from harness.paths import PERFBPF, workload
from harness.processes import run, spawn
from harness.stacks import CHAIN, FAST, SCENE_MS, assert_whole_through, staged
from harness.terminal import terminal
from harness.users import profiling_by
from roots import STATIC

BUILDS = {"glibc": "", "musl": "_musl", "musl_static": "_musl_static"}
NAME = "größe-日本"  # 10 columns, in 14 of the 15 bytes that the kernel keeps


def commands_processed(redis):
    text = run("redis-cli", "-h", servers.HOST, "-p", redis.port, "info", "stats").stdout
    return int(re.search(r"total_commands_processed:(\d+)", text)[1])


def test_it_names_no_loader_and_no_library_and_is_position_independent():
    headers = run("readelf", "--program-headers", "--dynamic", "--wide", STATIC).stdout
    assert "INTERP" not in headers and "NEEDED" not in headers
    assert "file type is DYN" in headers


def test_redis_requests_are_as_many_as_it_counts(empty):
    with servers.redis() as redis:
        before = commands_processed(redis)
        with profiling_by(empty.perfbpf(), redis.pid, *FAST) as profile:
            redis_benchmark(redis, 30_000)
        counted = commands_processed(redis) - before
    # Redis also counts the first INFO, and both halves of the benchmark's question for settings.
    assert counted > 30_000 and profile["requests"]["count"] == approx(counted, abs=3)
    assert [port["protocol"] for port in profile["requests"]["ports"]] == ["resp"]
    assert "aeMain" in {frame["function"] for frame in profile["frames"]}


@pytest.mark.parametrize("build", BUILDS)
def test_stacks_are_whole_and_named(empty, build):
    with staged(workload(f"stacks{BUILDS[build]}"), "chain", SCENE_MS) as stage:
        with profiling_by(empty.perfbpf(), stage.pid, *FAST) as profile:
            stage.play()
    assert_whole_through(profile, *CHAIN, "main")


@pytest.mark.parametrize("build", BUILDS)
def test_every_allocation_has_its_site(empty, build):
    with staged(workload(f"heap{BUILDS[build]}"), "family", "staged") as stage:
        with profiling_by(empty.perfbpf(), stage.pid, *EXACT) as profile:
            stage.play()
    assert_exactly(profile, FAMILY)
    assert build.removesuffix("_static") in profile["heap"]["allocator"]


def test_serve_gives_metrics_and_a_profile(empty):
    with spawn(workload("steady"), 60) as target:
        with serving("-p", target.pid, command=empty.perfbpf()) as server:
            status, body = fetch(server, "/debug/pprof/profile?seconds=1")
            assert status == 200, body
            assert b"crunching" in gzip.decompress(body)
            assert sample(server, "perfbpf_profile_collections_total") == 1
            metrics = fetch(server, "/metrics")[1].decode()
    assert float(re.search(r"^perfbpf_cpu_seconds_total\S+ (\S+)", metrics, re.M)[1]) > 0


def test_top_lines_up_a_wide_name_and_profiles_it(empty, tmp_path):
    program = shutil.copy(workload("steady"), tmp_path / NAME)
    with spawn(program, 60) as wide, spawn("sleep", 60) as plain, terminal(tmp_path) as screen:
        screen.type(*empty.perfbpf("top", "-i", "200ms", "-p", f"{wide.pid},{plain.pid}"))
        screen.expect(rf"^{NAME} +{wide.pid} .*\nsleep +{plain.pid} ")
        starts = [re.search(rf"^.* {job.pid} ", screen.text(), re.M)[0] for job in (wide, plain)]
        assert len(starts[0]) + len("日本") == len(starts[1])
        screen.press("Down", "Up", "Enter")
        screen.expect(rf"(?s)^{NAME} \(pid.*^Functions .*crunching")
        screen.press("q", "q")
        screen.expect_restored(0)


@pytest.fixture
def saved(empty, tmp_path):
    """/saved.json, of a program whose name is not ASCII."""
    program = shutil.copy(workload("heap"), tmp_path / NAME)
    with staged(program, "family", "staged") as stage:
        with profiling_by(empty.perfbpf(), stage.pid, *EXACT, "-o", "/saved.json"):
            stage.play()
    return empty.folder / "saved.json"


def test_reports_are_those_of_the_dynamic_program(empty, saved):
    for options in (), ("--view", "heap"), ("--format", "html"), ("--json",):
        report = run(*empty.perfbpf("report", saved.name, *options, mounts=())).stdout
        assert report == run(PERFBPF, "report", saved.name, *options, cwd=saved.parent).stdout
        assert NAME in report


def test_a_budgets_file_in_utf16_is_read(empty, saved):
    count = sum(sum(blocks.values()) for blocks in FAMILY.values())
    for encoding in "utf-16-le", "utf-16-be":
        text = f"\ufeff# {NAME} \U0001f4c8\r\nheap.count < {count - 1}\r\n"
        (empty.folder / "budgets").write_bytes(text.encode(encoding))
        arguments = ("check", "/saved.json", "--budgets", "/budgets")
        result = run(*empty.perfbpf(*arguments, mounts=()), check=False)
        assert result.returncode == 1, result.stderr
        assert re.search(rf"heap.count < {count - 1} +{count} ", result.stdout)


def test_without_the_debuginfod_client_a_note_names_it(empty, tmp_path):
    run("strip", "-o", tmp_path / "stripped", workload("stacks"))
    (port,) = servers.free_ports(1)
    command = ["env", f"DEBUGINFOD_URLS=http://{servers.HOST}:{port}", *empty.perfbpf()]
    with staged(tmp_path / "stripped", "chain", SCENE_MS) as stage:
        with profiling_by(command, stage.pid, *FAST) as profile:
            stage.play()
    assert any("cannot run debuginfod-find" in note for note in profile["notes"])


@pytest.mark.parametrize("command", [(), ("serve", "--listen", ":0")], ids=["profile", "serve"])
@pytest.mark.parametrize("mounted, cure", [("sys", "mount -t proc"), ("proc", "Mount sysfs")])
def test_a_missing_kernel_folder_is_an_error_with_its_cure(empty, command, mounted, cure):
    result = run(*empty.perfbpf(*command, "-p", os.getpid(), mounts=[mounted]), check=False)
    assert result.returncode == 3 and cure in result.stderr
