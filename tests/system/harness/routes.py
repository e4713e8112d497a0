"""Servers whose routes have known costs, a load that mixes them, and the rows that come of it."""

import random
import re
import shutil
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from . import configured, servers
from .loads import connect, http_get, round_trip
from .paths import workload, workload_source
from .processes import run, wait_until
from .truth import descendants, settle

COSTS_MS = {"/light": 3, "/medium": 6, "/heavy": 12}


def _python(name, command):
    return configured.from_config("", command, lambda to: shutil.copy(workload_source(name), to))


@contextmanager
def _flask(redis_port, threads, workers):
    options = f"--threads {threads} --workers {workers} --keep-alive 60 --preload"
    program = f"env REDIS_PORT={redis_port} {sys.executable} -m gunicorn"
    with _python("routes_flask.py", f"{program} -b $listen {options} routes_flask:app") as server:
        wait_until(lambda: len(descendants(server.pid)) == workers, "its workers")
        settle(server.pid)
        yield server


def _c(model):
    return lambda port: servers.announcing(workload("routes"), model, port, cpu=None)


MODELS = {
    **{model: _c(model) for model in ("threads", "processes", "loop", "pool")},
    "flask": lambda port: _flask(port, threads=4, workers=1),
    "flask_workers": lambda port: _flask(port, threads=1, workers=3),
    "asyncio": lambda port: _python(
        "routes_asyncio.py", f"{sys.executable} routes_asyncio.py $port {port}"
    ),
    "node": lambda port: servers.announcing("node", workload("routes_node.js"), port, cpu=None),
    "go": lambda port: servers.announcing(workload("routes_go"), port, cpu=None),
    "java": lambda port: servers.announcing(*servers.java_command("RoutesJava"), cpu=None),
}


def uvicorn(loop):
    """It has /light and /heavy, and no upstream."""
    options = f"--port $port --loop {loop} --lifespan off --no-access-log"
    return _python("routes_asgi.py", f"{sys.executable} -m uvicorn {options} routes_asgi:app")


@contextmanager
def serving(model):
    """The Server, whose ports["redis"] is its upstream's."""
    with servers.redis() as redis, MODELS[model](redis.port) as server:
        server.ports["redis"] = redis.port
        yield server


def mixed_load(server, paths, each, clients=4, think_ms=0, keep_alive=True):
    """Each client sends every path `each` times, in its own order. Returns their times in ms."""

    def client(seed):
        generator, times_ms = random.Random(seed), []
        connection = connect(server.address)
        for path in generator.sample(list(paths) * each, len(paths) * each):
            time.sleep(generator.expovariate(1000 / think_ms) if think_ms else 0)
            sent = time.monotonic()
            reply = round_trip(connection, http_get(path))
            times_ms.append((path, (time.monotonic() - sent) * 1000))
            if not keep_alive or b"Connection: close" in reply:
                connection.close()
                connection = connect(server.address)
        connection.close()
        return times_ms

    by_path = defaultdict(list)
    with ThreadPoolExecutor(clients) as pool:
        for path, ms in sum(pool.map(client, range(clients)), []):
            by_path[path].append(ms)
    return by_path


def endpoints(profile):
    """By name; rows of one name in several processes or protocols are not expected."""
    rows = profile["requests"]["endpoints"]
    assert len({row["name"] for row in rows}) == len(rows)
    return {row["name"]: row for row in rows}


def counts(profile):
    return {name: row["count"] for name, row in endpoints(profile).items() if row["count"]}


def h2load(count, *options):
    """Returns the mean time of a request, in ms."""
    output = run("h2load", "-n", count, *options, cpu=0).stdout
    assert f"{count} succeeded" in output, output
    mean, unit = re.search(r"time for request: +\S+ +\S+ +([\d.]+)(\w+)", output).groups()
    return float(mean) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit]
