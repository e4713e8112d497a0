"""What counts as a request, on which sockets, and when a caveat is due."""

import ssl
import time

import pytest
from pytest import approx

from harness import servers
from harness.loads import Clients, closed_loop, connect, http_get, receive
from harness.loads import redis_benchmark, round_trip
from harness.processes import run
from harness.profiler import profile_of, profiling

pytestmark = pytest.mark.usefixtures("each_socket_path")

QUICK = b"compute 100\n"


def counts_by_port(profile):
    return {port["port"]: port["count"] for port in profile["requests"]["ports"]}


@pytest.mark.timed
def test_requests_are_split_by_port_and_by_process():
    with servers.known() as quick, servers.known() as slow, servers.known() as stranger:
        with profiling([quick.pid, slow.pid]) as profile:
            closed_loop(quick.address, QUICK, each=70)
            load = closed_loop(slow.address, b"sleep 10000\n", each=30)
            closed_loop(stranger.address, QUICK, each=11)
    assert profile["requests"]["count"] == 100
    assert list(counts_by_port(profile).items()) == [(quick.port, 70), (slow.port, 30)]
    assert profile.process(quick.pid)["requests"]["count"] == 70
    assert profile.process(slow.pid)["requests"]["count"] == 30
    for slow_part in profile["requests"]["ports"][1], profile.process(slow.pid)["requests"]:
        assert slow_part["response_ms"]["mean"] == approx(load.mean_ms, rel=0.1)


def test_unix_socket(public_dir):
    path = public_dir / "server.sock"
    with servers.known(address=path) as server, Clients(path) as older:
        older.run(QUICK, 1)
        with profiling(server.pid) as profile:
            older.run(QUICK, 20)
            closed_loop(path, QUICK, each=30)
    (port,) = profile["requests"]["ports"]
    assert (port["port"], port["path"], port["count"]) == (0, str(path), 50)


def test_ipv6(loopback_only):
    with servers.known(address="::1") as server, profiling(server.pid) as profile:
        closed_loop(("::1", server.port), QUICK, each=50)
    assert counts_by_port(profile) == {server.port: 50}


@pytest.mark.parametrize("backlog", [128, 0])
def test_connections_older_and_newer_than_the_profile(backlog):
    with servers.known(backlog=backlog) as server, Clients(server.address) as older:
        older.run(QUICK, 1)
        with profiling(server.pid) as profile:
            older.run(QUICK, 20)
            closed_loop(server.address, QUICK, each=30)
    assert counts_by_port(profile) == {server.port: 50}


def test_clients_round_trips_are_not_requests():
    with servers.redis() as redis:
        profile = profile_of(
            "--", "redis-cli", "-h", servers.HOST, "-p", redis.port, "-r", 50, "ping"
        )
    assert profile["requests"] is None
    assert profile["traffic"]["upstream_round_trips"] == 50


def test_request_open_at_the_end_is_not_counted():
    with servers.known() as server, connect(server.address) as connection:
        with profiling(server.pid) as profile:
            round_trip(connection, QUICK)
            connection.sendall(b"sleep 60000000\n")
            time.sleep(0.2)
    assert profile["requests"]["count"] == 1
    assert profile["traffic"]["open_at_end"] == 1


def test_peeks_empty_reads_and_end_of_file_open_no_request():
    with servers.known("peek") as server, profiling(server.pid) as profile:
        for _ in range(5):
            connect(server.address).close()
            with connect(server.address) as connection:
                for _ in range(2):
                    time.sleep(0.1)
                    round_trip(connection, QUICK)
        time.sleep(0.1)
    assert profile["requests"]["count"] == 10
    assert profile["requests"]["response_ms"]["mean"] < 25
    assert profile["traffic"]["unanswered_reads"] == profile["traffic"]["open_at_end"] == 0


def test_no_state_carries_over_to_a_reused_descriptor():
    with servers.known() as server, profiling(server.pid) as profile:
        for _ in range(5):
            with connect(server.address) as dropped:
                dropped.sendall(b"drop 0\n")
                assert dropped.recv(1) == b""
            time.sleep(0.1)
            closed_loop(server.address, QUICK, each=1)
    assert profile["requests"]["count"] == 5
    assert profile["requests"]["response_ms"]["mean"] < 25
    assert profile["traffic"]["unanswered_reads"] == 5


