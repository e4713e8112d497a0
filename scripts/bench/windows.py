"""What perfbpf needs to write its report, after a short window and after a long one."""

import json
import subprocess
import time
from pathlib import Path

import loads
import processes
from attach import PATIENCE_S, attached
from scenarios import Machine, Settings, Subject, contender
from table import Result, Table, memory_cell
from tools import saving

COLUMNS = ["load", "window", "samples", "from its end to exit", "peak memory (RSS + maps)"]


def window_cells(subject: Subject, machine: Machine, seconds: float) -> list[str]:
    with attached([saving(f"-d {seconds:g}")], machine, [subject.target.pid]) as (running,):
        map_bytes = processes.bpf_map_bytes(running.process.pid)
        rss_bytes = running.wait(seconds + PATIENCE_S)
        ended_unix_s = time.time()
    profile = json.loads((machine.scratch / "profile.json").read_text())
    report_s = ended_unix_s - profile["window"]["start_unix_s"] - profile["window"]["seconds"]
    samples = profile["cpu_profile"]["count"]
    return [
        f"{seconds:g} s",
        f"{samples:,}",
        f"{report_s:.2f} s",
        memory_cell(rss_bytes, map_bytes),
    ]


def libc_has_debug_file() -> bool:
    (libc,) = {word for word in Path("/proc/self/maps").read_text().split() if "/libc.so" in word}
    notes = subprocess.check_output(["readelf", "-n", libc], text=True)
    build_id = notes.partition("Build ID: ")[2].partition("\n")[0]
    return Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug").exists()


def measure_windows(machine: Machine, settings: Settings) -> Result:
    table = Table(COLUMNS)
    for title, load, lengths in (
        ("saturated Redis", loads.redis(machine), (3, 30)),
        ("two threads and a pipe", contender(machine, "pipe"), (1, 10)),
    ):
        with load as subject:
            for length in lengths:
                table.add(title, *window_cells(subject, machine, length * settings.seconds))
    debug = "with" if libc_has_debug_file() else "without"
    return Result(f"Each row is one run, {debug} libc's debug information installed.", [table])
