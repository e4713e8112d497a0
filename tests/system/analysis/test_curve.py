"""perfbpf curve, on a stepped load on a server whose requests have a known cost."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from harness import servers
from harness.comparing import compare, refusal, save, with_numbers
from harness.loads import Clients, round_trip
from harness.paths import FIRST_FORMAT, PERFBPF
from harness.processes import SERVER_CPU, run
from harness.profiler import profile_of, profiling

pytestmark = pytest.mark.alone

REQUEST, MOST = b"compute 4000\n", 250  # a second
CLIENTS = 16
FLAT_OUT = float("inf")


def offer(clients, per_second, seconds):
    """Random arrivals at that rate, as far as the server keeps up."""

    def client(seed, connection):
        generator, due = random.Random(seed), start
        while True:
            due += generator.expovariate(per_second / CLIENTS)
            if max(due, time.monotonic()) > start + seconds:
                return
            time.sleep(max(due - time.monotonic(), 0))
            round_trip(connection, REQUEST)

    start = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS), clients.connections))


@pytest.fixture(scope="module")
def steps():
    """Profiles at a tenth, a half and all of what the server can do, and one over such steps."""
    profiles = {}
    with servers.known("loop", cpu=SERVER_CPU) as server:
        with Clients(server.address, CLIENTS) as clients:
            for name, rate in ("low", MOST / 10), ("half", MOST / 2), ("full", FLAT_OUT):
                with profiling(server.pid) as profiles[name]:
                    offer(clients, rate, 1)
            with profiling(server.pid) as profiles["rising"]:
                for rate, seconds in (MOST / 10, 1.1), (MOST / 2, 1), (FLAT_OUT, 1.9):
                    offer(clients, rate, seconds)
    return profiles


def test_the_ceiling_projected_at_half_load_is_the_one_measured(tmp_path, steps):
    low, half, full, _ = save(tmp_path, **steps)
    light, whole = compare("curve", low, half), compare("curve", full, low, half)
    reached = steps["full"]["requests"]["per_second"]
    # Other work on the server's CPU can keep it from having all of that.
    had = steps["full"]["cpu"]["utilization"]
    assert light["ceiling"]["projected"] == approx(MOST, rel=0.1)
    assert light["ceiling"]["projected"] == approx(reached / had, rel=0.1)
    rates = [point["per_second"] for point in whole["points"]]
    assert rates == sorted(rates) and reached in rates
    assert rates[0] <= whole["knee"]["per_second"] <= MOST
    if had > 0.91:
        assert whole["ceiling"]["measured"] == rates[-1]


def test_the_intervals_of_one_profile_make_a_curve(tmp_path, steps):
    curve = compare("curve", *save(tmp_path, rising=steps["rising"]))
    assert curve["source"] == "intervals" and len(curve["points"]) >= 3
    assert max(point["response_ms"] for point in curve["points"]) > 1.5 * curve["base_ms"]
    assert curve["knee"]["per_second"] > 0


def test_what_cannot_make_a_curve_is_refused(tmp_path, steps):
    half, idle = save(tmp_path, half=steps["half"], idle=profile_of("--", "true"))
    assert "idle.json has no requests" in refusal("curve", half, idle)
    assert "load hardly varies" in refusal("curve", half, half)
    assert "fewer than two intervals" in refusal("curve", FIRST_FORMAT)
    assert "perfbpf curve FILE..." in refusal("curve")


def test_an_old_profile_is_a_point(tmp_path, steps):
    curve = compare("curve", FIRST_FORMAT, *save(tmp_path, **steps))
    assert str(FIRST_FORMAT) in [point["label"] for point in curve["points"]]
    assert "The profiles are of different targets." in curve["warnings"]


@pytest.mark.parametrize("number", [0, -1, 1e308, 1e-308])
def test_damaged_profiles_are_plotted_or_refused(tmp_path, steps, number):
    good, bad = save(tmp_path, good=steps["half"], bad=with_numbers(steps["rising"], number))
    for files in [bad], [bad, good]:
        result = run(PERFBPF, "curve", *files, check=False)
        assert result.returncode in (0, 2) and "\x1b" not in result.stdout + result.stderr
