"""Paths that other kernels take, forced on this one. tests/kernels boots the kernels themselves.

The other names in PERFBPF_WITHOUT are tested beside the features that they change.
"""

import csv
import re
from contextlib import suppress
from pathlib import Path

import pytest
from pytest import approx

from harness import servers
from harness.processes import CLIENT_CPU, SERVER_CPU, run
from harness.profiler import profiling

pytestmark = pytest.mark.timed


def arrival_links(pid):
    """The ids of the links to sk_data_ready. One that is attached again has a new id."""
    found = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            if "sk_data_ready" in (text := path.read_text()):
                found += re.findall(r"link_id:\s*(\d+)", text)
    return found


def test_without_tcp_clocks_the_arrival_hook_stays_at_any_rate(monkeypatch):
    monkeypatch.setenv("PERFBPF_WITHOUT", "tcp_clocks")
    script = "local sum = 0 for i = 1, 5000 do sum = sum + i end return sum"
    with servers.redis(cpu=SERVER_CPU) as redis, profiling(redis.pid) as profile:
        before = arrival_links(profile.profiler.pid)
        command = ["redis-benchmark", "-p", redis.port, "-c", 100, "-n", 20_000, "--csv"]
        output = run(*command, "EVAL", script, 0, cpu=CLIENT_CPU).stdout
        assert arrival_links(profile.profiler.pid) == before
    assert before or not has_socket_tracepoints()
    (client,) = csv.DictReader(output.splitlines())
    mean_ms = profile["requests"]["response_ms"]["mean"]
    assert mean_ms == approx(float(client["avg_latency_ms"]), rel=0.2)


def has_socket_tracepoints():
    return b"btf_trace_sk_data_ready" in Path("/sys/kernel/btf/vmlinux").read_bytes()
