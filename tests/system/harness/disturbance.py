"""Whether anything but the tests took the CPUs during a measurement. perfbpf has no say in it."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from .processes import CLIENT_CPU, SERVER_CPU, spawn
from .truth import descendants

MOST_TAKEN = 0.1  # of one CPU
LONGEST_WAIT_S = 90
WAKING_AND_WORKING = "import time\nwhile True: time.sleep(0.001); sum(range(50000))"
KERNEL_THREAD = 0x00200000


def _ticks_by_taker():
    """The hypervisor's steal time, and the CPU time of each process that is not ours."""
    ticks = {"steal": int(Path("/proc/stat").read_text().split()[8])}
    ours = {os.getpid(), *descendants(os.getpid())}
    for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - ours:
        with suppress(FileNotFoundError, ProcessLookupError):
            stat = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            if not int(stat[6]) & KERNEL_THREAD:
                ticks[pid] = int(stat[11]) + int(stat[12])
    return ticks


class Meter:
    def __init__(self):
        self.before, self.began = _ticks_by_taker(), time.monotonic()

    def taken(self):
        """The CPUs that others have had, on average, since it was made."""
        ticks = sum(now - self.before.get(who, now) for who, now in _ticks_by_taker().items())
        return ticks / os.sysconf("SC_CLK_TCK") / (time.monotonic() - self.began)


def await_calm():
    """Disturbances come in spells. A hypervisor's shows on CPUs that wake and have work."""
    deadline = time.monotonic() + LONGEST_WAIT_S
    with ExitStack() as working:
        for cpu in CLIENT_CPU, SERVER_CPU:
            working.enter_context(spawn(sys.executable, "-Sc", WAKING_AND_WORKING, cpu=cpu))
        while time.monotonic() < deadline:
            meter = Meter()
            time.sleep(1)
            if meter.taken() < MOST_TAKEN / 2:
                return
