"""Servers on free loopback ports. Each is a context manager that yields a Server."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .paths import workload
from .processes import read_line, run, spawn, wait_until
from .truth import descendants, settle

HOST = "127.0.0.1"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@dataclass
class Server:
    pid: int
    port: int
    ports: dict = field(default_factory=dict)  # the others, by name
    folder: Path = None  # of its files

    @property
    def address(self):
        return (HOST, self.port)

    def url(self, path="/"):
        return f"http://{HOST}:{self.port}{path}"


def free_ports(count):
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def tcp_table():
    return [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]


def _is_listening(port):
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in tcp_table())


@contextmanager
def daemon(port, *command, **options):
    with spawn(*command, stdout=subprocess.DEVNULL, **options) as process:
        wait_until(lambda: process.poll() is not None or _is_listening(port), command[0])
        assert process.returncode is None, f"{command[0]} did not start"
        settle(process.pid)
        yield Server(process.pid, port, folder=options.get("cwd"))


@contextmanager
def announcing(*command, cpu, **options):
    """A workload that picks its own port, and prints it."""
    with spawn(*command, cpu=cpu, stdout=subprocess.PIPE, **options) as process:
        port = int(read_line(process.stdout))
        settle(process.pid)
        yield Server(process.pid, port)


def known(style="threads", address=HOST, backlog=128, cpu=None):
    """The workload server.c, whose requests say what they cost."""
    return announcing(workload("server"), style, address, backlog, cpu=cpu)


def waiting(file, cpu=None):
    """The workload waits.c, whose requests say what they wait for."""
    return announcing(workload("waits"), file, cpu=cpu)


def polling(file, work, sockets):
    """The workload uring.c, whose io_uring a kernel thread polls."""
    return announcing(workload("uring"), file, work, sockets, cpu=None)


def scripted(handler):
    """A Python server that runs the statement `handler` on each connection, as `peer`."""
    script = f"""
import socket, subprocess, sys, time
listener = socket.create_server(("{HOST}", 0))
print(listener.getsockname()[1], flush=True)
while True:
    with listener.accept()[0] as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        {handler}
"""
    return announcing(sys.executable, "-c", script, cpu=None)


def go(cpu=None):
    return announcing(workload("http_go"), cpu=cpu)


def node(cpu=None):
    return announcing("node", workload("http_node.js"), cpu=cpu)


def backend():
    """backend.js. The script is an argument, since nobody may be unable to read the build."""
    script = workload("backend.js").read_text()
    return announcing("node", "-e", script, cpu=None, cwd="/", **NOBODY)


def java_command(name, *arguments):
    return ["java", "-XX:-UsePerfData", "-cp", workload(f"{name}.class").parent, name, *arguments]


def java(cpu=None):
    return announcing(*java_command("HttpJava"), cpu=cpu)


def java_with_monitor():
    return announcing(*java_command("WaitsJava", "server"), cpu=None)


@contextmanager
def redis(*options, cpu=None):
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        command = ["redis-server", "--bind", HOST, "--port", port, "--dir", folder, "--save", ""]
        with daemon(port, *command, *options, cpu=cpu) as server:
            yield server


def memcached(cpu=None):
    (port,) = free_ports(1)
    return daemon(port, "memcached", "-l", HOST, "-p", port, "-U", 0, cpu=cpu, **NOBODY)


NGINX_CONFIG = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    keepalive_requests 10000000;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    ssl_protocols TLSv1.2 TLSv1.3;
    upstream behind {{ server {host}:{upstream}; keepalive 16; }}
    upstream beside {{ server {host}:{beside}; keepalive 16; }}
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    server {{
        listen {host}:{tls} ssl http2;
        listen {host}:{http2} http2;
        listen {host}:{port};
        location / {{ return 200 "ok\\n"; }}
        location /proxy/ {{ proxy_pass http://behind/; }}
        location /beside/ {{ proxy_pass http://beside/; }}
    }}
}}
"""


@contextmanager
def nginx(upstream=None, cpu=None, beside=None):
    """A master and two workers, with ports "tls" and "http2".

    /proxy/ leads to the server `upstream`, and /beside/ to the server `beside`.
    """
    port, tls, http2 = free_ports(3)
    behind = {"upstream": upstream, "beside": beside}
    behind = {name: server.port if server else port for name, server in behind.items()}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
        run(*f"openssl req -x509 {key} -subj /CN=localhost -out cert.pem".split(), cwd=folder)
        config = NGINX_CONFIG.format(host=HOST, port=port, tls=tls, http2=http2, **behind)
        Path(folder, "nginx.conf").write_text(config)
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with daemon(port, *command, cpu=cpu, stop=signal.SIGTERM, cwd=folder) as server:
            wait_until(lambda: len(descendants(server.pid)) == 2, "nginx's workers")
            server.ports = {"tls": tls, "http2": http2}
            yield server


def postgres_program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    assert found, f"{name} is missing: install postgresql"
    return found[-1]


def postgres_client(name, server, *options):
    """The command line of pgbench, psql or the like."""
    target = ["-h", HOST, "-p", server.port, "-U", "postgres"]
    return ["env", "PGDATABASE=postgres", postgres_program(name), *target, *options]


@contextmanager
def postgres(*options, cpu=None, under=None):
    """A new cluster with pgbench's tables at scale 1, in a temporary folder `under` this one."""
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(dir=under) as folder:
        os.chown(folder, NOBODY["user"], NOBODY["group"])
        owner = {"cwd": folder, **NOBODY}
        setup = ["-U", "postgres", "-A", "trust", "--no-sync", "--no-locale"]
        run(postgres_program("initdb"), "-D", folder, *setup, **owner)
        command = [postgres_program("postgres"), "-D", folder, "-h", HOST, "-p", port, "-k", ""]
        command += ["-c", "autovacuum=off", *options]
        with daemon(port, *command, cpu=cpu, stop=signal.SIGQUIT, **owner) as server:
            probe = postgres_client("pg_isready", server)
            wait_until(lambda: run(*probe, check=False).returncode == 0, "PostgreSQL")
            run(*postgres_client("pgbench", server, "-i", "-q"))
            settle(server.pid)
            yield server
