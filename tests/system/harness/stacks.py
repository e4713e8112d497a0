"""Reading the stacks of a profile, and running the workloads whose stacks are known."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .paths import PERFBPF, workload, workload_source
from .processes import TIMEOUT_S, command_line, read_line, spawn
from .profiler import profile_of, profiling

HZ = 999
FAST = ("-F", HZ)
SCENE_MS = 300
JIT_RANGE = "10000000 20"  # of the code that stacks.c generates, as a perf map spells it
CHAIN = ("hot", "inlined", "outer")


@dataclass
class Sample:
    pid: int
    tid: int
    count: int
    end: str
    frames: list  # innermost first

    @property
    def user(self):
        return [frame for frame in self.frames if frame["module"] != "[kernel]"]

    @property
    def names(self):
        return [frame["function"] for frame in self.user]

    @property
    def whole(self):
        return self.end == "whole"

    def passes(self, *names):
        """Whether these functions are on the user stack in this order, from the inside out."""
        rest = iter(self.names)
        return all(name in rest for name in names)


def samples(profile):
    found = []
    for row in profile["cpu_profile"]["samples"]:
        stack = profile["stacks"][row["stack"]]
        frames = [profile["frames"][index] for index in stack["frames"]]
        found.append(Sample(row["pid"], row["tid"], row["count"], stack["end"], frames))
    return found


def total(rows):
    return sum(row.count for row in rows)


def share(rows, holds):
    return total(filter(holds, rows)) / total(rows)


def assert_share(rows, holds, at_least=0.9):
    """The default leaves room for a program's start and exit."""
    assert total(rows) >= 50, f"only {total(rows)} samples"
    others = sorted((row for row in rows if not holds(row)), key=lambda row: -row.count)
    shown = "\n".join(f"{row.count} {row.end} {row.names[:30]}" for row in others[:8])
    found = share(rows, holds)
    assert found >= at_least, f"{found:.1%} of {total(rows)} samples. The others:\n{shown}"


def assert_whole_through(profile, *names):
    assert_share(samples(profile), lambda row: row.whole and row.passes(*names))


def marked_line(source, mark):
    """The number of the line of a workload that has the comment "line: MARK"."""
    lines = workload_source(source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if f"line: {mark}" in line]
    return number


def profile_scene(scene, *arguments, program="stacks", ms=SCENE_MS):
    """`program` is a workload's name, or a path."""
    path = program if isinstance(program, Path) else workload(program)
    profile = profile_of(*FAST, "--", path, scene, ms, *arguments)
    assert profile.status == 0, profile.stderr
    return profile


class Stage:
    """A workload that has said "ready"."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        assert read_line(process.stdout) == "ready\n"

    def play(self):
        self.process.stdin.write(b"\n")
        assert read_line(self.process.stdout) == "done\n"

    def profile(self):
        with profiling(self.pid, *FAST) as profile:
            self.play()
        return profile


@contextmanager
def staged(*command, **options):
    with spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        yield Stage(process)


@contextmanager
def jit_map(pid):
    """Where the map of one of the test's own processes goes. It is removed after the block."""
    path = Path(f"/tmp/perf-{pid}.map")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def report(saved, *options):
    """The bytes that `perfbpf report` prints."""
    command = command_line([PERFBPF, "report", saved, *options])
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT_S)
    assert result.returncode == 0, result.stderr
    return result.stdout
