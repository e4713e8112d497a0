"""Very cheap requests are all counted, though only some of the quick ones are timed."""

import threading

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop, connect, redis_benchmark, round_trip, wrk
from harness.paths import workload
from harness.processes import CLIENT_CPU, SERVER_CPU, run
from harness.profiler import profiling
from harness.truth import assert_trustworthy

pytestmark = pytest.mark.timed

MANY = 40_000


@pytest.fixture
def redis(public_dir):
    options = "--unixsocket", public_dir / "socket", "--enable-debug-command", "yes"
    with servers.redis(*options, cpu=SERVER_CPU) as server:
        yield server


def test_every_request_is_counted_however_the_traffic_shifts(redis, public_dir):
    """Each run of the benchmark first asks for the server's settings, in a pipeline."""
    over_unix = ["redis-benchmark", "-s", public_dir / "socket", "-t", "set", "-n", MANY]
    with profiling(redis.pid) as profile:
        redis_benchmark(redis, MANY, cpu=CLIENT_CPU)
        run(*over_unix, cpu=CLIENT_CPU)
        redis_benchmark(redis, 2000, "-k", 0, "-c", 4, cpu=CLIENT_CPU)
    requests = profile["requests"]
    counts = {port["port"]: port["count"] for port in requests["ports"]}
    assert requests["round_trips"] == 3 + 2 * MANY + 2000
    assert counts == approx({redis.port: MANY + 2000, 0: MANY}, abs=4 + requests["count_error"])
    assert requests["untimed"] > MANY / 2
    in_intervals = sum(row["requests"]["count"] for row in profile["intervals"] if row["requests"])
    assert in_intervals == approx(requests["count"], abs=1)
    assert any("--timing exact" in note for note in profile["notes"])
    assert requests["response_ms_error"]["mean"] > 0 and "~" in profile.stdout.split("\nR ")[1][:40]
    assert not any(profile["lost"].values())


def test_exact_timing_times_every_request(redis):
    with profiling(redis.pid, "--timing", "exact") as exact:
        redis_benchmark(redis, MANY, cpu=CLIENT_CPU)
    assert (exact["requests"]["count"], exact["requests"]["untimed"]) == (2 + MANY, 0)
    assert not any(exact["requests"]["response_ms_error"].values())


def test_sampled_timing_gives_the_time_that_the_client_waited():
    """The server is the slower side, so its queue is steady and holds nearly all of that time."""
    with servers.known("loop", cpu=SERVER_CPU) as server, profiling(server.pid) as profile:
        output = run(workload("client"), server.port, 16, 3000, "compute 10", cpu=CLIENT_CPU).stdout
    waited_ms = float(dict(map(str.split, output.splitlines()))["mean_ms"])
    requests = profile["requests"]
    assert requests["count"] == 16 * 3000
    assert requests["untimed"] > requests["count"] / 4
    assert 2 / 3 < requests["response_ms"]["mean"] / waited_ms < 1.05
    assert_trustworthy(profile)


def test_the_wait_in_the_socket_counts_at_any_rate():
    """TCP's own clocks time it on a young connection, but a read moves them on an older one."""
    with servers.nginx(cpu=SERVER_CPU) as nginx, profiling(nginx.pid) as profile:
        wrk(nginx.url(), seconds=2, connections=32, cpu=CLIENT_CPU)
    (check,) = [check for check in profile["checks"] if check["name"] == "littles_law"]
    assert check["ours"] == profile["requests"]["in_flight"]
    assert check["ours"] == approx(check["independent"], rel=0.2)


def test_a_quiet_server_beside_a_busy_one_has_every_request_timed(redis):
    with servers.known() as quiet, profiling([redis.pid, quiet.pid]) as profile:
        load = threading.Thread(target=redis_benchmark, args=(redis, MANY))
        load.start()
        with connect(quiet.address) as connection:
            for us in range(1000, 3000, 100):
                round_trip(connection, b"sleep %d\n" % us)
        load.join()
    assert profile["requests"]["untimed"] > MANY / 4
    times = profile.process(quiet.pid)["requests"]["response_ms"]
    assert times["p50"] > 1.8 and times["max"] > 2.9


def test_each_slow_request_stands_only_for_itself(redis):
    """Five of them are far under 1%, even with the 50 that wait behind each."""
    with profiling(redis.pid) as profile:
        load = threading.Thread(target=redis_benchmark, args=(redis, 2 * MANY))
        load.start()
        closed_loop(redis.address, b"DEBUG SLEEP 0.03\r\n", 5, reply_end=b"\r\n")
        load.join()
    buckets = profile["requests"]["histogram"]["buckets"]
    assert 5 <= sum(row["count"] for row in buckets if row["to_ms"] > 30) <= 5 * 51 + 51
    assert (
        profile["requests"]["response_ms"]["p99"] < 25 < profile["requests"]["response_ms"]["max"]
    )
