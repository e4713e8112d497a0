"""Stacks in time, from the profile to the page's timeline."""

import copy
import json
import re
import subprocess
import time

import pytest
from pytest import approx
from selenium.webdriver.common.keys import Keys

from harness import servers, shops
from harness.loads import connect, round_trip, wrk
from harness.pages import width_of
from harness.paths import PERFBPF, workload
from harness.processes import run, spawn
from harness.profiler import profile_of, profiling

STALL_S = 0.2
SLOW_SCRIPT = (
    "local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end "
    f"local stop = now() + {STALL_S} while now() < stop do end"
)
MARGINS = 62, 28  # of a chart, left and right
# The heights of the first and the last point of a line, above the axis.
HEIGHTS = """
const line = document.querySelector("#lane-x .series path");
const axis = document.querySelector("#lane-x .axis").transform.baseVal[0].matrix.f;
return [0, line.getTotalLength()].map((at) => axis - line.getPointAtLength(at).y);
"""


@pytest.fixture(scope="module")
def in_turn():
    """The profile, and each phase's start and end in it by the workload's own clock."""
    profile = profile_of("--", workload("in_turn"))
    start = profile["window"]["start_unix_s"]
    lines = re.findall(r"^phase (\w+) (\S+) (\S+)$", profile.stdout + profile.stderr, re.M)
    return profile, {name: (float(a) - start, float(b) - start) for name, a, b in lines}


@pytest.fixture(scope="module")
def stalled():
    """A Redis under load, which sleeps once and then computes once."""
    with servers.redis("--enable-debug-command", "yes") as server:
        load = ["redis-benchmark", "-p", server.port, "-t", "get", "-c", 4, "-n", 10**7, "-q"]
        with spawn(*load, stdout=subprocess.DEVNULL), profiling(server.pid) as profile:
            for command in ("debug", "sleep", STALL_S), ("eval", SLOW_SCRIPT, 0), ("ping",):
                time.sleep(0.5)
                run("redis-cli", "-p", server.port, *command)
    return profile


def rows_under(profile, function):
    def passes(row):
        frames = profile["stacks"][row["stack"]]["frames"]
        return any(profile["frames"][index]["function"] == function for index in frames)

    return [row for row in profile["timed_stacks"] if passes(row)]


def seconds_in(rows, start=0, end=1e9):
    def share(row):
        overlap = min(row["to_s"], end) - max(row["from_s"], start)
        return max(overlap, 0) / (row["to_s"] - row["from_s"])

    return sum(row["seconds"] * share(row) for row in rows)


def stall_in(profile, function):
    rows = rows_under(profile, function)
    return max(profile["stalls"], key=lambda s: seconds_in(rows, s["at_s"], end_of(s)))


def end_of(stall):
    return stall["at_s"] + stall["ms"] / 1000


def test_each_phase_has_its_stacks_in_its_own_time(in_turn):
    profile, phases = in_turn
    assert len(phases) == 4
    for name, (start, end) in phases.items():
        rows = rows_under(profile, name)
        assert all(row["to_s"] > start - 0.02 and row["from_s"] < end + 0.02 for row in rows), name
        # Brief waits are known only to lie between two looks.
        slack_s, least = (0.25, 0.7) if name == "naps" else (0.06, 0.95)
        assert (
            seconds_in(rows, start - slack_s, end + slack_s) >= least * seconds_in(rows) > 0
        ), name
    assert seconds_in(rows_under(profile, "sleeps_long")) >= 0.39


def test_the_times_add_up_to_the_totals(in_turn, stalled):
    for profile in in_turn[0], stalled:
        rows = profile["timed_stacks"]
        assert [row["from_s"] for row in rows] == sorted(row["from_s"] for row in rows)
        computed = [row for row in rows if row["wait"] is None]
        assert seconds_in(computed) == approx(profile["cpu"]["seconds"], rel=0.001)
        own = [row for row in rows if row["wait"] == 0]
        assert seconds_in(own) == approx(profile["waits"][0]["seconds"], rel=0.001)


def test_a_wait_that_outlasts_the_window_is_placed_from_its_start():
    with servers.redis("--enable-debug-command", "yes") as server:
        with connect(server.address) as client, profiling(server.pid) as profile:
            round_trip(client, b"PING\r\n", b"\r\n")
            time.sleep(0.3)
            began = time.time()
            client.sendall(b"DEBUG SLEEP 30\r\n")
            time.sleep(0.5)
    (row,) = [row for row in rows_under(profile, "debugCommand") if row["wait"] is not None]
    assert row["from_s"] == approx(began - profile["window"]["start_unix_s"], abs=0.1)
    assert row["to_s"] == approx(profile["window"]["seconds"], abs=0.01)


