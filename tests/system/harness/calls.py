"""Sampled syscall counts beside the program's own count of the same calls."""

import os
import struct
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest import mock

from .paths import workload
from .processes import SERVER_CPU, read_line, spawn
from .profiler import profiling

SAMPLED = ("--syscalls", "sampled", "--heap", "off")
COUNTED = ("epoll_wait", "read", "write", "recvfrom", "sendto")  # as in call_counter.c
LAYOUT = struct.Struct(f"{len(COUNTED)}q")


@dataclass
class Estimate:
    truth: int
    count: int
    error: int

    @property
    def holds(self):
        return abs(self.count - self.truth) <= self.error


def estimate(profile, name, truth):
    """None if no burst saw the call, of which the profile then claims nothing."""
    row = profile.syscalls.get(name)
    return row and Estimate(truth, row["count"], row["count_error"])


def sample_flurries(call, on_ms, off_ms, ms, options=SAMPLED):
    command = [workload("flurries"), call, on_ms, off_ms]
    with spawn(*command, cpu=SERVER_CPU, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert read_line(job.stdout) == "ready\n"
        with profiling(job.pid, *options) as profile:
            job.stdin.write(f"{ms}\n".encode())
            truth = int(read_line(job.stdout))
    return profile, estimate(profile, call, truth)


@contextmanager
def counting_calls(server):
    """Starts a server of harness.servers. Yields it, and a function that reads its counts."""
    with tempfile.NamedTemporaryFile() as file:
        os.chmod(file.name, 0o666)
        file.truncate(LAYOUT.size)
        preload = {"LD_PRELOAD": str(workload("call_counter")), "CALL_COUNTS": file.name}

        def counts():
            return dict(zip(COUNTED, LAYOUT.unpack(os.pread(file.fileno(), LAYOUT.size, 0))))

        with ExitStack() as stack:
            with mock.patch.dict(os.environ, preload):
                started = stack.enter_context(server)
            yield started, counts


def sample_server(server, counts, load, *options):
    with profiling(server.pid, *SAMPLED, *options) as profile:
        before = counts()
        load()
        made = {name: count - before[name] for name, count in counts().items()}
    return {name: estimate(profile, name, count) for name, count in made.items() if count > 100}
