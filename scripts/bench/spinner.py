"""A server under spinner.c, measured for any window while the load goes on."""

import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

from processes import Unavailable, background, family_cpu_ns, last_line, pinned
from scenarios import WARM_UP_S, Machine, Metric, Subject, Target

STEP_BITS = 7  # as in spinner.c
METRICS = (
    Metric("CPU per request", "µs"),
    Metric("throughput", "req/s"),
    Metric("p99", "µs at p99"),
)


@dataclass(frozen=True)
class Traffic:
    address: int | str  # a port on loopback, or a Unix socket
    connections: int
    request: bytes
    ending: bytes  # of every reply
    greeting: bytes = b""
    renews: bool = False  # a connection for each request


def percentile_ns(counts: Sequence[int], share: float) -> float:
    """Requests are taken to lie evenly in a bucket."""
    rank = share * sum(counts)
    bucket, reached = next(each for each in enumerate(accumulate(counts)) if each[1] >= rank)
    shift = max((bucket >> STEP_BITS) - 1, 0)
    upper_edge = bucket - (shift << STEP_BITS) + 1
    return (upper_edge - (reached - rank) / counts[bucket]) * (1 << shift)


@contextmanager
def spinning(
    machine: Machine, target: Target, traffic: Traffic, warm_up_s: float = WARM_UP_S
) -> Iterator[Subject]:
    log, counts = machine.scratch / "load.log", machine.scratch / "counts"
    command = [machine.build / "scripts/bench/spinner", counts, traffic.address]
    command += [traffic.connections, "renew" if traffic.renews else "keep"]
    command += [each.hex() for each in (traffic.greeting, traffic.request, traffic.ending)]

    def read() -> tuple[int, bytes, float]:
        return family_cpu_ns(target.pid), counts.read_bytes(), time.monotonic()

    def measure(seconds: float) -> tuple[float, ...]:
        first_ns, first, began = read()
        time.sleep(seconds)
        last_ns, last, ended = read()
        grown = [end - start for start, end in zip(array("Q", first), array("Q", last))]
        if client.poll() is not None or not any(grown):
            raise Unavailable(f"the load ended early: {last_line(log)}")
        requests = sum(grown)
        return (
            (last_ns - first_ns) / 1000 / requests,
            requests / (ended - began),
            percentile_ns(grown, 0.99) / 1000,
        )

    with background(pinned(machine.other_cores, list(map(str, command))), log) as client:
        time.sleep(warm_up_s)
        yield Subject(target, measure, target_is_loaded=True)
