"""What unmodified servers and language runtimes wait for."""

import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from harness import servers
from harness.loads import Clients, closed_loop, http_get, redis_benchmark, round_trip, slow_disk
from harness.processes import read_line, run, spawn, wait_until
from harness.profiler import profiling
from harness.stacks import staged
from harness.truth import descendants, settle
from harness.waits import assert_sums, blocked, cause, describe, only, part_ms, seconds
from harness.waits import waker_share

pytestmark = pytest.mark.timed

# pg_stat_activity calls a backend waiting until it has a CPU again. Commits that take as long as
# on a slow disk keep the cores free, so that the queue for them is not part of the comparison.
SLOW_COMMITS = "PGOPTIONS=-c commit_delay=2000 -c commit_siblings=0"
ACTIVITY = """
select pid, wait_event_type from pg_stat_activity where application_name = 'pgbench';
select pg_sleep(0.01);
"""


def activity(postgres, samples):
    """Pairs of a backend and what it waits for, from a session that is not profiled."""
    psql = servers.postgres_client("psql", postgres, "-At")
    lines = run(*psql, stdin=None, input=ACTIVITY * samples).stdout.split()
    return [(int(pid), kind) for pid, kind in (line.split("|") for line in lines)]


def test_postgres_waits_for_row_locks_as_pg_stat_activity_says():
    with servers.postgres() as postgres:
        pgbench = servers.postgres_client("pgbench", postgres, "-n", "-c", 8, "-T", 50)
        with spawn("env", SLOW_COMMITS, *pgbench, stdout=subprocess.DEVNULL):
            wait_until(lambda: len(activity(postgres, 1)) == 8, "pgbench's connections")
            backends = [pid for pid, _ in activity(postgres, 1)]
            with profiling(backends) as profile:
                sampled = Counter(kind for _, kind in activity(postgres, 250))
    theirs = (sampled["Lock"] + sampled["LWLock"]) / sampled.total()
    ours = seconds(blocked(profile, "lock")) / (8 * profile["window"]["seconds"])
    assert theirs > 0.3, sampled
    assert ours == approx(theirs, abs=0.1), describe(profile)
    top = profile["waits"][0]
    assert (top["reason"], top["syscall"], top["idle"]) == ("lock", "epoll_wait", False)
    assert waker_share(top, lambda waker: waker["pid"] in backends) > 0.8
    assert (profile["verdict"]["kind"], cause(profile, "mean")["reason"]) == ("blocked", "lock")
    assert any(wait["idle"] and wait["syscall"] == "epoll_wait" for wait in profile["waits"])
    assert_sums(profile)


def test_postgres_by_its_postmaster_leads_with_locks():
    with servers.postgres() as postgres, profiling(postgres.pid) as profile:
        earlier = {postgres.pid, *descendants(postgres.pid)}
        run(*servers.postgres_client("pgbench", postgres, "-n", "-c", 8, "-t", 100))
    top = profile["waits"][0]
    assert (profile["verdict"]["kind"], top["reason"]) == ("blocked", "lock")
    assert waker_share(top, lambda row: row["in_target"] and row["pid"] not in earlier) > 0.8
    assert len(profile.stdout.splitlines()) <= 60
    assert_sums(profile)


def test_redis_that_always_syncs_has_one_wait(disk_dir):
    options = ["--dir", disk_dir, "--appendonly", "yes", "--appendfsync", "always"]
    with servers.redis(*options) as redis, profiling(redis.pid) as profile:
        with slow_disk(disk_dir):
            redis_benchmark(redis, 200, "-c", 1)
    (log,) = disk_dir.glob("*/*.incr.aof")
    wait = only(profile, syscall="fdatasync")
    assert wait == profile["waits"][0] == cause(profile, "mean")
    assert (wait["reason"], wait["object"]) == ("disk", str(log))
    assert wait["function"] == "flushAppendOnlyFile"
    assert wait["seconds"] > 0.9 * profile["time"]["blocked_s"]
    for word in "fdatasync", log.name, "flushAppendOnlyFile":
        assert word in profile["verdict"]["text"]
    assert profile["capacity"]["limited_by"] == "wait"
    assert profile["requests"]["per_second"] <= profile["capacity"]["ceiling"]
    assert profile["capacity"]["ceiling"] <= 201 / wait["seconds"] * 1.01
    assert_sums(profile)


