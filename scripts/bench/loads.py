"""Real servers, and what the spinning client asks of each."""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from real_servers import nginx_server, postgres_server
from redis_server import HOST, redis_server
from scenarios import Machine, Subject, Target
from shops import SHOPS, shop
from spinner import Traffic, spinning
from twins import CONNECTIONS

QUIET_S = 0.3  # after this long without a byte, a reply is over
QUERY = b"SELECT abalance FROM pgbench_accounts WHERE aid = 4242\0"


def command(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


SET = command(b"SET", b"key:000000000000", b"xxx")
OK = b"+OK\r\n"


def reply_to(port: int, request: bytes) -> bytes:
    reply = b""
    with socket.create_connection((HOST, port), QUIET_S) as connection, suppress(TimeoutError):
        connection.sendall(request)
        while part := connection.recv(65536):
            reply += part
    return reply


@contextmanager
def redis(
    machine: Machine,
    connections: int = 50,
    unix: bool = False,
    reply_bytes: int = 0,
    renews: bool = False,
) -> Iterator[Subject]:
    with redis_server(machine.measured_core, machine.scratch) as server:
        address: int | str = str(server.socket) if unix else server.port
        traffic = Traffic(address, connections, SET, OK, renews=renews)
        if reply_bytes:
            reply_to(server.port, command(b"SET", b"large", b"x" * reply_bytes))
            traffic = replace(traffic, request=command(b"GET", b"large"), ending=b"x\r\n")
        with spinning(machine, Target(server.pid, str(server.allocator)), traffic) as subject:
            yield subject


def http_traffic(url: str, connections: int) -> Traffic:
    parts = urlsplit(url)
    request = f"GET {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n\r\n".encode()
    assert parts.port
    return Traffic(parts.port, connections, request, reply_to(parts.port, request)[-4:])


@contextmanager
def nginx(machine: Machine) -> Iterator[Subject]:
    with nginx_server(machine) as (pid, url):
        with spinning(machine, Target(pid), http_traffic(url, 16)) as subject:
            yield subject


def sized(body: bytes) -> bytes:
    return struct.pack("!I", 4 + len(body)) + body


@contextmanager
def postgres(machine: Machine) -> Iterator[Subject]:
    startup = sized(struct.pack("!HH", 3, 0) + b"user\0postgres\0\0")
    with postgres_server(machine) as (pid, port, _):
        traffic = Traffic(port, 4, b"Q" + sized(QUERY), b"Z" + sized(b"I"), greeting=startup)
        with spinning(machine, Target(pid), traffic) as subject:
            yield subject


@contextmanager
def language(machine: Machine, name: str) -> Iterator[Subject]:
    with shop(machine, SHOPS[name]) as server:
        traffic = http_traffic(server.url, CONNECTIONS)
        with spinning(machine, Target(server.pid), traffic, warm_up_s=2) as subject:
            yield subject
