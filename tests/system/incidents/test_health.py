"""Hangs and stalls in small servers with known lines. tests/drill has them in real servers."""

import os
import select
import signal
import socket
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from pytest import approx

from harness import configured, servers
from harness.loads import (
    closed_loop,
    connect,
    http_get,
    redis_benchmark,
    reset_on_close,
    round_trip,
    wrk,
)
from harness.on_demand import sample, serving
from harness.paths import PERFBPF
from harness.processes import CLIENT_CPU, SERVER_CPU, batch, run, wait_until
from harness.profiler import profile_of, profiling
from harness.terminal import terminal

FOR_EVER = b"sleep 60000000\n"
QUICK = b"compute 100\n"
timed = pytest.mark.timed


@contextmanager
def waiting_clients(address, request, count):
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(address)) for _ in range(count)]
        for connection in connections:
            connection.sendall(request)
        yield connections


def check(profile, tmp_path, budget):
    saved = tmp_path / "profile.json"
    saved.write_text(profile.text)
    return run(PERFBPF, "check", saved, "--budget", budget, check=False)


@timed
@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_a_hang_from_before_the_window_names_the_threads_line(transport, public_dir):
    path = public_dir / "socket"
    with servers.known(address=path if transport == "unix" else servers.HOST) as server:
        with waiting_clients(path if transport == "unix" else server.address, FOR_EVER, 3) as held:
            poller = threading.Thread(target=select.select, args=(held, [], [], 3))
            poller.start()
            time.sleep(0.2)
            profile = profile_of("-p", server.pid, "-d", 1.7)
        poller.join()
    hang = profile["hang"]
    assert (profile.health, profile["verdict"]["kind"]) == ("hung", "blocked")
    assert (hang["evidence"], hang["waiting"]) == ("held", 3)
    assert hang["since_s"] < 0
    assert [thread["reason"] for thread in hang["threads"]] == ["sleep"] * 3
    assert f"({hang['threads'][0]['file'].rpartition('/')[2]}:" in profile["verdict"]["text"]
    assert profile["findings"][0]["id"] == "hung"
    assert profile.stdout.splitlines()[0].endswith(": hung")


@timed
def test_a_loop_that_ends_the_window_stuck_is_hung_and_breaks_a_budget_on_r(tmp_path):
    with servers.known("loop") as server, profiling(server.pid) as profile:
        closed_loop(server.address, QUICK, each=200)
        with waiting_clients(server.address, b"compute 60000000\n", 4):
            time.sleep(1.3)
            profile.profiler.send_signal(signal.SIGINT)
            profile.profiler.wait(10)
    hang, requests = profile["hang"], profile["requests"]
    assert (profile.health, profile["verdict"]["kind"]) == ("hung", "busy")
    assert (hang["evidence"], hang["waiting"]) == ("unread", 4)
    assert profile["window"]["seconds"] - hang["since_s"] == approx(1.3, abs=0.2)
    assert hang["threads"][0]["function"] == "compute_us"
    assert requests["in_flight"] == approx(4 * 1.3 / profile["window"]["seconds"], rel=0.15)
    assert "open_requests" in profile.caveats and profile["stalls"][0]["open"]
    assert requests["response_ms"]["p99"] < 100
    assert check(profile, tmp_path, "requests.response_ms.p99<100").returncode == 1


def test_a_stopped_program_is_called_stopped():
    with batch() as job:
        os.kill(job.pid, signal.SIGSTOP)
        profile = profile_of("-p", job.pid, "-d", 1.1)
    assert profile.health == "hung" and profile["hang"]["stopped"]
    assert "stopped" in profile["verdict"]["text"]


def test_a_handler_that_loses_its_requests_is_hung_and_one_request_is_a_doubt():
    script = "require('http').createServer(() => {}).listen(0, '127.0.0.1', function () {"
    script += " console.log(this.address().port) })"
    for count, health in (3, "hung"), (1, None):
        with servers.announcing("node", "-e", script, cpu=None) as server, ExitStack() as stack:
            with profiling(server.pid) as profile:
                stack.enter_context(waiting_clients(server.address, http_get(), count))
                time.sleep(1.7)
        assert profile.health == health
        assert "ong polls" in profile["verdict"]["text"]
    assert "verdict.health" in profile["unavailable"]


@timed
def test_a_doubt_passes_no_budget_on_r(tmp_path):
    with servers.known() as server, profiling(server.pid) as profile:
        closed_loop(server.address, QUICK, each=200)
        with waiting_clients(server.address, FOR_EVER, 5):
            time.sleep(0.5)
            profile.profiler.send_signal(signal.SIGINT)
            profile.profiler.wait(10)
    assert profile.health is None
    assert check(profile, tmp_path, "requests.response_ms.p99<2000").returncode == 0
    doubted = check(profile, tmp_path, "requests.response_ms.p99<100")
    assert doubted.returncode and "had waited for longer" in doubted.stdout


