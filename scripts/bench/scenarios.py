"""What runs while a tool is attached, and what is measured of it."""

import os
import signal
import subprocess
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from processes import (
    Unavailable,
    background,
    children,
    family_cpu_ns,
    last_line,
    pinned,
    switch_count,
)
from redis_server import Redis, redis_server

ROOT = Path(__file__).resolve().parents[2]
WARM_UP_S = 0.3
# perfbpf counts every syscall until it has seen that there are too many, for up to 50 ms.
BYSTANDER_WARM_UP_S = 0.15


@dataclass(frozen=True)
class Machine:
    build: Path
    scratch: Path
    measured_core: int
    other_cores: set[int]


@dataclass(frozen=True)
class Settings:
    """The defaults are those of a full run, which alone may write the pages."""

    seconds: float = 1
    rounds: int | None = None
    tools: list[str] | None = None
    against: Path | None = None


@dataclass(frozen=True)
class Target:
    pid: int
    allocator: str = ""  # the file that has its malloc, for the tools that probe it


@dataclass(frozen=True)
class Subject:
    """A running scenario. `measure` takes seconds, and gives a value for each metric."""

    target: Redis | Target
    measure: Callable[[float], tuple[float, ...]]
    target_is_loaded: bool


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str


@contextmanager
def bystander(machine: Machine) -> Iterator[Subject]:
    def run(seconds: float) -> tuple[float, ...]:
        command = [str(machine.build / "scripts/bench/bystander"), str(seconds)]
        output = subprocess.check_output(pinned({machine.measured_core}, command))
        return tuple(map(float, output.split()))

    def measure(seconds: float) -> tuple[float, ...]:
        run(BYSTANDER_WARM_UP_S)
        return run(seconds)

    with redis_server(min(machine.other_cores), machine.scratch) as redis:
        yield Subject(redis, measure, target_is_loaded=False)


@contextmanager
def contender(machine: Machine, mode: str, copies: int = 1) -> Iterator[Subject]:
    log, counts = machine.scratch / "load.log", machine.scratch / "counts"
    cores = [machine.measured_core, *machine.other_cores][:copies]
    command = [machine.build / "scripts/bench/contender", counts, mode, *cores]

    def read() -> tuple[int, int, int]:
        switches = sum(map(switch_count, children(load.pid)))
        return family_cpu_ns(load.pid), switches, sum(array("Q", counts.read_bytes()))

    def measure(seconds: float) -> tuple[float, ...]:
        before = read()
        time.sleep(seconds)
        used_ns, switches, turns = (end - start for start, end in zip(before, read()))
        if turns == 0:
            raise Unavailable(f"the load ended early: {last_line(log)}")
        if mode != "connections" and switches < turns:
            raise Unavailable("the threads did not wait for each other")
        return used_ns / turns, used_ns / max(switches, 1)

    with background(list(map(str, command)), log) as load:
        time.sleep(WARM_UP_S)
        yield Subject(Target(load.pid), measure, target_is_loaded=True)


@contextmanager
def workload(
    machine: Machine, command: str, says_ready: bool = True
) -> Iterator["subprocess.Popen[bytes]"]:
    """One of the tests' programs, which ends with its children."""
    name, *words = command.split()
    words = pinned({machine.measured_core}, [str(machine.build / "workloads" / name), *words])
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        try:
            if says_ready:
                assert process.stdout
                process.stdout.readline()
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


BYSTANDER_METRICS = (
    Metric("syscall", "ns a call"),
    Metric("context switch by pipe", "ns a switch"),
)
CONTENDER_METRICS = (Metric("CPU per turn", "ns a turn"), Metric("CPU per switch", "ns a switch"))
