"""Servers with known answers, each beside a pool of idle threads."""

import time

import pytest
from pytest import approx

from harness import servers
from harness.loads import Clients, connect, round_trip
from harness.processes import SERVER_CPU, batch, neighbours
from harness.profiler import profile_of, profiling
from harness.truth import assert_trustworthy, life_s

pytestmark = pytest.mark.timed


def profile_under_load(server, request, each, clients=1):
    """Connects first, so that every thread lives through the whole window."""
    with Clients(server.address, clients) as connected:
        connected.run(b"compute 0\n", 1)
        with profiling(server.pid) as profile:
            load = connected.run(request, each)
    requests = profile["requests"]
    assert requests["count"] == load.count
    assert requests["response_ms"]["mean"] == approx(load.mean_ms, rel=0.1)
    assert sum(requests["split_ms"].values()) == approx(requests["response_ms"]["mean"], rel=0.01)
    assert_every_second_has_one_state(profile)
    assert_trustworthy(profile)
    return profile


def assert_every_second_has_one_state(profile):
    window_s = profile["window"]["seconds"]
    for thread in profile.threads:
        assert life_s(thread) == approx(window_s, rel=0.01), thread
    assert life_s(profile) == approx(window_s * len(profile.threads), rel=0.01)
    parked_s = [row["time"]["idle_s"] for row in profile.threads if row["name"] == "idle"]
    assert parked_s == approx([window_s] * 8, rel=0.01)


def answer(profile):
    return profile["verdict"]["kind"], profile.leading_phase


@pytest.mark.parametrize("style", ["threads", "pool"])
def test_computing_server_is_busy(style):
    with servers.known(style) as server:
        profile = profile_under_load(server, b"compute 10000\n", each=80)
    assert answer(profile) == ("busy", "running")
    assert profile["requests"]["demand_ms"] == approx(10, rel=0.1)


@pytest.mark.parametrize("style", ["threads", "pool"])
def test_sleeping_server_is_blocked_in_the_sleep(style):
    with servers.known(style) as server:
        profile = profile_under_load(server, b"sleep 20000\n", each=40, clients=3)
    assert answer(profile) == ("blocked", "sleep")
    assert profile["time"]["blocked_by_s"]["sleep"] == approx(120 * 0.02, rel=0.1)
    assert profile["time"]["blocked_s"] == approx(120 * 0.02, rel=0.1)


def test_locked_server_is_blocked_on_the_lock():
    with servers.known() as server:
        profile = profile_under_load(server, b"lock 5000\n", each=20, clients=8)
    assert answer(profile) == ("blocked", "lock")


def test_server_among_spinning_neighbours_is_starved():
    with servers.known(cpu=SERVER_CPU) as server, neighbours(4, SERVER_CPU):
        profile = profile_under_load(server, b"compute 20000\n", each=12)
    assert answer(profile) == ("starved", "runnable")


@pytest.mark.parametrize("style", ["threads", "pool"])
def test_server_with_silent_clients_is_idle(style):
    with servers.known(style) as server, Clients(server.address, 3) as connected:
        connected.run(b"compute 0\n", 1)
        with profiling(server.pid) as profile:
            time.sleep(0.5)
    assert profile["verdict"]["kind"] == "idle"
    assert profile["requests"] is None
    assert profile["time"]["blocked_s"] < 0.01
    assert_every_second_has_one_state(profile)


def test_laws_follow_from_the_measurements():
    with servers.known(cpu=SERVER_CPU) as server:
        profile = profile_under_load(server, b"compute 5000\n", each=100)
    requests, window_s = profile["requests"], profile["window"]["seconds"]
    assert profile["cpu"]["cores"] == 1
    assert profile["cpu"]["utilization"] == approx(0.5 / window_s, rel=0.1)
    assert requests["per_second"] == approx(100 / window_s, rel=0.001)
    in_flight = requests["per_second"] * requests["response_ms"]["mean"] / 1000
    assert requests["in_flight"] == approx(in_flight, rel=0.001)
    assert profile["capacity"]["xmax"] == approx(200, rel=0.1)
    headroom = 1 - requests["per_second"] / profile["capacity"]["xmax"]
    assert profile["capacity"]["headroom"] == approx(headroom, abs=0.001)


def test_one_computing_thread_is_the_ceiling():
    with servers.known() as server:
        profile = profile_under_load(server, b"compute 5000\n", each=100)
    assert profile["capacity"]["xmax"] == approx(200 * profile["cpu"]["cores"], rel=0.1)
    assert profile["capacity"]["ceiling"] == approx(200, rel=0.1)
    assert profile["capacity"]["limited_by"] == "thread"


def test_demand_above_response_time_names_who_computed_beside_the_requests():
    with servers.known() as server, batch() as job:
        with profiling([server.pid, job.pid]) as profile, Clients(server.address) as client:
            job.do("spin", 500)
            client.run(b"compute 1000\n", 20)
    assert profile["requests"]["demand_ms"] > profile["requests"]["response_ms"]["mean"]
    assert "batch" in " ".join([profile["verdict"]["text"], *profile["notes"]])


def test_computing_batch_job_with_sleeping_timer_threads_is_busy():
    with batch() as job:
        job.do("timers", 2)
        with profiling(job.pid) as profile:
            job.do("spin", 700)
    assert profile["verdict"]["kind"] == "busy"
    assert profile["requests"] is None
    assert "--request" in profile.stdout


@pytest.mark.parametrize("answered_first", [0, 20])
def test_server_that_stops_answering_is_blocked(answered_first):
    with servers.known() as server, profiling(server.pid) as profile:
        with connect(server.address) as connection:
            for _ in range(answered_first):
                round_trip(connection, b"compute 100\n")
            connection.sendall(b"sleep 30000000\n")
            time.sleep(0.5)
    assert profile["verdict"]["kind"] == "blocked"
    assert profile.health is None and "1 request waits" in profile["verdict"]["text"]
    assert profile["traffic"]["open_at_end_s"] == approx(0.5, rel=0.2)


def test_pipeline_with_a_computing_stage_is_busy():
    pipeline = "head -c 20M /dev/urandom | cat | cat | gzip >/dev/null"
    assert profile_of("--", "sh", "-c", pipeline)["verdict"]["kind"] == "busy"


def test_server_whose_child_computes_is_busy():
    work = "subprocess.run([sys.executable, '-Sc', 'sum(range(2000000))']); peer.send(b'ok\\n')"
    with servers.scripted(f"while peer.recv(99): {work}") as server:
        with profiling(server.pid) as profile, Clients(server.address) as client:
            client.run(b"work\n", 10)
    assert profile["verdict"]["kind"] == "busy"