@timed
def test_slow_uploads_are_healthy():
    script = "require('http').createServer((request, reply) => request.resume().on('end',"
    script += " () => reply.end())).listen(0, '127.0.0.1', function () {"
    script += " console.log(this.address().port) })"
    head = b"POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 1000\r\n\r\n"
    with servers.announcing("node", "-e", script, cpu=None) as server, ExitStack() as stack:
        with profiling(server.pid) as profile:
            uploads = stack.enter_context(waiting_clients(server.address, head, 3))
            for _ in range(18):
                time.sleep(0.1)
                for upload in uploads:
                    upload.sendall(b"more")
    assert (profile.health, profile["traffic"]["open_at_end"]) == ("healthy", 3)
    assert profile["backlog"]["open_s"] == approx(3 * 1.8, rel=0.2)


@timed
def test_a_message_that_needs_no_reply_hides_no_hang_and_is_no_client_that_gave_up():
    handler = "\n        ".join(
        [
            "while (line := peer.recv(99)) not in (b'quit', b''):",
            "    time.sleep(60 * (line == b'block'))",
        ]
    )
    with servers.scripted(handler) as server, ExitStack() as stack:
        with profiling(server.pid) as profile:
            for _ in range(5):
                with waiting_clients(server.address, b"forget", 1) as (client,):
                    time.sleep(0.05)
                    client.sendall(b"quit")
            (client,) = stack.enter_context(waiting_clients(server.address, b"forget", 1))
            time.sleep(1.1)
            client.sendall(b"block")
            time.sleep(1.7)
    assert (profile.health, profile["traffic"]["abandoned"]) == ("hung", 0)
    assert profile["backlog"]["held"]["oldest_s"] == approx(1.7, abs=0.3)


@timed
def test_a_health_check_does_not_make_a_dead_upstream_healthy():
    with servers.scripted("time.sleep(60)") as upstream, servers.nginx(upstream) as nginx:
        with ExitStack() as stack, profiling(nginx.pid) as profile:
            stack.enter_context(waiting_clients(nginx.address, http_get("/proxy/"), 8))
            time.sleep(1.5)
            closed_loop(nginx.address, http_get(), each=1)
    assert profile.health is None
    assert f":{upstream.port}, which does not answer" in profile["verdict"]["text"]


def test_blocking_commands_that_begin_in_the_window_are_healthy():
    blpop = b"*3\r\n$5\r\nBLPOP\r\n$4\r\njobs\r\n$1\r\n0\r\n"
    with servers.redis() as redis, ExitStack() as stack, profiling(redis.pid) as profile:
        stack.enter_context(waiting_clients(redis.address, blpop, 4))
        time.sleep(1.7)
    assert profile.health == "healthy"
    assert profile["backlog"]["parked"]["old"] == profile["traffic"]["open_at_end"] == 4


def test_a_unix_socket_that_the_server_closes_unanswered_leaves_nothing_open(public_dir):
    path = public_dir / "socket"
    with servers.known("loop", address=path) as server, profiling(server.pid) as profile:
        with connect(path) as dropped:
            dropped.sendall(b"drop 0\n")
            assert dropped.recv(1) == b""
        time.sleep(0.3)
    assert profile["traffic"]["open_at_end"] == 0
    assert profile["traffic"]["unanswered_reads"] == 1
    assert not any(thread["has_request"] for thread in profile["places"])


@timed
def test_each_stall_at_full_speed_has_its_own_cause_and_its_requests(tmp_path):
    spin = b"EVAL \"local t = redis.call('time') for i = 1, 2e7 do end\" 0\r\n"
    with servers.redis("--enable-debug-command", "yes", cpu=SERVER_CPU) as redis:
        with profiling(redis.pid) as profile, connect(redis.address) as admin:
            options = {"cpu": CLIENT_CPU}
            load = threading.Thread(target=redis_benchmark, args=(redis, 100_000), kwargs=options)
            load.start()
            waits_ms = []
            for command in b"DEBUG SLEEP 0.055\r\n", spin, b"DEBUG SLEEP 0.2\r\n":
                time.sleep(0.12)
                began = time.monotonic()
                round_trip(admin, command, b"\r\n")
                waits_ms.append((time.monotonic() - began) * 1000)
            load.join()
    stalls = sorted(profile["stalls"], key=lambda stall: stall["at_s"])
    assert profile["requests"]["untimed"] > 0
    assert [stall["reason"] for stall in stalls] == ["sleep", "running", "sleep"]
    assert [stall["ms"] for stall in stalls] == approx(waits_ms, abs=10)
    assert all(45 <= stall["requests"] <= 52 for stall in stalls)
    assert stalls[0]["function"] == "debugCommand"
    buckets = profile["requests"]["histogram"]["buckets"]
    assert 3 * 45 <= sum(row["count"] for row in buckets if row["to_ms"] > 50) <= 3 * 52
    assert profile.view("stalls").count("sleeping in debugCommand") == 2
    assert check(profile, tmp_path, "requests.response_ms.max<150").returncode == 1


