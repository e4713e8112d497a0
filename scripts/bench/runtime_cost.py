"""What naming a language's frames costs a server in it, on its cheapest route."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from statistics import median

from attach import attached
from comparisons import DEFAULT
from hook_cost import SETTLE_S, bpf_run_time_counted, read_runs
from pairs import ratio_cell, run_rounds
from processes import Unavailable, background, family_cpu_ns, last_line, pinned
from redis_server import HOST, START_LIMIT_S, free_port
from scenarios import ROOT, Machine, Settings, Subject, Target
from server_cost import wrk
from table import Result, Table
from tools import Program, Tool, perfbpf

ROUNDS = 8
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
TOOLS = [Tool("naming", "naming", (NAMING,), (UNREAD,)), DEFAULT]


def listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


@contextmanager
def shop(machine: Machine, command: str) -> Iterator[Subject]:
    def measure(seconds: float) -> tuple[float, ...]:
        before_ns = family_cpu_ns(server.pid)
        requests, _ = wrk(machine, f"http://{HOST}:{port}/quick", 4, seconds)
        return (family_cpu_ns(server.pid) - before_ns) / 1000 / requests, requests

    port, log = free_port(), machine.scratch / "shop.log"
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
            measure(WARM_UP_S.get(command.split()[0], 1))
            yield Subject(Target(server.pid), measure, target_is_loaded=True)
        finally:
            server.terminate()  # gunicorn ends its worker
            server.wait(START_LIMIT_S)


def hook_ns(program: Program, subject: Subject, machine: Machine, seconds: float) -> float:
    """The run time of the BPF programs for a request."""

    def total_ns() -> int:
        return sum(runs.ns for runs in read_runs(running.process.pid).values())

    with bpf_run_time_counted(), attached([program], machine, [subject.target.pid]) as (running,):
        subject.measure(SETTLE_S)
        before_ns = total_ns()
        _, requests = subject.measure(seconds)
        used_ns = total_ns() - before_ns
        running.finish()
    return used_ns / requests


def measure_runtimes(machine: Machine, settings: Settings) -> Result:
    rounds = settings.rounds or ROUNDS
    table = Table(
        ["server", "µs a request", "naming, in the hooks", "naming", "all of perfbpf", "own CPU"]
    )
    for name, command in SHOPS.items():
        try:
            with shop(machine, command) as subject:
                pairs, failures = run_rounds(TOOLS, subject, machine, settings.seconds, rounds)
                named, unread = (
                    hook_ns(each, subject, machine, 2 * settings.seconds)
                    for each in (NAMING, UNREAD)
                )
            if failures:
                raise next(iter(failures.values()))
        except Unavailable as reason:
            table.add_unavailable(name, reason)
            continue
        cpu_us = median(pair.base.values[0] for pair in pairs[DEFAULT])
        table.add(
            name,
            f"{cpu_us:,.0f}",
            f"{(named - unread) / 1000 / cpu_us:+.1%}",
            *(ratio_cell(pairs[tool], 0) for tool in TOOLS),
            f"{median(pair.attached.attached_cores for pair in pairs[DEFAULT]):.2%}",
        )
    return Result(f"Each ratio has {rounds} pairs of {settings.seconds:g} s runs.", [table])
