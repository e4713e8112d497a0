"""Set-ups that several scenarios share."""

import re
import subprocess
from pathlib import Path

from harness import configured, servers
from harness.paths import workload
from harness.processes import CLIENT_CPU, SERVER_CPU, spawn

from ..protocols import Mariadb

LEDGER_SOURCE = Path(__file__).parents[1] / "ledger.c"


def redis(stage, config=""):
    return stage.start(configured.redis(config, cpu=SERVER_CPU))


def postgres(stage, *options):
    quiet = ["-c", "log_min_messages=panic"]
    return stage.start(servers.postgres(*quiet, *options, under=configured.ON_DISK))


def benchmark(server, *options, unix=False):
    """redis-benchmark at full speed, during a block."""
    target = ["-s", server.folder / "redis.sock"] if unix else ["-p", server.port]
    command = ["redis-benchmark", *target, "-q", "-c", 20, *options]
    return spawn(*command, cpu=CLIENT_CPU, stdout=subprocess.DEVNULL)


def endless_gets(stage, server):
    stage.start(benchmark(server, "-t", "get", "-n", 10**7))


def lua_spin(ms):
    """A Redis request that computes for so long."""
    now_us = "local function now() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end"
    return ["EVAL", f"{now_us} local stop = now() + {ms * 1000} while now() < stop do end", "0"]


def mariadb_with_ledger(stage):
    server = stage.start(configured.mariadb(plugin=workload("ledger.so")))
    names = re.findall(r"SQL_FUNCTION\((ledger_\w+)", LEDGER_SOURCE.read_text())
    creations = [f"CREATE FUNCTION {name} RETURNS INTEGER SONAME 'ledger.so'" for name in names]
    stage.connect(Mariadb, server, *creations)
    return server


def ledger_line(comment):
    lines = LEDGER_SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def cgi(command):
    """Prepares a server's folder with page.cgi, which runs the shell command and then answers."""

    def prepare(folder):
        page = folder / "page.cgi"
        page.write_text(f"#!/bin/sh\n{command}\nprintf 'Content-Length: 2\\r\\n\\r\\nok'\n")
        page.chmod(0o755)

    return prepare


def download(megabytes):
    """Prepares a server's folder with a file of that size, named big."""
    return lambda folder: (folder / "big").write_bytes(bytes(megabytes << 20))


def postgres_waits(connection):
    """What each client's backend is waiting for now, such as Lock:tuple."""
    return connection.ask(
        "SELECT concat(wait_event_type, ':', wait_event) FROM pg_stat_activity"
        " WHERE state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )


def postgres_lock_waits(connection):
    return sum(wait.startswith("Lock:") for wait in postgres_waits(connection))
