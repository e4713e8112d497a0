"""One measurement with a tool attached, and what the tool itself used, as seen from outside."""

import re
import shlex
import signal
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import processes
from processes import Unavailable
from scenarios import Machine, Subject
from tools import Program, Tool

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
class Footprint:
    start_s: float
    rss_bytes: int
    map_bytes: int
    attached_cores: float
    total_cpu_s: float
    stated_overhead: float | None


@dataclass(frozen=True)
class Running:
    program: Program
    process: "subprocess.Popen[bytes]"
    log: Path

    def printed(self, pattern: str) -> bool:
        return re.search(pattern, self.log.read_text(errors="replace"), re.M) is not None

    def stated_overhead(self) -> float | None:
        found = re.search(r'"target_overhead": *([\d.e-]+)', self.log.read_text(errors="replace"))
        return float(found[1]) if found else None

    def failure(self, what: str) -> Unavailable:
        return Unavailable(f"{what}: {processes.last_line(self.log)}")

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            raise self.failure(f"exit status {self.process.returncode}")

    def wait_until_attached(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        ready = self.program.ready
        while not (self.printed(ready) if ready else processes.has_bpf_link(self.process.pid)):
            self.require_alive()
            if time.monotonic() > deadline:
                raise self.failure(f"not attached after {PATIENCE_S} s")
            time.sleep(POLL_S)

    def finish(self) -> int:
        """Ends it, and gives its peak RSS in bytes, the writing of its report included."""
        deadline = time.monotonic() + PATIENCE_S
        self.require_alive()
        peak = processes.peak_rss_bytes(self.process.pid)
        self.process.send_signal(signal.SIGINT)
        while self.process.poll() is None:
            peak = processes.peak_rss_bytes(self.process.pid) or peak
            if time.monotonic() > deadline:
                raise self.failure(f"still running {PATIENCE_S} s after SIGINT")
            time.sleep(POLL_S)
        if peak is None or self.process.returncode not in (0, -signal.SIGINT):
            raise self.failure(f"exit status {self.process.returncode}")
        return peak


@cache
def find_perf() -> str:
    finder = Path(__file__).resolve().parents[1] / "find-tool"
    return subprocess.run([finder, "perf"], capture_output=True, text=True).stdout.strip() or "perf"


def command_line(program: Program, subject: Subject, machine: Machine) -> list[str]:
    words = [
        word.format(
            perfbpf=machine.build / "perfbpf",
            perf=find_perf(),
            pid=subject.target.pid,
            allocator=subject.target.allocator,
            scratch=machine.scratch,
        )
        for word in shlex.split(program.command)
    ]
    prefix = WITH_TRACEFS if program.needs_tracefs else []
    return processes.pinned(machine.other_cores, prefix + words)


def measure_attached(
    tool: Tool, subject: Subject, machine: Machine, seconds: float
) -> tuple[tuple[float, ...], Footprint]:
    commands = [command_line(program, subject, machine) for program in tool.programs]
    with ExitStack() as stack:
        started = time.monotonic()
        running = []
        for index, (program, command) in enumerate(zip(tool.programs, commands)):
            log = machine.scratch / f"tool-{index}.log"
            process = stack.enter_context(processes.background(command, log))
            running.append(Running(program, process, log))
        for each in running:
            each.wait_until_attached()
        start_s = time.monotonic() - started
        time.sleep(SETTLE_S)

        pids = [each.process.pid for each in running]
        opened, cpu_before_ns = time.monotonic_ns(), sum(map(processes.family_cpu_ns, pids))
        values = subject.measure(seconds)
        used_ns = sum(map(processes.family_cpu_ns, pids)) - cpu_before_ns
        attached_cores = used_ns / (time.monotonic_ns() - opened)
        map_bytes = sum(map(processes.bpf_map_bytes, pids))

        reaped_cpu_s = processes.children_cpu_s()
        rss_bytes = sum(each.finish() for each in running)
        total_cpu_s = processes.children_cpu_s() - reaped_cpu_s

    for each in running:
        evidence = each.program.evidence
        if subject.target_is_loaded and evidence and not each.printed(evidence):
            raise each.failure("it ran, but reported nothing of the load")
    stated = running[0].stated_overhead() if running else None
    return values, Footprint(start_s, rss_bytes, map_bytes, attached_cores, total_cpu_s, stated)
