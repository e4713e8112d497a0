"""Real servers under their usual clients: CPU per request, throughput and the client's p99."""

import csv
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import ceil
from pathlib import Path
from statistics import quantiles

from processes import Unavailable, cpu_ns, pinned, reaped_cpu_ns
from real_servers import nginx_server, postgres_server
from redis_server import HOST, Redis, redis_server
from scenarios import Machine, Metric, Subject, Target

# Takes seconds, and gives the number of requests and their p99 in µs.
Client = Callable[[float], tuple[int, float]]
US_PER = {"us": 1, "ms": 1e3, "s": 1e6}
REAP_S = 0.05


def output_of(machine: Machine, command: list[str]) -> str:
    result = subprocess.run(
        pinned(machine.other_cores, command), capture_output=True, text=True, cwd=machine.scratch
    )
    if result.returncode:
        raise Unavailable(f"{command[0]} failed: {result.stderr.strip()[-200:]}")
    return result.stdout


def served(target: Redis | Target, client: Client) -> Subject:
    def used_ns() -> int:
        return cpu_ns(target.pid) + reaped_cpu_ns(target.pid)

    def measure(seconds: float) -> tuple[float, ...]:
        before_ns, began = used_ns(), time.monotonic()
        requests, p99_us = client(seconds)
        elapsed_s = time.monotonic() - began
        time.sleep(REAP_S)
        return (used_ns() - before_ns) / 1000 / requests, requests / elapsed_s, p99_us

    measure(1)
    return Subject(target, measure, target_is_loaded=True)


@contextmanager
def redis(machine: Machine, clients: int) -> Iterator[Subject]:
    per_second, warm_ups = 10_000.0, 2

    def client(seconds: float) -> tuple[int, float]:
        """redis-benchmark takes a count, which is fixed by the rate in the warm-up."""
        nonlocal per_second, warm_ups
        count = round(per_second * seconds)
        command = ["redis-benchmark", "-h", HOST, "-p", str(server.port), "--csv", "-t", "set"]
        output = output_of(machine, [*command, "-c", str(clients), "-n", str(count)])
        (row,) = csv.DictReader(output.splitlines())
        if warm_ups:
            per_second, warm_ups = float(row["rps"]), warm_ups - 1
        return count, float(row["p99_latency_ms"]) * US_PER["ms"]

    with redis_server(machine.measured_core, machine.scratch) as server:
        client(1)
        yield served(server, client)


def wrk(machine: Machine, url: str, connections: int, seconds: float) -> tuple[int, float]:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{ceil(seconds)}s", "--latency", url]
    output = output_of(machine, command)
    ((p99, unit),) = re.findall(r"99%\s+([\d.]+)(\w+)", output)
    return int(re.findall(r"(\d+) requests in", output)[0]), float(p99) * US_PER[unit]


@contextmanager
def nginx(machine: Machine) -> Iterator[Subject]:
    with nginx_server(machine) as (pid, url):
        yield served(Target(pid), partial(wrk, machine, url, 16))


@contextmanager
def postgres(machine: Machine) -> Iterator[Subject]:
    def client(seconds: float) -> tuple[int, float]:
        output_of(machine, [*pgbench, "-n", "-S", "-c4", f"-T{ceil(seconds)}", "-l", "postgres"])
        log: Path = next(machine.scratch.glob("pgbench_log.*"))
        times_us = [int(line.split()[2]) for line in log.read_text().splitlines()]
        log.unlink()
        return len(times_us), quantiles(times_us, n=100)[-1]

    with postgres_server(machine) as (pid, pgbench):
        yield served(Target(pid), client)


METRICS = (Metric("CPU per request", "µs"), Metric("throughput", "req/s"), Metric("p99", "µs"))
