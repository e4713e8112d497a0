"""R runs from a request's arrival in the socket to its reply's last write."""

import csv
import socket
import time

import pytest
from pytest import approx

from harness import servers
from harness.loads import REPLY_END, Clients, Load, closed_loop, connect, http_get, receive
from harness.processes import CLIENT_CPU, SERVER_CPU, run
from harness.profiler import profiling
from harness.truth import assert_trustworthy

pytestmark = [pytest.mark.timed, pytest.mark.usefixtures("each_socket_path")]


def assert_agrees_with_the_client(profile, load):
    assert profile["requests"]["count"] == load.count
    assert profile["requests"]["response_ms"]["mean"] == approx(load.mean_ms, rel=0.1)


def test_percentiles_are_the_clients():
    with servers.known() as server, profiling(server.pid) as profile:
        with Clients(server.address) as client:
            parts = [(5000, 90), (25_000, 8), (100_000, 2)]
            loads = [client.run(f"sleep {us}\n".encode(), each) for us, each in parts]
    times_ms = sorted(ms for load in loads for ms in load.times_ms)
    assert_agrees_with_the_client(profile, Load(times_ms))
    for name, rank in {"p50": 50, "p95": 95, "p99": 99, "max": 100}.items():
        assert profile["requests"]["response_ms"][name] == approx(times_ms[rank - 1], rel=0.1)


@pytest.mark.parametrize("start, phase", [(servers.go, "sleep"), (servers.node, "runtime")])
def test_handler_parked_in_the_runtime_is_counted_once_and_is_not_idle(start, phase):
    with start() as server, Clients(server.address, 8) as clients:
        clients.run(http_get("/sleep"), 2)
        with profiling(server.pid) as profile:
            load = clients.run(http_get("/sleep"), 30)
    assert_agrees_with_the_client(profile, load)
    assert (profile["verdict"]["kind"], profile.leading_phase) == ("blocked", phase)
    assert profile.caveats == set()


def test_time_queued_for_a_small_java_pool_is_included():
    with servers.java() as server, Clients(server.address, 16) as clients:
        clients.run(http_get(), 20)
        with profiling(server.pid) as profile:
            load = clients.run(http_get("/sleep"), 12)
    assert load.mean_ms > 60
    assert_agrees_with_the_client(profile, load)
    assert profile["requests"]["queued_ms"] == approx(load.mean_ms - 20, rel=0.15)
    assert profile["verdict"]["kind"] == "blocked"
    assert_trustworthy(profile)


def test_time_queued_behind_an_event_loop_is_included():
    with servers.redis("--enable-debug-command", "yes") as redis, profiling(redis.pid) as profile:
        with connect(redis.address) as blocker, Clients(redis.address) as client:
            times_ms = []
            for _ in range(5):
                sent = time.monotonic()
                blocker.sendall(b"DEBUG SLEEP 0.1\r\n")
                time.sleep(0.02)
                times_ms += client.run(b"PING\r\n", 1, b"PONG\r\n").times_ms
                receive(blocker)
                times_ms.append((time.monotonic() - sent) * 1000)
    assert_agrees_with_the_client(profile, Load(times_ms))
    assert (profile["verdict"]["kind"], profile.leading_phase) == ("blocked", "sleep")


def test_unix_socket_agrees_with_the_client(public_dir):
    path = public_dir / "server.sock"
    with servers.known(address=path) as server, profiling(server.pid) as profile:
        load = closed_loop(path, b"sleep 10000\n", each=30, clients=2)
    assert_agrees_with_the_client(profile, load)


def test_long_reply_runs_to_the_last_write():
    size, reading_s = 20 * 2**20, 0.6
    with servers.known() as server, profiling(server.pid) as profile:
        with connect(server.address) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**17)
            sent, received = time.monotonic(), 0
            connection.sendall(f"send {size}\n".encode())
            while received < size + len(REPLY_END):
                received += len(receive(connection))
                time.sleep(max(0, sent + reading_s * received / size - time.monotonic()))
            load = Load([(time.monotonic() - sent) * 1000])
    assert_agrees_with_the_client(profile, load)
    assert profile["traffic"]["unasked_writes"] == 0


def test_deep_queue_at_a_rate_that_detaches_the_arrival_hook():
    script = "local sum = 0 for i = 1, 5000 do sum = sum + i end return sum"
    exact = ("--timing", "exact")  # a quick machine reaches the rate at which timing is sampled
    with servers.redis(cpu=SERVER_CPU) as redis, profiling(redis.pid, *exact) as profile:
        command = ["redis-benchmark", "-p", redis.port, "-c", 100, "-n", 30_000, "--csv"]
        output = run(*command, "EVAL", script, 0, cpu=CLIENT_CPU).stdout
    (client,) = csv.DictReader(output.splitlines())
    mean_ms = profile["requests"]["response_ms"]["mean"]
    # The client's figure also has the time that replies wait for it to read them.
    assert 0.8 < mean_ms / float(client["avg_latency_ms"]) < 1.05
    assert profile["verdict"]["kind"] == "busy"
