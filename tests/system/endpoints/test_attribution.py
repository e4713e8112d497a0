"""What each endpoint costs and calls, in each way that a server can be built."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from harness.paths import PERFBPF
from harness.processes import run, spawn
from harness.profiler import parse_profile, profiling
from harness.routes import COSTS_MS, MODELS, counts, endpoints, mixed_load, serving, uvicorn
from harness.stacks import marked_line, samples, share

# Samples give D where tasks take turns on threads.
BY_SAMPLES = {"go", "asyncio"}
# What the framework adds to each request, at most.
FRAMEWORK_MS = 1
LEAST_IN_HANDLER = 0.6  # of /light's samples. Flask itself can take a quarter


def narrowed(profile, *options):
    result = run(PERFBPF, "report", "-", "--json", *options, input=json.dumps(profile), stdin=None)
    return parse_profile(result.stdout)


def profile_of_mix(model, paths, each, *options, clients=4, keep_alive=True):
    with serving(model) as server:
        mixed_load(server, paths, 15 if model == "java" else 3, clients)
        with profiling(server.pid, *options) as profile:
            times_ms = mixed_load(server, paths, each, clients, keep_alive=keep_alive)
    return profile, times_ms


@pytest.mark.timed
@pytest.mark.parametrize("model", MODELS)
def test_three_routes_of_known_cost(model):
    options = ["-F", 999] if model in BY_SAMPLES else []
    profile, times_ms = profile_of_mix(model, [*COSTS_MS, "/nap"], 40, *options)
    rows = endpoints(profile)
    assert counts(profile) == {f"GET {path}": 160 for path in times_ms}
    for path, cost_ms in COSTS_MS.items():
        row = rows[f"GET {path}"]
        assert 0.85 * cost_ms < row["demand_ms"] < 1.15 * cost_ms + FRAMEWORK_MS, path
        assert row["response_ms"]["mean"] == approx(sum(times_ms[path]) / 160, rel=0.25)
    assert (rows["GET /nap"]["demand_ms"] or 0.0) < 2 * FRAMEWORK_MS
    assert sum(row["cpu_share"] or 0 for row in rows.values()) == approx(1)
    assert rows["(no request)"]["cpu_share"] < 0.25


def assert_light_has_its_own_stacks(profile, most_of_heavy=0.05):
    stacks = samples(narrowed(profile, "--endpoint", "GET /light"))

    def through(handler):
        return share(stacks, lambda row: any(name.endswith(handler) for name in row.names))

    assert through("light") > LEAST_IN_HANDLER
    assert through("heavy") < most_of_heavy


@pytest.mark.parametrize("model", MODELS)
def test_an_endpoint_s_stacks_are_its_own(model):
    clients = 1 if model == "pool" else 4  # a busy pool has a test of its own
    paths = ["/light", "/heavy"]
    profile, _ = profile_of_mix(model, paths, 100 // clients, "-F", 499, clients=clients)
    assert_light_has_its_own_stacks(profile)


def test_the_stacks_of_jobs_that_a_busy_pool_passes_on_unseen_are_few():
    """Each /heavy that is taken for a /light is 4% of its samples; by chance, 80% would be."""
    profile, _ = profile_of_mix("pool", ["/light", "/heavy"], 25, "-F", 499)
    assert_light_has_its_own_stacks(profile, most_of_heavy=0.15)


@pytest.mark.parametrize("model", sorted(BY_SAMPLES))
def test_they_are_its_own_where_tasks_come_and_go_with_their_connections(model):
    paths = ["/light", "/heavy"]
    profile, _ = profile_of_mix(model, paths, 15, "-F", 499, clients=8, keep_alive=False)
    assert_light_has_its_own_stacks(profile)


@pytest.mark.parametrize("model", ["asyncio", "node"])
def test_they_are_its_own_on_a_loop_that_was_saturated_before_the_profile(model):
    with serving(model) as server, ThreadPoolExecutor(1) as beside:
        load = beside.submit(mixed_load, server, ["/light", "/heavy"], 20, clients=8)
        with profiling(server.pid, "-F", 499) as profile:
            load.result()
    assert_light_has_its_own_stacks(profile)


def profile_of_uvicorn(loop):
    with uvicorn(loop) as server, profiling(server.pid, "-F", 499) as profile:
        mixed_load(server, ["/light", "/heavy"], 25)
    assert counts(profile) == {"GET /light": 100, "GET /heavy": 100}
    return profile


def test_they_are_its_own_on_uvicorn_with_asyncio_s_loop():
    assert_light_has_its_own_stacks(profile_of_uvicorn("asyncio"))


def test_uvloop_replies_outside_its_tasks_so_their_work_is_for_an_unknown_request():
    profile = profile_of_uvicorn("uvloop")
    assert endpoints(profile)["(request unknown)"]["cpu_share"] > 0.75
    assert "unattributed" in profile.caveats and "asyncio's" in profile.stdout
    assert "--endpoint" not in profile.stdout
    assert endpoints(profile)["GET /heavy"]["doubled"]["ceiling"] is None


@pytest.mark.parametrize("model", ["threads", "pool", "flask", "go"])
def test_an_endpoint_s_waits_are_its_own(model):
    profile, _ = profile_of_mix(model, ["/light", "/nap"], 25, clients=1)
    nap, light = (narrowed(profile, "--endpoint", path) for path in ("/nap", "/light"))
    assert nap["time"]["blocked_s"] == approx(25 * 0.01, rel=0.4)
    assert light["time"]["blocked_s"] < 0.05
    assert "nap" in nap["waits"][0]["function"]


def test_an_endpoint_s_allocations_are_its_own():
    profile, _ = profile_of_mix("threads", ["/light", "/heavy"], 10, "--heap", "exact")
    site = narrowed(profile, "--endpoint", "GET /heavy")["heap"]["sites"][0]
    assert site["function"] == "allocate" and 0 < site["count_error"] < 20
    assert site["count"] == approx(40, abs=2 * site["count_error"])
    assert site["bytes"] == approx(40 * 9000, rel=0.15)


@pytest.mark.parametrize("model", [model for model in MODELS if model != "java"])
def test_n_plus_one_gives_the_command_and_the_count(model):
    clients = 1 if model == "pool" else 4  # a busy pool has a test of its own
    profile, _ = profile_of_mix(model, ["/orders", "/light"], 100 // clients, clients=clients)
    calls = {row["name"]: row for row in endpoints(profile)["GET /orders"]["upstreams"]}
    assert calls["GET"]["calls_per_request"] == approx(20, rel=0.1)
    assert calls["GET"]["protocol"] == "resp" and calls["GET"]["peer"].startswith("127.0.0.1:")
    assert 0 < calls["GET"]["ms_per_request"] < profile["requests"]["response_ms"]["max"]
    (finding,) = [each for each in profile["findings"] if each["id"] == "n_plus_one"]
    assert "GET /orders sends Redis" in finding["text"]
    assert (
        sum(row["calls_per_request"] for row in endpoints(profile)["GET /light"]["upstreams"]) < 1
    )


def test_the_calls_of_jobs_that_a_busy_pool_passes_on_unseen_are_few_and_not_lost():
    profile, _ = profile_of_mix("pool", ["/orders", "/light"], 25, "--endpoints", "exact")
    calls = {
        name: (row["count"] or profile["requests"]["count"])
        * sum(each["calls_per_request"] for each in row["upstreams"] if each["name"] == "GET")
        for name, row in endpoints(profile).items()
    }
    assert sum(calls.values()) == approx(100 * 20, rel=0.02)
    assert calls["GET /orders"] > 0.75 * 100 * 20


def test_n_plus_one_gives_the_line_and_a_pipeline_is_none():
    profile, _ = profile_of_mix("flask", ["/orders", "/batched"], 400, clients=1)
    (finding,) = [each for each in profile["findings"] if each["id"] == "n_plus_one"]
    assert (finding["function"], finding["line"]) == (
        "orders",
        marked_line("routes_flask.py", "repeated"),
    )
    assert "\nRepeated   20 x GET\n" in profile.stdout
    assert "Faster code will help" not in profile["verdict"]["text"]
    assert "small_writes" not in [each["id"] for each in profile["findings"]]
    (batched,) = endpoints(profile)["GET /batched"]["upstreams"]
    assert (batched["calls_per_request"], batched["round_trips_per_request"]) == (20, 1)


def test_slow_shows_what_only_the_slowest_do():
    profile, _ = profile_of_mix("threads", ["/search"], 1500, "-F", 499, clients=1)
    slow = narrowed(profile, "--slow")
    assert slow["requests"]["count"] == approx(15, abs=4)
    assert slow["requests"]["demand_ms"] == approx(40, rel=0.3)
    assert share(samples(slow), lambda row: "rebuild_index" in row.names) > 0.9
    assert share(samples(profile), lambda row: "rebuild_index" in row.names) < 0.6
    assert any("rebuild_index" in each["name"] for each in slow["narrowed"]["contrasts"])


@pytest.mark.timed
def test_the_ceiling_if_one_endpoint_s_traffic_doubles():
    with serving("loop") as server:
        with profiling(server.pid) as light_load:
            mixed_load(server, ["/light", "/heavy"], 30, clients=2, think_ms=20)
        with profiling(server.pid) as flat_out:
            mixed_load(server, ["/light", "/heavy", "/heavy"], 20)
    foreseen = endpoints(light_load)["GET /heavy"]["doubled"]["ceiling"]
    assert foreseen == approx(flat_out["requests"]["per_second"], rel=0.12)
    assert foreseen < 0.9 * light_load["capacity"]["ceiling"]


def test_a_rare_route_beside_a_fast_one_on_a_server_that_reads_all_into_one_buffer():
    with serving("node") as server, profiling(server.pid) as profile:
        with spawn("wrk", "-t1", "-c2", "-d1m", server.url("/quick"), stdout=subprocess.DEVNULL):
            mixed_load(server, ["/nap"], 60, clients=1, think_ms=30)
    assert profile["requests"]["endpoints_mode"] == "sampled"
    assert counts(profile).keys() == {"GET /quick", "GET /nap"}
    assert counts(profile)["GET /nap"] == approx(60, rel=0.25)


def test_a_callback_after_another_request_s_call_is_its_own():
    profile, _ = profile_of_mix("node", ["/orders", "/file"], 50)
    assert endpoints(profile)["GET /file"]["demand_ms"] > 4
    assert endpoints(profile)["GET /orders"]["demand_ms"] < 2.5


def test_calls_that_run_side_by_side_are_no_n_plus_one():
    profile, _ = profile_of_mix("flask", ["/orders"], 25)
    for row in profile["requests"]["endpoints"]:
        for call in row["upstreams"]:
            call["ms_per_request"] = 10 * profile["requests"]["response_ms"]["mean"]
    assert narrowed(profile, "--endpoint", "/orders")["findings"] == []
