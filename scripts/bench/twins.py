"""Two like servers that take turns on one core, so that the machine's noise falls on both.

Each has a tool of its own attached. Whatever tells the two servers apart, such as the choices of
their compilers, cancels when the tools change places.
"""

import re
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

from attach import PATIENCE_S, attached
from processes import Unavailable, background, family_cpu_ns, last_line, pinned
from redis_server import Redis
from scenarios import Machine
from tools import Program

TURN_S = 0.025
CONNECTIONS = 4


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    redis: Redis | None = None  # asked by redis-benchmark, not by wrk

    def client(self) -> list[str]:
        if self.redis:
            return self.redis.load_command()
        return ["wrk", "-t1", f"-c{CONNECTIONS}", "-d1h", self.url]


@dataclass(frozen=True)
class Cost:
    """CPU time for a request."""

    server_us: float
    tool_us: float


@dataclass(frozen=True)
class Crossover:
    base: Cost
    tool: Cost


def count_in(log: Path) -> int:
    found = re.search(r"([1-9]\d*) requests in", log.read_text())
    if not found or "Non-2xx" in log.read_text():
        raise Unavailable(f"wrk failed: {last_line(log)}")
    return int(found[1])


def take_turns(servers: Sequence[Server], machine: Machine, seconds: float) -> list[int]:
    """Loads one server at a time, and gives the number of requests to each."""
    logs = [machine.scratch / f"wrk-{index}.log" for index in range(len(servers))]
    earlier = [server.redis.commands_processed() if server.redis else 0 for server in servers]
    with ExitStack() as stack:
        clients = []
        for server, log in zip(servers, logs):
            command = server.client()
            clients.append(
                stack.enter_context(background(pinned(machine.other_cores, command), log))
            )
            time.sleep(2 * TURN_S)
            clients[-1].send_signal(signal.SIGSTOP)
        for client in clients * round(seconds / TURN_S / len(clients)):
            client.send_signal(signal.SIGCONT)
            time.sleep(TURN_S)
            client.send_signal(signal.SIGSTOP)
        for client in clients:
            client.send_signal(signal.SIGCONT)
            time.sleep(TURN_S)  # until its main thread sleeps again, and so takes the signal
            client.send_signal(signal.SIGINT)
            client.wait(PATIENCE_S)
    return [
        server.redis.commands_processed() - before if server.redis else count_in(log)
        for server, before, log in zip(servers, earlier, logs)
    ]


def costs(sides: Sequence[tuple[Server, Program]], machine: Machine, seconds: float) -> list[Cost]:
    servers = [server for server, _ in sides]
    with ExitStack() as stack:
        tools = [
            stack.enter_context(attached([program], machine, [server.pid]))
            for server, program in sides
        ]

        def used_ns() -> list[tuple[int, int]]:
            return [
                (family_cpu_ns(server.pid), sum(family_cpu_ns(each.process.pid) for each in own))
                for server, own in zip(servers, tools)
            ]

        before = used_ns()
        requests = take_turns(servers, machine, seconds)
        after = used_ns()
        for each in sum(tools, []):
            each.finish()
            each.require_evidence()
    return [
        Cost(*((end - start) / 1000 / count for start, end in zip(first, last)))
        for first, last, count in zip(before, after, requests)
    ]


def cross_over(
    twins: Sequence[Server], base: Program, tool: Program, machine: Machine, seconds: float
) -> Crossover:
    def mean(one: Cost, other: Cost) -> Cost:
        return Cost(sqrt(one.server_us * other.server_us), sqrt(one.tool_us * other.tool_us))

    first = costs(list(zip(twins, (base, tool))), machine, seconds)
    second = costs(list(zip(twins, (tool, base))), machine, seconds)
    return Crossover(mean(first[0], second[1]), mean(first[1], second[0]))
