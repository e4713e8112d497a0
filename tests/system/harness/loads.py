"""Bounded loads, each with the client's own account of what it sent."""

import mmap
import os
import random
import re
import selectors
import socket
import statistics
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from .processes import TIMEOUT_S, run
from .servers import HOST

REPLY_END = b"ok\n"  # of every server in tests/workloads, and of the tests' nginx
WRK_CONNECTIONS = 4


@dataclass
class Load:
    times_ms: list

    @property
    def count(self):
        return len(self.times_ms)

    @property
    def mean_ms(self):
        return statistics.fmean(self.times_ms)

    @property
    def median_ms(self):
        return statistics.median(self.times_ms)


def connect(address):
    """To a (host, port) pair, or to the path of a Unix socket."""
    if isinstance(address, tuple):
        connection = socket.create_connection(address, TIMEOUT_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(TIMEOUT_S)
    connection.connect(str(address))
    return connection


def reset_on_close(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def receive(connection):
    data = connection.recv(65536)
    assert data, "the server closed the connection"
    return data


def round_trip(connection, request, reply_end=REPLY_END):
    connection.sendall(request)
    reply = b""
    while not reply.endswith(reply_end):
        reply += receive(connection)
    return reply


def http_get(path="/"):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


class Clients:
    """Keep-alive connections, each of which sends its next request when the last is answered."""

    def __init__(self, address, count=1):
        self.connections = [connect(address) for _ in range(count)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self.connections:
            connection.close()

    def run(self, request, each, reply_end=REPLY_END):
        times_ms = []
        with selectors.DefaultSelector() as selector:

            def send(connection, left):
                sent = time.monotonic()
                connection.sendall(request)
                selector.register(connection, selectors.EVENT_READ, (sent, left, bytearray()))

            for connection in self.connections:
                send(connection, each - 1)
            while selector.get_map():
                ready = selector.select(TIMEOUT_S)
                now = time.monotonic()
                assert ready, "timed out waiting for a reply"
                for key, _ in ready:
                    sent, left, reply = key.data
                    reply += receive(key.fileobj)
                    if reply.endswith(reply_end):
                        times_ms.append((now - sent) * 1000)
                        selector.unregister(key.fileobj)
                        if left:
                            send(key.fileobj, left - 1)
        return Load(times_ms)

    def run_thinking(self, request, each, think_ms, reply_end=REPLY_END):
        """Each client pauses before a request, for a random time whose mean is `think_ms`.

        Given a list of requests, it sends them in turn.
        """
        requests = request if isinstance(request, list) else [request]

        def client(seed, connection):
            generator, times_ms = random.Random(seed), []
            for turn in range(each):
                time.sleep(generator.expovariate(1000 / think_ms))
                sent = time.monotonic()
                round_trip(connection, requests[turn % len(requests)], reply_end)
                times_ms.append((time.monotonic() - sent) * 1000)
            return times_ms

        count = len(self.connections)
        with ThreadPoolExecutor(count) as pool:
            return Load(sum(pool.map(client, range(count), self.connections), []))


def closed_loop(address, request, each, clients=1, reply_end=REPLY_END):
    with Clients(address, clients) as connected:
        return connected.run(request, each, reply_end)


def wrk(url, seconds=1, connections=WRK_CONNECTIONS, cpu=None):
    """Returns the number of replies read. It leaves up to one unread on each connection."""
    output = run("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", url, cpu=cpu).stdout
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    return int(re.search(r"(\d+) requests in", output)[1])


def redis_benchmark(server, count, *options, cpu=None):
    """Sends `count` SETs, after one round trip of two commands for the server's settings."""
    target = ["-h", HOST, "-p", server.port]
    return run("redis-benchmark", *target, "-t", "set", "-n", count, "--csv", *options, cpu=cpu)


@contextmanager
def slow_disk(folder):
    """Rewrites one file of 8 MB, past the cache. A fast disk's sync takes less than a wake-up."""
    begun, done = threading.Event(), threading.Event()

    def rewrite():
        with mmap.mmap(-1, 8 * 2**20) as aligned:
            while not done.is_set():
                os.pwrite(fd, aligned, 0)
                begun.set()

    fd = os.open(folder / "ballast", os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(rewrite)
        try:
            assert begun.wait(TIMEOUT_S)
            yield
        finally:
            done.set()
            writer.result()
            os.close(fd)
