"""A Redis of the benchmark's own, on loopback."""

import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from processes import Unavailable, background, last_line, pinned

HOST = "127.0.0.1"
START_LIMIT_S = 10


@dataclass(frozen=True)
class Redis:
    pid: int
    port: int
    socket: Path
    allocator: Path

    def load_command(self) -> list[str]:
        """Sends SET on 50 connections, until it is stopped."""
        target = ["-h", HOST, "-p", str(self.port)]
        return ["redis-benchmark", *target, "-t", "set", "-c", "50", "-n", "2000000000", "-q"]

    def commands_processed(self) -> int:
        with socket.create_connection((HOST, self.port), timeout=10) as connection:
            connection.sendall(b"INFO stats\r\nQUIT\r\n")
            with connection.makefile() as reply:
                return int(re.findall(r"total_commands_processed:(\d+)", reply.read())[0])


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def copy_allocator(program: str, folder: Path) -> Path:
    """A uprobe traps in every process that maps its file, so Redis gets a file of its own."""
    libraries = subprocess.check_output(["ldd", program], text=True)
    paths = re.findall(r"=> (\S*/libjemalloc\S*)", libraries)
    paths += re.findall(r"=> (\S*/libc\.so\S*)", libraries)
    return Path(shutil.copy(paths[0], folder))


@contextmanager
def redis_server(core: int, folder: Path) -> Iterator[Redis]:
    program = shutil.which("redis-server")
    if program is None:
        raise Unavailable("Redis is not installed. Run scripts/install bench")
    allocator = copy_allocator(program, folder)
    port = free_port()
    log = folder / "redis.log"
    command = ["env", f"LD_LIBRARY_PATH={folder}", program, "--bind", HOST, "--port", str(port)]
    command += ["--save", "", "--dir", str(folder), "--unixsocket", str(folder / "redis.sock")]
    with background(pinned({core}, command), log) as process:
        deadline = time.monotonic() + START_LIMIT_S
        while "ready to accept connections" not in log.read_text().lower():
            if process.poll() is not None or time.monotonic() > deadline:
                raise Unavailable(f"Redis did not start: {last_line(log)}")
            time.sleep(0.01)
        yield Redis(process.pid, port, folder / "redis.sock", allocator)
