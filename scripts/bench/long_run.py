"""Whether perfbpf grows over a long profile of a busy server."""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import loads
import processes
from attach import attached
from pairs import Load
from scenarios import Machine, Settings
from table import MB, Result, Table
from tools import SERVE, perfbpf

MINUTES = (1, 2, 5, 10)
LOADS = (Load("Redis", loads.redis), Load("Tomcat", partial(loads.language, name="Tomcat")))
TOOLS = {"`perfbpf`": perfbpf(), "`perfbpf serve`": SERVE}


def memory_mb(pid: int) -> float:
    return ((processes.peak_rss_bytes(pid) or 0) + processes.bpf_map_bytes(pid)) / MB


def measure_long_run(machine: Machine, settings: Settings) -> Result:
    """Both servers share one core, and each has both tools."""
    rows = {}
    with ExitStack() as stack:
        for load in LOADS:
            own = replace(machine, scratch=machine.scratch / load.title)
            own.scratch.mkdir()
            pid = stack.enter_context(load.start(own)).target.pid
            running = stack.enter_context(attached(list(TOOLS.values()), own, [pid]))
            rows.update({(load.title, tool): each for tool, each in zip(TOOLS, running)})
        began, readings = time.monotonic(), []
        for minute in MINUTES:
            time.sleep(began + 60 * minute * settings.seconds - time.monotonic())
            pids = [each.process.pid for each in rows.values()]
            readings.append([(memory_mb(pid), processes.family_cpu_ns(pid)) for pid in pids])
        for each in rows.values():
            each.finish()
            each.require_evidence()

    times = [f"{minute * settings.seconds:g} min" for minute in MINUTES]
    table = Table(["load", "tool", *(f"MB at {each}" for each in times), "own CPU"])
    later_ns = 60e9 * (MINUTES[-1] - MINUTES[0]) * settings.seconds
    for names, series in zip(rows, zip(*readings)):
        cores = (series[-1][1] - series[0][1]) / later_ns
        table.add(*names, *(f"{mb:.1f}" for mb, _ in series), f"{cores:.2%}")
    return Result(f"It is one run. Own CPU is from {times[0]} on.", [table])
