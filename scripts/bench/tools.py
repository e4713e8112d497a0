"""The profilers to compare. Each is aimed at the benchmark's own target, and ends on SIGINT."""

from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Program:
    # A shell-style command line, with the names that attach.command_line() fills in.
    command: str
    # What it prints once it is attached. Without one, it is attached once it holds a BPF link.
    ready: str | None
    # What it must print about a loaded target: a tool that saw nothing would look cheap.
    evidence: str | None
    needs_tracefs: bool = False
    perfbpf: Path | None = None  # in place of the one in the build folder


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    programs: tuple[Program, ...]
    base: tuple[Program, ...] = ()  # what runs in the other half of each pair

    def beside(self, other: Path) -> list["Tool"]:
        """Itself, and if it runs perfbpf, the same with another build."""
        if not any("{perfbpf}" in program.command for program in self.programs):
            return [self]
        programs, base = (
            tuple(replace(program, perfbpf=other) for program in half)
            for half in (self.programs, self.base)
        )
        return [
            self,
            replace(self, title=f"{self.title}, by {other}", programs=programs, base=base),
        ]


def perfbpf(options: str = "") -> Program:
    return Program(
        f"{{perfbpf}} -p {{pid}} -d 0 --json {options}",
        ready=r"^perfbpf: profiling",
        evidence=r'"demand_ms":\s*\d',
    )


def saving(options: str) -> Program:
    """Leaves profile.json in the scratch folder."""
    command = f"{{perfbpf}} -p {{pid}} -o {{scratch}}/profile.json {options}"
    return Program(command, ready=perfbpf().ready, evidence=None)


SERVE = Program(
    "{perfbpf} serve -p {pid} --listen 127.0.0.1:0", ready=r"^perfbpf: serving", evidence=None
)
EMPTY_HOOKS = Program(
    "{programs}/empty_hooks sched_switch sched_waking sock_recv_length sock_send_length"
    " sk_data_ready inet_sock_set_state tcp_destroy_sock",
    ready=r"^attached",
    evidence=None,
)
PERF = Program(
    "{perf} record -F 99 --call-graph dwarf -D 1 -N -p {family} -o {scratch}/perf.data",
    ready=r"^Events enabled",
    evidence=r"\([1-9]\d* samples\)",
)
# A saturated server may never sleep, which leaves these two nothing to print.
OFFCPUTIME = Program("offcputime -p {worker}", ready=None, evidence=None, needs_tracefs=True)
RUNQLAT = Program(
    "stdbuf -oL runqlat -p {worker}", ready=r"^Tracing", evidence=None, needs_tracefs=True
)
SYSCOUNT = Program(
    "stdbuf -oL syscount -L -p {worker}",
    ready=r"^Tracing",
    evidence=r"^(write|send)\w*\s+[1-9]",
    needs_tracefs=True,
)
# Every process of the target, and the threads that wait too, as perfbpf does.
PY_SPY = Program(
    "{runtimes}/py-spy/bin/py-spy record -r 99 --subprocesses --idle"
    " -f raw -o {scratch}/py-spy.txt -p {pid}",
    ready=r"Sampling process",
    evidence=r"Samples: [1-9]",
)
BPFTRACE = Program(
    "bpftrace -B line -e 'uprobe:{allocator}:malloc /pid == {pid}/ {{ @[ustack] = count(); }}"
    ' interval:ms:20 /!@told/ {{ @told = 1; printf("attached\\n"); }}\'',
    ready=r"^attached",
    evidence=r"^\]: [1-9]",
    needs_tracefs=True,
)
STRACE = Program("strace -c -f -p {pid}", ready=r"attached", evidence=r"\d\s+write$")
