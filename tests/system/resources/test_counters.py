"""The counters' path, with software events standing in for the hardware's, and --event.

With PERFBPF_STAND_INS, cycles are a CPU's nanoseconds and cache references are page faults.
Margins allow for a missed switch, which loses a hundredth of a second.
"""

import pytest
from harness.paths import PERFBPF, workload
from harness.processes import run, spawn
from harness.profiler import profile_of
from pytest import approx

COUNTERS = (
    "cycles instructions cache_references cache_misses l1d_loads l1d_misses branches branch_misses"
).split()
CHILD_FAULTS = 200


@pytest.fixture
def stand_ins(monkeypatch):
    monkeypatch.setenv("PERFBPF_STAND_INS", "1")


def counted(mode, count, *options):
    quiet = "--heap", "off", "--syscalls", "off"
    return profile_of(*quiet, *options, "--", workload("counted"), mode, count)


@pytest.mark.parametrize("without", ["", "counter_times"])
def test_counts_are_the_targets_alone_and_each_failure_has_its_reason(
    stand_ins, monkeypatch, without
):
    monkeypatch.setenv("PERFBPF_WITHOUT", without)
    with spawn(workload("counted"), "faults", 10**8):
        profile = counted("faults", 50_000)
    (process,) = profile["processes"]
    for counters in profile["counters"], process["counters"]:
        assert counters["cache_references"] == approx(50_000, rel=0.15)
        assert counters["cache_misses"] is counters["l1d_loads"] is counters["branches"] is None
    assert "absurd" in profile["unavailable"]["counters.cache_misses"]
    assert "stuck at 0" in profile["unavailable"]["counters.l1d_loads"]
    assert "no such" in profile["unavailable"]["counters.branches"]


def test_a_thread_that_is_on_a_cpu_at_the_edges_is_counted_between_them(stand_ins):
    # At 1 Hz no timer comes to the rescue, and at this priority few switches do.
    with spawn("nice", "-n", -20, workload("counted"), "loop", 10**12) as process:
        profile = profile_of("-p", process.pid, "-d", "300ms", "-F", 1, "--heap", "off")
    time, cycles_s = profile["time"], profile["counters"]["cycles"] / 1e9
    # Stolen time is runnable to the profile, and passes on the stand-in's clock.
    assert 0.8 * time["on_cpu_s"] < cycles_s < 1.2 * (time["on_cpu_s"] + time["runnable_s"])


def test_a_target_that_switches_often_is_read_in_part_and_scaled(stand_ins):
    profile = counted("turns", 25_000)
    assert 0 < profile["counters"]["counted_share"] < 0.9
    faults = [row["counters"]["cache_references"] for row in profile["processes"]]
    assert faults == approx([25_000, 25_000], rel=0.3)


def test_exited_processes_keep_their_counts_when_they_are_summed(stand_ins):
    profile = counted("children", 700)
    (summed,) = [row for row in profile["processes"] if row["pid"] == 0]
    children = sum(thread["count"] for thread in summed["threads"])
    for counters, processes in (summed["counters"], children), (profile["counters"], 700):
        assert counters["page_faults"] > processes * CHILD_FAULTS
        assert counters["cache_references"] == approx(counters["page_faults"], rel=0.1)
    assert profile["lost"]["counter_readings"] == 0


def test_counters_can_be_turned_off(stand_ins, monkeypatch):
    monkeypatch.setenv("PERFBPF_WITHOUT", "hardware_counters")
    profile = counted("loop", 1000)
    for name in COUNTERS:
        assert profile["counters"][name] is profile["processes"][0]["counters"][name] is None
        assert "PERFBPF_WITHOUT" in profile["unavailable"][f"counters.{name}"]


def test_event_samples_stacks_where_the_events_are_and_not_the_time():
    profile = counted("faults", 50_000, "--event", "page-faults")
    functions = {row["function"]: row for row in profile["cpu_profile"]["functions"]}
    assert profile["cpu_profile"]["event"] == "page-faults"
    assert profile["cpu_profile"]["count"] == approx(50_000 / 499, rel=0.3)
    assert functions["touch_pages"]["self_share"] > 0.95
    assert profile["evidence"]["cpu_samples"] > 5


def test_an_unknown_event_is_refused_with_the_choices(tmp_path):
    result = run(PERFBPF, "--event", "cache", "--", "touch", tmp_path / "ran", check=False)
    assert result.returncode == 2
    assert "'cache' is not an event" in result.stderr and "cache-misses" in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("event, reason", [("branches", "no such"), ("l1d-loads", "stuck at 0")])
def test_an_event_that_the_machine_cannot_count_is_refused(stand_ins, tmp_path, event, reason):
    result = run(PERFBPF, "--event", event, "--", "touch", tmp_path / "ran", check=False)
    assert result.returncode == 3
    assert f"cannot sample by {event}" in result.stderr and reason in result.stderr
    assert not (tmp_path / "ran").exists()
