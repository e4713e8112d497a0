"""What each BPF program costs, by the kernel's own run-time statistics."""

import ctypes
import json
import os
import platform
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import loads
import processes
from attach import attached, find_tool
from processes import Unavailable
from scenarios import Machine, Settings, Subject, bystander
from table import Result, Table
from tools import perfbpf

SYS_BPF = {"x86_64": 321, "aarch64": 280}
BPF_ENABLE_STATS = 32
BPF_STATS_RUN_TIME = 0
SETTLE_S = 1  # by then perfbpf has chosen what to sample
LEAST_SHARE = 0.01
COLUMNS = ["load", "program", "ns an event", "events a request", "ns a request"]


@dataclass(frozen=True)
class Runs:
    count: int
    ns: int


@contextmanager
def bpf_run_time_counted() -> Iterator[None]:
    """The kernel times BPF programs for as long as the descriptor is open."""
    attributes = struct.pack("I", BPF_STATS_RUN_TIME)
    libc = ctypes.CDLL(None, use_errno=True)
    fd = libc.syscall(SYS_BPF[platform.machine()], BPF_ENABLE_STATS, attributes, len(attributes))
    if fd < 0:
        raise Unavailable(f"BPF_ENABLE_STATS: {os.strerror(ctypes.get_errno())}")
    try:
        yield
    finally:
        os.close(fd)


def program_names() -> dict[str, str]:
    programs = json.loads(subprocess.check_output([find_tool("bpftool"), "-j", "prog", "show"]))
    return {str(program["id"]): program.get("name", "") for program in programs}


def read_runs(pid: int) -> dict[str, Runs]:
    return {
        fd["prog_id"]: Runs(int(fd["run_cnt"]), int(fd["run_time_ns"]))
        for fd in processes.descriptors(pid)
        if "run_cnt" in fd
    }


def load_rows(
    title: str, options: str, subject: Subject, machine: Machine, seconds: float
) -> list[list[str]]:
    pids = [subject.target.pid]
    with bpf_run_time_counted(), attached([perfbpf(options)], machine, pids) as (running,):
        time.sleep(SETTLE_S)
        names = program_names()
        before, began = read_runs(running.process.pid), time.monotonic()
        values = subject.measure(seconds)
        after, elapsed_s = read_runs(running.process.pid), time.monotonic() - began
        running.finish()
    grown = [
        (names[key], Runs(runs.count - before[key].count, runs.ns - before[key].ns))
        for key, runs in after.items()
    ]
    total_ns = sum(runs.ns for _, runs in grown)
    if total_ns == 0:
        raise Unavailable("the kernel timed no program")
    requests = values[1] * elapsed_s if subject.target_is_loaded else None

    def cells(name: str, runs: Runs) -> list[str]:
        each = [f"{runs.count / requests:.4f}", f"{runs.ns / requests:,.0f}"] if requests else []
        return [title, name, f"{runs.ns / runs.count:,.0f}", *(each or ["", ""])]

    grown.sort(key=lambda named: -named[1].ns)
    rows = [cells(f"`{name}`", runs) for name, runs in grown if runs.ns >= LEAST_SHARE * total_ns]
    if requests:
        rows.append(cells("all", Runs(sum(runs.count for _, runs in grown), total_ns)))
    return rows


def measure_hooks(machine: Machine, settings: Settings) -> Result:
    table, seconds = Table(COLUMNS), 3 * settings.seconds
    for title, options, load in (
        ("saturated Redis", "", loads.redis(machine)),
        ("the same, `--timing exact`", "--timing exact", loads.redis(machine)),
        ("Redis, 1 connection", "", loads.redis(machine, connections=1)),
        ("not the target", "", bystander(machine)),
    ):
        with load as subject:
            table.rows += load_rows(title, options, subject, machine, seconds)
    return Result(f"Each load has one run of {seconds:g} s.", [table])
