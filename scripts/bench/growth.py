"""How perfbpf's own CPU time and memory grow with ten times the job."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from attach import attached
from processes import children_cpu_s
from scenarios import Machine, Settings, workload
from table import MB, Result, Table
from tools import saving

LIMIT_S = 120
Profile = dict[str, Any]


@dataclass
class Job:
    name: str
    target: str  # {n} is the size. The target reads `order` once the window is open
    options: str
    size: int
    reached: Callable[[Profile], float]
    order: str = ""
    says_ready: bool = True


def threads(profile: Profile) -> float:
    return float(sum(row["count"] for each in profile["processes"] for row in each["threads"]))


def stacks(profile: Profile) -> float:
    return len(profile["stacks"])


def seconds(profile: Profile) -> float:
    return float(profile["window"]["seconds"])


JOBS = (
    Job("living threads", "crowd 10 {n}", "-d 2", 200, threads),
    Job("threads that come and go", "storm", "-d 0", 4000, threads, "threads {n}"),
    Job("processes that come and go", "storm", "-d 0", 1000, threads, "forks {n}"),
    Job("seconds of window", "storm", "-d {n}", 3, seconds, "handovers 1000000000"),
    Job("distinct stacks", "stacks_many 60000", "-d {n} -F 4999", 1, stacks, says_ready=False),
)


def job_cells(machine: Machine, job: Job, size: int) -> list[str]:
    program = saving(job.options.format(n=size))
    with workload(machine, job.target.format(n=size), job.says_ready) as target:
        with attached([program], machine, [target.pid]) as (running,):
            assert target.stdin
            target.stdin.write(job.order.format(n=size).encode() + b"\n")
            target.stdin.close()
            before_s = children_cpu_s()
            rss_bytes = running.wait(LIMIT_S)
            cpu_s = children_cpu_s() - before_s
    reached = job.reached(json.loads((machine.scratch / "profile.json").read_text()))
    return [f"{reached:,.0f}", f"{cpu_s:.2f}", f"{rss_bytes / MB:.0f}"]


def measure_growth(machine: Machine, _: Settings) -> Result:
    table = Table(["job", "size", "CPU time, s", "peak RSS, MB"])
    for job in JOBS:
        small, large = (job_cells(machine, job, job.size * times) for times in (1, 10))
        table.add(job.name, *map(" → ".join, zip(small, large)))
    return Result("Each figure is from one run.", [table])
