"""Builds a profile of about 100 MB, and measures each command that opens it.

The profile is constructed: the first row of each list in a real profile of Redis, repeated under
other names, ids and stacks. Its sizes are those of a large service, but its figures do not add up.
"""

import gzip
import json
import random
import subprocess
from pathlib import Path
from typing import Any

from attach import attached
from processes import children_cpu_s
from scenarios import ROOT, Machine, Settings
from table import MB, Result, Table
from tools import Program

Row = dict[str, Any]

LIMIT_S = 300
TEMPLATE = ROOT / "tests/fixtures/format-1.json.gz"
PROCESSES, THREADS_EACH = 100, 40
FUNCTIONS, FRAMES, STACKS, SAMPLES = 25_000, 100_000, 120_000, 120_000
WAITS, SITES = 6_000, 10_000
DEPTHS = range(8, 48)
COMMANDS = (
    "report FILE",
    "report FILE --view cpu",
    "report FILE --format folded",
    "report FILE --format pprof",
    "report FILE --format html",
    "doctor FILE",
    "diff FILE FILE",
    "check FILE --budget heap.count<1e9",
    "check FILE --baseline FILE",
)


def place(number: int) -> Row:
    function = number % FUNCTIONS
    return {
        "function": f"shop::part{function % 97}::Handler::step{function}",
        "file": f"src/part{function % 97}/handler{function % 1009}.cc",
        "line": 1 + number // FUNCTIONS,
    }


def owner(number: int) -> Row:
    process, thread = divmod(number % (PROCESSES * THREADS_EACH), THREADS_EACH)
    pid = 10_000 + 100 * process
    return {"pid": pid, "tid": pid + thread, "stack": number % STACKS}


def processes(first: Row) -> list[Row]:
    rows = []
    for number in range(PROCESSES):
        pid = owner(number * THREADS_EACH)["pid"]
        threads = [
            first["threads"][0] | {"tid": pid + each, "name": f"pool-{each}"}
            for each in range(THREADS_EACH)
        ]
        rows.append(first | {"pid": pid, "name": f"shop-{number}", "threads": threads})
    return rows


def stacks() -> list[Row]:
    """Each shares its outer frames with an earlier one, as calls do."""
    chance = random.Random(1)
    paths = [[0]]
    while len(paths) < STACKS:
        depth = chance.choice(DEPTHS)
        outer = chance.choice(paths)[-(depth - 4) :]
        paths.append(chance.choices(range(FRAMES), k=depth - len(outer)) + outer)
    return [{"frames": path, "end": "whole"} for path in paths]


def repeated(first: Row, count: int, shared: tuple[str, ...]) -> list[Row]:
    """Rows at different places, which divide the figures named in `shared` among them."""
    row = first | {key: first[key] / count for key in shared}
    rows = [row | place(number) for number in range(count)]
    for number, each in enumerate(rows):
        if "stacks" in first:
            each["stacks"] = [first["stacks"][0] | owner(number * 17)]
    return rows


def document() -> Row:
    profile: Row = json.loads(gzip.decompress(TEMPLATE.read_bytes()))
    cpu, heap = profile["cpu_profile"], profile["heap"]
    shares = ("self_share", "total_share", "self_s", "total_s")
    code = {"module": "/srv/shop"}

    profile["processes"] = processes(profile["processes"][0])
    profile["frames"] = [place(number) | code for number in range(FRAMES)]
    profile["stacks"] = stacks()
    profile["waits"] = repeated(profile["waits"][0] | {"idle": False}, WAITS, ("seconds",))
    heap["sites"] = repeated(heap["sites"][0], SITES, ("count_share", "bytes_share"))
    cpu["functions"] = repeated(cpu["functions"][0] | code, FUNCTIONS, shares)
    cpu["samples"] = [owner(number) | {"count": 1 + number % 3} for number in range(SAMPLES)]
    cpu["count"] = sum(sample["count"] for sample in cpu["samples"])
    return profile


def build(perfbpf: Path, path: Path) -> None:
    """perfbpf writes the file, so that it is laid out as a saved one is."""
    with path.open("wb") as out:
        compact = json.dumps(document()).encode()
        subprocess.run([perfbpf, "report", "-", "--json"], input=compact, stdout=out, check=True)


def measure_large_profile(machine: Machine, _: Settings) -> Result:
    table, path = Table(["command", "CPU time", "peak RSS"]), machine.scratch / "large.json"
    build(machine.build / "perfbpf", path)
    for command in COMMANDS:
        words = command.replace("FILE", "{scratch}/large.json")
        before_s = children_cpu_s()
        with attached([Program(f"{{perfbpf}} {words}", "^", None)], machine, []) as (running,):
            rss_bytes = running.wait(LIMIT_S)
        cpu_s = children_cpu_s() - before_s
        table.add(f"`{command}`", f"{cpu_s:.1f} s", f"{rss_bytes / MB:,.0f} MB")
    sizes = (
        f"{STACKS:,} stacks, {FRAMES:,} frames, {SAMPLES:,} rows of samples,\n"
        f"{FUNCTIONS:,} functions, {PROCESSES * THREADS_EACH:,} threads, {WAITS:,} waits and "
        f"{SITES:,} allocation sites"
    )
    return Result(f"Each is one run on {path.stat().st_size / MB:.0f} MB: {sizes}.", [table])
