"""The tables of paired runs: which load, which tools, and which columns."""

from dataclasses import replace
from functools import partial
from statistics import median

import loads
from attach import Run
from pairs import Columns, Comparison, Pairs, ratio_cell
from scenarios import BYSTANDER_METRICS, SWITCHER_METRICS, bystander, switcher
from spinner import METRICS
from table import MB, Table, memory_cell
from tools import BPFTRACE, EMPTY_HOOKS, OFFCPUTIME, PERF, RUNQLAT, SERVE, STRACE, SYSCOUNT, Tool, perfbpf

NOTHING = Tool("none", "nothing (the noise floor)", ())
EMPTY = Tool("empty", "empty programs on the same tracepoints", (EMPTY_HOOKS,))
DEFAULT = Tool("perfbpf", "`perfbpf`", (perfbpf(),))
SERVING = Tool("serve", "`perfbpf serve`", (SERVE,))
TIMED = Tool("timing-exact", "`perfbpf --timing exact`", (perfbpf("--timing exact"),))
COUNTED = Tool("syscalls-exact", "`perfbpf --syscalls exact`", (perfbpf("--syscalls exact"),))
TOGETHER = Tool(
    "together",
    "`perf`, `offcputime`, `syscount` and `runqlat` together",
    (PERF, OFFCPUTIME, SYSCOUNT, RUNQLAT),
)
PEERS = (
    Tool("perf", "`perf record -F 99 --call-graph dwarf`", (PERF,)),
    Tool("offcputime", "`offcputime`", (OFFCPUTIME,)),
    Tool("syscount", "`syscount -L`", (SYSCOUNT,)),
)
TRACED = Tool("strace", "`strace -c`", (STRACE,))

# Each of these is held against a perfbpf without the part.
PARTS = (
    Tool("none", "`perfbpf` against itself (the noise floor)", (perfbpf(),), (perfbpf(),)),
    Tool("cpu-samples", "CPU samples, against `-F 1`", (perfbpf(),), (perfbpf("-F 1"),)),
    Tool("heap", "heap sampling, against `--heap off`", (perfbpf(),), (perfbpf("--heap off"),)),
)
EVERY_CALL = replace(perfbpf("--heap exact"), evidence=r'"observed":\s*[1-9]')
ALLOCATIONS = (
    NOTHING,
    Tool("heap-exact", "`perfbpf --heap exact`", (EVERY_CALL,)),
    Tool("bpftrace", "bpftrace, `malloc` by stack", (BPFTRACE,)),
)
# Each tool must show that it found where the threads wait.
WAKER = r'"wakers":\s*\[\s*\{'
WAITS = (
    NOTHING,
    Tool("perfbpf", "`perfbpf`", (replace(perfbpf(), evidence=WAKER),)),
    Tool(
        "syscalls-off",
        "`perfbpf --syscalls off`",
        (replace(perfbpf("--syscalls off"), evidence=WAKER),),
    ),
    Tool("offcputime", "`offcputime`", (replace(OFFCPUTIME, evidence=r"switcher \(\d+\)"),)),
)


def stated_cost(runs: list[Run]) -> str:
    stated = [run.stated_overhead for run in runs if run.stated_overhead is not None]
    return f"{median(stated):.1%}" if stated else ""


def largest(runs: list[Run]) -> tuple[int, int]:
    return max(((run.rss_bytes, run.map_bytes) for run in runs), key=sum)


OWN_CPU: Columns = {"own CPU": lambda runs: f"{median(run.attached_cores for run in runs):.2%}"}
COST: Columns = {**OWN_CPU, "stated cost": stated_cost}
PROBED: Columns = {"calls probed": lambda runs: f"{median(run.calls_probed for run in runs):,.0f}"}
FOOTPRINT: Columns = {
    "attached after": lambda runs: f"{median(run.start_s for run in runs):.2f} s",
    "peak memory (RSS + maps)": lambda runs: memory_cell(*largest(runs)),
    "CPU time, start to exit": lambda runs: f"{median(run.total_cpu_s for run in runs):.2f} s",
}


def headline(pairs: Pairs) -> str:
    table = Table(["with", "CPU per request", "throughput", "the client's p99"])
    for tool in DEFAULT, SERVING, TOGETHER, NOTHING:
        table.add(tool.title, *(ratio_cell(pairs[tool], each) for each in range(len(METRICS))))
    cpu_us, p99_us = (median(pair.base.values[each] for pair in pairs[DEFAULT]) for each in (0, 2))
    runs = [pair.attached for pair in pairs[DEFAULT]]
    start_s, memory_mb = median(run.start_s for run in runs), sum(largest(runs)) / MB
    return (
        f"perfbpf starts in {start_s:.1f} s and takes {memory_mb:.0f} MB. This is what it costs a "
        f"saturated Redis that spends\n{cpu_us:.0f} µs of CPU on a request, and whose client sees "
        f"a p99 of {p99_us / 1000:.2f} ms:\n\n{table}"
    )


SATURATED = loads.redis
ONE_CLIENT = partial(loads.redis, connections=1)
OWN = (NOTHING, DEFAULT, SERVING)

COMPARISONS = {
    "saturated": Comparison(
        SATURATED,
        METRICS,
        (*OWN, TIMED, TOGETHER),
        COST,
        rounds=20,
        second_table=FOOTPRINT,
        headline=headline,
    ),
    "one-client": Comparison(ONE_CLIENT, METRICS, (*OWN, TOGETHER), COST, rounds=10),
    "nginx": Comparison(loads.nginx, METRICS, OWN, COST, rounds=10),
    "postgres": Comparison(loads.postgres, METRICS, OWN, COST, rounds=10),
    "peers": Comparison(
        SATURATED, METRICS, (NOTHING, COUNTED, *PEERS, TRACED), COST, run_length=0.5
    ),
    "bystander": Comparison(
        bystander, BYSTANDER_METRICS, (*OWN, COUNTED, *PEERS[1:]), OWN_CPU, run_length=0.35
    ),
    **{
        mode: Comparison(
            partial(switcher, mode=mode), SWITCHER_METRICS, WAITS, COST, run_length=0.35
        )
        for mode in ("pipe", "mutex")
    },
    "parts": Comparison(SATURATED, METRICS, PARTS, PROBED),
    "allocations": Comparison(SATURATED, METRICS, ALLOCATIONS, PROBED, run_length=0.2),
}