@pytest.mark.parametrize(
    "version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"]
)
def test_a_tls_handshake_is_not_a_request(version):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = context.maximum_version = version
    with servers.nginx() as nginx, profiling(nginx.pid) as profile:
        for _ in range(100):
            with context.wrap_socket(connect((servers.HOST, nginx.ports["tls"]))) as connection:
                round_trip(connection, http_get())
    assert profile["traffic"]["tls_handshakes"] == profile["requests"]["count"] == 100
    assert profile.caveats == {"tls_handshakes"}


def test_a_pipelined_batch_is_one_round_trip_of_many_requests():
    with servers.redis() as redis, profiling(redis.pid) as profile:
        redis_benchmark(redis, 1600, "-P", 16, "-c", 1)
    requests = profile["requests"]
    assert (requests["count"], requests["round_trips"]) == (2 + 1600, 1 + 1600 // 16)
    assert requests["endpoints"][0]["name"] == "SET" and not profile.caveats


@pytest.mark.parametrize("mode, least, most", [("sampled", 200, 200), ("off", 10, 50)])
def test_http2_is_counted_in_streams_or_else_in_round_trips_with_a_caveat(mode, least, most):
    with servers.nginx() as nginx, profiling(nginx.pid, "--endpoints", mode) as profile:
        url = f"http://{servers.HOST}:{nginx.ports['http2']}/"
        result = run("h2load", "-n", 200, "-m", 20, url)
    assert "200 succeeded" in result.stdout
    assert least <= profile["requests"]["count"] <= most
    assert profile.caveats == ({"multiplexed"} if mode == "off" else set())


def test_memcached_noreply_is_reported_as_unanswered_reads():
    with servers.memcached() as memcached, profiling(memcached.pid) as profile:
        with connect(memcached.address) as connection:
            for _ in range(50):
                connection.sendall(b"set key 0 0 1 noreply\r\nx\r\n")
                time.sleep(0.005)
        time.sleep(0.1)
    assert profile["requests"] is None
    assert 0 < profile["traffic"]["unanswered_reads"] <= 50
    assert any("no reply" in note for note in profile["notes"])


def test_redis_pub_sub_is_reported_as_unasked_writes():
    with servers.redis() as redis, connect(redis.address) as subscriber:
        round_trip(subscriber, b"SUBSCRIBE news\r\n", b":1\r\n")
        with profiling(redis.pid) as profile, connect(redis.address) as publisher:
            for _ in range(50):
                round_trip(publisher, b"PUBLISH news hello\r\n", b":1\r\n")
                assert b"hello" in receive(subscriber)
    assert profile["requests"]["count"] == 50
    assert profile["traffic"]["unasked_writes"] == 50
    assert "unasked_writes" in profile.caveats


def test_messages_to_a_subscriber_do_not_stretch_its_last_request():
    with servers.redis() as redis, profiling(redis.pid) as profile:
        with connect(redis.address) as subscriber, connect(redis.address) as publisher:
            round_trip(subscriber, b"SUBSCRIBE news\r\n", b":1\r\n")
            for _ in range(10):
                time.sleep(0.1)
                round_trip(publisher, b"PUBLISH news hello\r\n", b":1\r\n")
                assert b"hello" in receive(subscriber)
    assert profile["requests"]["count"] == 11
    assert profile["traffic"]["unasked_writes"] == 10
    assert profile["requests"]["response_ms"]["max"] < 100


def test_100_continue_is_not_a_reply():
    interim = "peer.send(b'HTTP/1.1 100 Continue\\r\\n\\r\\n'); peer.recv(99)"
    with servers.scripted(f"while peer.recv(99): {interim}; peer.send(b'ok\\n')") as server:
        with profiling(server.pid) as profile, connect(server.address) as connection:
            for _ in range(20):
                round_trip(connection, b"PUT / HTTP/1.1\r\n\r\n", b"\r\n\r\n")
                round_trip(connection, b"body")
    assert profile["requests"]["count"] == 20


def test_greeting_is_not_a_reply_even_if_the_client_does_not_wait_for_it():
    script = "time.sleep(0.01); peer.send(b'hello\\n'); peer.recv(99); peer.send(b'ok\\n')"
    with servers.scripted(script) as server, profiling(server.pid) as profile:
        for _ in range(20):
            with connect(server.address) as connection:
                round_trip(connection, b"request\n")
    assert profile["requests"]["count"] == 20
