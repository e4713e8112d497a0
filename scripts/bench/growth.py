"""Measures how perfbpf's own CPU time and memory grow with ten times the job. Needs root.

make all workloads && sudo python3 scripts/bench/growth.py build/perfbpf build/workloads
"""

import argparse
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Profile = dict[str, Any]


@dataclass
class Job:
    name: str
    target: str  # {n} is the size. The target reads `order` once the window is open
    options: str
    size: int
    reached: Callable[[Profile], float]
    order: str = ""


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
    Job("distinct stacks", "stacks_many 60000", "-d {n} -F 4999", 1, stacks),
)


@contextmanager
def started(command: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as target:
        try:
            yield target
        finally:
            os.killpg(target.pid, signal.SIGKILL)


def measure(
    perfbpf: Path, workloads: Path, job: Job, size: int, saved: Path
) -> tuple[float, float]:
    """CPU seconds from start to exit, and peak resident MB."""
    program, *words = job.target.format(n=size).split()
    with started([str(workloads / program), *words]) as target:
        assert target.stdin and target.stdout
        if program != "stacks_many":
            target.stdout.readline()
        command = [str(perfbpf), "-p", str(target.pid), "-o", str(saved)]
        command += job.options.format(n=size).split()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            assert run.stderr
            if not any(line.startswith(b"perfbpf: profiling") for line in run.stderr):
                raise SystemExit("perfbpf did not start. Run this with sudo.")
            target.stdin.write(job.order.format(n=size).encode() + b"\n")
            target.stdin.close()
            _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise SystemExit(f"perfbpf failed on {job.name}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures perfbpf at 1 and 10 times the job.")
    parser.add_argument("perfbpf", type=Path)
    parser.add_argument("workloads", type=Path)
    parser.add_argument("--only", default="", help="the jobs with this word in their name")
    arguments = parser.parse_args()
    jobs = [job for job in JOBS if arguments.only in job.name]
    print("| job | size | CPU time, s | peak RSS, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            (job, times, Path(folder, f"{job.name}{times}")) for job in jobs for times in (1, 10)
        ]
        # No profile is read before the last run: a child's peak memory starts from its parent's.
        costs = [
            measure(arguments.perfbpf, arguments.workloads, job, job.size * times, saved)
            for job, times, saved in runs
        ]
        sizes = [job.reached(json.loads(saved.read_text())) for job, _, saved in runs]
    rows = [
        (f"{size:,.0f}", f"{cpu_s:.2f}", f"{mb:.0f}") for size, (cpu_s, mb) in zip(sizes, costs)
    ]
    for job, small, large in zip(jobs, rows[::2], rows[1::2]):
        print("|", job.name, "|", " | ".join(map(" → ".join, zip(small, large))), "|")


if __name__ == "__main__":
    main()
