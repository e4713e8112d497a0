"""Debian's own binaries: stripped and, but for PostgreSQL, without frame pointers."""

import re

from pytest import approx

from harness import servers
from harness.loads import redis_benchmark, wrk
from harness.processes import CLIENT_CPU, SERVER_CPU, run
from harness.profiler import profile_of, profiling
from harness.stacks import FAST, assert_share, samples, share

ENTRY = re.compile(r"_start$|_dl_start_user|clone|libc_start|start_thread")
PYTHON_JOB = """
import json, re, time, zlib
while time.process_time() < 1:
    text = json.dumps([{"key": str(i), "values": list(range(20))} for i in range(500)])
    sorted(re.findall(r"\\d+", text), key=int), json.loads(text), zlib.compress(text.encode())
"""


def assert_reaches_the_entry(profile, through):
    """By the frames themselves too, and not only by perfbpf's word for it."""
    rows = [row for row in samples(profile) if row.user or not row.whole]
    assert_share(rows, lambda row: row.whole and any(map(ENTRY.search, row.names[-4:])), 0.99)
    assert_share(rows, lambda row: row.passes(through), 0.8)
    stated = profile["cpu_profile"]["whole_share"]
    assert stated == approx(share(rows, lambda row: row.whole), abs=0.005)
    lines = [line for line in profile.view().splitlines() if re.search("whole|entry", line)]
    percents = re.findall(r"([\d.]+) ?%", "\n".join(lines))
    assert approx(stated * 100, abs=1) in map(float, percents), profile.stdout


def test_redis():
    with servers.redis(cpu=SERVER_CPU) as redis, profiling(redis.pid, *FAST) as profile:
        redis_benchmark(redis, 100_000, "-c", 50, cpu=CLIENT_CPU)
    assert_reaches_the_entry(profile, "aeMain")


def test_nginx():
    with servers.nginx(cpu=SERVER_CPU) as nginx, profiling(nginx.pid, *FAST) as profile:
        wrk(nginx.url(), cpu=CLIENT_CPU)
        wrk(f"https://{servers.HOST}:{nginx.ports['tls']}/", cpu=CLIENT_CPU)
    assert_reaches_the_entry(profile, "ngx_process_events_and_timers")


def test_postgres():
    with servers.postgres(cpu=SERVER_CPU) as postgres, profiling(postgres.pid, *FAST) as profile:
        pgbench = servers.postgres_client("pgbench", postgres, "-n", "-S", "-c", 4, "-t", 5000)
        run(*pgbench, cpu=CLIENT_CPU)
    assert_reaches_the_entry(profile, "PostgresMain")


def test_python():
    profile = profile_of(*FAST, "--", "/usr/bin/python3", "-c", PYTHON_JOB)
    assert_reaches_the_entry(profile, "<module>")
