"""What naming a language's frames costs a server in it, on its cheapest route."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import ceil
from statistics import median

from pairs import median_cell
from processes import Unavailable, background, last_line, pinned
from redis_server import HOST, START_LIMIT_S, free_port
from scenarios import ROOT, Machine, Settings
from server_cost import wrk
from table import Result, Table
from tools import Program, perfbpf
from twins import CONNECTIONS, Crossover, Server, cross_over

ROUNDS = 12  # half as many for all of perfbpf, which is far above the noise
RUN_LENGTH = 3  # as a multiple of --seconds
WARM_UP_S = {"java": 40, "env": 8}  # until a JIT has compiled the route; else 1
JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"
SHOPS = {
    "Flask under gunicorn": "/usr/bin/python3 -B -m gunicorn --threads 4 -b {host}:{port}"
    " --chdir {source} shop_flask:app",
    "Tomcat": "java -cp {built}:{jars} ShopJava {port} 8",
    "Go's net/http": "{built}/shop_go_stripped {port}",
    "Express": "env NODE_PATH=/usr/share/nodejs node {source}/shop_express.js {port}",
    "PHP's own server": "php -q -S {host}:{port} {source}/shop_php.php",
    "Sinatra under Puma": "puma -q -e production -t 4:4 -b tcp://{host}:{port}"
    " {source}/shop_sinatra.ru",
}
NAMING = replace(perfbpf(), evidence=r'"named":\s*true')
UNREAD = replace(perfbpf(), command=f"env PERFBPF_WITHOUT=runtimes {perfbpf().command}")


def listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


@contextmanager
def shop(machine: Machine, command: str) -> Iterator[Server]:
    port = free_port()
    log, url = machine.scratch / f"shop-{port}.log", f"http://{HOST}:{port}/quick"
    folders = {"source": ROOT / "tests/workloads/runtimes", "built": machine.build / "workloads"}
    words = [word.format(host=HOST, port=port, jars=JARS, **folders) for word in command.split()]
    words = ["env", "-C", str(machine.scratch), *words]
    with background(pinned({machine.measured_core}, words), log) as server:
        deadline = time.monotonic() + START_LIMIT_S
        while not listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise Unavailable(f"it did not start: {last_line(log)}")
            time.sleep(0.05)
        try:
            wrk(machine, url, CONNECTIONS, WARM_UP_S.get(command.split()[0], 1))
            yield Server(server.pid, url)
        finally:
            server.terminate()  # gunicorn ends its worker
            server.wait(START_LIMIT_S)


def ratio_cell(crossovers: list[Crossover]) -> str:
    ratios = [each.tool.server_us / each.base.server_us for each in crossovers]
    return median_cell(ratios, decimals=3)


def own_cell(crossovers: list[Crossover]) -> str:
    costs = [(each.base, each.tool) for each in crossovers]
    shares = (median(cost.tool_us / cost.server_us for cost in side) for side in zip(*costs))
    return " → ".join(f"{share:.1%}" for share in shares)


def measure_runtimes(machine: Machine, settings: Settings) -> Result:
    rounds, seconds = settings.rounds or ROUNDS, RUN_LENGTH * settings.seconds

    def compare(base: Program | None, tool: Program) -> list[Crossover]:
        count = rounds if base else ceil(rounds / 2)
        return [cross_over((one, other), base, tool, machine, seconds) for _ in range(count)]

    table = Table(["server", "µs a request", "naming", "own CPU, without → with", "all of perfbpf"])
    for name, command in SHOPS.items():
        try:
            with shop(machine, command) as one, shop(machine, command) as other:
                if not table.rows:
                    floor = ratio_cell(compare(UNREAD, UNREAD))
                    table.add("nothing (the noise floor)", "", floor, "", "")
                naming, whole = compare(UNREAD, NAMING), compare(None, NAMING)
        except Unavailable as reason:
            table.add_unavailable(name, reason)
            continue
        cpu_us = median(each.base.server_us for each in whole)
        table.add(name, f"{cpu_us:,.0f}", ratio_cell(naming), own_cell(naming), ratio_cell(whole))
    runs = f"A ratio has {rounds} crossovers of two {seconds:g} s runs; the last column's, half."
    return Result(runs, [table])
