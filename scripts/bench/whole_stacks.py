"""The share of user stacks that reach the thread's entry, by one rule for every tool."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from attach import attached, find_tool
from processes import Unavailable
from real_servers import SERVERS
from scenarios import Machine, Settings
from table import Result, Table
from tools import PERF, Program, saving

HZ = 499
ENTRY = re.compile(r"_start|_*clone3?|__libc_start_\w+|start_thread")
# perf cannot name _start in a stripped program, and so may end on a frame or two beyond a match.
OUTERMOST = 3

Stacks = Iterator[tuple[list[str], int]]  # user functions, innermost first, and a count


def read_perfbpf(path: Path) -> Stacks:
    profile = json.loads(path.read_text())
    for sample in profile["cpu_profile"]["samples"]:
        frames = [profile["frames"][i] for i in profile["stacks"][sample["stack"]]["frames"]]
        yield [each["function"] for each in frames if each["module"] != "[kernel]"], sample["count"]


def read_perf(path: Path) -> Stacks:
    command = [find_tool("perf"), "script", "-i", str(path), "-F", "ip,sym,dso", "--no-inline"]
    script = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    for block in script.stdout.split("\n\n"):
        if frames := re.findall(r"^\s*[0-9a-f]+ (.*) \((.*)\)$", block, re.M):
            yield [name.split("@")[0] for name, dso in frames if "[kernel" not in dso], 1


@dataclass(frozen=True)
class Sampler:
    title: str
    program: Program
    output: str  # in the scratch folder
    read: Callable[[Path], Stacks]


def perf(options: str, output: str) -> Sampler:
    command = f"{{perf}} record -F {HZ} {options} -D 1 -N -p {{pid}} -o {{scratch}}/{output}"
    program = Program(command, PERF.ready, evidence=None)
    return Sampler(f"`perf record {options}`", program, output, read_perf)


SAMPLERS = (
    Sampler("`perfbpf`", saving(f"-F {HZ} -d 0"), "profile.json", read_perfbpf),
    perf("--call-graph dwarf", "dwarf.data"),
    perf("-g", "frame_pointers.data"),
)


def whole_cell(stacks: Stacks) -> str:
    whole = total = 0
    for names, count in stacks:
        total += count
        whole += count * any(map(ENTRY.fullmatch, names[-OUTERMOST:]))
    if not total:
        raise Unavailable("no samples")
    return f"{whole / total:.1%} of {total:,}"


def measure_whole_stacks(machine: Machine, settings: Settings) -> Result:
    table, seconds = Table(["program", *(each.title for each in SAMPLERS)]), 2 * settings.seconds
    programs = [each.program for each in SAMPLERS]
    for name, start in SERVERS.items():
        try:
            with start(machine) as pids, attached(programs, machine, pids) as running:
                time.sleep(seconds)
                for tool in running:
                    tool.finish()
            stacks = (each.read(machine.scratch / each.output) for each in SAMPLERS)
            table.add(name, *map(whole_cell, stacks))
        except (Unavailable, subprocess.CalledProcessError) as reason:
            table.add_unavailable(name, reason)
    return Result(f"Each row is one run of {seconds:g} s at {HZ} Hz.", [table])
