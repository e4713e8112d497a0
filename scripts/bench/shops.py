"""One small server for each language, warmed up on its cheapest route."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from processes import Unavailable, background, last_line, pinned
from redis_server import HOST, START_LIMIT_S, free_port
from scenarios import ROOT, Machine
from twins import CONNECTIONS, Server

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
            wrk = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{WARM_UP_S.get(command.split()[0], 1)}s"]
            subprocess.run(
                pinned(machine.other_cores, [*wrk, url]), check=True, capture_output=True
            )
            yield Server(server.pid, url)
        finally:
            server.terminate()  # gunicorn ends its worker
            server.wait(START_LIMIT_S)
