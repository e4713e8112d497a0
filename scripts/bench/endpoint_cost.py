"""What endpoints add to the cost of a profile, and what --tls adds to that."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from processes import Unavailable
from real_servers import NGINX_CONFIG, started
from redis_server import HOST, free_port, redis_server
from runtime_cost import RUN_LENGTH, own_cell, ratio_cell
from scenarios import Machine, Settings
from shops import SHOPS, shop
from table import Result, Table
from tools import Program, perfbpf
from twins import Server, cross_over

Starter = Callable[[Machine], AbstractContextManager[Server]]

ROUNDS = 8
OFF = perfbpf("--endpoints off")
NAMING = replace(perfbpf(), evidence=r'"kind":\s*"named"')
TLS = replace(perfbpf("--tls --no-children"), evidence=NAMING.evidence)
CERTIFICATE = "openssl req -x509 -newkey rsa -nodes -subj /CN=localhost -keyout key -out cert"


@contextmanager
def redis(machine: Machine) -> Iterator[Server]:
    with redis_server(machine.measured_core, Path(tempfile.mkdtemp(dir=machine.scratch))) as server:
        yield Server(server.pid, "", server)


@contextmanager
def nginx(machine: Machine, scheme: str = "http") -> Iterator[Server]:
    folder, port = Path(tempfile.mkdtemp(dir=machine.scratch)), free_port()
    listen = str(port)
    if scheme == "https":
        subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        listen += " ssl; ssl_certificate cert; ssl_certificate_key key"
    (folder / "nginx.conf").write_text(NGINX_CONFIG.format(host=HOST, port=listen))
    command = ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    with started(replace(machine, scratch=folder), command, "using the") as pid:
        yield Server(pid, f"{scheme}://{HOST}:{port}/quick")


ROWS: dict[str, tuple[Starter, Program, Program]] = {
    "Redis": (redis, OFF, NAMING),
    "nginx": (nginx, OFF, NAMING),
    **{
        name: (partial(shop, command=SHOPS[name]), OFF, NAMING)
        for name in ("Go's net/http", "Express", "Flask under gunicorn")
    },
    "nginx with TLS: `--tls`": (partial(nginx, scheme="https"), perfbpf("--no-children"), TLS),
}


def measure_endpoints(machine: Machine, settings: Settings) -> Result:
    rounds, seconds = settings.rounds or ROUNDS, RUN_LENGTH * settings.seconds
    table = Table(["server", "µs a request", "with endpoints", "own CPU, without → with"])
    for name, (start, base, tool) in ROWS.items():
        try:
            with start(machine) as one, start(machine) as other:
                runs = [
                    cross_over((one, other), base, tool, machine, seconds) for _ in range(rounds)
                ]
        except Unavailable as reason:
            table.add_unavailable(name, reason)
            continue
        cpu_us = median(each.base.server_us for each in runs)
        table.add(name, f"{cpu_us:,.0f}", ratio_cell(runs), own_cell(runs))
    return Result(f"A ratio has {rounds} crossovers of two {seconds:g} s runs.", [table])