def assert_only_the_monitor_blocks(profile, waited_s):
    futex_s = seconds(wait for wait in profile["waits"] if wait["syscall"] == "futex")
    assert futex_s > 2 * waited_s > 1, describe(profile)
    assert seconds(blocked(profile, "lock")) == approx(waited_s, rel=0.2), describe(profile)
    assert seconds(blocked(profile)) == approx(waited_s, rel=0.2), describe(profile)
    assert profile["waits"][0]["reason"] == "lock"
    assert_sums(profile)


def test_java_server_waits_for_its_monitor_and_not_in_parked_threads():
    def waited_s():
        return float(round_trip(clients.connections[0], http_get()).split()[-2])

    with servers.java_with_monitor() as server, Clients(server.address, 6) as clients:
        clients.run(http_get(), each=10)
        before_s = waited_s()
        settle(server.pid)
        with profiling(server.pid) as profile:
            clients.run(http_get(), each=50)
        assert_only_the_monitor_blocks(profile, waited_s() - before_s)
    assert (profile["verdict"]["kind"], cause(profile, "mean")["reason"]) == ("blocked", "lock")


def test_java_batch_job_waits_for_its_monitor_and_not_in_parked_threads():
    with staged(*servers.java_command("WaitsJava", "batch")) as job:
        with profiling(job.pid) as profile:
            job.process.stdin.write(b"\n")
            waited_s = float(read_line(job.process.stdout))
    assert_only_the_monitor_blocks(profile, waited_s)
    assert profile["waits"][0]["thread"] == "contender"


@pytest.mark.parametrize(
    "start, path, held_ms, kind, word",
    [
        (servers.go, "/mutex", 5, "lock", "sync.Mutex"),
        (servers.go, "/mutex-busy", 5, "lock", "sync.Mutex"),
        (servers.node, "/sleep", 0, "runtime", "runtime"),
    ],
)
def test_requests_parked_in_a_runtime_are_not_idle(start, path, held_ms, kind, word):
    with start() as server, Clients(server.address, 8) as clients:
        clients.run(http_get(), each=20)
        with profiling(server.pid) as profile:
            load = clients.run(http_get(path), each=25)
    assert profile["requests"]["path"]["mean"]["cause"]["kind"] == kind
    assert part_ms(profile, "mean", kind) == approx(load.mean_ms - held_ms, rel=0.25)
    assert profile["verdict"]["kind"] == "blocked"
    assert word in profile["verdict"]["text"]
    assert_sums(profile)


def assert_blocked_on(profile, upstream, load):
    address, wait = f"{servers.HOST}:{upstream.port}", cause(profile, "mean")
    assert (wait["reason"], wait["object"], wait["idle"]) == ("network", address, False)
    total_ms = wait["ms_per_request"] * profile["requests"]["count"]
    assert total_ms == approx(sum(load.times_ms), rel=0.15)
    assert profile["verdict"]["kind"] == "blocked" and address in profile["verdict"]["text"]
    assert_sums(profile)


def test_nginx_is_blocked_on_its_slow_upstream():
    with servers.go() as upstream, servers.nginx(upstream) as proxy:
        with profiling(proxy.pid) as profile:
            load = closed_loop(proxy.address, http_get("/proxy/sleep"), each=30, clients=4)
    assert_blocked_on(profile, upstream, load)


def test_nginx_does_not_blame_the_fast_upstream_beside_the_slow_one():
    with servers.go() as slow, servers.go() as fast, servers.nginx(slow, beside=fast) as proxy:
        with Clients(proxy.address, 4) as others, ThreadPoolExecutor() as pool:
            with profiling(proxy.pid) as profile:
                beside = pool.submit(others.run_thinking, http_get("/beside/"), 60, think_ms=10)
                load = closed_loop(proxy.address, http_get("/proxy/sleep"), each=30, clients=4)
                fast_ms = sum(beside.result().times_ms)
    assert_blocked_on(profile, slow, load)
    assert cause(profile, "tail")["object"] == f"{servers.HOST}:{slow.port}"
    blamed = [wait for wait in blocked(profile) if wait["object"].endswith(f":{fast.port}")]
    blamed_ms = sum(wait["ms_per_request"] for wait in blamed) * profile["requests"]["count"]
    assert blamed_ms <= fast_ms
