"""The tables of paired runs: which load, which tools, and which columns."""

from dataclasses import replace
from functools import partial
from statistics import median

import loads
from attach import Run
from pairs import Columns, Comparison, Load, Pairs, ratio_cell
from scenarios import BYSTANDER_METRICS, CONTENDER_METRICS, bystander, contender
from spinner import METRICS
from table import MB, Table, memory_cell
from tools import (
    BPFTRACE,
    EMPTY_HOOKS,
    OFFCPUTIME,
    PERF,
    PY_SPY,
    RUNQLAT,
    SERVE,
    STRACE,
    SYSCOUNT,
    Tool,
    perfbpf,
)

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
WITH_WAKERS = Tool("perfbpf", "`perfbpf`", (replace(perfbpf(), evidence=WAKER),))
WAITS = (
    EMPTY,
    WITH_WAKERS,
    SERVING,
    Tool("offcputime", "`offcputime`", (replace(OFFCPUTIME, evidence=r"contender \(\d+\)"),)),
)


def stated_cost(runs: list[Run]) -> str:
    stated = [run.stated_overhead for run in runs if run.stated_overhead is not None]
    return f"{median(stated):.1%}" if stated else ""


def largest(runs: list[Run]) -> tuple[int, int]:
    return max(((run.rss_bytes, run.map_bytes) for run in runs), key=sum)


OWN_CPU: Columns = {"own CPU": lambda runs: f"{median(run.attached_cores for run in runs):.2%}"}
COST: Columns = {**OWN_CPU, "stated cost": stated_cost}
PROBED: Columns = {"calls probed": lambda runs: f"{median(run.calls_probed for run in runs):,.0f}"}
# Not beside the spinning client, which takes half of the tool's core.
START: Columns = {"attached after": lambda runs: f"{median(run.start_s for run in runs):.2f} s"}
FOOTPRINT: Columns = {
    "peak memory (RSS + maps)": lambda runs: memory_cell(*largest(runs)),
    "CPU time, start to exit": lambda runs: f"{median(run.total_cpu_s for run in runs):.2f} s",
}


def headline(pairs: Pairs) -> str:
    table = Table(["with", "CPU per request", "throughput", "the client's p99"])
    for tool in DEFAULT, SERVING, EMPTY, TOGETHER:
        table.add(tool.title, *(ratio_cell(pairs[tool], each) for each in range(len(METRICS))))
    cpu_us, p99_us = (median(pair.base.values[each] for pair in pairs[DEFAULT]) for each in (0, 2))
    memory_mb = sum(largest([pair.attached for pair in pairs[DEFAULT]])) / MB
    return (
        f"perfbpf takes {memory_mb:.0f} MB. This is what it costs a saturated Redis that spends "
        f"{cpu_us:.0f} µs of CPU on a\nrequest, and whose client sees a p99 of "
        f"{p99_us / 1000:.2f} ms:\n\n{table}"
    )


def language(name: str, *own_tools: Tool) -> Load:
    return Load(name, partial(loads.language, name=name), own_tools)


def on_cores(title: str, mode: str, copies: int, *own_tools: Tool) -> Load:
    return Load(title, partial(contender, mode=mode, copies=copies), own_tools)


SATURATED = (Load("saturated Redis", loads.redis),)
ALL = (EMPTY, DEFAULT, SERVING, TOGETHER)

COMPARISONS = {
    "saturated": Comparison(
        SATURATED,
        METRICS,
        (NOTHING, *ALL, TIMED),
        COST,
        rounds=12,
        second_table=FOOTPRINT,
        headline=headline,
    ),
    "native": Comparison(
        (
            Load("Redis, 1 connection", partial(loads.redis, connections=1)),
            Load("nginx", loads.nginx),
            Load("PostgreSQL", loads.postgres),
        ),
        METRICS,
        ALL,
        COST,
    ),
    "traffic": Comparison(
        (
            Load("Unix socket", partial(loads.redis, unix=True)),
            Load("10 KB replies", partial(loads.redis, reply_bytes=10240)),
            Load("a connection a request", partial(loads.redis, connections=8, renews=True)),
        ),
        METRICS,
        ALL,
        COST,
    ),
    "languages": Comparison(
        (
            language("Flask under gunicorn", Tool("py-spy", "`py-spy`", (PY_SPY,))),
            *map(language, ("Tomcat", "Express", "Go's net/http")),
        ),
        METRICS,
        ALL,
        COST,
    ),
    "switches": Comparison(
        (on_cores("a pipe", "pipe", 1), on_cores("a mutex", "mutex", 1)),
        CONTENDER_METRICS,
        WAITS,
        COST,
        run_length=0.5,
    ),
    "cores": Comparison(
        tuple(
            on_cores(f"{title}, {cores}", mode, copies, tool)
            for title, mode, tool in (
                ("waits in one cause", "pipe", WITH_WAKERS),
                ("new connections", "connections", DEFAULT),
            )
            for copies, cores in ((1, "one core"), (2, "two cores"))
        ),
        CONTENDER_METRICS[:1],
        (),
        {},
        run_length=0.5,
    ),
    "peers": Comparison(
        SATURATED, METRICS, (NOTHING, COUNTED, *PEERS, TRACED), COST, run_length=0.5
    ),
    "bystander": Comparison(
        (Load("not the target", bystander),),
        BYSTANDER_METRICS,
        (NOTHING, EMPTY, DEFAULT, SERVING, COUNTED, *PEERS[1:]),
        {**OWN_CPU, **START},
        run_length=0.5,
    ),
    "parts": Comparison(SATURATED, METRICS, PARTS, PROBED),
    "allocations": Comparison(SATURATED, METRICS, ALLOCATIONS, PROBED, run_length=0.2),
}