def test_a_parked_goroutine_is_placed_in_its_time():
    with shops.go() as shop, profiling(shop.pid) as profile:
        time.sleep(0.7)
        began = time.time()
        wrk(f"http://127.0.0.1:{shop.port}/nap")
    waits = {at for at, wait in enumerate(profile["waits"]) if wait["of_goroutines"]}
    rows = [row for row in profile["timed_stacks"] if row["wait"] in waits]
    start = began - profile["window"]["start_unix_s"]
    assert min(row["to_s"] for row in rows) > start > 0.5 and rows[-1]["from_s"] > 0.5
    assert seconds_in(rows) == approx(
        sum(profile["waits"][at]["seconds"] for at in waits), rel=0.01
    )


def test_choosing_a_stall_shows_its_own_stacks_and_not_its_seconds(show, stalled):
    page = show("report", stalled)
    assert width_of(page, "evalGenericCommand") < 0.7
    assert len(page.texts("#lane-x .stall")) == len(stalled["stalls"])
    for function, graph in ("evalGenericCommand", "CPU"), ("debugCommand", "Waits"):
        row = stalled["stalls"].index(stall_in(stalled, function)) + 1
        page.find(f"#stalls tbody tr:nth-child({row}) button").send_keys(Keys.ENTER)
        page.find(f"#tab-{graph.lower()}").click()
        assert width_of(page, function) > 0.8
    assert "the waits were timed" in page.text("#flame-basis")
    assert float(page.text("#flame-details").split()[0]) == approx(1000 * STALL_S, rel=0.25)
    page.find("#flame-all").send_keys(Keys.ENTER)
    assert page.texts("#stalls [aria-pressed=true]") == page.texts(".range") == []


def test_a_range_by_keyboard_or_by_dragging_has_its_phase(show, in_turn):
    profile, phases = in_turn
    page = show("report", profile)
    start, end = phases["computes_last"]
    page.tab_to("#range-from")
    page.press(f"{start:.3f}", Keys.TAB, f"{end:.3f}", Keys.ENTER)
    page.find("#tab-cpu").click()
    assert width_of(page, "computes_last") > 0.9 and not width_of(page, "computes_first")
    rows = [row for row in profile["timed_stacks"] if row["wait"] is None]
    known = seconds_in(rows, start, end) / seconds_in(rows) * profile["cpu_profile"]["count"]
    samples = re.match(r"An estimate from (\d+) CPU samples", page.text("#flame-basis"))
    assert int(samples[1]) == approx(known, abs=1)

    left, right = MARGINS
    per_s = (page.find("#lane-u svg").size["width"] - left - right) / profile["window"]["seconds"]
    page.drag("#lane-u svg", *[round(left + per_s * at) for at in phases["sleeps_long"]])
    assert page.text("#flames [aria-pressed=true]") == "Waits"
    assert width_of(page, "sleeps_long") > 0.75


def test_a_phase_of_a_batch_job_can_be_chosen(show, in_turn):
    profile, times = in_turn
    rows = [
        {"start_s": start, "seconds": end - start, "kind": "serial"}
        for start, end in times.values()
    ]
    page = show("report", {**profile, "job": {**profile["job"], "phases": rows}})
    assert page.text("#lane-u figcaption") == "Cores in use"
    page.find("#phases button").send_keys(Keys.ENTER)
    assert width_of(page, "computes_first") > 0.5 and not width_of(page, "computes_last")


def test_a_profile_without_times_says_so(show, stalled):
    older = {key: value for key, value in stalled.items() if key != "timed_stacks"}
    page = show("report", older)
    page.find("#stalls button").click()
    assert "does not say when its stacks were taken" in page.text("#flames .empty")
    assert page.texts(".frame") == page.texts("#range-from") == []


def test_narrowing_leaves_no_times_of_other_requests(show, stalled, tmp_path):
    page = show("report", stalled, options=["--endpoint", "GET"])
    assert "it is narrowed" in page.text("#timeline")
    part = json.loads(run(PERFBPF, "report", tmp_path / "0.json", "--slow", "--json").stdout)
    assert part["timed_stacks"] == [] and "timed_stacks" in part["unavailable"]


@pytest.mark.parametrize("member", ["stack", "wait"])
def test_a_time_with_a_stray_index_is_refused(in_turn, member):
    profile = copy.deepcopy(dict(in_turn[0]))
    profile["timed_stacks"][1][member] = len(profile[member + "s"])
    result = run(PERFBPF, "report", "-", input=json.dumps(profile), stdin=None, check=False)
    assert result.returncode == 2
    assert f'"timed_stacks[1]" names a {member} that does not exist' in result.stderr


@pytest.mark.parametrize("last_s, height", [(0.1, 1 / 1.1), (1, 0)])
def test_a_brief_last_interval_is_no_dip_and_a_silent_second_is_one(show, stalled, last_s, height):
    first = {**stalled["intervals"][0], "start_s": 0, "seconds": 1}
    last = {**first, "start_s": 2, "seconds": last_s, "requests": None}
    page = show("report", {**stalled, "intervals": [first, {**first, "start_s": 1}, last]})
    at_start, at_end = page.run(HEIGHTS)
    assert at_end / at_start == approx(height, abs=0.01)
