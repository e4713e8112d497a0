"""Collector pauses, against what Python and the JVM themselves record."""

import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness.paths import PERFBPF, workload, workload_source
from harness.processes import read_line, run, spawn
from harness.profiler import profile_of, profiling
from pytest import approx

PYTHON = "/usr/bin/python3"
JAVA = "/usr/lib/jvm/default-java/bin/java"
SCRIPT = workload_source("pauses.py")
PYTHON_MARKERS = "python:gc__start,gc__done"


@contextmanager
def waiting(*command):
    with spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.greeting = read_line(process.stdout).split()
        assert process.greeting[0] == "ready"
        yield process


def proceed(process):
    process.stdin.write(b"\n")
    return read_line(process.stdout)


def kinds_of(profile):
    return {kind["name"]: kind for kind in profile["pauses"]["kinds"]}


def is_trapped(pid):
    """A breakpoint makes a page of code the process's own."""
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    return int(re.search(r"r-xp .*?Anonymous: +(\d+)", smaps, re.DOTALL)[1]) > 0


@pytest.mark.parametrize("without", ["", "uprobe_multi"])
@pytest.mark.timed
def test_python_pauses_match_its_callbacks_and_spare_a_stranger(without, monkeypatch):
    monkeypatch.setenv("PERFBPF_WITHOUT", without)
    with waiting(PYTHON, SCRIPT, "collect") as python:
        with profiling(python.pid, "--heap", "off") as profile:
            truth = json.loads(proceed(python))
            with waiting(PYTHON, SCRIPT, "collect") as stranger:
                assert is_trapped(python.pid) and not is_trapped(stranger.pid)
    pauses, kinds = profile["pauses"], kinds_of(profile)
    assert (pauses["markers"], pauses["count"]) == (PYTHON_MARKERS, 68)
    assert profile["lost"]["pauses"] == 0
    assert kinds.keys() == truth.keys()
    for name, (count, total_ms, max_ms) in truth.items():
        assert kinds[name]["count"] == count
        assert kinds[name]["total_ms"] == approx(total_ms, rel=0.2, abs=10)
        assert kinds[name]["p50_ms"] <= kinds[name]["p95_ms"] <= kinds[name]["max_ms"] <= max_ms


def test_a_python_command_is_probed_from_its_start():
    script = "import gc, os; [gc.collect(1) for _ in range(25)]; os._exit(0)"
    kinds = kinds_of(profile_of("--", PYTHON, "-c", script))
    assert 25 <= kinds["generation 1"]["count"] <= 28
    assert kinds["generation 0"]["count"] > 0  # of the interpreter's own start


def test_a_python_that_a_command_starts_later_is_found():
    script = "import gc, os, time; time.sleep(1); [gc.collect() for _ in range(7)]; os._exit(0)"
    profile = profile_of("--", "sh", "-c", '"$@"; true', "sh", PYTHON, "-c", script)
    assert kinds_of(profile)["generation 2"]["count"] == 7


@pytest.mark.parametrize("collector", ["G1", "Serial"])
@pytest.mark.timed
def test_jvm_pauses_match_its_log(collector, tmp_path):
    log = tmp_path / "gc.log"
    options = [f"-XX:+Use{collector}GC", "-Xms128m", "-Xmx128m", "-Xmn16m", f"-Xlog:gc:file={log}"]
    with waiting(JAVA, *options, "-cp", workload("pauses_java.class").parent, "pauses_java") as jvm:
        with profiling(jvm.pid) as profile:
            assert proceed(jvm) == "done\n"
    logged_ms = [float(ms) for ms in re.findall(r"Pause .* ([\d.]+)ms", log.read_text())]
    assert profile["pauses"]["count"] == len(logged_ms) > 5
    assert profile["pauses"]["total_ms"] == approx(sum(logged_ms), rel=0.25)
    assert [kind["count"] for name, kind in kinds_of(profile).items() if "Full" in name] == [3]


def test_a_named_pair_is_timed():
    profile = profile_of("--pauses", "usdt:shop:begin,end", "--", workload("markers"), "usdt", 50)
    assert profile["pauses"]["count"] == 50
    assert 2 <= profile["pauses"]["p50_ms"] < 20
    assert profile["pauses"]["kinds"] == []


@pytest.mark.timed
def test_only_the_slow_requests_that_collected_overlap_a_pause():
    with waiting(PYTHON, SCRIPT, "serve") as python, profiling(python.pid) as profile:
        python.stdin.write(b"\n")
        with socket.create_connection(("127.0.0.1", int(python.greeting[1]))) as client:
            for request in b"..g..s" * 4:
                client.send(bytes([request]))
                assert client.recv(1)
                time.sleep(0.005)
        _, total_ms, _ = json.loads(read_line(python.stdout))["generation 2"]
    paused_ms = [request["pause_ms"] for request in profile["requests"]["slowest"]]
    assert profile["pauses"]["slowest_overlapped"] == 4
    assert paused_ms.count(0) == 6
    assert sum(paused_ms) == approx(total_ms, rel=0.2)


def test_default_probes_come_off_when_pauses_are_too_frequent():
    with waiting(PYTHON, SCRIPT, "storm") as python, profiling(python.pid) as profile:
        proceed(python)
        time.sleep(0.1)
    assert 0 < profile["pauses"]["count"] < 100_000
    assert any(f"--pauses usdt:{PYTHON_MARKERS}" in note for note in profile["notes"])


@pytest.mark.parametrize("arguments", [("--", "true"), ("--pauses", "off", "--", PYTHON, "-V")])
def test_pauses_that_were_not_probed_are_unavailable(arguments):
    profile = profile_of(*arguments)
    assert profile["pauses"] is None
    assert "--pauses" in profile["unavailable"]["pauses"]


@pytest.mark.parametrize(
    "text, cause", [("usdt:shop:begin", "two markers"), ("usdt:no:such,pair", "no USDT marker")]
)
def test_a_bad_pair_is_refused_in_one_line(text, cause):
    result = run(PERFBPF, "--pauses", text, "--", "true", check=False)
    assert result.returncode == 2
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert "--request" not in result.stderr
