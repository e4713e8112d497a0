"""-a, always in a PID namespace of the test's own."""

import json
import re

import pytest
from pytest import approx

from harness.paths import PERFBPF, workload
from harness.processes import NEW_PID_NAMESPACE, batch, run
from harness.profiler import parse_profile
from harness.servers import free_ports

MB = 1 << 20


def machine_profile(script, *options, cwd):
    """The script starts the machine's processes, and then perfbpf as "$@"."""
    perfbpf = [PERFBPF, "-a", "-o", "profile.json", *options]
    result = run(*NEW_PID_NAMESPACE, "sh", "-c", script, "sh", *perfbpf, cwd=cwd)
    print(result.stdout)
    return (cwd / "profile.json").read_text(), result.stdout


def named(profile, name):
    return [row for row in profile["processes"] if row["name"] == name]


def test_each_process_has_its_own_numbers_and_verdict(tmp_path):
    (port,) = free_ports(1)
    script = f"""
        mkfifo said
        redis-server --bind 127.0.0.1 --port {port} --save '' >/dev/null &
        sleep 60 &
        until redis-cli -p {port} ping >/dev/null 2>&1; do sleep 0.05; done
        "$@" 2>said &
        exec <said
        while read -r line && [ "${{line#perfbpf: profiling}}" = "$line" ]; do :; done
        redis-cli -p {port} -r 2000 ping >/dev/null
        {workload("batch")} spin 300 </dev/null >/dev/null
        kill -INT $!; cat >&2; wait $!
    """
    with batch() as stranger:
        stranger.start("spin", 1000)
        saved, summary = machine_profile(script, "-d", 0, cwd=tmp_path)
    profile = parse_profile(saved)
    assert profile["target"]["kind"] == "system"
    (redis,), (job,), (sleeper,) = (named(profile, n) for n in ("redis-server", "batch", "sleep"))
    assert redis["requests"]["count"] == approx(2000, abs=2)
    assert redis["requests"]["demand_ms"] == approx(1000 * redis["cpu"]["seconds"] / 2000, rel=0.01)
    assert job["cpu"]["seconds"] == approx(0.3, rel=0.1)
    assert job["requests"] is None
    assert job["verdict"]["kind"] in ("busy", "starved")
    assert sleeper["verdict"]["kind"] == "idle"
    assert not named(profile, "perfbpf")
    assert sum(group["processes"] for group in profile["groups"]) == len(profile["processes"])
    assert sum(group["cpu"]["seconds"] for group in profile["groups"]) == approx(
        profile["cpu"]["seconds"]
    )
    assert re.search(r"batch.*redis-server", summary, re.DOTALL)


@pytest.mark.alone
def test_two_thousand_processes_and_twenty_thousand_threads_lose_nothing(tmp_path):
    script = f'mkfifo born; {workload("crowd")} 2000 10 >born & read -r ready <born; exec "$@"'
    # Holding this many rows to the schema would take longer than all the rest.
    profile = json.loads(machine_profile(script, "-d", 2, cwd=tmp_path)[0])
    members = named(profile, "member")
    threads = [thread for row in members for thread in row["threads"]]
    assert (len(members), len(threads)) == (2000, 20000)
    assert not any(profile["lost"].values()), profile["lost"]
    assert profile["self_cost"]["rss_bytes"] < 200 * MB
    states = ("on_cpu_s", "runnable_s", "throttled_s", "blocked_s", "idle_s")
    lives_s = [sum(thread["time"][state] for state in states) for thread in threads]
    assert [min(lives_s), max(lives_s)] == approx([profile["window"]["seconds"]] * 2, rel=0.01)
    assert min(row["counters"]["context_switches"] for row in members) >= 1
