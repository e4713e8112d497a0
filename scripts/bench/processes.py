"""Starting processes on chosen cores, and what the kernel says that they use."""

import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

RING_BUFFER = "27"  # BPF_MAP_TYPE_RINGBUF


class Unavailable(Exception):
    """A measurement cannot be taken here; the text says why."""


def pinned(cores: set[int], command: Sequence[str]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, sorted(cores))), *command]


@contextmanager
def background(command: Sequence[str], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def last_line(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else "no output"


def cpu_ns(pid: int) -> int:
    """The CPU time of the threads that the process has now."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


def children(pid: int) -> list[int]:
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def family_cpu_ns(pid: int) -> int:
    """With its living children's, and that of all their exited threads: perfbpf has keepers."""
    total = 0
    for member in pid, *children(pid):
        with suppress(OSError):
            total += time.clock_gettime_ns(~member << 3 | 2)  # as clock_getcpuclockid(3) gives
    return total


def switch_count(pid: int) -> int:
    """How often its threads have left a CPU."""
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(map(int, re.findall(r"_ctxt_switches:\s+(\d+)", text)))


def children_cpu_s() -> float:
    """The CPU time of every child that has been waited for."""
    times = os.times()
    return times.children_user + times.children_system


def peak_rss_bytes(pid: int) -> int | None:
    """None once it has exited. wait4's figure will not do: it includes the parent before exec."""
    found = re.search(r"^VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.M)
    return int(found[1]) * 1024 if found else None


def descriptors(pid: int) -> Iterator[dict[str, str]]:
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            yield dict(re.findall(r"^(\w+):\s+(.*)$", path.read_text(), re.M))


def bpf_map_bytes(pid: int) -> int:
    """Without the ring buffers, which are mapped, and so in the resident set already."""
    maps = [fd for fd in descriptors(pid) if fd.get("map_type", RING_BUFFER) != RING_BUFFER]
    sizes = {fd["map_id"]: int(fd["memlock"]) for fd in maps}
    return sum(sizes.values())


def has_bpf_link(pid: int) -> bool:
    return any("link_id" in fd for fd in descriptors(pid))