@timed
@pytest.mark.parametrize("style, clients", [("threads", 1), ("threads", 4), ("loop", 2)])
def test_requests_that_are_all_slow_are_no_stalls(style, clients):
    with servers.known(style) as server, profiling(server.pid) as profile:
        closed_loop(server.address, b"sleep 60000\n", each=5, clients=clients)
    assert profile["stalls"] == []


@timed
def test_a_freeze_of_many_threads_is_one_stall():
    with servers.known() as server, profiling(server.pid) as profile:
        closed_loop(server.address, QUICK, each=30)
        with ExitStack() as stack:
            clients = [stack.enter_context(connect(server.address)) for _ in range(20)]
            for index, client in enumerate(clients):
                client.sendall(b"sleep %d\n" % (600_000 - 10_000 * index))
                time.sleep(0.01)
            assert all(client.recv(9) for client in clients)
    (stall,) = profile["stalls"]
    assert (stall["ms"], stall["requests"]) == (approx(600, rel=0.1), 20)


@timed
def test_a_queue_for_four_workers_is_a_pool_with_its_ceiling():
    with servers.known("pool") as server, ThreadPoolExecutor(1) as load:
        load.submit(closed_loop, server.address, b"sleep 20000\n", 50, 12)
        profile = profile_of("-p", server.pid, "-d", 2)
    pool = profile["pool"]
    assert (profile.health, pool["kind"], pool["size"]) == ("saturated", "threads", 4)
    assert pool["ceiling"] == profile["capacity"]["ceiling"] == approx(4 / 0.020, rel=0.1)
    assert profile["findings"][0]["id"] == "pool_exhausted"
    # They finish together, and only one wakes the thread that answers. All are known in 3 turns.
    (process,) = profile["processes"]
    held_s = [each["time"]["blocked_s"] for each in process["threads"] if each["name"] == "worker"]
    assert max(held_s) - min(held_s) < 0.1


@timed
def test_a_loop_that_always_has_a_call_open_is_no_busy_worker():
    with (
        servers.backend() as backend,
        configured.haproxy(backend, server="maxconn 3", cpu=SERVER_CPU) as proxy,
        ThreadPoolExecutor(1) as load,
    ):
        asked = load.submit(wrk, f"http://{servers.HOST}:{proxy.port}/wait/50", 3, 16)
        profile = profile_of("-p", proxy.pid, "-d", 2)
        assert asked.result()
    assert (profile["pool"]["kind"], profile["pool"]["size"]) == ("upstream connections", 3)
    assert statistics.median(survey["busy_threads"] for survey in profile["surveys"]) == 0


@timed
def test_serve_and_top_follow_a_server_into_a_hang(public_dir):
    def metric(name, labels=""):
        return sample(exporter, f'perfbpf_{name}{{service="server"{labels}}}')

    def is_in(state):
        return metric("health", f',state="{state}"') == 1

    own_names = ("unshare", "--cgroup", PERFBPF)
    with servers.known("loop", backlog=2) as server, terminal(public_dir) as screen:
        with serving("-p", server.pid, command=own_names) as exporter, ExitStack() as stack:
            screen.start_top("-p", server.pid, "-i", 0.3)
            wait_until(lambda: is_in("healthy"), "a healthy server")
            screen.expect(r"server: healthy")
            clients = stack.enter_context(waiting_clients(server.address, FOR_EVER, 2))
            time.sleep(0.1)
            for _ in range(6):
                late = stack.enter_context(socket.socket())
                late.setblocking(False)
                late.connect_ex(server.address)
            reset_on_close(clients[0])
            clients[0].close()
            wait_until(lambda: is_in("hung"), "the hang")
            assert not is_in("healthy") and metric("open_requests") >= 4
            assert metric("oldest_open_request_seconds") > 1
            assert metric("refused_connections_total") >= 3
            assert metric("abandoned_requests_total") == 1
            screen.expect(rf"(?s)server: hung.*^server +{server.pid} .* hung ")


@timed
def test_a_stall_at_full_speed_is_in_the_histogram_of_serve():
    def at_most(seconds):
        labels = f'service="redis-server",le="{seconds}"'
        return sample(exporter, f"perfbpf_request_duration_seconds_bucket{{{labels}}}")

    own_names = ("unshare", "--cgroup", PERFBPF)
    with servers.redis("--enable-debug-command", "yes", cpu=SERVER_CPU) as redis:
        with serving("-p", redis.pid, command=own_names) as exporter:
            options = {"cpu": CLIENT_CPU}
            load = threading.Thread(target=redis_benchmark, args=(redis, 60_000), kwargs=options)
            load.start()
            time.sleep(0.2)
            closed_loop(redis.address, b"DEBUG SLEEP 0.15\r\n", 1, reply_end=b"\r\n")
            load.join()
            assert at_most("+Inf") == 60_003
            assert 45 <= at_most("+Inf") - at_most(0.1) <= 51
