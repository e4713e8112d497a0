"""Queues inside a runtime, and waits that only look like locks."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop, connect, http_get, receive, reset_on_close
from harness.profiler import profiling

pytestmark = pytest.mark.timed

# It answers /health at once, and 40 a second of /queue. Others get no reply.
QUEUEING = """
let queue = [];
setInterval(() => {
    queue = queue.filter(reply => !reply.destroyed);
    queue.shift()?.end("ok\\n");
}, 25);
require("http").createServer((request, reply) => {
    if (request.url == "/health") reply.end("ok\\n");
    if (request.url == "/queue") queue.push(reply);
}).listen(0, "127.0.0.1", function () { console.log(this.address().port) });
"""


def queueing():
    return servers.announcing("node", "-e", QUEUEING, cpu=None)


def ask(stack, server, path):
    connection = stack.enter_context(connect(server.address))
    connection.sendall(http_get(path))
    return connection


@pytest.mark.parametrize("patience", [None, 20])
def test_a_queue_inside_the_runtime_is_an_overload(patience):
    with queueing() as server, ExitStack() as stack, profiling(server.pid) as profile:
        clients = []
        for index in range(250):
            clients.append(ask(stack, server, "/queue"))
            if patience and index >= patience:
                leaving = clients[index - patience]
                reset_on_close(leaving)
                leaving.close()
            time.sleep(0.01)
    assert profile.health == "overloaded"


def test_a_long_queue_of_goroutines_is_no_stall():
    with servers.go() as server, ExitStack() as stack:
        for _ in range(100):
            ask(stack, server, "/mutex")
        with profiling(server.pid) as profile:
            for _ in range(300):
                ask(stack, server, "/mutex")
                time.sleep(0.003)
    assert not [stall for stall in profile["stalls"] if stall["reason"] == "running"]


def test_the_threads_of_a_collector_are_no_spare_workers():
    with servers.java() as server, ThreadPoolExecutor(1) as load:
        closed_loop(server.address, http_get("/sleep"), each=2, clients=4)
        with profiling(server.pid) as profile:
            load.submit(closed_loop, server.address, http_get("/gc"), 3)
            closed_loop(server.address, http_get("/sleep"), each=50, clients=12)
    assert (profile.health, profile["pool"]["size"]) == ("saturated", 4)


def test_health_checks_do_not_make_a_server_that_parks_all_else_healthy():
    with queueing() as server, ExitStack() as stack, profiling(server.pid) as profile:
        for index in range(60):
            ask(stack, server, "/lost" if index % 6 else "/health")
            time.sleep(0.04)
    assert profile.health is None and "hung in part" in profile["verdict"]["text"]


def test_replies_to_requests_from_before_the_window_are_counted():
    with servers.known() as server, ExitStack() as stack:
        clients = [stack.enter_context(connect(server.address)) for _ in range(5)]
        for client in clients:
            client.sendall(b"sleep 2000000\n")
        with profiling(server.pid) as profile:
            assert all(receive(client) for client in clients)
    assert profile["requests"]["count"] == profile["traffic"]["cut_at_start"] == 5
    assert profile["requests"]["response_ms"]["mean"] == approx(2000, rel=0.05)


def test_what_a_server_drains_after_its_last_word_is_no_request():
    handler = "peer.recv(4); peer.send(b'ok'); peer.shutdown(socket.SHUT_WR); peer.recv(99)"
    with servers.scripted(handler) as server, profiling(server.pid) as profile:
        for _ in range(10):
            with connect(server.address) as client:
                client.sendall(b"head and trailer")
                assert receive(client) == b"ok"
        time.sleep(0.05)
    traffic = profile["traffic"]
    assert (traffic["arrived"], traffic["unanswered_reads"]) == (10, 0)


@pytest.mark.parametrize(
    "verb, words", [(b"doze", "in a sleep"), (b"hand", "on a condition variable")]
)
def test_a_condition_variable_is_no_lock_and_sets_no_ceiling(verb, words):
    with servers.known() as server, profiling(server.pid) as profile:
        closed_loop(server.address, verb + b" 20000\n", each=25, clients=4)
    text = profile["verdict"]["text"]
    assert (profile.health, profile["capacity"]["wait"]) == ("healthy", None)
    assert words in text and "holding the lock" not in text
