"""The kernel's own figures, and what must hold for any profile."""

import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from .processes import wait_until

STATES = ("on_cpu_s", "runnable_s", "throttled_s", "blocked_s", "idle_s")


def thread_ids(pid):
    return [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]


def descendants(pid):
    found = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for tid in thread_ids(pid):
            for child in map(int, Path(f"/proc/{pid}/task/{tid}/children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def cpu_s(pid):
    """The process's CPU clock, which includes its exited threads and outlives it until reaped."""
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) computes


def tree_cpu_s(pid):
    """Of the process and those descendants that have not been reaped."""
    total = cpu_s(pid)
    for child in descendants(pid):
        with suppress(OSError):
            total += cpu_s(child)
    return total


def run_queue_s(tid):
    return int(Path(f"/proc/{tid}/schedstat").read_text().split()[1]) / 1e9


def settle(pid):
    """Waits out background work, such as a JIT's, that would straddle a window's edge."""

    def quiet():
        before = tree_cpu_s(pid)
        time.sleep(0.05)
        return tree_cpu_s(pid) - before < 0.002

    wait_until(quiet, f"process {pid} to go quiet")


def _ran_ns_if_runnable(tid):
    with suppress(FileNotFoundError, ProcessLookupError):
        if Path(f"/proc/{tid}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"R":
            return int(Path(f"/proc/{tid}/task/{tid}/schedstat").read_text().split()[0])
    return None


def await_writes(pid):
    """A client can have its reply while the server is still held up inside the write.

    So each runnable thread of a process with sockets must first sleep, or run for a millisecond.
    """
    threads = []
    for process in pid, *descendants(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            if any(file.is_socket() for file in Path(f"/proc/{process}/fd").iterdir()):
                threads += thread_ids(process)
    held = {tid: ns for tid in threads if (ns := _ran_ns_if_runnable(tid)) is not None}

    def has_moved_on(tid):
        ran_ns = _ran_ns_if_runnable(tid)
        return ran_ns is None or ran_ns > held[tid] + 1_000_000

    wait_until(lambda: all(map(has_moved_on, held)), f"process {pid} to end its writes")


@contextmanager
def cpu_meter(pid):
    """Sets `.seconds` to the CPU time that the process tree took during the block."""
    meter = SimpleNamespace(seconds=None)
    before = tree_cpu_s(pid)
    yield meter
    settle(pid)
    meter.seconds = tree_cpu_s(pid) - before


def life_s(row):
    """The sum of the states of a thread, a process or a whole profile."""
    return sum(row["time"][state] for state in STATES)


def assert_trustworthy(profile):
    """Both self-checks ran and passed, and nothing was lost."""
    checks = {check["name"]: check["ok"] for check in profile["checks"]}
    assert {"utilization", "littles_law"} <= checks.keys()
    assert all(checks.values()), profile["checks"]
    assert profile["lost"] and not any(profile["lost"].values()), profile["lost"]
