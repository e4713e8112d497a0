"""Unmodified servers: the count is the client's, and the CPU time is the kernel's."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest
from pytest import approx

from harness import servers
from harness.loads import (
    WRK_CONNECTIONS,
    closed_loop,
    connect,
    http_get,
    redis_benchmark,
    round_trip,
    wrk,
)
from harness.processes import CLIENT_CPU, SERVER_CPU, TIMEOUT_S, spawn, wait_until
from harness.profiler import profile_of, profiling
from harness.truth import assert_trustworthy, cpu_meter, cpu_s, descendants, settle


@contextmanager
def measuring(server):
    """Profiles a server, and holds the profile to the kernel's CPU time and to its own checks."""
    settle(server.pid)
    with profiling(server.pid) as profile, cpu_meter(server.pid) as kernel:
        yield profile
    assert profile["cpu"]["seconds"] == approx(kernel.seconds, rel=0.02)
    assert_trustworthy(profile)


def about(count):
    """In a slow run, the replies that wrk leaves unread are over 1% of all."""
    return approx(count, rel=0.01, abs=WRK_CONNECTIONS)


def assert_plain_count(profile, count):
    assert profile["requests"]["count"] == about(count)
    assert profile.caveats == set()


@pytest.mark.usefixtures("each_socket_path")
def test_redis():
    with servers.redis(cpu=SERVER_CPU) as redis, measuring(redis) as profile:
        redis_benchmark(redis, 50_000, "-c", 50, cpu=CLIENT_CPU)
    assert_plain_count(profile, 50_000)
    assert profile["target"]["name"] == "redis-server"
    (port,) = profile["requests"]["ports"]
    assert (port["port"], port["protocol"]) == (redis.port, "resp")


@pytest.mark.usefixtures("each_socket_path")
@pytest.mark.parametrize("protocol", ["http1", "tls"])
def test_nginx_by_its_master_with_keep_alive(protocol):
    with servers.nginx(cpu=SERVER_CPU) as nginx, measuring(nginx) as profile:
        workers = descendants(nginx.pid)
        tls_url = f"https://{servers.HOST}:{nginx.ports['tls']}/"
        count = wrk(tls_url if protocol == "tls" else nginx.url(), cpu=CLIENT_CPU)
    assert profile["requests"]["count"] == about(count)
    assert profile.caveats <= ({"tls_handshakes"} if protocol == "tls" else set())
    assert [port["protocol"] for port in profile["requests"]["ports"]] == [protocol]
    assert profile.pids == {nginx.pid, *workers}


@pytest.mark.usefixtures("each_socket_path")
@pytest.mark.timed  # the kernel charges a woken thread for whatever delays its switch
def test_nginx_as_a_proxy_does_not_count_upstream_round_trips():
    with servers.nginx(cpu=CLIENT_CPU) as upstream:
        with servers.nginx(upstream, cpu=SERVER_CPU) as proxy, measuring(proxy) as profile:
            count = wrk(proxy.url("/proxy/"), cpu=CLIENT_CPU)
    assert_plain_count(profile, count)
    assert profile["traffic"]["upstream_round_trips"] == about(count)


@pytest.mark.usefixtures("each_socket_path")
@pytest.mark.timed
def test_nginx_as_a_proxy_waits_on_the_network():
    with servers.go() as upstream, servers.nginx(upstream) as proxy:
        with profiling(proxy.pid) as profile:
            load = closed_loop(proxy.address, http_get("/proxy/sleep"), each=25, clients=2)
    assert profile["requests"]["count"] == load.count
    assert profile["requests"]["response_ms"]["mean"] == approx(load.mean_ms, rel=0.1)
    assert (profile["verdict"]["kind"], profile.leading_phase) == ("blocked", "network")


def working_children(pid):
    found = set()
    for child in descendants(pid):
        with suppress(OSError):
            if cpu_s(child) > 0.03:
                found.add(child)
    return found


def test_postgres_counts_the_statements_of_backends_forked_later():
    with servers.postgres(cpu=SERVER_CPU) as postgres:
        earlier = set(descendants(postgres.pid))
        pgbench = servers.postgres_client("pgbench", postgres, "-n", "-S", "-c", 4, "-t", 5000)
        try:
            with measuring(postgres) as profile:
                with spawn(*pgbench, cpu=CLIENT_CPU, stdout=subprocess.DEVNULL) as client:
                    wait_until(lambda: len(working_children(postgres.pid) - earlier) == 4, "load")
                    backends = working_children(postgres.pid) - earlier
                    # A stopped postmaster reaps nobody, so the backends' CPU clocks stay readable.
                    os.kill(postgres.pid, signal.SIGSTOP)
                    assert client.wait(TIMEOUT_S) == 0
        finally:
            os.kill(postgres.pid, signal.SIGCONT)
    assert_plain_count(profile, 20_000)
    for backend in backends:
        assert profile.process(backend)["requests"]["count"] == approx(5000, rel=0.01)


def test_memcached():
    with servers.memcached(cpu=SERVER_CPU) as memcached, measuring(memcached) as profile:
        load = closed_loop(memcached.address, b"get key\r\n", 5000, clients=4, reply_end=b"END\r\n")
    assert_plain_count(profile, load.count)


@pytest.mark.alone  # without a CPU, perfbpf loses stacks while it first reads the runtime
@pytest.mark.parametrize("start", [servers.go, servers.node, servers.java])
def test_language_runtime_under_wrk(start):
    with start() as server, measuring(server) as profile:
        count = wrk(server.url(), seconds=2)
    assert_plain_count(profile, count)


@pytest.mark.timed
def test_one_parked_client_does_not_decide_the_verdict_of_a_loaded_redis():
    with servers.redis(cpu=SERVER_CPU) as redis, profiling(redis.pid) as profile:
        with connect(redis.address) as parked, connect(redis.address) as pusher:
            parked.sendall(b"BLPOP queue 0\r\n")
            redis_benchmark(redis, 50_000, "-c", 50, cpu=CLIENT_CPU)
            round_trip(pusher, b"LPUSH queue last\r\n", b":1\r\n")
            assert b"last" in parked.recv(100)
    assert profile["verdict"]["kind"] == "busy"


def test_redis_without_clients_is_idle():
    with servers.redis() as redis:
        profile = profile_of("-p", redis.pid, "-d", 1)
    assert profile["verdict"]["kind"] == "idle"
    assert profile["requests"] is None


@pytest.mark.alone  # another profiler that attaches meanwhile would be taken for its own cost
def test_own_cost_is_reported():
    with servers.redis() as redis, profiling(redis.pid) as profile:
        redis_benchmark(redis, 5000)
    cost = profile["self_cost"]
    assert cost["cpu_s"] > 0 and cost["rss_bytes"] > 2**20 and cost["startup_s"] > 0
    assert 0 < cost["target_overhead"] < 0.5
