"""Every profile keeps intervals, which add up to its window."""

import time

import pytest
from pytest import approx

from harness import servers
from harness.loads import connect, round_trip
from harness.profiler import profiling

pytestmark = pytest.mark.timed

STATES = ("on_cpu_s", "runnable_s", "throttled_s", "blocked_s", "idle_s")
PING, PONG = b"PING\r\n", b"+PONG\r\n"


def test_intervals_tell_when_the_load_came_and_add_up_to_the_window():
    with servers.redis() as redis, connect(redis.address) as client:
        with profiling(redis.pid) as profile:
            for count in 500, 0, 100:
                began = time.monotonic()
                for _ in range(count):
                    round_trip(client, PING, PONG)
                time.sleep(max(0, began + 1.2 - time.monotonic()))
    rows = profile["intervals"]
    counts = [row["requests"]["count"] for row in rows if row["requests"]]
    assert counts == [500, 100]
    assert rows[1]["requests"] is None
    assert sum(row["seconds"] for row in rows) == approx(profile["window"]["seconds"])
    assert rows[-1]["start_s"] + rows[-1]["seconds"] == approx(profile["window"]["seconds"])
    assert sum(row["cpu"]["seconds"] for row in rows) == approx(profile["cpu"]["seconds"], rel=0.01)
    assert sum(row["time"][state] for row in rows for state in STATES) == approx(
        sum(profile["time"][state] for state in STATES), rel=0.001
    )
