"""One measurement with a tool attached, and what the tool itself used, as seen from outside."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import processes
from processes import Unavailable
from scenarios import ROOT, Machine, Subject
from tools import Program

PATIENCE_S = 20
POLL_S = 0.005
SETTLE_S = 0.05
# The mounts are private to the tool, and vanish with it.
WITH_TRACEFS = [
    *("unshare", "--mount", "--propagation", "private", "sh", "-ec"),
    "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing;"
    'mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug; exec "$@"',
    "sh",
]


@dataclass(frozen=True)
class Run:
    values: tuple[float, ...]  # one for each of the load's metrics
    start_s: float
    rss_bytes: int
    map_bytes: int
    attached_cores: float
    total_cpu_s: float
    stated_overhead: float | None
    calls_probed: int  # by its own report: a run in which sampling was skipped would look cheap


@dataclass(frozen=True)
class Running:
    program: Program
    process: "subprocess.Popen[bytes]"
    log: Path

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def printed(self, pattern: str) -> bool:
        return re.search(pattern, self.output(), re.M) is not None

    def failure(self, what: str) -> Unavailable:
        return Unavailable(f"{what}: {processes.last_line(self.log)}")

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            raise self.failure(f"exit status {self.process.returncode}")

    def require_evidence(self) -> None:
        if self.program.evidence and not self.printed(self.program.evidence):
            raise self.failure("it ran, but reported nothing of the load")

    def wait_until_attached(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        ready = self.program.ready
        while not (self.printed(ready) if ready else processes.has_bpf_link(self.process.pid)):
            self.require_alive()
            if time.monotonic() > deadline:
                raise self.failure(f"not attached after {PATIENCE_S} s")
            time.sleep(POLL_S)

    def wait(self, limit_s: float, interrupt: bool = False) -> int:
        """Gives its peak RSS in bytes, the writing of its report included."""
        deadline = time.monotonic() + limit_s
        peak = processes.peak_rss_bytes(self.process.pid)
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        while self.process.poll() is None:
            peak = processes.peak_rss_bytes(self.process.pid) or peak
            if time.monotonic() > deadline:
                raise self.failure(f"still running {limit_s:g} s after it was to end")
            time.sleep(POLL_S)
        if peak is None or self.process.returncode not in (0, -signal.SIGINT):
            raise self.failure(f"exit status {self.process.returncode}")
        return peak

    def finish(self) -> int:
        self.require_alive()
        return self.wait(PATIENCE_S, interrupt=True)


@cache
def find_tool(name: str) -> str:
    found = subprocess.run([ROOT / "scripts/find-tool", name], capture_output=True, text=True)
    return found.stdout.strip() or name


def command_line(program: Program, machine: Machine, pids: list[int], allocator: str) -> list[str]:
    family = [member for pid in pids for member in (pid, *processes.children(pid))]
    words = [
        word.format(
            perfbpf=program.perfbpf or machine.build / "perfbpf",
            programs=machine.build / "scripts/bench",
            perf=find_tool("perf"),
            pid=",".join(map(str, pids)),
            family=",".join(map(str, family)),
            worker=max(family or [0], key=processes.cpu_ns),  # for tools that take only one
            runtimes=os.environ.get("PERFBPF_RUNTIMES", machine.build / "runtimes"),
            allocator=allocator,
            scratch=machine.scratch,
        )
        for word in shlex.split(program.command)
    ]
    prefix = WITH_TRACEFS if program.needs_tracefs else []
    return processes.pinned(machine.other_cores, prefix + words)


@contextmanager
def attached(
    programs: Sequence[Program], machine: Machine, pids: list[int], allocator: str = ""
) -> Iterator[list[Running]]:
    with ExitStack() as stack:
        running = []
        for index, program in enumerate(programs):
            command = command_line(program, machine, pids, allocator)
            log = machine.scratch / f"tool-{'-'.join(map(str, pids[:1]))}-{index}.log"
            process = stack.enter_context(processes.background(command, log))
            running.append(Running(program, process, log))
        for each in running:
            each.wait_until_attached()
        yield running


def measure_attached(
    programs: Sequence[Program], subject: Subject, machine: Machine, seconds: float
) -> Run:
    started, target = time.monotonic(), subject.target
    with attached(programs, machine, [target.pid], str(target.allocator)) as running:
        start_s = time.monotonic() - started
        time.sleep(SETTLE_S)

        pids = [each.process.pid for each in running]
        opened, cpu_before_ns = time.monotonic_ns(), sum(map(processes.family_cpu_ns, pids))
        values = subject.measure(seconds)
        used_ns = sum(map(processes.family_cpu_ns, pids)) - cpu_before_ns
        cores = used_ns / (time.monotonic_ns() - opened)
        map_bytes = sum(map(processes.bpf_map_bytes, pids))

        reaped_cpu_s = processes.children_cpu_s()
        rss_bytes = sum(each.finish() for each in running)
        total_cpu_s = processes.children_cpu_s() - reaped_cpu_s

    for each in running if subject.target_is_loaded else ():
        each.require_evidence()
    output = running[0].output() if running else ""
    found = re.search(r'"target_overhead": *([\d.e-]+)', output)
    stated = float(found[1]) if found else None
    probed = sum(map(int, re.findall(r'(?:"observed":|^\]:)\s*(\d+)', output, re.M)))
    return Run(values, start_s, rss_bytes, map_bytes, cores, total_cpu_s, stated, probed)
