"""Debian's own programs under load, on loopback. Each yields the PIDs that do the work."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from processes import Unavailable, background, children, last_line, pinned
from redis_server import HOST, START_LIMIT_S, free_port, redis_server
from scenarios import WARM_UP_S, Machine

LONGEST_LOAD_S = 120
NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen {host}:{port}; location / {{ return 200 "ok"; }} }}
}}
"""
PYTHON_JOB = f"""
import json, re, time, zlib
print("started", flush=True)
while time.process_time() < {LONGEST_LOAD_S}:
    text = json.dumps([dict(key=str(i), values=list(range(20))) for i in range(500)])
    sorted(re.findall("[0-9]+", text), key=int), json.loads(text), zlib.compress(text.encode())
"""


@contextmanager
def started(machine: Machine, command: Sequence[str], ready: str) -> Iterator[int]:
    log = machine.scratch / "server.log"
    with background(pinned({machine.measured_core}, command), log) as process:
        deadline = time.monotonic() + START_LIMIT_S
        while ready not in log.read_text(errors="replace"):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Unavailable(f"it did not start: {last_line(log)}")
            time.sleep(0.01)
        try:
            yield process.pid
        finally:
            # PostgreSQL must end its children and free its shared memory.
            process.send_signal(signal.SIGINT)
            process.wait(START_LIMIT_S)


@contextmanager
def load(machine: Machine, command: Sequence[str]) -> Iterator[None]:
    log = machine.scratch / "load.log"
    with background(pinned(machine.other_cores, command), log) as process:
        time.sleep(WARM_UP_S)
        yield
        if process.poll() is not None:
            raise Unavailable(f"the load ended early: {last_line(log)}")


@contextmanager
def redis(machine: Machine) -> Iterator[list[int]]:
    with redis_server(machine.measured_core, machine.scratch) as server:
        with load(machine, server.load_command()):
            yield [server.pid]


@contextmanager
def nginx_server(machine: Machine) -> Iterator[tuple[int, str]]:
    """Yields its PID and its URL."""
    port, config = free_port(), machine.scratch / "nginx.conf"
    config.write_text(NGINX_CONFIG.format(host=HOST, port=port))
    command = ["/usr/sbin/nginx", "-p", str(machine.scratch), "-c", str(config), "-e", "stderr"]
    with started(machine, command, ready="event method") as pid:
        yield pid, f"http://{HOST}:{port}/"


@contextmanager
def nginx(machine: Machine) -> Iterator[list[int]]:
    with nginx_server(machine) as (pid, url):
        with load(machine, ["wrk", "-t1", "-c16", f"-d{LONGEST_LOAD_S}s", url]):
            yield [pid]


@contextmanager
def postgres_server(machine: Machine) -> Iterator[tuple[int, int, list[str]]]:
    """Yields its PID, its port, and the start of a pgbench command for it."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        raise Unavailable("PostgreSQL is not installed. Run scripts/install bench")
    port = free_port()
    address = ["-h", HOST, "-p", str(port)]
    pgbench = [f"{programs}/pgbench", *address, "-U", "postgres"]
    with tempfile.TemporaryDirectory(prefix="perfbpf-bench-") as folder:
        os.chown(folder, NOBODY, NOBODY)
        initdb = [f"{programs}/initdb", "-U", "postgres", "-A", "trust", "--no-sync", "--no-locale"]
        subprocess.run([*AS_NOBODY, *initdb, folder], cwd=folder, capture_output=True, check=True)
        command = [*AS_NOBODY, f"{programs}/postgres", "-D", folder, *address, "-k", "", "-F"]
        with started(machine, command, ready="ready to accept connections") as pid:
            subprocess.run([*pgbench, "-i", "postgres"], capture_output=True, check=True)
            yield pid, port, pgbench


@contextmanager
def postgres(machine: Machine) -> Iterator[list[int]]:
    with postgres_server(machine) as (pid, _, pgbench):
        with load(machine, [*pgbench, "-n", "-S", "-c4", f"-T{LONGEST_LOAD_S}", "postgres"]):
            yield children(pid)


@contextmanager
def python(machine: Machine) -> Iterator[list[int]]:
    with started(machine, ["/usr/bin/python3", "-c", PYTHON_JOB], ready="started") as pid:
        yield [pid]


SERVERS: dict[str, Callable[[Machine], AbstractContextManager[list[int]]]] = {
    "Redis": redis,
    "nginx": nginx,
    "PostgreSQL": postgres,
    "python3": python,
}
